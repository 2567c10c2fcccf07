target triple = "hexagon-unknown-elf"
define void @f() {
  ret void
}
; error:
; error: the triple part `elf` is not supported
;  --> bare-metal.ll:1:1
;   |
; 1 | target triple = "hexagon-unknown-elf"
;   | ^^^^^^
;   |
;   = help: the bare-metal ABI needs small data; use `hexagon-unknown-linux-musl`
