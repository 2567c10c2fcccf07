; What a CPU would leave to its library.
; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: float @scaled(float 1.5, i32 3) == 12.0
; run: float @scaled(float 1.5, i32 -149) == 0x36B0000000000000
; run: float @scaled(float 0x36A0000000000000, i32 276) == 0x47E0000000000000
; run: float @scaled(float 1.0, i32 2147483647) == 0x7FF0000000000000
; run: float @scaled(float 0x47E0000000000000, i32 -2147483648) == 0.0
define float @scaled(float %x, i32 %n) {
  %y = call float @llvm.ldexp.f32.i32(float %x, i32 %n)
  ret float %y
}
; run: double @split(double -12.0) == 3.25
; run: double @split(double 0x0000000000000001) == -1072.5
; run: double @split(double 0.0) == 0.0
define double @split(double %x) {
  %both = call { double, i32 } @llvm.frexp.f64.i32(double %x)
  %fraction = extractvalue { double, i32 } %both, 0
  %exponent = extractvalue { double, i32 } %both, 1
  %number = sitofp i32 %exponent to double
  %sum = fadd double %fraction, %number
  ret double %sum
}
; run: float @power(float 3.0, i32 5) == 243.0
; run: float @power(float 2.0, i32 -3) == 0.125
; run: float @power(float 7.0, i32 0) == 1.0
define float @power(float %x, i32 %n) {
  %y = call float @llvm.powi.f32.i32(float %x, i32 %n)
  ret float %y
}
declare float @llvm.ldexp.f32.i32(float, i32)
declare { double, i32 } @llvm.frexp.f64.i32(double)
declare float @llvm.powi.f32.i32(float, i32)
; asm:
; .version 7.0
; .target sm_80
; .address_size 64
; .visible .func (.param .b32 %result) scaled(
;   .param .b32 scaled_param_0,
;   .param .b32 scaled_param_1)
; {
;   .reg .pred %p<4>;
;   .reg .b32 %r<19>;
;   ld.param.b32 %r0, [scaled_param_0+0];
;   ld.param.b32 %r1, [scaled_param_1+0];
;   setp.lt.s32 %p0, %r1, -126;
;   selp.b32 %r2, -102, 0, %p0;
;   setp.lt.s32 %p1, 127, %r1;
;   selp.b32 %r3, 127, %r2, %p1;
;   add.s32 %r4, 127, %r3;
;   shl.b32 %r5, %r4, 23;
;   mul.rn.f32 %r6, %r0, %r5;
;   sub.s32 %r7, %r1, %r3;
;   setp.lt.s32 %p2, %r7, -126;
;   selp.b32 %r8, -102, 0, %p2;
;   setp.lt.s32 %p3, 127, %r7;
;   selp.b32 %r9, 127, %r8, %p3;
;   add.s32 %r10, 127, %r9;
;   shl.b32 %r11, %r10, 23;
;   mul.rn.f32 %r12, %r6, %r11;
;   sub.s32 %r13, %r7, %r9;
;   max.s32 %r14, -126, %r13;
;   min.s32 %r15, 127, %r14;
;   add.s32 %r16, 127, %r15;
;   shl.b32 %r17, %r16, 23;
;   mul.rn.f32 %r18, %r12, %r17;
;   st.param.b32 [%result+0], %r18;
;   ret;
; }
; .visible .func (.param .b64 %result) split(
;   .param .b64 split_param_0)
; {
;   .reg .pred %p<2>;
;   .reg .b32 %r<10>;
;   .reg .b64 %d<11>;
;   ld.param.b64 %d0, [split_param_0+0];
;   shr.u64 %d1, %d0, 52;
;   cvt.u32.u64 %r0, %d1;
;   and.b32 %r1, %r0, 2047;
;   setp.eq.s32 %p0, %r1, 0;
;   selp.b32 %r2, 52, 0, %p0;
;   add.s32 %r3, %r2, 1023;
;   cvt.u64.u32 %d2, %r3;
;   shl.b64 %d3, %d2, 52;
;   mul.rn.f64 %d4, %d0, %d3;
;   shr.u64 %d5, %d4, 52;
;   cvt.u32.u64 %r4, %d5;
;   and.b32 %r5, 2047, %r4;
;   add.s32 %r6, %r5, -1;
;   setp.lt.u32 %p1, %r6, 2046;
;   and.b64 %d6, %d4, -9218868437227405313;
;   add.s64 %d7, %d6, 4602678819172646912;
;   selp.f64 %d8, %d7, %d0, %p1;
;   sub.s32 %r7, %r5, %r2;
;   add.s32 %r8, -1022, %r7;
;   selp.b32 %r9, %r8, 0, %p1;
;   cvt.rn.f64.s32 %d9, %r9;
;   add.rn.f64 %d10, %d8, %d9;
;   st.param.b64 [%result+0], %d10;
;   ret;
; }
; .visible .func (.param .b32 %result) power(
;   .param .b32 power_param_0,
;   .param .b32 power_param_1)
; {
;   .reg .pred %p<3>;
;   .reg .b32 %r<8>;
;   ld.param.b32 %r0, [power_param_0+0];
;   ld.param.b32 %r1, [power_param_1+0];
;   abs.s32 %r2, %r1;
;   mov.b32 %r3, 1065353216;
; $L1:
;   mul.rn.f32 %r4, %r3, %r0;
;   and.b32 %r5, %r2, 1;
;   setp.ne.s32 %p0, %r5, 0;
;   selp.f32 %r3, %r4, %r3, %p0;
;   mul.rn.f32 %r0, %r0, %r0;
;   shr.u32 %r2, %r2, 1;
;   setp.ne.s32 %p1, 0, %r2;
;   @%p1 bra $L1;
;   rcp.rn.f32 %r6, %r3;
;   setp.lt.s32 %p2, %r1, 0;
;   selp.f32 %r7, %r6, %r3, %p2;
;   st.param.b32 [%result+0], %r7;
;   ret;
; }
