; A volatile load happens once, even when both of its extensions are needed, and even when nothing uses it.
; flags: -mtriple=loongarch64
; run: i64 @both(ptr @byte) == 254
@byte = dso_local global i8 -1
define i64 @both(ptr %p) {
  %unused = load volatile i8, ptr %p
  %x = load volatile i8, ptr %p
  %signed = sext i8 %x to i64
  %unsigned = zext i8 %x to i64
  %sum = add i64 %signed, %unsigned
  ret i64 %sum
}
; asm:
; byte:
;   .ascii  "\377"
; both:
;   ld.bu $t0, $a0, 0
;   ld.b $t0, $a0, 0
;   andi $t1, $t0, 255
;   add.d $a0, $t0, $t1
;   ret
