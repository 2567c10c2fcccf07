target triple = "loongarch32"
define void @f() {
  ret void
}
