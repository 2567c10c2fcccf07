target triple = "bpfel"
define void @f() sspreq {
  ret void
}
; error:
; error: on this target, a stack protector is not supported
;  --> protector-on-bpf.ll:2:13
;   |
; 2 | define void @f() sspreq {
;   |             ^^
;   |
;   = note: in `@f`
;   = help: compile with `-fno-stack-protector`
