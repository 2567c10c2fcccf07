; A float comparison feeds a select without leaving its bank, and a NaN takes the unordered side.
; flags: -mtriple=loongarch64
; run: double @lesser(double 2.0, double 1.0) == 1.0
; run: double @lesser(double 0x7FF8000000000000, double 1.0) == 1.0
; run: float @from_unsigned(i64 -1) == 0x43F0000000000000
; run: i64 @to_unsigned(double 0x43E8000000000000) == -4611686018427387904
define double @lesser(double %a, double %b) {
  %less = fcmp olt double %a, %b
  %y = select i1 %less, double %a, double %b
  ret double %y
}
define float @from_unsigned(i64 %x) {
  %y = uitofp i64 %x to float
  ret float %y
}
define i64 @to_unsigned(double %x) {
  %y = fptoui double %x to i64
  ret i64 %y
}
; asm:
; lesser:
;   fcmp.clt.d $fcc0, $fa0, $fa1
;   fsel $fa0, $fa1, $fa0, $fcc0
;   ret
; from_unsigned:
;   slti $t0, $a0, 0
;   movgr2cf $fcc0, $t0
;   andi $t0, $a0, 1
;   srli.d $t1, $a0, 1
;   or $t0, $t1, $t0
;   movgr2fr.d $ft0, $t0
;   movgr2fr.d $ft1, $a0
;   ffint.s.l $ft0, $ft0
;   ffint.s.l $ft1, $ft1
;   fadd.s $ft0, $ft0, $ft0
;   fsel $fa0, $ft1, $ft0, $fcc0
;   ret
; to_unsigned:
;   lu52i.d $t0, $zero, 1086
;   movgr2fr.d $ft0, $t0
;   lu52i.d $t0, $zero, -2048
;   fcmp.clt.d $fcc0, $fa0, $ft0
;   fsub.d $ft0, $fa0, $ft0
;   movcf2gr $t1, $fcc0
;   ftintrz.l.d $ft1, $fa0
;   ftintrz.l.d $ft0, $ft0
;   movfr2gr.d $t2, $ft1
;   movfr2gr.d $t3, $ft0
;   maskeqz $t2, $t2, $t1
;   xor $t0, $t3, $t0
;   masknez $t0, $t0, $t1
;   or $a0, $t2, $t0
;   ret
