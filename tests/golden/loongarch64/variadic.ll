; Spare registers are saved below the stack arguments. A double travels as an integer, and a pair starts evenly.
; flags: -mtriple=loongarch64
; run: i128 (i32, ...) @last(i32 0, double 2.5, i64 1, i128 18446744073709551617) == 18446744073709551619
define i128 @last(i32 %n, ...) {
  %list = alloca ptr
  call void @llvm.va_start(ptr %list)
  %real = va_arg ptr %list, double
  %skipped = va_arg ptr %list, i64
  %pair = va_arg ptr %list, i128
  %whole = fptoui double %real to i64
  %wide = zext i64 %whole to i128
  %sum = add i128 %pair, %wide
  ret i128 %sum
}
declare void @llvm.va_start(ptr)

; The list points into the frame, so the call that takes it is no jump, whatever its mark.
; run: i64 (i32, ...) @forward(i32 0, i64 4) == 4
define i64 @forward(i32 %n, ...) {
  call void @llvm.va_start(ptr @list)
  %x = tail call i64 @first()
  ret i64 %x
}
@list = internal global ptr null
define i64 @first() {
  %x = va_arg ptr @list, i64
  ret i64 %x
}
; asm:
; last:
;   addi.d $sp, $sp, -64
;   st.d $a1, $sp, 8
;   st.d $a2, $sp, 16
;   st.d $a3, $sp, 24
;   st.d $a4, $sp, 32
;   st.d $a5, $sp, 40
;   st.d $a6, $sp, 48
;   st.d $a7, $sp, 56
;   addi.d $t0, $sp, 8
;   st.d $t0, $sp, 0
;   addi.d $t0, $sp, 16
;   st.d $t0, $sp, 0
;   fld.d $ft0, $sp, 8
;   addi.d $t0, $sp, 24
;   st.d $t0, $sp, 0
;   addi.d $t1, $sp, 39
;   bstrins.d $t1, $zero, 3, 0
;   addi.d $t0, $t1, 16
;   st.d $t0, $sp, 0
;   ld.d $t0, $t1, 0
;   ld.d $t1, $t1, 8
;   lu52i.d $t2, $zero, 1086
;   movgr2fr.d $ft1, $t2
;   lu52i.d $t2, $zero, -2048
;   fcmp.clt.d $fcc0, $ft0, $ft1
;   fsub.d $ft1, $ft0, $ft1
;   movcf2gr $t3, $fcc0
;   ftintrz.l.d $ft2, $ft0
;   ftintrz.l.d $ft0, $ft1
;   movfr2gr.d $t4, $ft2
;   movfr2gr.d $t5, $ft0
;   maskeqz $t4, $t4, $t3
;   xor $t2, $t5, $t2
;   masknez $t2, $t2, $t3
;   or $t2, $t4, $t2
;   add.d $a0, $t0, $t2
;   sltu $t0, $a0, $t0
;   add.d $a1, $t1, $t0
;   addi.d $sp, $sp, 64
;   ret
; forward:
;   addi.d $sp, $sp, -64
;   st.d $ra, $sp, 0
;   st.d $a1, $sp, 8
;   st.d $a2, $sp, 16
;   st.d $a3, $sp, 24
;   st.d $a4, $sp, 32
;   st.d $a5, $sp, 40
;   st.d $a6, $sp, 48
;   st.d $a7, $sp, 56
;   pcalau12i $t0, %pc_hi20(list)
;   addi.d $t1, $sp, 8
;   st.d $t1, $t0, %pc_lo12(list)
;   pcaddu18i $ra, %call36(first)
;   jirl $ra, $ra, 0
;   ld.d $ra, $sp, 0
;   addi.d $sp, $sp, 64
;   ret
; first:
;   pcalau12i $t0, %pc_hi20(list)
;   ld.d $t1, $t0, %pc_lo12(list)
;   addi.d $t2, $t1, 8
;   st.d $t2, $t0, %pc_lo12(list)
;   ld.d $a0, $t1, 0
;   ret
; list:
;   .zero  8
