; Division by a constant multiplies when compiling for speed, and divides when compiling for size.
; flags: -mtriple=loongarch64
; run: i32 @tenth(i32 -1) == 429496729
; run: i32 @seventh(i32 -15) == -2
; run: i32 @small(i32 -15) == -2
; run: i64 @elements(i64 -72) == -3
define i32 @tenth(i32 %x) {
  %q = udiv i32 %x, 10
  ret i32 %q
}
define i32 @seventh(i32 %x) {
  %q = sdiv i32 %x, 7
  ret i32 %q
}
define i32 @small(i32 signext %x) minsize {
  %q = sdiv i32 %x, 7
  ret i32 %q
}
define i64 @elements(i64 %bytes) {
  %q = sdiv exact i64 %bytes, 24
  ret i64 %q
}
; asm:
; tenth:
;   lu12i.w $t0, -209716
;   ori $t0, $t0, 3277
;   mulh.wu $t0, $a0, $t0
;   srli.w $a0, $t0, 3
;   ret
; seventh:
;   srli.w $t0, $a0, 31
;   lu12i.w $t1, -449390
;   ori $t1, $t1, 1171
;   mulh.w $t1, $a0, $t1
;   add.w $t1, $a0, $t1
;   srai.w $t1, $t1, 2
;   add.w $a0, $t1, $t0
;   ret
; small:
;   ori $t0, $zero, 7
;   div.w $a0, $a0, $t0
;   ret
; elements:
;   lu12i.w $t0, -349526
;   ori $t0, $t0, 2731
;   lu32i.d $t0, -349526
;   lu52i.d $t0, $t0, -1366
;   srai.d $t1, $a0, 3
;   mul.d $a0, $t1, $t0
;   ret
