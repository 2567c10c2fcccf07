; flags: -mtriple=hexagon
; run: i32 @mac(i32 1, i32 6, i32 7, i32 2) == 75
; run: i32 @clamp(i32 300) == 255
; run: i32 @clamp(i32 -3) == 0
; run: i32 @field(i32 305419896) == 1383
; run: i32 @spin(i32 2147483649, i32 33) == 3
; run: i64 @widening(i64 1, i32 -2, i32 2000000000) == -3999999999
; run: i64 @upper_sum(i128 18446744073709551615, i128 1) == 1
define i32 @mac(i32 %sum, i32 %a, i32 %b, i32 %c) {
  %product = mul i32 %a, %b
  %first = add i32 %sum, %product
  %shifted = shl i32 %c, 4
  %second = add i32 %first, %shifted
  ret i32 %second
}
define i32 @clamp(i32 %x) {
  %low = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %both = call i32 @llvm.smin.i32(i32 %low, i32 255)
  ret i32 %both
}
define i32 @field(i32 %x) {
  %shifted = lshr i32 %x, 4
  %masked = and i32 %shifted, 4095
  ret i32 %masked
}
define i32 @spin(i32 %x, i32 %n) {
  %rotated = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 %n)
  ret i32 %rotated
}
define i64 @widening(i64 %sum, i32 %a, i32 %b) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %product = mul i64 %x, %y
  %total = add i64 %sum, %product
  ret i64 %total
}
define i64 @upper_sum(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  %high = lshr i128 %sum, 64
  %half = trunc i128 %high to i64
  ret i64 %half
}
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @llvm.fshl.i32(i32, i32, i32)
; asm:
; mac:
;   { r0 += mpyi(r1,r2) }
;   { r0 = addasl(r0,r3,#4)
;     jumpr r31 }
; clamp:
;   { r0 = satub(r0)
;     jumpr r31 }
; field:
;   { r0 = extractu(r0,#12,#4)
;     jumpr r31 }
; spin:
;   { r7 = and(r1,#31)
;     r1 = r0 }
;   { r5:4 = asl(r1:0,r7) }
;   { r0 = r5
;     jumpr r31 }
; widening:
;   { r1:0 += mpy(r2,r3)
;     jumpr r31 }
; upper_sum:
;   { allocframe(#0)
;     r9:8 = add(r1:0,r5:4) }
;   { r7:6 = memd(r29+#8)
;     p1 = cmp.gtu(r1:0,r9:8) }
;   { p0 = or(p1,p1) }
;   { r1:0 = add(r3:2,r7:6,p0):carry
;     dealloc_return }
