@a = external global i8
@g = global i64 add (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @a to i64))
; error:
; error: an object file cannot express this initialiser
;  --> unrepresentable-initialiser.ll:2:17
;   |
; 2 | @g = global i64 add (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @a to i64))
;   |                 ^^^
;   |
;   = note: it can hold an address, or the distance between two, plus a number
;   = note: in `@g`
