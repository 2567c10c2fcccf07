; What IR and llc's flags ask of the code generator.

; case: unknown-names-warn
; flags: -mtriple=loongarch64-linux-future -mattr=+warp
; has: ^input\.ll:8:31: warning: the attribute `shiny` is unknown, and is ignored
; has: warning: the metadata kind `mine` is unknown
; has: warning: the module flag `own flag=1` is unknown
; has: warning: the target feature `\+warp` is unknown
; has: warning: the triple part `future` is unknown

define void @f(i32 %x) cold   shiny {
  ret void, !mine !0
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"own flag", i32 1}

; case: other-conventions
; flags: -mtriple=loongarch64
; expect: fails
; has: the calling convention `tailcc` is not supported
define tailcc void @f() {
  ret void
}

; case: another-layout
; flags: -mcpu=la464
; expect: fails
; has: the data layout has `E`
target datalayout = "E-m:e-p:64:64-i64:64"
target triple = "loongarch64"

; case: the-layout-aligns-integers
; flags: -mtriple=loongarch64
; has: 16 OBJECT +GLOBAL +DEFAULT +\d+ pair
target datalayout = "e-p:64:64-i64:32"
@pair = global { i32, i64, i32 } zeroinitializer

; case: fusing-everywhere
; flags: -mtriple=loongarch64 -fp-contract=fast -float-abi=hard -target-abi lp64d -function-sections=false
; has: fmadd\.d
; lacks: \.text\.f
define double @f(double %a, double %b) {
  %product = fmul double %a, %b
  %sum = fadd double %product, %b
  ret double %sum
}

; case: fusing-nowhere
; flags: -mtriple=loongarch64 -fp-contract=off -frame-pointer=all
; has: \$fp, \$sp
; lacks: fmadd
declare double @llvm.fmuladd.f64(double, double, double)
define double @f(double %a, double %b) {
  %sum = call double @llvm.fmuladd.f64(double %a, double %b, double %b)
  ret double %sum
}

; case: trap-at-unreachable
; flags: -mtriple=loongarch64 -trap-unreachable
; has: ^f:\n(\t\..*\n)*\t(ud|amswap|break)
define void @f() {
  unreachable
}

; case: soft-float-abi
; flags: -mtriple=loongarch64 -float-abi=soft
; has: Flags: +0x41

; case: associated-sections
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; link: --gc-sections -z nostart-stop-gc
; has: \] marks +PROGBITS.* WAL +[1-9]
; expect: runs
@mark = global i32 5, section "marks", !associated !0
define i32 @main() prefix i32 5 {
  %before = load volatile i32, ptr getelementptr (i32, ptr @main, i32 -1)
  %own = load volatile i32, ptr @mark
  %difference = sub i32 %before, %own
  ret i32 %difference
}
!0 = !{ptr @main}

; case: intrinsics-of-halves
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; expect: runs
@tiny = global half 0xH0001
@pair = global <2 x half> <half 1.5, half 300.0>
declare i1 @llvm.is.fpclass.f16(half, i32)
declare half @llvm.vector.reduce.fmax.v2f16(<2 x half>)
declare i8 @llvm.fptosi.sat.i8.f16(half)
define i32 @main() {
  %tiny = load volatile half, ptr @tiny
  %is_denormal = call i1 @llvm.is.fpclass.f16(half %tiny, i32 128)
  %pair = load volatile <2 x half>, ptr @pair
  %most = call half @llvm.vector.reduce.fmax.v2f16(<2 x half> %pair)
  %byte = call i8 @llvm.fptosi.sat.i8.f16(half %most)
  %saturates = icmp eq i8 %byte, 127
  %both = and i1 %is_denormal, %saturates
  %status = select i1 %both, i32 0, i32 1
  ret i32 %status
}

; case: bytes-that-are-not-utf-8
; flags: -mtriple=loongarch64-linux-musl
; expect: runs
module asm ".data\0A.globl latin\0Alatin: .ascii \22\E9\22"
@latin = external global i8
@"caf\E9" = global i8 -23, section "s\E9"
define i32 @main() {
  %written = load i8, ptr @latin
  %own = load i8, ptr @"caf\E9"
  %differs = icmp ne i8 %written, %own
  %status = zext i1 %differs to i32
  ret i32 %status
}

; case: a-number-too-wide-for-its-directive
; flags: -mtriple=loongarch64 -filetype=obj
; expect: fails
; has: `\.byte 300`: out of range
module asm ".data\0A.byte 300"

; case: a-small-frame-needs-no-probe
; flags: -mtriple=loongarch64
; flags: -mtriple=hexagon-unknown-linux-musl
declare void @use(ptr)
define void @f() "probe-stack"="inline-asm" {
  %bytes = alloca [4000 x i8]
  call void @use(ptr %bytes)
  ret void
}

; case: a-large-frame-does
; flags: -mtriple=loongarch64
; expect: fails
; has: `f` needs stack probes
declare void @use(ptr)
define void @f() "probe-stack"="inline-asm" {
  %bytes = alloca [5000 x i8]
  call void @use(ptr %bytes)
  ret void
}

; case: quad-rounding-without-a-library
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: fails
; has: its `long double` is a `double`
declare fp128 @llvm.floor.f128(fp128)
define fp128 @f(fp128 %x) {
  %y = call fp128 @llvm.floor.f128(fp128 %x)
  ret fp128 %y
}

; case: quad-sine-without-a-library
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: fails
; has: its `long double` is a `double`
declare fp128 @llvm.sin.f128(fp128)
define fp128 @f(fp128 %x) {
  %y = call fp128 @llvm.sin.f128(fp128 %x)
  ret fp128 %y
}

; case: verify-an-inverted-branch-on-a-copied-flag
; flags: -mtriple=loongarch64 -O0 --verify
; has: movcf2gr
define void @f(float %x, ptr %p) {
  %less = fcmp olt float %x, 0.0
  br i1 %less, label %done, label %note
done:
  ret void
note:
  store i1 %less, ptr %p
  ret void
}

; case: a-long-quotient-that-is-constant
; flags: -mtriple=loongarch64 -mattr=+lsx
; flags: -mtriple=loongarch64 -mattr=+lasx
define void @f(ptr %wide, ptr %narrow) {
  %rest = urem <8 x i64> zeroinitializer, <i64 1, i64 3, i64 -8, i64 5, i64 1, i64 2, i64 7, i64 9>
  store <8 x i64> %rest, ptr %wide
  %short = trunc <8 x i64> %rest to <8 x i16>
  store <8 x i16> %short, ptr %narrow
  ret void
}

; case: long-quotients-of-quotients
; flags: -mtriple=loongarch64 -mattr=+lsx
define void @f(ptr %p, ptr %q) {
  %a = load <32 x i64>, ptr %p
  %b = load <32 x i64>, ptr %q
  %c = sdiv <32 x i64> %a, %b
  %d = shl <32 x i64> %c, %b
  %e = urem <32 x i64> %d, %c
  %f = shufflevector <32 x i64> %e, <32 x i64> %d, <4 x i32> <i32 30, i32 31, i32 32, i32 33>
  store <4 x i64> %f, ptr %p
  ret void
}
