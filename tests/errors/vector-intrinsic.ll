define <4 x i32> @f(<4 x i32> %x) {
  %y = call <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32> %x, i32 3)
  ret <4 x i32> %y
}
declare <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32>, i32)
; error:
; error: `llvm.loongarch.lsx.vsat.w` needs `vsat.w`, which takes the feature `lsx`
;  --> vector-intrinsic.ll:2:8
;   |
; 2 |   %y = call <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32> %x, i32 3)
;   |        ^^^^
;   |
;   = note: in `@f`
