; A pointer keeps its space until it meets one of another, or leaves.
; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: i32 @either_space(i1 true) == 7
; run: i32 @either_space(i1 false) == 9
; run: i32 @lanes() == 4
; run: i8 @slide(i64 3) == 3
; run: i32 @by_value() == 5
@table = internal global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 16
@text = internal global [5 x i8] c"\01\02\03\04\05"
@ring = global ptr @ring
@first = internal global { i8, ptr } { i8 1, ptr @second }
@second = internal global <{ i8, ptr }> <{ i8 2, ptr @first }>
define i32 @either_space(i1 %local) {
  %slot = alloca i32
  store volatile i32 7, ptr %slot
  store volatile i32 9, ptr @table
  %pointer = select i1 %local, ptr %slot, ptr @table
  %value = load i32, ptr %pointer
  ret i32 %value
}
define i32 @lanes() {
  %all = load <4 x i32>, ptr @table, align 16
  %turned = shufflevector <4 x i32> %all, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  store <4 x i32> %turned, ptr @table, align 16
  %value = load i32, ptr @table
  ret i32 %value
}
define i8 @slide(i64 %count) {
  call void @llvm.memmove.p0.p0.i64(ptr getelementptr (i8, ptr @text, i64 1), ptr @text, i64 %count, i1 false)
  %value = load i8, ptr getelementptr (i8, ptr @text, i64 3)
  ret i8 %value
}
define internal i32 @spoil(ptr byval({ i32, i32 }) align 4 %copy) {
  %old = load i32, ptr %copy
  store i32 0, ptr %copy
  ret i32 %old
}
define i32 @by_value() {
  %own = alloca { i32, i32 }
  store { i32, i32 } { i32 5, i32 6 }, ptr %own
  call i32 @spoil(ptr byval({ i32, i32 }) align 4 %own)
  %kept = load i32, ptr %own
  ret i32 %kept
}
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
; asm:
; .version 7.1
; .target sm_80
; .address_size 64
; .func (.param .b32 %result) spoil(
;   .param .align 4 .b8 spoil_param_0[8]);
; .global .align 16 .u8 table[16] = {1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0};
; .global .align 1 .u8 text[5] = {1, 2, 3, 4, 5};
; .extern .global .align 8 .u64 ring[1];
; .visible .global .align 8 .u64 ring[1] = {generic(ring)};
; .extern .global .align 8 .u64 first[2];
; .global .align 1 .u8 second[9] = {2, 0xFF(generic(first)), 0xFF00(generic(first)), 0xFF0000(generic(first)), 0xFF000000(generic(first)), 0xFF00000000(generic(first)), 0xFF0000000000(generic(first)), 0xFF000000000000(generic(first)), 0xFF00000000000000(generic(first))};
; .visible .global .align 8 .u64 first[2] = {1, generic(second)};
; .visible .func (.param .b32 %result) either_space(
;   .param .b32 either_space_param_0)
; {
;   .reg .pred %p<1>;
;   .reg .b32 %r<3>;
;   .reg .b64 %d<5>;
;   .local .align 16 .b8 %depot[4];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   ld.param.b32 %r0, [either_space_param_0+0];
;   st.local.b32 [%frame], 7;
;   st.volatile.global.b32 [table], 9;
;   mov.b64 %d1, table;
;   cvta.global.u64 %d0, %d1;
;   add.s64 %d2, %frame, 0;
;   cvta.local.u64 %d3, %d2;
;   and.b32 %r1, %r0, 1;
;   setp.ne.s32 %p0, %r1, 0;
;   selp.b64 %d4, %d3, %d0, %p0;
;   ld.b32 %r2, [%d4];
;   st.param.b32 [%result+0], %r2;
;   ret;
; }
; .visible .func (.param .b32 %result) lanes()
; {
;   .reg .b32 %r<5>;
;   ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [table];
;   st.global.v4.b32 [table], {%r3, %r2, %r1, %r0};
;   ld.global.b32 %r4, [table];
;   st.param.b32 [%result+0], %r4;
;   ret;
; }
; .visible .func (.param .b32 %result) slide(
;   .param .b64 slide_param_0)
; {
;   .reg .pred %p<3>;
;   .reg .b32 %r<2>;
;   .reg .b64 %d<10>;
;   ld.param.b64 %d0, [slide_param_0+0];
;   setp.ne.s64 %p0, %d0, 0;
;   mov.b64 %d2, text+1;
;   cvta.global.u64 %d1, %d2;
;   mov.b64 %d3, text;
;   cvta.global.u64 %d4, %d3;
;   setp.lt.u64 %p1, %d4, %d1;
;   mov.b64 %d5, 0;
;   @!%p0 bra $L2;
; $L1:
;   add.s64 %d6, 1, %d5;
;   sub.s64 %d7, %d0, %d6;
;   selp.b64 %d8, %d7, %d5, %p1;
;   add.s64 %d9, %d3, %d8;
;   ld.global.u8 %r0, [%d9];
;   st.global.b8 [%d9+1], %r0;
;   setp.ne.s64 %p2, %d0, %d6;
;   mov.b64 %d5, %d6;
;   @%p2 bra $L1;
; $L2:
;   ld.global.u8 %r1, [%d3+3];
;   st.param.b32 [%result+0], %r1;
;   ret;
; }
; .func (.param .b32 %result) spoil(
;   .param .align 4 .b8 spoil_param_0[8])
; {
;   .reg .b32 %r<3>;
;   .local .align 16 .b8 %depot[8];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   ld.param.b32 %r0, [spoil_param_0+0];
;   ld.param.b32 %r1, [spoil_param_0+4];
;   st.local.b32 [%frame], %r0;
;   st.local.b32 [%frame+4], %r1;
;   ld.local.b32 %r2, [%frame];
;   st.local.b32 [%frame], 0;
;   st.param.b32 [%result+0], %r2;
;   ret;
; }
; .visible .func (.param .b32 %result) by_value()
; {
;   .reg .b32 %r<3>;
;   .local .align 16 .b8 %depot[8];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   st.local.b32 [%frame], 5;
;   st.local.b32 [%frame+4], 6;
;   ld.local.b32 %r0, [%frame];
;   {
;   .param .align 4 .b8 %argument0[8];
;   st.param.b32 [%argument0+0], %r0;
;   st.param.b32 [%argument0+4], 6;
;   .param .b32 %returned;
;   call.uni (%returned), spoil, (%argument0);
;   ld.param.b32 %r1, [%returned+0];
;   }
;   ld.local.b32 %r2, [%frame];
;   st.param.b32 [%result+0], %r2;
;   ret;
; }
