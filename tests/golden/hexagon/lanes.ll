; flags: -mtriple=hexagon
; run: i64 @halves(i64 65535, i64 65537) == 65536
; run: i32 @bytes(i32 256, i32 1) == 511
define i64 @halves(i64 %a, i64 %b) {
  %x = bitcast i64 %a to <4 x i16>
  %y = bitcast i64 %b to <4 x i16>
  %sum = add <4 x i16> %x, %y
  %bits = bitcast <4 x i16> %sum to i64
  ret i64 %bits
}
define i32 @bytes(i32 %a, i32 %b) {
  %x = bitcast i32 %a to <4 x i8>
  %y = bitcast i32 %b to <4 x i8>
  %difference = sub <4 x i8> %x, %y
  %bits = bitcast <4 x i8> %difference to i32
  ret i32 %bits
}
; asm:
; halves:
;   { r1:0 = vaddh(r1:0,r3:2)
;     jumpr r31 }
; bytes:
;   { r7:6 = combine(r1,r1)
;     r1 = r0 }
;   { r1:0 = vsubub(r1:0,r7:6)
;     jumpr r31 }
