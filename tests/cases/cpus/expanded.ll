; Intrinsics that expand to plainer IR, and atomics that need a library.

; case: vector-predication
; flags: -mtriple=loongarch64-unknown-linux-musl
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: runs
@in = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
define i32 @main() {
  %x = load volatile <4 x i32>, ptr @in
  %loaded = call <4 x i32> @llvm.vp.load(ptr @in, <4 x i1> splat (i1 1), i32 4)
  %sum = call <4 x i32> @llvm.vp.add(<4 x i32> %x, <4 x i32> %loaded, <4 x i1> splat (i1 1), i32 4)
  %least = call <4 x i32> @llvm.vp.umin(<4 x i32> %sum, <4 x i32> splat (i32 5), <4 x i1> splat (i1 1), i32 4)
  %merged = call <4 x i32> @llvm.vp.merge(<4 x i1> <i1 1, i1 0, i1 1, i1 1>, <4 x i32> %least, <4 x i32> %x, i32 3)
  %total = call i32 @llvm.vp.reduce.add(i32 100, <4 x i32> %x, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 3)
  %above = call <4 x i1> @llvm.vp.icmp(<4 x i32> %x, <4 x i32> splat (i32 1), metadata !"ugt", <4 x i1> splat (i1 1), i32 4)
  %first = call i64 @llvm.vp.cttz.elts(<4 x i1> %above, i1 false, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 4)
  %floats = call <4 x float> @llvm.vp.sitofp(<4 x i32> %x, <4 x i1> splat (i1 1), i32 4)
  %most = call float @llvm.vp.reduce.fmax(float 0.0, <4 x float> %floats, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 3)
  call void @llvm.vp.store(<4 x i32> %sum, ptr @in, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 3)
  %stored = load volatile <4 x i32>, ptr @in
  %e0 = icmp eq <4 x i32> %merged, <i32 2, i32 2, i32 5, i32 4>
  %c0 = call i1 @llvm.vector.reduce.and(<4 x i1> %e0)
  %all0 = and i1 true, %c0
  %c1 = icmp eq i32 %total, 104
  %all1 = and i1 %all0, %c1
  %c2 = icmp eq i64 %first, 2
  %all2 = and i1 %all1, %c2
  %c3 = fcmp oeq float %most, 3.0
  %all3 = and i1 %all2, %c3
  %e4 = icmp eq <4 x i32> %stored, <i32 2, i32 2, i32 6, i32 4>
  %c4 = call i1 @llvm.vector.reduce.and(<4 x i1> %e4)
  %all4 = and i1 %all3, %c4
  %status = select i1 %all4, i32 0, i32 1
  ret i32 %status
}
declare <4 x i32> @llvm.vp.load(ptr, <4 x i1>, i32)
declare <4 x i32> @llvm.vp.add(<4 x i32>, <4 x i32>, <4 x i1>, i32)
declare <4 x i32> @llvm.vp.umin(<4 x i32>, <4 x i32>, <4 x i1>, i32)
declare <4 x i32> @llvm.vp.merge(<4 x i1>, <4 x i32>, <4 x i32>, i32)
declare i32 @llvm.vp.reduce.add(i32, <4 x i32>, <4 x i1>, i32)
declare <4 x i1> @llvm.vp.icmp(<4 x i32>, <4 x i32>, metadata, <4 x i1>, i32)
declare i64 @llvm.vp.cttz.elts(<4 x i1>, i1, <4 x i1>, i32)
declare <4 x float> @llvm.vp.sitofp(<4 x i32>, <4 x i1>, i32)
declare float @llvm.vp.reduce.fmax(float, <4 x float>, <4 x i1>, i32)
declare void @llvm.vp.store(<4 x i32>, ptr, <4 x i1>, i32)
declare i1 @llvm.vector.reduce.and(<4 x i1>)

