define void @f() {
  call void asm sideeffect "addi.d $$a0, $$a0, 4096", ""()
  ret void
}
; error:
; error: `addi.d $a0, $a0, 4096` is no instruction of this target, or has an operand out of range
;  --> inline-assembly.ll:2:3
;   |
; 2 |   call void asm sideeffect "addi.d $$a0, $$a0, 4096", ""()
;   |   ^^^^
;   |
;   = note: in `@f`
