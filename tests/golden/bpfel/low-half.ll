; One 32-bit instruction clears the upper half, where llc 22 shifts twice. An equality tests the low half in place.
; flags: -mtriple=bpfel -mcpu=v3
; run: i64 @field(i64 -1, i64 4) == 4294967295
; run: i64 @is_seven(i64 4294967303) == 1
; run: i64 @is_seven(i64 8) == 0
define i64 @field(i64 %x, i64 %count) {
  %shifted = lshr i64 %x, %count
  %low = and i64 %shifted, 4294967295
  ret i64 %low
}
define i64 @is_seven(i64 %x) {
  %low = and i64 %x, 4294967295
  %seven = icmp eq i64 %low, 7
  %r = zext i1 %seven to i64
  ret i64 %r
}
; asm:
; field:
;   r1 >>= r2
;   w1 &= -1
;   r0 = r1
;   exit
; is_seven:
;   r0 = 1
;   if w1 == 7 goto .LBB1_3
;   r0 = 0
; .LBB1_3:
;   exit
