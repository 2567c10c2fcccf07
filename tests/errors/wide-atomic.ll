define i128 @f(ptr %p) {
  %x = atomicrmw add ptr %p, i128 1 seq_cst
  ret i128 %x
}
; error:
; error: `atomicrmw add` of `i128` is not supported
;  --> wide-atomic.ll:2:8
;   |
; 2 |   %x = atomicrmw add ptr %p, i128 1 seq_cst
;   |        ^^^^^^^^^
;   |
;   = note: in `@f`
