target triple = "hexagon"
define void @f() "target-features"="+hvxv68" {
  ret void
}
; error:
; error: the target feature `+hvxv68` is not supported
;  --> hvx.ll:2:13
;   |
; 2 | define void @f() "target-features"="+hvxv68" {
;   |             ^^
;   |
;   = note: in `@f`
;   = help: compile without `-mhvx`
