define i32 @f(i1 %c) {
a:
  br i1 %c, label %b, label %d
b:
  %y = zext i1 %c to i32
  br label %d
d:
  ret i32 %y
}
; error:
; error: an operand is not defined on every path to this instruction
;  --> not-dominated.ll:8:3
;   |
; 8 |   ret i32 %y
;   |   ^^^
;   |
;   = note: in `@f`
