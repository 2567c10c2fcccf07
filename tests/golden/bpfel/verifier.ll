; A packet's end is subtracted from before a constant is added, and with a 32-bit instruction. Accesses through
; different pointers keep their own instructions, though the two paths end alike.
; flags: -mtriple=bpfel -mcpu=v3
; run: i32 @payload(i32 100, i32 20) == 66
; run: i64 @either(ptr @cell, ptr @cell, i64 1) == 7
@cell = dso_local global i64 7
define i32 @payload(i32 %end, i32 %start) {
  %before = add i32 %end, -14
  %length = sub i32 %before, %start
  ret i32 %length
}
define i64 @same(i64 %x) {
  ret i64 %x
}
define i64 @either(ptr %context, ptr %other, i64 %which) {
  %first = icmp eq i64 %which, 0
  br i1 %first, label %a, label %b
a:
  %p = call ptr @same(ptr %context)
  %x = load i64, ptr %p
  ret i64 %x
b:
  %q = call ptr @same(ptr %other)
  %y = load i64, ptr %q
  ret i64 %y
}
; asm:
; cell:
;   .ascii  "\007\000\000\000\000\000\000\000"
; payload:
;   w1 -= w2
;   w1 += -14
;   r0 = r1
;   exit
; same:
;   r0 = r1
;   exit
; either:
;   if r3 == 0 goto .LBB3_1
;   r1 = r2
;   call same
;   r0 = *(u64 *)(r0 + 0)
;   exit
; .LBB3_1:
;   call same
;   r0 = *(u64 *)(r0 + 0)
;   exit
