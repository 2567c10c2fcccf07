define i64 @f() {
  %x = call i64 @llvm.read_register.i64(metadata !0)
  ret i64 %x
}
declare i64 @llvm.read_register.i64(metadata)
!0 = !{!"$s0"}
