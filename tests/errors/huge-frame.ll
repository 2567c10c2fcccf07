define void @f() {
  %a = alloca [4000000000 x i8]
  ret void
}
; error:
; error: the stack frame is larger than the limit of 1 GiB
;  --> huge-frame.ll:2:8
;   |
; 2 |   %a = alloca [4000000000 x i8]
;   |        ^^^^^^
;   |
;   = note: in `@f`
