define float @f(float %x) {
  %y = call float @llvm.experimental.constrained.sqrt.f32(float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret float %y
}
declare float @llvm.experimental.constrained.sqrt.f32(float, metadata, metadata)
; error:
; error: the intrinsic `llvm.experimental.constrained.sqrt.f32` is not supported
;  --> strict-floats.ll:2:8
;   |
; 2 |   %y = call float @llvm.experimental.constrained.sqrt.f32(float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
;   |        ^^^^
;   |
;   = note: in `@f`
