; Each operand is an argument, so that nothing is folded. `main` returns the number of the last check that fails.

; case: fixed-point
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; expect: runs
declare i32 @llvm.smul.fix.i32(i32, i32, i32)
define i32 @f0(i32 %a0, i32 %a1) {
  %r = call i32 @llvm.smul.fix.i32(i32 %a0, i32 %a1, i32 15)
  ret i32 %r
}
declare i16 @llvm.umul.fix.i16(i16, i16, i32)
define i16 @f1(i16 %a0, i16 %a1) {
  %r = call i16 @llvm.umul.fix.i16(i16 %a0, i16 %a1, i32 16)
  ret i16 %r
}
declare i32 @llvm.smul.fix.sat.i32(i32, i32, i32)
define i32 @f2(i32 %a0, i32 %a1) {
  %r = call i32 @llvm.smul.fix.sat.i32(i32 %a0, i32 %a1, i32 31)
  ret i32 %r
}
declare i64 @llvm.smul.fix.sat.i64(i64, i64, i32)
define i64 @f3(i64 %a0, i64 %a1) {
  %r = call i64 @llvm.smul.fix.sat.i64(i64 %a0, i64 %a1, i32 20)
  ret i64 %r
}
declare i8 @llvm.umul.fix.sat.i8(i8, i8, i32)
define i8 @f4(i8 %a0, i8 %a1) {
  %r = call i8 @llvm.umul.fix.sat.i8(i8 %a0, i8 %a1, i32 0)
  ret i8 %r
}
declare i32 @llvm.sdiv.fix.i32(i32, i32, i32)
define i32 @f5(i32 %a0, i32 %a1) {
  %r = call i32 @llvm.sdiv.fix.i32(i32 %a0, i32 %a1, i32 15)
  ret i32 %r
}
declare i24 @llvm.udiv.fix.i24(i24, i24, i32)
define i24 @f6(i24 %a0, i24 %a1) {
  %r = call i24 @llvm.udiv.fix.i24(i24 %a0, i24 %a1, i32 8)
  ret i24 %r
}
declare i16 @llvm.sdiv.fix.sat.i16(i16, i16, i32)
define i16 @f7(i16 %a0, i16 %a1) {
  %r = call i16 @llvm.sdiv.fix.sat.i16(i16 %a0, i16 %a1, i32 15)
  ret i16 %r
}
declare i64 @llvm.udiv.fix.sat.i64(i64, i64, i32)
define i64 @f8(i64 %a0, i64 %a1) {
  %r = call i64 @llvm.udiv.fix.sat.i64(i64 %a0, i64 %a1, i32 64)
  ret i64 %r
}
define i32 @main() {
  %r1 = call i32 @f0(i32 -98305, i32 81921)
  %d1.0 = icmp ne i32 %r1, -245766
  %s1.0 = select i1 %d1.0, i32 1, i32 0
  %r2 = call i16 @f1(i16 -1, i16 -25536)
  %d2.0 = icmp ne i16 %r2, -25537
  %s2.0 = select i1 %d2.0, i32 2, i32 %s1.0
  %r3 = call i32 @f2(i32 -2147483648, i32 -2147483648)
  %d3.0 = icmp ne i32 %r3, 2147483647
  %s3.0 = select i1 %d3.0, i32 3, i32 %s2.0
  %r4 = call i32 @f2(i32 -1073741824, i32 3)
  %d4.0 = icmp ne i32 %r4, -2
  %s4.0 = select i1 %d4.0, i32 4, i32 %s3.0
  %r5 = call i64 @f3(i64 -1125899906842624, i64 1099511627776)
  %d5.0 = icmp ne i64 %r5, -9223372036854775808
  %s5.0 = select i1 %d5.0, i32 5, i32 %s4.0
  %r6 = call i8 @f4(i8 16, i8 16)
  %d6.0 = icmp ne i8 %r6, -1
  %s6.0 = select i1 %d6.0, i32 6, i32 %s5.0
  %r7 = call i8 @f4(i8 15, i8 17)
  %d7.0 = icmp ne i8 %r7, -1
  %s7.0 = select i1 %d7.0, i32 7, i32 %s6.0
  %r8 = call i32 @f5(i32 -32768, i32 98304)
  %d8.0 = icmp ne i32 %r8, -10923
  %s8.0 = select i1 %d8.0, i32 8, i32 %s7.0
  %r9 = call i32 @f5(i32 -65536, i32 -16384)
  %d9.0 = icmp ne i32 %r9, 131072
  %s9.0 = select i1 %d9.0, i32 9, i32 %s8.0
  %r10 = call i24 @f6(i24 1000, i24 3)
  %d10.0 = icmp ne i24 %r10, 85333
  %s10.0 = select i1 %d10.0, i32 10, i32 %s9.0
  %r11 = call i16 @f7(i16 -32768, i16 -1)
  %d11.0 = icmp ne i16 %r11, 32767
  %s11.0 = select i1 %d11.0, i32 11, i32 %s10.0
  %r12 = call i16 @f7(i16 1, i16 -3)
  %d12.0 = icmp ne i16 %r12, -10923
  %s12.0 = select i1 %d12.0, i32 12, i32 %s11.0
  %r13 = call i64 @f8(i64 1, i64 3)
  %d13.0 = icmp ne i64 %r13, 6148914691236517205
  %s13.0 = select i1 %d13.0, i32 13, i32 %s12.0
  %r14 = call i64 @f8(i64 3, i64 1)
  %d14.0 = icmp ne i64 %r14, -1
  %s14.0 = select i1 %d14.0, i32 14, i32 %s13.0
  ret i32 %s14.0
}

