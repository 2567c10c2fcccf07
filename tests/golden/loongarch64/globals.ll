; Initialisers hold addresses and distances; a symbol that may be replaced is reached through the offset table.
; flags: -mtriple=loongarch64
; run: i32 @through_pointer() == 30
; run: i32 @through_alias() == 20
; run: i8 @through_distance() == 105
@numbers = internal global [3 x i32] [i32 10, i32 20, i32 30]
@last = global ptr getelementptr ([3 x i32], ptr @numbers, i64 0, i64 2)
@second = internal alias i32, getelementptr (i8, ptr @numbers, i64 4)
@"a text" = private unnamed_addr constant [3 x i8] c"hi\00", align 1
@distance = private constant i32 trunc (i64 sub (i64 ptrtoint (ptr @"a text" to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
define i32 @through_pointer() {
  %p = load ptr, ptr @last
  %x = load i32, ptr %p
  ret i32 %x
}
define i32 @through_alias() {
  %x = load i32, ptr @second
  ret i32 %x
}
define i8 @through_distance() {
  %distance = load i32, ptr @distance
  %text = getelementptr i8, ptr @distance, i32 %distance
  %second = getelementptr i8, ptr %text, i64 1
  %x = load i8, ptr %second
  ret i8 %x
}
!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}
; asm:
; numbers:
;   .ascii  "\012\000\000\000\024\000\000\000\036\000\000\000"
; last:
;   .8byte  numbers+8
; ".L_a text":
;   .ascii  "hi\000"
; .L_distance:
;   .4byte  ".L_a text"-.L_distance
; through_pointer:
;   pcalau12i $t0, %got_pc_hi20(last)
;   ld.d $t0, $t0, %got_pc_lo12(last)
;   ld.d $t0, $t0, 0
;   ld.w $a0, $t0, 0
;   ret
; through_alias:
;   pcalau12i $t0, %pc_hi20(second)
;   ld.w $a0, $t0, %pc_lo12(second)
;   ret
; through_distance:
;   pcalau12i $t0, %pc_hi20(.L_distance)
;   addi.d $t0, $t0, %pc_lo12(.L_distance)
;   ld.w $t1, $t0, 0
;   add.d $t0, $t0, $t1
;   ld.bu $a0, $t0, 1
;   ret
;   .set  second, numbers+4
