; flags: -mtriple=nvptx64 -mcpu=sm_80
; run: i32 @twice(i32 4) == 8
@tile = internal addrspace(3) global [64 x float] undef
@format = private constant [4 x i8] c"%d\0A\00"
@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
define i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}
define ptx_kernel void @sum(ptr noalias readonly %in, ptr %out, ptr byval({ i32, float }) %options) "nvvm.maxntid"="64" {
  %thread = call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = zext i32 %thread to i64
  %from = getelementptr float, ptr %in, i64 %index
  %value = load float, ptr %from
  %field = getelementptr i8, ptr %options, i64 4
  %scale = load float, ptr %field
  %scaled = fdiv float %value, %scale, !fpmath !0
  %place = getelementptr float, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %index
  store float %scaled, ptr %place
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %other = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %scaled, i32 1, i32 31)
  %root = call float asm "sqrt.approx.f32 $0, $0;", "=f,0"(float %other)
  atomicrmw fadd ptr %out, float %root monotonic
  ret void
}
define ptx_kernel void @halves(ptr addrspace(1) %p, half %h, bfloat %b, ptr %function) {
  %square = fmul half %h, %h
  store half %square, ptr addrspace(1) %p
  %third = fdiv bfloat %b, 0xR4040
  %arguments = alloca i32
  %number = call i32 @__nvvm_reflect(ptr @arch)
  %changed = call i32 %function(i32 %number, bfloat %third)
  store i32 %changed, ptr %arguments
  call i32 @vprintf(ptr @format, ptr %arguments)
  ret void
}
define ptx_kernel void @counted(ptr %p, i32 %count) {
entry:
  br label %loop
loop:
  %done = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %done, ptr %p
  %next = add i32 %done, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %end, !llvm.loop !1
end:
  ret void
}
declare i32 @vprintf(ptr, ptr)
declare i32 @__nvvm_reflect(ptr)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
declare float @llvm.nvvm.shfl.sync.bfly.f32(i32, float, i32, i32)
!0 = !{float 2.5}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
; asm:
; .version 7.0
; .target sm_80
; .address_size 64
; .extern .func (.param .b32 %result) vprintf(
;   .param .b64 vprintf_param_0,
;   .param .b64 vprintf_param_1);
; .shared .align 4 .u8 tile[256];
; .global .align 1 .u8 format[4] = {37, 100, 10, 0};
; .global .align 1 .u8 arch[12] = {95, 95, 67, 85, 68, 65, 95, 65, 82, 67, 72, 0};
; .visible .func (.param .b32 %result) twice(
;   .param .b32 twice_param_0)
; {
;   .reg .b32 %r<2>;
;   ld.param.b32 %r0, [twice_param_0+0];
;   add.s32 %r1, %r0, %r0;
;   st.param.b32 [%result+0], %r1;
;   ret;
; }
; .visible .entry sum(
;   .param .b64 sum_param_0,
;   .param .b64 sum_param_1,
;   .param .align 4 .b8 sum_param_2[8])
; .maxntid 64
; {
;   .reg .b32 %r<7>;
;   .reg .b64 %d<8>;
;   ld.param.b64 %d0, [sum_param_0+0];
;   ld.param.b64 %d1, [sum_param_1+0];
;   mov.b64 %d2, sum_param_2;
;   mov.u32 %r0, %tid.x;
;   cvta.to.global.u64 %d3, %d0;
;   mad.wide.u32 %d4, %r0, 4, %d3;
;   ld.global.nc.b32 %r1, [%d4];
;   ld.param.b32 %r2, [%d2+4];
;   div.full.f32 %r3, %r1, %r2;
;   mov.b64 %d6, tile;
;   mad.wide.u32 %d5, %r0, 4, %d6;
;   st.shared.b32 [%d5], %r3;
;   bar.sync 0;
;   shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1;
;   mov.b32 %r5, %r4;
;   sqrt.approx.f32 %r5, %r5;
;   cvta.to.global.u64 %d7, %d1;
;   atom.relaxed.sys.global.add.f32 %r6, [%d7], %r5;
;   ret;
; }
; .visible .entry halves(
;   .param .u64 .ptr .global .align 1 halves_param_0,
;   .param .align 2 .b8 halves_param_1[2],
;   .param .align 2 .b8 halves_param_2[2],
;   .param .b64 halves_param_3)
; {
;   .reg .pred %p<1>;
;   .reg .b16 %h<5>;
;   .reg .b32 %r<5>;
;   .reg .b64 %d<6>;
;   .local .align 16 .b8 %depot[4];
;   .reg .b64 %frame;
;   mov.u64 %frame, %depot;
;   ld.param.b64 %d0, [halves_param_0+0];
;   ld.param.b16 %h0, [halves_param_1+0];
;   ld.param.b16 %h1, [halves_param_2+0];
;   ld.param.b64 %d1, [halves_param_3+0];
;   mul.rn.f16 %h2, %h0, %h0;
;   st.global.b16 [%d0], %h2;
;   mov.b32 %r0, {0, %h1};
;   mov.b16 %h3, 16448;
;   mov.b32 %r1, {0, %h3};
;   div.rn.f32 %r2, %r0, %r1;
;   cvt.rn.bf16.f32 %h4, %r2;
;   {
;   .param .b32 %argument0;
;   st.param.b32 [%argument0+0], 800;
;   .param .align 2 .b8 %argument1[2];
;   st.param.b16 [%argument1+0], %h4;
;   .param .b32 %returned;
;   $P0: .callprototype (.param .b32 _) _ (.param .b32 _, .param .align 2 .b8 _[2]);
;   call (%returned), %d1, (%argument0, %argument1), $P0;
;   ld.param.b32 %r3, [%returned+0];
;   }
;   st.local.b32 [%frame], %r3;
;   mov.b64 %d3, format;
;   cvta.global.u64 %d2, %d3;
;   add.s64 %d4, %frame, 0;
;   cvta.local.u64 %d5, %d4;
;   {
;   .param .b64 %argument0;
;   st.param.b64 [%argument0+0], %d2;
;   .param .b64 %argument1;
;   st.param.b64 [%argument1+0], %d5;
;   .param .b32 %returned;
;   call.uni (%returned), vprintf, (%argument0, %argument1);
;   ld.param.b32 %r4, [%returned+0];
;   }
;   ret;
; }
; .visible .entry counted(
;   .param .b64 counted_param_0,
;   .param .b32 counted_param_1)
; {
;   .reg .pred %p<1>;
;   .reg .b32 %r<2>;
;   .reg .b64 %d<2>;
;   ld.param.b64 %d0, [counted_param_0+0];
;   cvta.to.global.u64 %d1, %d0;
;   ld.param.b32 %r0, [counted_param_1+0];
;   mov.b32 %r1, 0;
; $L1:
;   .pragma "nounroll";
;   st.volatile.global.b32 [%d1], %r1;
;   add.s32 %r1, %r1, 1;
;   setp.lt.u32 %p0, %r1, %r0;
;   @%p0 bra $L1;
;   ret;
; }