; case: carryless-products
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; expect: runs
declare i1 @llvm.clmul.i1(i1, i1)
define i1 @f0(i1 %a0, i1 %a1) {
  %r = call i1 @llvm.clmul.i1(i1 %a0, i1 %a1)
  ret i1 %r
}
declare i8 @llvm.clmul.i8(i8, i8)
define i8 @f1(i8 %a0, i8 %a1) {
  %r = call i8 @llvm.clmul.i8(i8 %a0, i8 %a1)
  ret i8 %r
}
declare i17 @llvm.clmul.i17(i17, i17)
define i17 @f2(i17 %a0, i17 %a1) {
  %r = call i17 @llvm.clmul.i17(i17 %a0, i17 %a1)
  ret i17 %r
}
declare i64 @llvm.clmul.i64(i64, i64)
define i64 @f3(i64 %a0, i64 %a1) {
  %r = call i64 @llvm.clmul.i64(i64 %a0, i64 %a1)
  ret i64 %r
}
declare i128 @llvm.clmul.i128(i128, i128)
define i128 @f4(i128 %a0, i128 %a1) {
  %r = call i128 @llvm.clmul.i128(i128 %a0, i128 %a1)
  ret i128 %r
}
define i32 @main() {
  %r1 = call i1 @f0(i1 -1, i1 -1)
  %d1.0 = icmp ne i1 %r1, -1
  %s1.0 = select i1 %d1.0, i32 1, i32 0
  %r2 = call i8 @f1(i8 -1, i8 -1)
  %d2.0 = icmp ne i8 %r2, 85
  %s2.0 = select i1 %d2.0, i32 2, i32 %s1.0
  %r3 = call i8 @f1(i8 -117, i8 33)
  %d3.0 = icmp ne i8 %r3, -21
  %s3.0 = select i1 %d3.0, i32 3, i32 %s2.0
  %r4 = call i17 @f2(i17 -1, i17 -1)
  %d4.0 = icmp ne i17 %r4, -43691
  %s4.0 = select i1 %d4.0, i32 4, i32 %s3.0
  %r5 = call i17 @f2(i17 48490, i17 -11018)
  %d5.0 = icmp ne i17 %r5, 37660
  %s5.0 = select i1 %d5.0, i32 5, i32 %s4.0
  %r6 = call i64 @f3(i64 -1, i64 -1)
  %d6.0 = icmp ne i64 %r6, 6148914691236517205
  %s6.0 = select i1 %d6.0, i32 6, i32 %s5.0
  %r7 = call i64 @f3(i64 8744744311366254845, i64 -7731914210788035418)
  %d7.0 = icmp ne i64 %r7, 211014115851233070
  %s7.0 = select i1 %d7.0, i32 7, i32 %s6.0
  %r8 = call i128 @f4(i128 -1, i128 -1)
  %d8.0 = icmp ne i128 %r8, 113427455640312821154458202477256070485
  %s8.0 = select i1 %d8.0, i32 8, i32 %s7.0
  %r9 = call i128 @f4(i128 -31027490270695515361264406861507559463, i128 -152860064981933025770787243582996324439)
  %d9.0 = icmp ne i128 %r9, -115696486494275821308378799238433504847
  %s9.0 = select i1 %d9.0, i32 9, i32 %s8.0
  ret i32 %s9.0
}

