define void @f() "target-features"="-d,-f" {
  ret void
}
; error:
; error: the target feature `-f` is not supported
;  --> soft-float.ll:1:13
;   |
; 1 | define void @f() "target-features"="-d,-f" {
;   |             ^^
;   |
;   = note: in `@f`
;   = help: only the LP64D ABI is supported, which needs the F and D extensions; compile without `-msoft-float` and `-mfpu`
