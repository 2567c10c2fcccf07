define void @f() personality ptr null {
  invoke void @f() to label %a unwind label %a
a:
  ret void
}
; error:
; error: `invoke` is not supported
;  --> exceptions.ll:2:3
;   |
; 2 |   invoke void @f() to label %a unwind label %a
;   |   ^^^^^^
;   |
;   = note: in `@f`
