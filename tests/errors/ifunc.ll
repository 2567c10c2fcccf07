@g = ifunc void (), ptr @f
define ptr @f() {
  ret ptr null
}
; error:
; error: `ifunc` is not supported
;  --> ifunc.ll:1:6
;   |
; 1 | @g = ifunc void (), ptr @f
;   |      ^^^^^
