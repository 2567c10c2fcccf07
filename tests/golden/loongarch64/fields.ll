; Bit fields are read and written by one instruction each.
; flags: -mtriple=loongarch64
; run: i64 @get(i64 305419896) == 837
; run: i32 @put(i32 -1, i8 zeroext 18) == -238
; run: i32 @clear(i32 -1) == -1044481
define i64 @get(i64 %x) {
  %shifted = lshr i64 %x, 12
  %field = and i64 %shifted, 4095
  ret i64 %field
}
define i32 @put(i32 %x, i8 zeroext %byte) {
  %kept = and i32 %x, -256
  %wide = zext i8 %byte to i32
  %y = or disjoint i32 %kept, %wide
  ret i32 %y
}
define i32 @clear(i32 %x) {
  %y = and i32 %x, -1044481
  ret i32 %y
}
; asm:
; get:
;   bstrpick.d $a0, $a0, 23, 12
;   ret
; put:
;   bstrins.d $a0, $a1, 7, 0
;   ret
; clear:
;   bstrins.d $a0, $zero, 19, 12
;   ret
