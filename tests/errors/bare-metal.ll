target triple = "hexagon-unknown-elf"
define void @f() {
  ret void
}
