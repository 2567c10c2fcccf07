; An undefined result needs no instruction, unless the caller is promised an extension.
; flags: -mtriple=loongarch64
; run: i1 @fits() == true
define i64 @anything() {
  ret i64 undef
}
define zeroext i8 @byte() {
  ret i8 undef
}
define i1 @fits() {
  %x = call zeroext i8 @byte()
  %wide = zext i8 %x to i64
  %frozen = freeze i64 %wide
  store i64 %frozen, ptr @cell
  %seen = load volatile i64, ptr @cell
  %fits = icmp ult i64 %seen, 256
  ret i1 %fits
}
@cell = internal global i64 0
; asm:
; anything:
;   ret
; byte:
;   move $a0, $zero
;   ret
; fits:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   pcaddu18i $ra, %call36(byte)
;   jirl $ra, $ra, 0
;   pcalau12i $t0, %pc_hi20(cell)
;   st.d $a0, $t0, %pc_lo12(cell)
;   ld.d $t0, $t0, %pc_lo12(cell)
;   sltui $a0, $t0, 256
;   ld.d $ra, $sp, 8
;   addi.d $sp, $sp, 16
;   ret
; cell:
;   .zero  8
