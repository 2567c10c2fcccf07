define i32 @f() {
  %x = callbr i32 asm "nop", "=r,!i"() to label %a [label %a]
a:
  ret i32 0
}
; error:
; error: `asm goto` with outputs is not supported
;  --> asm-goto-outputs.ll:2:8
;   |
; 2 |   %x = callbr i32 asm "nop", "=r,!i"() to label %a [label %a]
;   |        ^^^^^^
;   |
;   = note: in `@f`
