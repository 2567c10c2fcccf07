@g = global i99999999999 0
; error:
; error: an integer must have between 1 and 65536 bits
;  --> absurd-width.ll:1:13
;   |
; 1 | @g = global i99999999999 0
;   |             ^^^^^^^^^^^^
