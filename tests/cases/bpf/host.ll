; IR that was made for the host.

; case: made-for-x86
; flags: -march=bpf -mcpu=v2 -bpf-disable-trap-unreachable
; expect: loads
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
define dso_local i32 @program(ptr %context) #0 section "xdp" {
  %key = alloca [16 x i8], align 16
  store volatile <2 x i64> <i64 1, i64 2>, ptr %key, align 16
  %first = load volatile i32, ptr %key, align 16
  %hidden = call i32 asm sideeffect "$0 += 1", "=r,0,~{dirflag},~{fpsr},~{flags}"(i32 %first)
  ret i32 %hidden
}
attributes #0 = { nounwind uwtable "frame-pointer"="all" "target-cpu"="x86-64" "target-features"="+cx8,+sse2" "tune-cpu"="generic" }
!llvm.module.flags = !{!0, !1, !2}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 2}
!2 = !{i32 8, !"cf-protection-branch", i32 1}
