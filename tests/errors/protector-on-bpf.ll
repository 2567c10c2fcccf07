target triple = "bpfel"
define void @f() sspreq {
  ret void
}
