@g = global i32 0
@g = global i32 1
; error:
; error: `@g` is defined twice
;  --> defined-twice.ll:2:1
;   |
; 2 | @g = global i32 1
;   | ^^
