define void @f() "instrument-function-entry-inlined"="_mcount" {
  ret void
}
