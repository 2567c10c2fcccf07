define void @f() personality ptr @f {
  %pad = cleanuppad within none []
  unreachable
}
; error:
; error: `cleanuppad` is not supported
;  --> funclets.ll:2:10
;   |
; 2 |   %pad = cleanuppad within none []
;   |          ^^^^^^^^^^
;   |
;   = note: in `@f`
