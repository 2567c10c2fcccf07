define i64 @f() {
  %x = call i64 @llvm.read_register.i64(metadata !0)
  ret i64 %x
}
declare i64 @llvm.read_register.i64(metadata)
!0 = !{!"$s0"}
; error:
; error: a variable in `s0`, which the compiler itself uses, is not supported
;  --> allocated-register.ll:2:8
;   |
; 2 |   %x = call i64 @llvm.read_register.i64(metadata !0)
;   |        ^^^^
;   |
;   = note: in `@f`
