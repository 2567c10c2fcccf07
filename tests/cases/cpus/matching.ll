; Input on which matching has a great many ways to fail.

; Each difference equals its own operand, so its class contains itself, and a deep pattern could go round it for minutes.
; case: classes-that-contain-themselves
; flags: -mtriple=hexagon-unknown-linux-musl -mcpu=hexagonv68
; flags: -mtriple=loongarch64-unknown-linux-musl -mattr=+lsx
; expect: runs
@in = global <8 x i16> <i16 0, i16 1, i16 31, i16 32, i16 63, i16 64, i16 127, i16 -3>
@out = global <8 x i8> zeroinitializer
define void @twice(ptr %in, ptr %out) noinline {
  %wide = load <8 x i16>, ptr %in
  %x = trunc <8 x i16> %wide to <8 x i7>
  %a = call <8 x i7> @llvm.ssub.sat(<8 x i7> %x, <8 x i7> zeroinitializer)
  %b = call <8 x i7> @llvm.ssub.sat(<8 x i7> %x, <8 x i7> zeroinitializer)
  %c = call <8 x i7> @llvm.ssub.sat(<8 x i7> %x, <8 x i7> zeroinitializer)
  %least = call <8 x i7> @llvm.smin(<8 x i7> %a, <8 x i7> %c)
  %sum = add <8 x i7> %a, %least
  %bytes = sext <8 x i7> %sum to <8 x i8>
  store <8 x i8> %bytes, ptr %out
  ret void
}
define i32 @main() {
  call void @twice(ptr @in, ptr @out)
  %found = load volatile <8 x i8>, ptr @out
  %wrong = icmp ne <8 x i8> %found, <i8 0, i8 2, i8 62, i8 -64, i8 -2, i8 0, i8 -2, i8 -6>
  %any = call i1 @llvm.vector.reduce.or(<8 x i1> %wrong)
  %status = zext i1 %any to i32
  ret i32 %status
}
