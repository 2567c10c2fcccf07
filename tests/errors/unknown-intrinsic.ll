define void @f() {
  call void @llvm.loongarch.dbar(i32 0)
  ret void
}
declare void @llvm.loongarch.dbar(i32)
; error:
; error: the intrinsic `llvm.loongarch.dbar` is not supported
;  --> unknown-intrinsic.ll:2:3
;   |
; 2 |   call void @llvm.loongarch.dbar(i32 0)
;   |   ^^^^
;   |
;   = note: in `@f`
