target triple = "nvptx64"
define float @f(float %x) {
  %y = call float @llvm.log.f32(float %x)
  ret float %y
}
declare float @llvm.log.f32(float)
; error:
; error: `log` of `float` is not supported on this target: it needs `logf`, and there is no library
;  --> ptx-library.ll:3:8
;   |
; 3 |   %y = call float @llvm.log.f32(float %x)
;   |        ^^^^
;   |
;   = note: in `@f`
;   = help: call a function of the device's own library, and link that into the module
