define void @f() {
  call void asm sideeffect "nop", ""()
  ret void
}
; error:
; error: inline assembly with instructions or named registers is not supported
;  --> inline-assembly.ll:2:3
;   |
; 2 |   call void asm sideeffect "nop", ""()
;   |   ^^^^
;   |
;   = note: in `@f`
