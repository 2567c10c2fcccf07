define void @f() {
  call void asm sideeffect "addi.d $$a0, $$a0, 4096", ""()
  ret void
}
