; An oversized count is poison, but the masked shift beside it is not, and must not inherit its instruction.
; flags: -mtriple=loongarch64
; run: i32 @both(i32 1, i32 33, i1 false) == 2
; run: i8 @narrow(i8 -128, i8 15) == 1
define i32 @both(i32 %x, i32 %n, i1 %small) {
  %count = and i32 %n, 31
  %masked = shl i32 %x, %count
  br i1 %small, label %plain, label %done
plain:
  %raw = shl i32 %x, %n
  ret i32 %raw
done:
  ret i32 %masked
}
define i8 @narrow(i8 %x, i8 %n) {
  %count = and i8 %n, 7
  %y = lshr i8 %x, %count
  ret i8 %y
}
; asm:
; both:
;   sll.w $a0, $a0, $a1
;   andi $t0, $a2, 1
;   beqz $t0, .LBB0_2
;   ret
; .LBB0_2:
;   ret
; narrow:
;   andi $t0, $a1, 7
;   andi $t1, $a0, 255
;   srl.d $a0, $t1, $t0
;   ret
