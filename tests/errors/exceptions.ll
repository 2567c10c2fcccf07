target triple = "bpfel"
define void @f() personality ptr @f {
  invoke void @f() to label %a unwind label %b
a:
  ret void
b:
  %e = landingpad { ptr, i32 } cleanup
  ret void
}
; error:
; error: on this target, exception handling is not supported
;  --> exceptions.ll:3:3
;   |
; 3 |   invoke void @f() to label %a unwind label %b
;   |   ^^^^^^
;   |
;   = note: in `@f`