; case: steps-for-each-lane
; flags: -mtriple=loongarch64-unknown-linux-musl
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: runs
@in = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
define i32 @main() {
  %x = load volatile <4 x i32>, ptr @in
  %packed = call <4 x i32> @llvm.experimental.vector.compress(<4 x i32> %x, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, <4 x i32> splat (i32 9))
  %last = call i32 @llvm.experimental.vector.extract.last.active(<4 x i32> %x, <4 x i1> <i1 1, i1 1, i1 0, i1 0>, i32 0)
  %partial = call <2 x i32> @llvm.vector.partial.reduce.add(<2 x i32> <i32 10, i32 20>, <4 x i32> %x)
  %found = call <4 x i1> @llvm.experimental.vector.match(<4 x i32> %x, <2 x i32> <i32 2, i32 3>, <4 x i1> <i1 1, i1 0, i1 1, i1 1>)
  %flags = zext <4 x i1> %found to <4 x i32>
  %length = call i32 @llvm.experimental.get.vector.length(i64 9, i32 4, i1 false)
  call void @llvm.experimental.vector.histogram.add(<4 x ptr> splat (ptr @in), i32 5, <4 x i1> <i1 1, i1 0, i1 1, i1 1>)
  %bucket = load volatile i32, ptr @in
  %e0 = icmp eq <4 x i32> %packed, <i32 1, i32 3, i32 4, i32 9>
  %c0 = call i1 @llvm.vector.reduce.and(<4 x i1> %e0)
  %all0 = and i1 true, %c0
  %c1 = icmp eq i32 %last, 2
  %all1 = and i1 %all0, %c1
  %e2 = icmp eq <2 x i32> %partial, <i32 14, i32 26>
  %c2 = call i1 @llvm.vector.reduce.and(<2 x i1> %e2)
  %all2 = and i1 %all1, %c2
  %e3 = icmp eq <4 x i32> %flags, <i32 0, i32 0, i32 1, i32 0>
  %c3 = call i1 @llvm.vector.reduce.and(<4 x i1> %e3)
  %all3 = and i1 %all2, %c3
  %c4 = icmp eq i32 %length, 4
  %all4 = and i1 %all3, %c4
  %c5 = icmp eq i32 %bucket, 16
  %all5 = and i1 %all4, %c5
  %status = select i1 %all5, i32 0, i32 1
  ret i32 %status
}
declare <4 x i32> @llvm.experimental.vector.compress(<4 x i32>, <4 x i1>, <4 x i32>)
declare i32 @llvm.experimental.vector.extract.last.active(<4 x i32>, <4 x i1>, i32)
declare <2 x i32> @llvm.vector.partial.reduce.add(<2 x i32>, <4 x i32>)
declare <4 x i1> @llvm.experimental.vector.match(<4 x i32>, <2 x i32>, <4 x i1>)
declare i32 @llvm.experimental.get.vector.length(i64, i32, i1)
declare void @llvm.experimental.vector.histogram.add(<4 x ptr>, i32, <4 x i1>)
declare i1 @llvm.vector.reduce.and(<4 x i1>)

; case: wide-and-misaligned-atomics
; flags: -mtriple=hexagon-unknown-linux-musl
; flags: -mtriple=loongarch32 -target-abi=ilp32s
; expect: runs
@in = global i128 5, align 16
define i32 @main() {
  %old = atomicrmw xchg ptr @in, i128 -1 monotonic
  %before = atomicrmw add ptr @in, i128 18446744073709551618 seq_cst
  %less = atomicrmw umin ptr @in, i128 7 acq_rel
  %tried = cmpxchg ptr @in, i128 8, i128 9 seq_cst acquire
  %seen = extractvalue {i128, i1} %tried, 0
  %won = extractvalue {i128, i1} %tried, 1
  %odd = getelementptr i8, ptr @in, i32 1
  store atomic i32 258, ptr %odd release, align 1
  %back = load atomic i32, ptr %odd acquire, align 1
  %c0 = icmp eq i128 %old, 5
  %all0 = and i1 true, %c0
  %c1 = icmp eq i128 %before, -1
  %all1 = and i1 %all0, %c1
  %c2 = icmp eq i128 %less, 18446744073709551617
  %all2 = and i1 %all1, %c2
  %c3 = icmp eq i128 %seen, 7
  %all3 = and i1 %all2, %c3
  %c4 = icmp eq i1 %won, false
  %all4 = and i1 %all3, %c4
  %c5 = icmp eq i32 %back, 258
  %all5 = and i1 %all4, %c5
  %status = select i1 %all5, i32 0, i32 1
  ret i32 %status
}

