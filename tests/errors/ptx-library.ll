target triple = "nvptx64"
define float @f(float %x) {
  %y = call float @llvm.log.f32(float %x)
  ret float %y
}
declare float @llvm.log.f32(float)
