define void @f() {
  call void asm sideeffect "nop", ""()
  ret void
}
; error:
; error: `nop` is no instruction of this target, or has an operand out of range
;  --> inline-assembly.ll:2:3
;   |
; 2 |   call void asm sideeffect "nop", ""()
;   |   ^^^^
;   |
;   = note: in `@f`
