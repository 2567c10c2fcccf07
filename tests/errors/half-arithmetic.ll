define half @f(half %x) {
  %y = fadd half %x, %x
  ret half %y
}
; error:
; error: arithmetic on `half` is not supported
;  --> half-arithmetic.ll:2:8
;   |
; 2 |   %y = fadd half %x, %x
;   |        ^^^^
;   |
;   = note: in `@f`