; case: moves-of-lanes
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=loongarch64-linux-musl -mattr=+lsx
; flags: -mtriple=hexagon-linux-musl
; expect: runs
declare <4 x i16> @llvm.vector.reverse.v4i16(<4 x i16>)
define <4 x i16> @f0(<4 x i16> %a0) {
  %r = call <4 x i16> @llvm.vector.reverse.v4i16(<4 x i16> %a0)
  ret <4 x i16> %r
}
declare <2 x i16> @llvm.vector.extract.v2i16.v4i16(<4 x i16>, i64)
define <2 x i16> @f1(<4 x i16> %a0) {
  %r = call <2 x i16> @llvm.vector.extract.v2i16.v4i16(<4 x i16> %a0, i64 2)
  ret <2 x i16> %r
}
declare <4 x i16> @llvm.vector.insert.v4i16.v2i16(<4 x i16>, <2 x i16>, i64)
define <4 x i16> @f2(<4 x i16> %a0, <2 x i16> %a1) {
  %r = call <4 x i16> @llvm.vector.insert.v4i16.v2i16(<4 x i16> %a0, <2 x i16> %a1, i64 2)
  ret <4 x i16> %r
}
declare <4 x i16> @llvm.vector.splice.left.v4i16(<4 x i16>, <4 x i16>, i32)
define <4 x i16> @f3(<4 x i16> %a0, <4 x i16> %a1) {
  %r = call <4 x i16> @llvm.vector.splice.left.v4i16(<4 x i16> %a0, <4 x i16> %a1, i32 1)
  ret <4 x i16> %r
}
declare <4 x i16> @llvm.vector.splice.right.v4i16(<4 x i16>, <4 x i16>, i32)
define <4 x i16> @f4(<4 x i16> %a0, <4 x i16> %a1) {
  %r = call <4 x i16> @llvm.vector.splice.right.v4i16(<4 x i16> %a0, <4 x i16> %a1, i32 1)
  ret <4 x i16> %r
}
declare <4 x i16> @llvm.vector.splice.v4i16(<4 x i16>, <4 x i16>, i32)
define <4 x i16> @f5(<4 x i16> %a0, <4 x i16> %a1) {
  %r = call <4 x i16> @llvm.vector.splice.v4i16(<4 x i16> %a0, <4 x i16> %a1, i32 -3)
  ret <4 x i16> %r
}
declare <8 x i16> @llvm.vector.interleave2.v8i16(<4 x i16>, <4 x i16>)
define <8 x i16> @f6(<4 x i16> %a0, <4 x i16> %a1) {
  %r = call <8 x i16> @llvm.vector.interleave2.v8i16(<4 x i16> %a0, <4 x i16> %a1)
  ret <8 x i16> %r
}
declare {<2 x i16>, <2 x i16>, <2 x i16>} @llvm.vector.deinterleave3.v6i16(<6 x i16>)
define {<2 x i16>, <2 x i16>, <2 x i16>} @f7(<6 x i16> %a0) {
  %r = call {<2 x i16>, <2 x i16>, <2 x i16>} @llvm.vector.deinterleave3.v6i16(<6 x i16> %a0)
  ret {<2 x i16>, <2 x i16>, <2 x i16>} %r
}
declare <4 x i16> @llvm.stepvector.v4i16()
define <4 x i16> @f8() {
  %r = call <4 x i16> @llvm.stepvector.v4i16()
  ret <4 x i16> %r
}
declare <4 x i1> @llvm.get.active.lane.mask.v4i1.i8(i8, i8)
define <4 x i1> @f9(i8 %a0, i8 %a1) {
  %r = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i8(i8 %a0, i8 %a1)
  ret <4 x i1> %r
}
define i32 @main() {
  %r1 = call <4 x i16> @f0(<4 x i16> <i16 0, i16 1, i16 2, i16 3>)
  %d1.0 = icmp ne <4 x i16> %r1, <i16 3, i16 2, i16 1, i16 0>
  %b1.0 = bitcast <4 x i1> %d1.0 to i4
  %w1.0 = icmp ne i4 %b1.0, 0
  %s1.0 = select i1 %w1.0, i32 1, i32 0
  %r2 = call <2 x i16> @f1(<4 x i16> <i16 0, i16 1, i16 2, i16 3>)
  %d2.0 = icmp ne <2 x i16> %r2, <i16 2, i16 3>
  %b2.0 = bitcast <2 x i1> %d2.0 to i2
  %w2.0 = icmp ne i2 %b2.0, 0
  %s2.0 = select i1 %w2.0, i32 2, i32 %s1.0
  %r3 = call <4 x i16> @f2(<4 x i16> <i16 0, i16 1, i16 2, i16 3>, <2 x i16> <i16 8, i16 9>)
  %d3.0 = icmp ne <4 x i16> %r3, <i16 0, i16 1, i16 8, i16 9>
  %b3.0 = bitcast <4 x i1> %d3.0 to i4
  %w3.0 = icmp ne i4 %b3.0, 0
  %s3.0 = select i1 %w3.0, i32 3, i32 %s2.0
  %r4 = call <4 x i16> @f3(<4 x i16> <i16 0, i16 1, i16 2, i16 3>, <4 x i16> <i16 4, i16 5, i16 6, i16 7>)
  %d4.0 = icmp ne <4 x i16> %r4, <i16 1, i16 2, i16 3, i16 4>
  %b4.0 = bitcast <4 x i1> %d4.0 to i4
  %w4.0 = icmp ne i4 %b4.0, 0
  %s4.0 = select i1 %w4.0, i32 4, i32 %s3.0
  %r5 = call <4 x i16> @f4(<4 x i16> <i16 0, i16 1, i16 2, i16 3>, <4 x i16> <i16 4, i16 5, i16 6, i16 7>)
  %d5.0 = icmp ne <4 x i16> %r5, <i16 3, i16 4, i16 5, i16 6>
  %b5.0 = bitcast <4 x i1> %d5.0 to i4
  %w5.0 = icmp ne i4 %b5.0, 0
  %s5.0 = select i1 %w5.0, i32 5, i32 %s4.0
  %r6 = call <4 x i16> @f5(<4 x i16> <i16 0, i16 1, i16 2, i16 3>, <4 x i16> <i16 4, i16 5, i16 6, i16 7>)
  %d6.0 = icmp ne <4 x i16> %r6, <i16 1, i16 2, i16 3, i16 4>
  %b6.0 = bitcast <4 x i1> %d6.0 to i4
  %w6.0 = icmp ne i4 %b6.0, 0
  %s6.0 = select i1 %w6.0, i32 6, i32 %s5.0
  %r7 = call <8 x i16> @f6(<4 x i16> <i16 0, i16 1, i16 2, i16 3>, <4 x i16> <i16 4, i16 5, i16 6, i16 7>)
  %d7.0 = icmp ne <8 x i16> %r7, <i16 0, i16 4, i16 1, i16 5, i16 2, i16 6, i16 3, i16 7>
  %b7.0 = bitcast <8 x i1> %d7.0 to i8
  %w7.0 = icmp ne i8 %b7.0, 0
  %s7.0 = select i1 %w7.0, i32 7, i32 %s6.0
  %r8 = call {<2 x i16>, <2 x i16>, <2 x i16>} @f7(<6 x i16> <i16 0, i16 1, i16 2, i16 3, i16 4, i16 5>)
  %m8.0 = extractvalue {<2 x i16>, <2 x i16>, <2 x i16>} %r8, 0
  %d8.0 = icmp ne <2 x i16> %m8.0, <i16 0, i16 3>
  %b8.0 = bitcast <2 x i1> %d8.0 to i2
  %w8.0 = icmp ne i2 %b8.0, 0
  %s8.0 = select i1 %w8.0, i32 8, i32 %s7.0
  %m8.1 = extractvalue {<2 x i16>, <2 x i16>, <2 x i16>} %r8, 1
  %d8.1 = icmp ne <2 x i16> %m8.1, <i16 1, i16 4>
  %b8.1 = bitcast <2 x i1> %d8.1 to i2
  %w8.1 = icmp ne i2 %b8.1, 0
  %s8.1 = select i1 %w8.1, i32 8, i32 %s8.0
  %m8.2 = extractvalue {<2 x i16>, <2 x i16>, <2 x i16>} %r8, 2
  %d8.2 = icmp ne <2 x i16> %m8.2, <i16 2, i16 5>
  %b8.2 = bitcast <2 x i1> %d8.2 to i2
  %w8.2 = icmp ne i2 %b8.2, 0
  %s8.2 = select i1 %w8.2, i32 8, i32 %s8.1
  %r9 = call <4 x i16> @f8()
  %d9.0 = icmp ne <4 x i16> %r9, <i16 0, i16 1, i16 2, i16 3>
  %b9.0 = bitcast <4 x i1> %d9.0 to i4
  %w9.0 = icmp ne i4 %b9.0, 0
  %s9.0 = select i1 %w9.0, i32 9, i32 %s8.2
  %r10 = call <4 x i1> @f9(i8 -3, i8 -1)
  %d10.0 = icmp ne <4 x i1> %r10, <i1 1, i1 1, i1 0, i1 0>
  %b10.0 = bitcast <4 x i1> %d10.0 to i4
  %w10.0 = icmp ne i4 %b10.0, 0
  %s10.0 = select i1 %w10.0, i32 10, i32 %s9.0
  %r11 = call <4 x i1> @f9(i8 9, i8 7)
  %d11.0 = icmp ne <4 x i1> %r11, zeroinitializer
  %b11.0 = bitcast <4 x i1> %d11.0 to i4
  %w11.0 = icmp ne i4 %b11.0, 0
  %s11.0 = select i1 %w11.0, i32 11, i32 %s10.0
  ret i32 %s11.0
}

