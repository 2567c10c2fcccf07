target triple = "nvptx64"
@counter = external thread_local global i32
define i32 @f() {
  %x = load i32, ptr @counter
  ret i32 %x
}
; error:
; error: the thread-local variable `@counter` is not supported
;  --> thread-local.ll:4:8
;   |
; 4 |   %x = load i32, ptr @counter
;   |        ^^^^
;   |
;   = note: in `@f`
