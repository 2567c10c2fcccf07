define void @f(i32 %x) {
  %y = add i32 %x, 1
}
; error:
; error: the block before this has no terminator, such as `br` or `ret`
;  --> no-terminator.ll:3:1
;   |
; 3 | }
;   | ^
;   |
;   = note: in `@f`
