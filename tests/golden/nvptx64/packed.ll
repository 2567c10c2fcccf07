; Words of small lanes stay words.
; flags: -mtriple=nvptx64 -mcpu=sm_90
; run: i32 @dot(i32 4261478913, i32 50463237, i32 100) == 105
define i32 @dot(i32 %a, i32 %b, i32 %sum) {
  %x = bitcast i32 %a to <4 x i8>
  %y = bitcast i32 %b to <4 x i8>
  %wide.x = sext <4 x i8> %x to <4 x i32>
  %wide.y = sext <4 x i8> %y to <4 x i32>
  %products = mul <4 x i32> %wide.x, %wide.y
  %dot = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %products)
  %more = add i32 %dot, %sum
  ret i32 %more
}
; run: i32 @pairs(i32 131071, i32 4294770690) == 65538
define i32 @pairs(i32 %a, i32 %b) {
  %x = bitcast i32 %a to <2 x i16>
  %y = bitcast i32 %b to <2 x i16>
  %sum = add <2 x i16> %x, %y
  %most = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %sum, <2 x i16> <i16 2, i16 1>)
  %bits = bitcast <2 x i16> %most to i32
  ret i32 %bits
}
; run: i32 @shuffled(i32 50462976, i32 117835012) == 100729090
define i32 @shuffled(i32 %a, i32 %b) {
  %x = bitcast i32 %a to <4 x i8>
  %y = bitcast i32 %b to <4 x i8>
  %mixed = shufflevector <4 x i8> %x, <4 x i8> %y, <4 x i32> <i32 2, i32 1, i32 1, i32 6>
  %bits = bitcast <4 x i8> %mixed to i32
  ret i32 %bits
}
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
declare <2 x i16> @llvm.smax.v2i16(<2 x i16>, <2 x i16>)
; asm:
; .version 7.8
; .target sm_90
; .address_size 64
; .visible .func (.param .b32 %result) dot(
;   .param .b32 dot_param_0,
;   .param .b32 dot_param_1,
;   .param .b32 dot_param_2)
; {
;   .reg .b32 %r<4>;
;   ld.param.b32 %r0, [dot_param_0+0];
;   ld.param.b32 %r1, [dot_param_1+0];
;   ld.param.b32 %r2, [dot_param_2+0];
;   dp4a.s32.s32 %r3, %r0, %r1, %r2;
;   st.param.b32 [%result+0], %r3;
;   ret;
; }
; .visible .func (.param .b32 %result) pairs(
;   .param .b32 pairs_param_0,
;   .param .b32 pairs_param_1)
; {
;   .reg .b16 %h<8>;
;   .reg .b32 %r<3>;
;   ld.param.b32 %r0, [pairs_param_0+0];
;   ld.param.b32 %r1, [pairs_param_1+0];
;   cvt.u16.u32 %h0, %r1;
;   cvt.u16.u32 %h1, %r0;
;   add.s16 %h2, %h1, %h0;
;   mov.b32 {_, %h3}, %r1;
;   mov.b32 {_, %h4}, %r0;
;   add.s16 %h5, %h4, %h3;
;   max.s16 %h6, %h5, 1;
;   max.s16 %h7, %h2, 2;
;   mov.b32 %r2, {%h7, %h6};
;   st.param.b32 [%result+0], %r2;
;   ret;
; }
; .visible .func (.param .b32 %result) shuffled(
;   .param .b32 shuffled_param_0,
;   .param .b32 shuffled_param_1)
; {
;   .reg .b32 %r<3>;
;   ld.param.b32 %r0, [shuffled_param_0+0];
;   ld.param.b32 %r1, [shuffled_param_1+0];
;   prmt.b32 %r2, %r0, %r1, 24850;
;   st.param.b32 [%result+0], %r2;
;   ret;
; }
