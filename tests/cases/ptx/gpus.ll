; case: each GPU is written with the first version that knows it
; flags: -mtriple=nvptx64 -mcpu=sm_120a
; has: ^\.version 8\.7\n\.target sm_120a$
define void @f() {
  ret void
}

; case: an instruction raises the version
; flags: -mtriple=nvptx64 -mcpu=sm_90
; has: ^\.version 8\.0$
; has: elect\.sync
define i1 @f() {
  %both = call { i32, i1 } @llvm.nvvm.elect.sync(i32 -1)
  %is = extractvalue { i32, i1 } %both, 1
  ret i1 %is
}
declare { i32, i1 } @llvm.nvvm.elect.sync(i32)

; case: a stated version is a limit
; flags: -mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx78
; expect: fails
; has: `llvm.nvvm.elect.sync` needs PTX 8\.0
define void @f() {
  call { i32, i1 } @llvm.nvvm.elect.sync(i32 -1)
  ret void
}
declare { i32, i1 } @llvm.nvvm.elect.sync(i32)

; case: a version that does not know the GPU
; flags: -mtriple=nvptx64 -mcpu=sm_100f -mattr=+ptx86
; expect: fails
; has: `sm_100f` needs PTX 8\.8
define void @f() {
  ret void
}

; case: what only a suffix brings
; flags: -mtriple=nvptx64 -mcpu=sm_90
; flags: -mtriple=nvptx64 -mcpu=sm_100a
; expect: fails
; has: needs `sm_90a`
define void @f() {
  call void @llvm.nvvm.wgmma.fence.sync.aligned()
  ret void
}
declare void @llvm.nvvm.wgmma.fence.sync.aligned()

; case: a constant that chooses no modifier
; flags: -mtriple=nvptx64 -mcpu=sm_100a
; expect: fails
; has: the argument `group` of .* must be one of the constants 1, 2
define void @f(ptr addrspace(6) %d, i64 %a, i32 %shape) {
  call void @llvm.nvvm.tcgen05.mma.shared(ptr addrspace(6) %d, i64 %a, i64 %a, i32 %shape, i1 true, i32 0, i32 0, i32 0)
  ret void
}
declare void @llvm.nvvm.tcgen05.mma.shared(ptr addrspace(6), i64, i64, i32, i1, i32, i32, i32)

; case: each scope and ordering
; flags: -mtriple=nvptx64 -mcpu=sm_90
; has: atom\.release\.cta\.global\.add\.u32.*\n.*atom\.acq_rel\.cluster\.global\.or\.b32
; has: fence\.sc\.gpu;\s+atom\.acquire\.gpu\.global\.exch\.b32
; has: ld\.acquire\.sys\.global
define i32 @f(ptr addrspace(1) %p, i32 %x) {
  atomicrmw add ptr addrspace(1) %p, i32 %x syncscope("block") release
  atomicrmw or ptr addrspace(1) %p, i32 %x syncscope("cluster") acq_rel
  atomicrmw xchg ptr addrspace(1) %p, i32 %x syncscope("device") seq_cst
  %y = load atomic i32, ptr addrspace(1) %p acquire, align 4
  ret i32 %y
}

; case: before sm_70, barriers stand around an atomic
; flags: -mtriple=nvptx64 -mcpu=sm_52
; flags: -mtriple=nvptx64 -mcpu=sm_61
; has: membar\.gl;\s+atom(\.gpu)?\.global\.add\.u32.*\s+membar\.gl;
define void @f(ptr addrspace(1) %p, i32 %x) {
  atomicrmw add ptr addrspace(1) %p, i32 %x syncscope("device") acq_rel
  ret void
}

; case: a parameter that is only read is not copied
; flags: -mtriple=nvptx64 -mcpu=sm_80
; lacks: \.local
define ptx_kernel void @f(ptr byval([16 x i32]) align 4 %table, i32 %index, ptr addrspace(1) %out) {
  %at = getelementptr i32, ptr %table, i32 %index
  %x = load i32, ptr %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}

; case: an invariant load
; flags: -mtriple=nvptx64 -mcpu=sm_80
; has: ld\.global\.nc
define i32 @f(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p, !invariant.load !{}
  ret i32 %x
}

; case: an alias, a constructor and a destructor
; flags: -mtriple=nvptx64 -mcpu=sm_80
; has: ^\.alias other, f;
; has: __init_array_object_f_\w+_7 = f;
; has: \.entry nvptx\$device\$fini
@other = alias void (), ptr @f
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 7, ptr @f, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 7, ptr @f, ptr null }]
define void @f() {
  ret void
}

; case: pairs of floats
; flags: -mtriple=nvptx64 -mcpu=sm_100
; has: add\.rn\.f32x2
; has: mul\.rn\.bf16x2
define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %x = load <2 x float>, ptr addrspace(1) %p
  %twice = fadd <2 x float> %x, %x
  store <2 x float> %twice, ptr addrspace(1) %p
  %y = load <2 x bfloat>, ptr addrspace(1) %q
  %square = fmul <2 x bfloat> %y, %y
  store <2 x bfloat> %square, ptr addrspace(1) %q
  ret void
}