; case: pairs-that-return-through-memory
; flags: -mtriple=hexagon-unknown-linux-musl
; flags: -mtriple=loongarch32 -target-abi=ilp32s
; expect: runs
@in = global double 0x4630000000000000
define i32 @main() {
  %x = load volatile double, ptr @in
  %quad = fpext double %x to fp128
  %sum = fadd fp128 %quad, %quad
  %back = fptrunc fp128 %sum to double
  %wide = fptoui double %back to i128
  %clamped = call i128 @llvm.fptosi.sat(double 1.0e300)
  %c0 = icmp eq i128 %wide, 2535301200456458802993406410752
  %all0 = and i1 true, %c0
  %c1 = icmp eq i128 %clamped, 170141183460469231731687303715884105727
  %all1 = and i1 %all0, %c1
  %status = select i1 %all1, i32 0, i32 1
  ret i32 %status
}
declare i128 @llvm.fptosi.sat(double)

; case: the-environment
; flags: -mtriple=loongarch64-unknown-linux-musl
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: runs
@in = global float 0x3D00000000000000
define i32 @main() {
  %state = call i256 @llvm.get.fpenv()
  call void @llvm.set.rounding(i32 2)
  %upward = call i32 @llvm.get.rounding()
  %x = load volatile float, ptr @in
  %sum = call float @llvm.experimental.constrained.fadd(float 1.0, float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  call void @llvm.set.fpenv(i256 %state)
  %nearest = call i32 @llvm.get.rounding()
  call void @llvm.set.rounding(i32 3)
  call void @llvm.reset.fpenv()
  %default = call i32 @llvm.get.rounding()
  %c0 = icmp eq i32 %upward, 2
  %all0 = and i1 true, %c0
  %c1 = fcmp oeq float %sum, 0x3FF0000020000000
  %all1 = and i1 %all0, %c1
  %c2 = icmp eq i32 %nearest, 1
  %all2 = and i1 %all1, %c2
  %c3 = icmp eq i32 %default, 1
  %all3 = and i1 %all2, %c3
  %status = select i1 %all3, i32 0, i32 1
  ret i32 %status
}
declare i256 @llvm.get.fpenv()
declare void @llvm.set.rounding(i32)
declare i32 @llvm.get.rounding()
declare float @llvm.experimental.constrained.fadd(float, float, metadata, metadata)
declare void @llvm.set.fpenv(i256)
declare void @llvm.reset.fpenv()

; case: frames-and-hints
; flags: -mtriple=loongarch64-unknown-linux-musl
; flags: -mtriple=hexagon-unknown-linux-musl
; expect: runs
@in = global i32 32
define void @__llvm_memset_element_unordered_atomic_4(ptr %to, i8 %byte, i32 %length) noinline {
  store i32 %length, ptr @in
  ret void
}
define i32 @main() {
  %size = load volatile i32, ptr @in
  %object = alloca i8, i32 %size, align 16
  %bottom = call ptr @llvm.stacksave()
  %offset = call i64 @llvm.get.dynamic.area.offset()
  %found = getelementptr i8, ptr %bottom, i64 %offset
  %wide = call i1 @llvm.experimental.widenable.condition()
  call void @llvm.pcmarker(i32 1)
  call void @llvm.memset.element.unordered.atomic(ptr align 4 %object, i8 0, i32 8, i32 4)
  %set = load volatile i32, ptr @in
  %c0 = icmp eq ptr %found, %object
  %all0 = and i1 true, %c0
  %c1 = icmp eq i1 %wide, true
  %all1 = and i1 %all0, %c1
  %c2 = icmp eq i32 %set, 8
  %all2 = and i1 %all1, %c2
  %status = select i1 %all2, i32 0, i32 1
  ret i32 %status
}
declare ptr @llvm.stacksave()
declare i64 @llvm.get.dynamic.area.offset()
declare i1 @llvm.experimental.widenable.condition()
declare void @llvm.pcmarker(i32)
declare void @llvm.memset.element.unordered.atomic(ptr, i8, i32, i32)

; case: a-function-that-preserves-most
; flags: -mtriple=loongarch64-unknown-linux-musl
; flags: -mtriple=loongarch64-unknown-linux-musl -O0
; expect: runs
define void @spoil() noinline {
  call void asm sideeffect "move $$a1, $$zero; move $$a7, $$zero; move $$t4, $$zero", "~{$r5},~{$r11},~{$r16}"()
  ret void
}
define preserve_mostcc i64 @keeper(i64 %x) noinline {
  tail call void @spoil()
  %next = add i64 %x, 1
  ret i64 %next
}
define i32 @main() {
  %sum = call i64 asm sideeffect "bl keeper; add.d $$a0, $$a0, $$a1; add.d $$a0, $$a0, $$a7; add.d $$a0, $$a0, $$t4",
    "={$r4},0,{$r5},{$r11},{$r16},~{$r1},~{$r12},~{$r13},~{$r14},~{$r15}"(i64 1, i64 10, i64 100, i64 1000)
  %wrong = icmp ne i64 %sum, 1112
  %status = zext i1 %wrong to i32
  ret i32 %status
}

; case: an-indirect-function
; flags: -mtriple=loongarch64-unknown-linux-musl
; has: IFUNC +GLOBAL +DEFAULT +\d+ chosen
; has: OS/ABI: +UNIX - GNU
; expect: runs
@__rela_iplt_start = external global {ptr, i64, ptr}
; lld crashes unless both ends are named.
@__rela_iplt_end = external global i8
@end = global ptr @__rela_iplt_end
@chosen = ifunc i32 (), ptr @resolver
define i32 @zero() { ret i32 0 }
define ptr @resolver() { ret ptr @zero }
; It does the loader's part, which musl leaves out.
define i32 @main() {
  %entry = load {ptr, i64, ptr}, ptr @__rela_iplt_start
  %place = extractvalue {ptr, i64, ptr} %entry, 0
  %resolver = extractvalue {ptr, i64, ptr} %entry, 2
  %function = call ptr %resolver()
  store ptr %function, ptr %place
  %status = call i32 @chosen()
  ret i32 %status
}

; case: a-double-that-meets-and-is-stored-by-bytes
; flags: -mtriple=loongarch32 -mattr=+d -target-abi=ilp32d
; has: st\.b
declare void @g()
define void @f(i1 %call, double %x, ptr %out) {
entry:
  br i1 %call, label %calls, label %end
calls:
  call void @g()
  br label %end
end:
  %met = phi double [ %x, %entry ], [ -2.5, %calls ]
  store double %met, ptr %out, align 1
  ret void
}

; case: wrong-inline-assembly-is-placed
; flags: -mtriple=loongarch64 -filetype=obj
; expect: fails
; has: error: in the assembly `addi\.d \$a0, \$a0, 4096`: .*\n +--> input\.ll:5:3
define void @f() {
  call void asm sideeffect "addi.d $$a0, $$a0, 4096", ""()
  ret void
}

; case: wrong-module-assembly-is-placed
; flags: -mtriple=loongarch64 -filetype=obj
; expect: fails
; has: error: in the assembly `\.macro twice`: .*\n +--> input\.ll:4:
module asm ".macro twice"
