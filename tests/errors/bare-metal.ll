target triple = "hexagon-unknown-elf"
define void @f() {
  ret void
}
; error:
; error: only the ABI of Linux is supported
;  |
;  = help: use `hexagon-unknown-linux-musl`
