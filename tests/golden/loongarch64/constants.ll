; Each constant takes the fewest instructions, and neighbours share their upper bits.
; flags: -mtriple=loongarch64
; run: i64 @wide() == 1311768467463790320
; run: i64 @mask() == 281474976710655
; run: i64 @neighbours(i64 -1) == 305419895
; run: double @one() == 1.0
define i64 @wide() {
  ret i64 1311768467463790320
}
define i64 @mask() {
  ret i64 281474976710655
}
define i64 @neighbours(i64 %x) {
  %a = and i64 %x, 305419896
  %b = xor i64 %a, 305419897
  %c = sub i64 305419896, %b
  ret i64 %c
}
define double @one() {
  ret double 1.0
}
; asm:
; wide:
;   lu12i.w $t0, -414771
;   ori $t0, $t0, 3824
;   lu32i.d $t0, 284280
;   lu52i.d $a0, $t0, 291
;   ret
; mask:
;   addi.w $a0, $zero, -1
;   lu32i.d $a0, 65535
;   ret
; neighbours:
;   lu12i.w $t0, 74565
;   ori $t0, $t0, 1656
;   addi.d $t1, $t0, 1
;   and $t2, $a0, $t0
;   xor $t1, $t2, $t1
;   sub.d $a0, $t0, $t1
;   ret
; one:
;   lu52i.d $t0, $zero, 1023
;   movgr2fr.d $fa0, $t0
;   ret
