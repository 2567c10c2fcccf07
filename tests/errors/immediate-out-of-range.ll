define <4 x i32> @f(<4 x i32> %x) "target-features"="+lsx" {
  %y = call <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32> %x, i32 32)
  ret <4 x i32> %y
}
declare <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32>, i32)
; error:
; error: argument 2 of `llvm.loongarch.lsx.vsat.w` must be a constant: 0 to 31
;  --> immediate-out-of-range.ll:2:8
;   |
; 2 |   %y = call <4 x i32> @llvm.loongarch.lsx.vsat.w(<4 x i32> %x, i32 32)
;   |        ^^^^
;   |
;   = note: in `@f`
