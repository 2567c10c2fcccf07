define i32 @f() {
  %x = callbr i32 asm "nop", "=r,!i"() to label %a [label %a]
a:
  ret i32 0
}
