target triple = "loongarch32"
define void @f() {
  ret void
}
; error:
; error: the target `loongarch32` is not supported
;  --> la32.ll:1:1
;   |
; 1 | target triple = "loongarch32"
;   | ^^^^^^
;   |
;   = help: pass `-mtriple=` with one of: loongarch64, bpfel, bpfeb, bpf, hexagon, nvptx64
