; An intrinsic needs no declaration.
; flags: -mtriple=loongarch64
; run: i32 @swap(i32 1) == 16777216
define i32 @swap(i32 %x) {
  %y = call i32 @llvm.bswap.i32(i32 %x)
  ret i32 %y
}
; asm:
; swap:
;   revb.2w $a0, $a0
;   ret
