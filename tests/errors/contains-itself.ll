%t = type { [2 x %t] }
; error:
; error: the type `%t` contains itself, or nests deeper than 200 levels
;  --> contains-itself.ll:1:1
;   |
; 1 | %t = type { [2 x %t] }
;   | ^^
