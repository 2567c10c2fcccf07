define i32 @f(i32 %x) {
  %y = add i32 %z, 1
  ret i32 %y
}
; error:
; error: the value `%z` is not defined
;  --> undefined-value.ll:2:16
;   |
; 2 |   %y = add i32 %z, 1
;   |                ^^
;   |
;   = note: in `@f`