; case: halves-and-pairs-of-results
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=loongarch64-linux-musl -mattr=+lsx
; flags: -mtriple=hexagon-linux-musl
; expect: runs
declare i16 @llvm.convert.to.fp16.f32(float)
define i16 @f0(float %a0) {
  %r = call i16 @llvm.convert.to.fp16.f32(float %a0)
  ret i16 %r
}
declare double @llvm.convert.from.fp16.f64(i16)
define double @f1(i16 %a0) {
  %r = call double @llvm.convert.from.fp16.f64(i16 %a0)
  ret double %r
}
declare {half, i32} @llvm.frexp.f16.i32(half)
define {half, i32} @f2(half %a0) {
  %r = call {half, i32} @llvm.frexp.f16.i32(half %a0)
  ret {half, i32} %r
}
declare {half, half} @llvm.modf.f16(half)
define {half, half} @f3(half %a0) {
  %r = call {half, half} @llvm.modf.f16(half %a0)
  ret {half, half} %r
}
declare {half, half} @llvm.sincos.f16(half)
define {half, half} @f4(half %a0) {
  %r = call {half, half} @llvm.sincos.f16(half %a0)
  ret {half, half} %r
}
declare {<2 x double>, <2 x i32>} @llvm.frexp.v2f64.v2i32(<2 x double>)
define {<2 x double>, <2 x i32>} @f5(<2 x double> %a0) {
  %r = call {<2 x double>, <2 x i32>} @llvm.frexp.v2f64.v2i32(<2 x double> %a0)
  ret {<2 x double>, <2 x i32>} %r
}
declare i1 @llvm.allow.ubsan.check(i8)
define i1 @f6() {
  %r = call i1 @llvm.allow.ubsan.check(i8 1)
  ret i1 %r
}
define i32 @main() {
  %r1 = call i16 @f0(float 1.5)
  %d1.0 = icmp ne i16 %r1, 15872
  %s1.0 = select i1 %d1.0, i32 1, i32 0
  %r2 = call double @f1(i16 1)
  %d2.0 = fcmp une double %r2, 0x3E70000000000000
  %s2.0 = select i1 %d2.0, i32 2, i32 %s1.0
  %r3 = call {half, i32} @f2(half 0xH0003)
  %m3.0 = extractvalue {half, i32} %r3, 0
  %d3.0 = fcmp une half %m3.0, 0.75
  %s3.0 = select i1 %d3.0, i32 3, i32 %s2.0
  %m3.1 = extractvalue {half, i32} %r3, 1
  %d3.1 = icmp ne i32 %m3.1, -22
  %s3.1 = select i1 %d3.1, i32 3, i32 %s3.0
  %r4 = call {half, half} @f3(half -2.25)
  %m4.0 = extractvalue {half, half} %r4, 0
  %d4.0 = fcmp une half %m4.0, -0.25
  %s4.0 = select i1 %d4.0, i32 4, i32 %s3.1
  %m4.1 = extractvalue {half, half} %r4, 1
  %d4.1 = fcmp une half %m4.1, -2.0
  %s4.1 = select i1 %d4.1, i32 4, i32 %s4.0
  %r5 = call {half, half} @f4(half 0.0)
  %m5.0 = extractvalue {half, half} %r5, 0
  %d5.0 = fcmp une half %m5.0, 0.0
  %s5.0 = select i1 %d5.0, i32 5, i32 %s4.1
  %m5.1 = extractvalue {half, half} %r5, 1
  %d5.1 = fcmp une half %m5.1, 1.0
  %s5.1 = select i1 %d5.1, i32 5, i32 %s5.0
  %r6 = call {<2 x double>, <2 x i32>} @f5(<2 x double> <double 8.0, double 0.375>)
  %m6.0 = extractvalue {<2 x double>, <2 x i32>} %r6, 0
  %d6.0 = fcmp une <2 x double> %m6.0, <double 0.5, double 0.75>
  %b6.0 = bitcast <2 x i1> %d6.0 to i2
  %w6.0 = icmp ne i2 %b6.0, 0
  %s6.0 = select i1 %w6.0, i32 6, i32 %s5.1
  %m6.1 = extractvalue {<2 x double>, <2 x i32>} %r6, 1
  %d6.1 = icmp ne <2 x i32> %m6.1, <i32 4, i32 -1>
  %b6.1 = bitcast <2 x i1> %d6.1 to i2
  %w6.1 = icmp ne i2 %b6.1, 0
  %s6.1 = select i1 %w6.1, i32 6, i32 %s6.0
  %r7 = call i1 @f6()
  %d7.0 = icmp ne i1 %r7, true
  %s7.0 = select i1 %d7.0, i32 7, i32 %s6.1
  ret i32 %s7.0
}

