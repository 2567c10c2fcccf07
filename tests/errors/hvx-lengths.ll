target triple = "hexagon"
define <32 x i32> @long(<32 x i32> %x) "target-features"="+hvxv68,+hvx-length128b" {
  ret <32 x i32> %x
}
define <16 x i32> @short(<16 x i32> %x) "target-features"="+hvxv68,+hvx-length64b" {
  ret <16 x i32> %x
}
; error:
; error: the functions of this module differ in the length of HVX vectors
;  --> hvx-lengths.ll:5:19
;   |
; 5 | define <16 x i32> @short(<16 x i32> %x) "target-features"="+hvxv68,+hvx-length64b" {
;   |                   ^^^^^^
;   |
;   = note: in `@short`
;   = help: compile each length as a module of its own
