define i32 @f(ptr %p) {
  %x = atomicrmw add ptr %p, i32 1 seq_cst
  ret i32 %x
}
; error:
; error: `atomicrmw add` is not supported
;  --> atomic-update.ll:2:8
;   |
; 2 |   %x = atomicrmw add ptr %p, i32 1 seq_cst
;   |        ^^^^^^^^^
;   |
;   = note: in `@f`
