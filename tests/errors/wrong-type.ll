define i64 @f(i32 %x) {
  %y = add i64 %x, 1
  ret i64 %y
}
; error:
; error: `%x` has the type `i64` here, but `i32` earlier
;  --> wrong-type.ll:2:16
;   |
; 2 |   %y = add i64 %x, 1
;   |                ^^
;   |
;   = note: in `@f`
