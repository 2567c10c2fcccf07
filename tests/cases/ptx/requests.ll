; What IR and llc's flags ask of PTX.

; case: clusters
; flags: -mtriple=nvptx64 -mcpu=sm_90
; has: ^\.explicitcluster\n\.reqnctapercluster 4, 2, 1
; has: ^\.maxclusterrank 8
define ptx_kernel void @fixed() "nvvm.cluster_dim"="4,2,1" {
  ret void
}
define ptx_kernel void @bounded() "nvvm.maxclusterrank"="8" {
  ret void
}

; case: no-clusters
; flags: -mtriple=nvptx64 -mcpu=sm_80
; expect: fails
; has: `nvvm.cluster_dim` needs `sm_90`
define ptx_kernel void @fixed() "nvvm.cluster_dim"="4,2,1" {
  ret void
}

; case: managed-memory
; flags: -mtriple=nvptx64
; expect: fails
; has: the annotation `managed` is not supported
@both = addrspace(1) global i32 0
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @both, !"managed", i32 1}

; case: rough-division
; flags: -mtriple=nvptx64 -nvptx-prec-divf32=0 -denormal-fp-math-f32=preserve-sign
; has: div\.approx\.ftz\.f32
define float @f(float %a, float %b) {
  %quotient = fdiv float %a, %b
  ret float %quotient
}

; case: exact-division
; flags: -mtriple=nvptx64 -nvptx-prec-divf32=2
; flags: -mtriple=nvptx64 -nvptx-prec-divf32=3 -denormal-fp-math-f32=preserve-sign
; has: div\.rn\.f32
define float @f(float %a, float %b) {
  %quotient = fdiv afn float %a, %b
  ret float %quotient
}

; case: short-pointers-in-memory
; flags: -mtriple=nvptx64 -nvptx-short-ptr
; has: \.param \.b32 f_param_1
; has: st\.\w*32 \[\S+\+4\]
define void @f(ptr %table, ptr addrspace(3) %tile) {
  %second = getelementptr ptr addrspace(3), ptr %table, i64 1
  store ptr addrspace(3) %tile, ptr %second
  ret void
}

; case: odd-lanes-as-arguments
; flags: -mtriple=nvptx64
; has: \.b8 f_param_0\[16\]
; has: \[f_param_0\+12\]
define i31 @f(<4 x i31> %lanes) {
  %last = extractelement <4 x i31> %lanes, i32 3
  ret i31 %last
}

; case: rules-see-through-intrinsics
; flags: -mtriple=nvptx64 -mcpu=sm_80 --validate
; has: mul24\.lo\.s32
; has: dp4a\.u32\.u32
; has: prmt\.b32
; has: sad\.s32
; has: st\.param\.b32.*, 3;
; lacks: mul\.hi
declare i32 @llvm.nvvm.mul24.i(i32, i32)
declare i32 @llvm.nvvm.idp4a.u.u(i32, i32, i32)
declare i32 @llvm.nvvm.prmt(i32, i32, i32)
declare i32 @llvm.nvvm.sad.i(i32, i32, i32)
declare i32 @llvm.nvvm.mulhi.ui(i32, i32)
define i32 @kept(i32 %x, i32 %y) {
  %a = call i32 @llvm.nvvm.mul24.i(i32 %x, i32 %y)
  %b = call i32 @llvm.nvvm.idp4a.u.u(i32 %x, i32 %y, i32 %a)
  %c = call i32 @llvm.nvvm.prmt(i32 %x, i32 %y, i32 %b)
  %d = call i32 @llvm.nvvm.sad.i(i32 %x, i32 %y, i32 %c)
  ret i32 %d
}
define i32 @folded() {
  %a = call i32 @llvm.nvvm.mulhi.ui(i32 -1, i32 4)
  ret i32 %a
}

; case: an-intrinsic-of-another-type
; flags: -mtriple=nvptx64
; expect: fails
; has: does not have the type of `llvm.nvvm.mul24.i`
declare i64 @llvm.nvvm.mul24.i(i64, i64)
define i64 @f(i64 %x) {
  %a = call i64 @llvm.nvvm.mul24.i(i64 %x, i64 %x)
  ret i64 %a
}

; case: an-intrinsic-keeps-its-denormals
; flags: -mtriple=nvptx64
; has: add\.rn\.f32
; has: add\.rn\.ftz\.f32
declare float @llvm.nvvm.add.rn.f(float, float)
define float @f(float %x, float %y) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %exact = call float @llvm.nvvm.add.rn.f(float %x, float %y)
  %flushed = fadd float %x, %y
  %both = fmul float %exact, %flushed
  ret float %both
}
