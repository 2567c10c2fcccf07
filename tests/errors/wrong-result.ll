define i64 @f(i32 %x) {
  ret i32 %x
}
; error:
; error: the types of this instruction do not fit it
;  --> wrong-result.ll:2:3
;   |
; 2 |   ret i32 %x
;   |   ^^^
;   |
;   = note: it takes (i32) and gives void
;   = note: in `@f`
