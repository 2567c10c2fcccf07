; flags: -mtriple=hexagon
; run: i32 @fill(ptr @words, i32 1) == 1
; run: i32 @fill(ptr @words, i32 4) == 4
; run: i32 @guarded(ptr @words, i32 0) == 0
; run: i32 @guarded(ptr @words, i32 7) == 7
; run: i32 @small(ptr @words, i32 2) == 16
@words = global [4 x i32] zeroinitializer
define i32 @fill(ptr %start, i32 %count) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  store i32 %count, ptr %p
  %next = getelementptr i32, ptr %p, i32 1
  %fewer = add i32 %left, -1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %end, label %loop
end:
  ret i32 %count
}
define i32 @guarded(ptr %p, i32 %x) {
  %large = icmp sgt i32 %x, 3
  br i1 %large, label %store, label %end
store:
  store i32 %x, ptr %p
  br label %end
end:
  ret i32 %x
}
define i32 @small(ptr %p, i32 %x) minsize {
  %first = load i32, ptr %p
  %result = call i32 @guarded(ptr %p, i32 %first)
  %sum = add i32 %result, %x
  %total = add i32 %sum, %first
  ret i32 %total
}
; asm:
; words:
;   .zero  16
; fill:
;   { r7 = r1 }
;   { loop0(.LBB1_3,r7) }
; .LBB1_3:
;   { memw(r0++#4) = r1
;     r7 = add(r7,#-1) }:endloop0
;   { p0 = cmp.eq(r7,#0); if (!p0.new) jump:nt .LBB1_3 }
;   { r0 = r1
;     jumpr r31 }
; guarded:
;   { p0 = cmp.gt(r1,#3)
;     if (p0.new) memw(r0+#0) = r1
;     r0 = r1
;     jumpr r31 }
; small:
;   { memd(r29+#-16) = r17:16
;     allocframe(#8) }
;   { r17 = r1
;     r16 = memw(r0+#0) }
;   { r1 = r16
;     call guarded }
;   { r16 += add(r17,r0) }
;   { r0 = r16
;     r17:16 = memd(r29+#0)
;     dealloc_return }
