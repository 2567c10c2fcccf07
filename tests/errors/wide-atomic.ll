define i128 @f(ptr %p) {
  %x = atomicrmw add ptr %p, i128 1 seq_cst
  ret i128 %x
}
