define i32 @f(i1 %c) {
a:
  br i1 %c, label %b, label %d
b:
  br label %d
d:
  %y = phi i32 [ 1, %a ]
  ret i32 %y
}
; error:
; error: this `phi` lacks a value for one of its block's predecessors
;  --> phi-misses-an-edge.ll:7:8
;   |
; 7 |   %y = phi i32 [ 1, %a ]
;   |        ^^^
;   |
;   = note: in `@f`
