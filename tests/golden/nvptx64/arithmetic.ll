; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: i32 @choose(i32 12, i32 10, i32 6) == 10
; run: i64 @small_dividend(i32 100, i64 7) == 14
; run: i64 @small_dividend(i32 100, i64 4294967297) == 0
; run: i64 @any_dividend(i64 -100, i64 7) == -2
; run: i64 @any_dividend(i64 100, i64 7) == 2
; run: float @apart(float 2.0, float 3.0, float 1.0) == 7.0
; run: float @contracted(float 2.0, float 3.0, float 1.0) == -5.0
; run: i32 @disjoint(i32 1, i32 2, i32 4) == 5
define i32 @choose(i32 %a, i32 %b, i32 %c) {
  %differ = xor i32 %a, %b
  %picked = and i32 %differ, %c
  %result = xor i32 %picked, %a
  ret i32 %result
}
define i64 @small_dividend(i32 %a, i64 %b) {
  %wide = zext i32 %a to i64
  %frozen = freeze i64 %wide
  %quotient = udiv i64 %frozen, %b
  ret i64 %quotient
}
define i64 @any_dividend(i64 %a, i64 %b) {
  %remainder = srem i64 %a, %b
  ret i64 %remainder
}
define float @apart(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd contract float %product, %c
  ret float %sum
}
define float @contracted(float %a, float %b, float %c) {
  %product = fmul contract float %a, %b
  %difference = fsub contract float %c, %product
  ret float %difference
}
; ptxas 12.9 crashes on a branch on whether a `lop3` equals zero.
define i32 @disjoint(i32 %a, i32 %b, i32 %c) {
  %either = or i32 %a, %b
  %both = and i32 %either, %c
  %none = icmp eq i32 %both, 0
  br i1 %none, label %yes, label %no
yes:
  ret i32 5
no:
  ret i32 %a
}
; asm:
; .version 7.0
; .target sm_80
; .address_size 64
; .visible .func (.param .b32 %result) choose(
;   .param .b32 choose_param_0,
;   .param .b32 choose_param_1,
;   .param .b32 choose_param_2)
; {
;   .reg .b32 %r<4>;
;   ld.param.b32 %r0, [choose_param_0+0];
;   ld.param.b32 %r1, [choose_param_1+0];
;   ld.param.b32 %r2, [choose_param_2+0];
;   lop3.b32 %r3, %r0, %r1, %r2, 216;
;   st.param.b32 [%result+0], %r3;
;   ret;
; }
; .visible .func (.param .b64 %result) small_dividend(
;   .param .b32 small_dividend_param_0,
;   .param .b64 small_dividend_param_1)
; {
;   .reg .pred %p<1>;
;   .reg .b32 %r<4>;
;   .reg .b64 %d<2>;
;   ld.param.b32 %r0, [small_dividend_param_0+0];
;   ld.param.b64 %d0, [small_dividend_param_1+0];
;   cvt.u32.u64 %r1, %d0;
;   div.u32 %r2, %r0, %r1;
;   setp.lt.u64 %p0, 4294967295, %d0;
;   selp.b32 %r3, 0, %r2, %p0;
;   cvt.u64.u32 %d1, %r3;
;   st.param.b64 [%result+0], %d1;
;   ret;
; }
; .visible .func (.param .b64 %result) any_dividend(
;   .param .b64 any_dividend_param_0,
;   .param .b64 any_dividend_param_1)
; {
;   .reg .pred %p<1>;
;   .reg .b32 %r<3>;
;   .reg .b64 %d<4>;
;   ld.param.b64 %d0, [any_dividend_param_0+0];
;   ld.param.b64 %d1, [any_dividend_param_1+0];
;   or.b64 %d2, %d0, %d1;
;   setp.lt.u64 %p0, %d2, 4294967296;
;   @!%p0 bra $L2;
;   cvt.u32.u64 %r0, %d1;
;   cvt.u32.u64 %r1, %d0;
;   rem.u32 %r2, %r1, %r0;
;   cvt.u64.u32 %d3, %r2;
; $L3:
;   st.param.b64 [%result+0], %d3;
;   ret;
; $L2:
;   rem.s64 %d3, %d0, %d1;
;   bra.uni $L3;
; }
; .visible .func (.param .b32 %result) apart(
;   .param .b32 apart_param_0,
;   .param .b32 apart_param_1,
;   .param .b32 apart_param_2)
; {
;   .reg .b32 %r<5>;
;   ld.param.b32 %r0, [apart_param_0+0];
;   ld.param.b32 %r1, [apart_param_1+0];
;   ld.param.b32 %r2, [apart_param_2+0];
;   mul.rn.f32 %r3, %r0, %r1;
;   add.rn.f32 %r4, %r2, %r3;
;   st.param.b32 [%result+0], %r4;
;   ret;
; }
; .visible .func (.param .b32 %result) contracted(
;   .param .b32 contracted_param_0,
;   .param .b32 contracted_param_1,
;   .param .b32 contracted_param_2)
; {
;   .reg .b32 %r<5>;
;   ld.param.b32 %r0, [contracted_param_0+0];
;   ld.param.b32 %r1, [contracted_param_1+0];
;   ld.param.b32 %r2, [contracted_param_2+0];
;   neg.f32 %r3, %r0;
;   fma.rn.f32 %r4, %r1, %r3, %r2;
;   st.param.b32 [%result+0], %r4;
;   ret;
; }
; .visible .func (.param .b32 %result) disjoint(
;   .param .b32 disjoint_param_0,
;   .param .b32 disjoint_param_1,
;   .param .b32 disjoint_param_2)
; {
;   .reg .pred %p<1>;
;   .reg .b32 %r<4>;
;   ld.param.b32 %r0, [disjoint_param_0+0];
;   ld.param.b32 %r1, [disjoint_param_1+0];
;   ld.param.b32 %r2, [disjoint_param_2+0];
;   lop3.b32 %r3, %r0, %r1, %r2, 168;
;   setp.lt.u32 %p0, %r3, 1;
;   @%p0 bra $L1;
;   st.param.b32 [%result+0], %r0;
;   ret;
; $L1:
;   st.param.b32 [%result+0], 5;
;   ret;
; }
