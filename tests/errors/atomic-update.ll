define i32 @f(ptr %p) {
  %x = atomicrmw add ptr %p, i32 1 seq_cst
  ret i32 %x
}
; error:
; error: no rule lowers `fetch-add` of (i64, i32) to `i32`
;  --> atomic-update.ll:2:8
;   |
; 2 |   %x = atomicrmw add ptr %p, i32 1 seq_cst
;   |        ^^^^^^^^^
;   |
;   = note: in `@f`
