define void @f() "instrument-function-entry-inlined"="_mcount" {
  ret void
}
; error:
; error: the attribute `instrument-function-entry-inlined=_mcount` is not supported
;  --> profiling.ll:1:18
;   |
; 1 | define void @f() "instrument-function-entry-inlined"="_mcount" {
;   |                  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
;   |
;   = note: in `@f`
;   = help: compile without `-pg` and `-finstrument-functions-after-inlining`; `-finstrument-functions` works
