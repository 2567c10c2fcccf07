; `min` and `max` pass over any NaN, so each of these is one instruction.
; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: float @clamp(float 5.0, float 1.0, float 3.0) == 3.0
; run: float @clamp(float 0x7FF8000000000000, float 1.0, float 3.0) == 1.0
define float @clamp(float %x, float %low, float %high) {
  %raised = call float @llvm.maximumnum.f32(float %x, float %low)
  %clamped = call float @llvm.minimumnum.f32(float %raised, float %high)
  ret float %clamped
}
declare float @llvm.maximumnum.f32(float, float)
declare float @llvm.minimumnum.f32(float, float)
; asm:
; .version 7.0
; .target sm_80
; .address_size 64
; .visible .func (.param .b32 %result) clamp(
;   .param .b32 clamp_param_0,
;   .param .b32 clamp_param_1,
;   .param .b32 clamp_param_2)
; {
;   .reg .b32 %r<5>;
;   ld.param.b32 %r0, [clamp_param_0+0];
;   ld.param.b32 %r1, [clamp_param_1+0];
;   ld.param.b32 %r2, [clamp_param_2+0];
;   max.f32 %r3, %r0, %r1;
;   min.f32 %r4, %r3, %r2;
;   st.param.b32 [%result+0], %r4;
;   ret;
; }
