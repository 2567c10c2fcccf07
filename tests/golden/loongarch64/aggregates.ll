; A result too large for registers goes through memory, and a `byval` argument is the callee's own copy.
; flags: -mtriple=loongarch64
; run: i64 @third(i64 5) == 5
; run: i64 @unchanged() == 1
define { i64, i64, i64 } @triple(i64 %x) {
  %t = insertvalue { i64, i64, i64 } zeroinitializer, i64 %x, 2
  ret { i64, i64, i64 } %t
}
define i64 @third(i64 %x) {
  %t = call { i64, i64, i64 } @triple(i64 %x)
  %y = extractvalue { i64, i64, i64 } %t, 2
  ret i64 %y
}
define void @overwrite(ptr byval(i64) %p) {
  store i64 2, ptr %p
  ret void
}
define i64 @unchanged() {
  %own = alloca i64
  store i64 1, ptr %own
  call void @overwrite(ptr byval(i64) %own)
  %y = load i64, ptr %own
  ret i64 %y
}
; asm:
; triple:
;   st.d $zero, $a0, 0
;   st.d $zero, $a0, 8
;   st.d $a1, $a0, 16
;   ret
; third:
;   addi.d $sp, $sp, -32
;   st.d $ra, $sp, 24
;   move $a1, $a0
;   addi.d $a0, $sp, 0
;   pcaddu18i $ra, %call36(triple)
;   jirl $ra, $ra, 0
;   ld.d $a0, $sp, 16
;   ld.d $ra, $sp, 24
;   addi.d $sp, $sp, 32
;   ret
; overwrite:
;   ori $t0, $zero, 2
;   st.d $t0, $a0, 0
;   ret
; unchanged:
;   addi.d $sp, $sp, -32
;   st.d $ra, $sp, 24
;   ori $t0, $zero, 1
;   st.d $t0, $sp, 0
;   st.d $t0, $sp, 8
;   addi.d $a0, $sp, 8
;   pcaddu18i $ra, %call36(overwrite)
;   jirl $ra, $ra, 0
;   ld.d $a0, $sp, 0
;   ld.d $ra, $sp, 24
;   addi.d $sp, $sp, 32
;   ret
