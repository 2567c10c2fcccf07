define void @f(i64, i64, i64, i64, i64, i64, i64, i64, i64) {
  musttail call void @f(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0)
  ret void
}
; error:
; error: this `musttail` call cannot be made a jump
;  --> impossible-musttail.ll:2:3
;   |
; 2 |   musttail call void @f(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0)
;   |   ^^^^^^^^
;   |
;   = note: it is not followed by its return, or passes arguments on the stack
;   = note: in `@f`
