declare void @f(i8*)
; error:
; error: typed pointers are not supported
;  --> typed-pointer.ll:1:19
;   |
; 1 | declare void @f(i8*)
;   |                   ^
;   |
;   = note: in `@f`
;   = help: use clang 16 or later, which writes `ptr`
