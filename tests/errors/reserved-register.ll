target triple = "hexagon"
define void @f() "target-features"="+reserved-r19" {
  ret void
}
; error:
; error: the target feature `+reserved-r19` is not supported
;  --> reserved-register.ll:2:13
;   |
; 2 | define void @f() "target-features"="+reserved-r19" {
;   |             ^^
;   |
;   = note: in `@f`
;   = help: compile without `-ffixed-`
