define void @f(<vscale x 4 x i32> %x) {
  ret void
}
; error:
; error: scalable vectors are not supported
;  --> scalable-vector.ll:1:17
;   |
; 1 | define void @f(<vscale x 4 x i32> %x) {
;   |                 ^^^^^^
;   |
;   = note: in `@f`
