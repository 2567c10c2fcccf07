; What is compiled through templates, which only a GPU can run.
@word = addrspace(1) global [4 x i64] zeroinitializer, align 16

; run: i32 @halves(i32 1073757184, i32 1107313664) == 1241532672
define i32 @halves(i32 %a, i32 %b) {
  %x = bitcast i32 %a to <2 x half>
  %y = bitcast i32 %b to <2 x half>
  %product = fmul <2 x half> %x, %y
  %sum = call <2 x half> @llvm.fma.v2f16(<2 x half> %x, <2 x half> %y, <2 x half> %product)
  %more = fadd <2 x half> %sum, <half 2.0, half 0.0>
  %bits = bitcast <2 x half> %more to i32
  ret i32 %bits
}

; run: i32 @narrowed(float 1.5, float -2.0) == 3221241344
define i32 @narrowed(float %a, float %b) {
  %first = insertelement <2 x float> poison, float %a, i32 0
  %both = insertelement <2 x float> %first, float %b, i32 1
  %halves = fptrunc <2 x float> %both to <2 x half>
  %bits = bitcast <2 x half> %halves to i32
  ret i32 %bits
}

; run: i64 @scoped(i32 7) == 21474836476
define i64 @scoped(i32 %x) {
  store atomic i64 0, ptr addrspace(1) @word syncscope("block") release, align 8
  %high = getelementptr i32, ptr addrspace(1) @word, i32 1
  atomicrmw sub ptr addrspace(1) @word, i32 4 syncscope("device") acq_rel
  atomicrmw umax ptr addrspace(1) %high, i32 %x syncscope("block") monotonic
  cmpxchg ptr addrspace(1) %high, i32 7, i32 4 seq_cst acquire
  fence syncscope("device") acquire
  %both = load atomic i64, ptr addrspace(1) @word acquire, align 8
  ret i64 %both
}

; run: i32 @narrow_updates() == 1090584063
define i32 @narrow_updates() {
  store i32 1006698755, ptr addrspace(1) @word
  %second = getelementptr i8, ptr addrspace(1) @word, i32 1
  %upper = getelementptr i8, ptr addrspace(1) @word, i32 2
  atomicrmw nand ptr addrspace(1) @word, i8 4 monotonic
  atomicrmw sub ptr addrspace(1) %second, i8 4 acquire
  atomicrmw xchg ptr addrspace(1) %upper, i16 15360 monotonic
  atomicrmw fadd ptr addrspace(1) %upper, half 1.5 syncscope("device") monotonic
  %all = load i32, ptr addrspace(1) @word
  ret i32 %all
}

; run: i64 @double_words(i64 -1) == 6
define i64 @double_words(i64 %x) {
  %wide = zext i64 %x to i128
  store atomic i128 %wide, ptr addrspace(1) @word monotonic, align 16
  atomicrmw add ptr addrspace(1) @word, i128 6 monotonic, align 16
  %old = atomicrmw xchg ptr addrspace(1) @word, i128 0 acquire, align 16
  %shifted = lshr i128 %old, 64
  %sum = add i128 %old, %shifted
  %low = trunc i128 %sum to i64
  ret i64 %low
}

; run: i32 @stack(i32 5) == 9
define i32 @stack(i32 %count) noinline {
  %mark = call ptr @llvm.stacksave.p0()
  %array = alloca i32, i32 %count
  %last = getelementptr i32, ptr %array, i32 4
  store volatile i32 4, ptr %array
  store volatile i32 %count, ptr %last
  %a = load volatile i32, ptr %array
  %b = load volatile i32, ptr %last
  call void @llvm.stackrestore.p0(ptr %mark)
  %sum = add i32 %a, %b
  ret i32 %sum
}

declare <2 x half> @llvm.fma.v2f16(<2 x half>, <2 x half>, <2 x half>)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