; case: a-pattern-fills-its-count
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; expect: runs
@words = global [4 x i32] zeroinitializer
@filled = constant [4 x i32] [i32 7, i32 7, i32 7, i32 0]
declare void @llvm.experimental.memset.pattern.p0.i32.i64(ptr, i32, i64, i1)
declare i32 @memcmp(ptr, ptr, i32)
define void @fill(i32 %pattern, i64 %count) {
  call void @llvm.experimental.memset.pattern.p0.i32.i64(ptr @words, i32 %pattern, i64 %count, i1 false)
  ret void
}
define i32 @main() {
  call void @fill(i32 7, i64 3)
  call void @fill(i32 9, i64 0)
  %order = call i32 @memcmp(ptr @words, ptr @filled, i32 16)
  ret i32 %order
}

; case: a-fence-keeps-a-product-from-its-sum
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; expect: runs
declare float @llvm.arithmetic.fence.f32(float)
define float @rounded_twice(float %x, float %y) {
  %product = fmul fast float %x, %x
  %fenced = call float @llvm.arithmetic.fence.f32(float %product)
  %sum = fadd fast float %fenced, %y
  ret float %sum
}
define i32 @main() {
  %lost = call float @rounded_twice(float 4097.0, float -16785408.0)
  %status = fptosi float %lost to i32
  ret i32 %status
}
