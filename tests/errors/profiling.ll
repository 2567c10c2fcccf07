define void @f() "instrument-function-entry-inlined"="_mcount" {
  ret void
}
; error:
; error: the attribute `instrument-function-entry-inlined` is not supported
;  --> profiling.ll:1:13
;   |
; 1 | define void @f() "instrument-function-entry-inlined"="_mcount" {
;   |             ^^
;   |
;   = note: in `@f`
