; Further arguments lie in the caller's frame, each at its own alignment.
; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: i64 @caller(i64 4294967296) == 4294967301
define i64 @caller(i64 %x) {
  %sum = call i64 (i32, ...) @sum(i32 1, i32 4, i64 %x)
  ret i64 %sum
}
define i64 @sum(i32 %first, ...) {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %second = va_arg ptr %list, i32
  %third = va_arg ptr %list, i64
  %narrow = add i32 %first, %second
  %wide = zext i32 %narrow to i64
  %sum = add i64 %wide, %third
  ret i64 %sum
}
declare void @llvm.va_start.p0(ptr)
; asm:
; .version 7.0
; .target sm_80
; .address_size 64
; .visible .func (.param .b64 %result) sum(
;   .param .b32 sum_param_0,
;   .param .b64 sum_param_1);
; .visible .func (.param .b64 %result) caller(
;   .param .b64 caller_param_0)
; {
;   .reg .b64 %d<4>;
;   .local .align 16 .b8 %depot[16];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   ld.param.b64 %d0, [caller_param_0+0];
;   st.local.b32 [%frame], 4;
;   st.local.b64 [%frame+8], %d0;
;   add.s64 %d1, %frame, 0;
;   cvta.local.u64 %d2, %d1;
;   {
;   .param .b32 %argument0;
;   st.param.b32 [%argument0+0], 1;
;   .param .b64 %argument1;
;   st.param.b64 [%argument1+0], %d2;
;   .param .b64 %returned;
;   call.uni (%returned), sum, (%argument0, %argument1);
;   ld.param.b64 %d3, [%returned+0];
;   }
;   st.param.b64 [%result+0], %d3;
;   ret;
; }
; .visible .func (.param .b64 %result) sum(
;   .param .b32 sum_param_0,
;   .param .b64 sum_param_1)
; {
;   .reg .b32 %r<3>;
;   .reg .b64 %d<9>;
;   .local .align 16 .b8 %depot[8];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   ld.param.b64 %d0, [sum_param_1+0];
;   ld.param.b32 %r0, [sum_param_0+0];
;   st.local.b64 [%frame], %d0;
;   add.s64 %d1, %d0, 3;
;   and.b64 %d2, %d1, -4;
;   add.s64 %d3, %d2, 4;
;   st.local.b64 [%frame], %d3;
;   ld.b32 %r1, [%d2];
;   add.s64 %d4, %d3, 7;
;   and.b64 %d5, %d4, -8;
;   add.s64 %d6, %d5, 8;
;   st.local.b64 [%frame], %d6;
;   ld.b64 %d7, [%d5];
;   add.s32 %r2, %r0, %r1;
;   mad.wide.u32 %d8, %r2, 1, %d7;
;   st.param.b64 [%result+0], %d8;
;   ret;
; }
