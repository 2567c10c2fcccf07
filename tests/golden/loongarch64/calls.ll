; An early exit pays for no frame, a call in tail position is a jump, and swapped arguments go through the scratch register.
; flags: -mtriple=loongarch64
; run: i64 @twice_unless_zero(i64 0) == 0
; run: i64 @twice_unless_zero(i64 5) == 9
; run: i64 @swapped(i64 1, i64 10) == 9
define i64 @difference(i64 %a, i64 %b) {
  %d = sub i64 %a, %b
  ret i64 %d
}
define i64 @twice_unless_zero(i64 %x) {
  %zero = icmp eq i64 %x, 0
  br i1 %zero, label %early, label %work
early:
  ret i64 0
work:
  %d = call i64 @difference(i64 %x, i64 1)
  %y = add i64 %d, %x
  ret i64 %y
}
define i64 @swapped(i64 %a, i64 %b) {
  %d = tail call i64 @difference(i64 %b, i64 %a)
  ret i64 %d
}
; asm:
; difference:
;   sub.d $a0, $a0, $a1
;   ret
; twice_unless_zero:
;   beqz $a0, .LBB1_1
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   st.d $a0, $sp, 0
;   ori $a1, $zero, 1
;   pcaddu18i $ra, %call36(difference)
;   jirl $ra, $ra, 0
;   ld.d $t0, $sp, 0
;   add.d $a0, $t0, $a0
;   ld.d $ra, $sp, 8
;   addi.d $sp, $sp, 16
;   ret
; .LBB1_1:
;   ret
; swapped:
;   move $t8, $a1
;   move $a1, $a0
;   move $a0, $t8
;   pcaddu18i $t8, %call36(difference)
;   jirl $zero, $t8, 0
