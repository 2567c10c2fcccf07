define void @f() "target-features"="-d,-f" {
  ret void
}
; error:
; error: only the LP64D ABI, with the F and D extensions, is supported
;  --> soft-float.ll:1:13
;   |
; 1 | define void @f() "target-features"="-d,-f" {
;   |             ^^
;   |
;   = note: in `@f`
