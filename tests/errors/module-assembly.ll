module asm ".macro twice"
; error:
; error: `.macro twice` is no instruction of this target, or has an operand out of range
;  --> module-assembly.ll:1:2
;   |
; 1 | module asm ".macro twice"
;   |  ^^^^^
;   |
;   = note: in `@.Lassembly.0`
