; A leaf still needs its return address, so it calls nothing.
; flags: -mtriple=loongarch64
; run: i64 @first(i64 1, i64 2) == 69
; run: i64 @second(i64 1, i64 2) == 70
; run: i64 @third(i64 1, i64 2) == 71
; run: i64 @leaf(i64 1, i64 2) == 34
define internal i64 @twice(i64 %x) noinline {
  %sum = add i64 %x, %x
  ret i64 %sum
}
define i64 @first(i64 %a, i64 %b) minsize {
  %product = mul i64 %a, %b
  %mixed = xor i64 %product, 5
  %shifted = shl i64 %mixed, 2
  %more = add i64 %shifted, 6
  %doubled = call i64 @twice(i64 %more)
  %result = add i64 %doubled, 1
  ret i64 %result
}
define i64 @second(i64 %a, i64 %b) minsize {
  %product = mul i64 %a, %b
  %mixed = xor i64 %product, 5
  %shifted = shl i64 %mixed, 2
  %more = add i64 %shifted, 6
  %doubled = call i64 @twice(i64 %more)
  %result = add i64 %doubled, 2
  ret i64 %result
}
define i64 @third(i64 %a, i64 %b) minsize {
  %product = mul i64 %a, %b
  %mixed = xor i64 %product, 5
  %shifted = shl i64 %mixed, 2
  %more = add i64 %shifted, 6
  %doubled = call i64 @twice(i64 %more)
  %result = add i64 %doubled, 3
  ret i64 %result
}
define i64 @leaf(i64 %a, i64 %b) minsize {
  %product = mul i64 %a, %b
  %mixed = xor i64 %product, 5
  %shifted = shl i64 %mixed, 2
  %more = add i64 %shifted, 6
  ret i64 %more
}
; asm:
; twice:
;   add.d $a0, $a0, $a0
;   ret
; first:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   bl OUTLINED_FUNCTION_8_0
;   addi.d $a0, $a0, 1
;   b OUTLINED_FUNCTION_9_0
; second:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   bl OUTLINED_FUNCTION_8_0
;   addi.d $a0, $a0, 2
;   b OUTLINED_FUNCTION_9_0
; third:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   bl OUTLINED_FUNCTION_8_0
;   addi.d $a0, $a0, 3
;   b OUTLINED_FUNCTION_9_0
; leaf:
;   mul.d $t0, $a0, $a1
;   xori $t0, $t0, 5
;   slli.d $t0, $t0, 2
;   addi.d $a0, $t0, 6
;   ret
; OUTLINED_FUNCTION_8_0:
;   mul.d $t0, $a0, $a1
;   xori $t0, $t0, 5
;   slli.d $t0, $t0, 2
;   addi.d $a0, $t0, 6
;   pcaddu18i $t8, %call36(twice)
;   jirl $zero, $t8, 0
; OUTLINED_FUNCTION_9_0:
;   ld.d $ra, $sp, 8
;   addi.d $sp, $sp, 16
;   ret
