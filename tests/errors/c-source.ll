int f(int x) { return x + 1; }
; error:
; error: expected a definition or a declaration, found `int`
;  --> c-source.ll:1:1
;   |
; 1 | int f(int x) { return x + 1; }
;   | ^^^
;   |
;   = help: the input must be LLVM IR as text; `clang -S -emit-llvm` makes it from C
