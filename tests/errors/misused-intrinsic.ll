define i32 @f(float %x) {
  %y = call i32 @llvm.ctpop.i32(float %x)
  ret i32 %y
}
declare i32 @llvm.ctpop.i32(float)
; error:
; error: the types of this instruction do not fit it
;  --> misused-intrinsic.ll:2:8
;   |
; 2 |   %y = call i32 @llvm.ctpop.i32(float %x)
;   |        ^^^^
;   |
;   = note: it takes (ptr, float) and gives i32
;   = note: in `@f`
