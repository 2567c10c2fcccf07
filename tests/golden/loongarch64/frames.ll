; Far slots, over-aligned objects and objects whose size is known only at run time.
; flags: -mtriple=loongarch64
; run: i64 @far(i64 7) == 7
; run: i64 @aligned() == 0
; run: i64 @dynamic(i64 100) == 100
define i64 @far(i64 %x) {
  %array = alloca [9000 x i64]
  %last = getelementptr i64, ptr %array, i64 8999
  store volatile i64 %x, ptr %last
  %y = load volatile i64, ptr %last
  ret i64 %y
}
define i64 @aligned() {
  %object = alloca i8, align 256
  %address = ptrtoint ptr %object to i64
  %rest = urem i64 %address, 256
  ret i64 %rest
}
define i64 @dynamic(i64 %n) {
  %array = alloca i64, i64 %n
  store i64 %n, ptr %array
  %unused = call i64 @far(i64 1)
  %y = load i64, ptr %array
  ret i64 %y
}
; asm:
; far:
;   lu12i.w $t8, -18
;   ori $t8, $t8, 1728
;   add.d $sp, $sp, $t8
;   lu12i.w $t8, 18
;   add.d $t8, $sp, $t8
;   st.d $a0, $t8, -1736
;   ld.d $a0, $t8, -1736
;   lu12i.w $t8, 17
;   ori $t8, $t8, 2368
;   add.d $sp, $sp, $t8
;   ret
; aligned:
;   move $a0, $zero
;   ret
; dynamic:
;   addi.d $sp, $sp, -32
;   st.d $ra, $sp, 24
;   st.d $fp, $sp, 16
;   st.d $s0, $sp, 8
;   addi.d $fp, $sp, 32
;   move $t0, $sp
;   slli.d $t1, $a0, 3
;   sub.d $s0, $t0, $t1
;   bstrins.d $s0, $zero, 3, 0
;   move $sp, $s0
;   st.d $a0, $s0, 0
;   ori $a0, $zero, 1
;   pcaddu18i $ra, %call36(far)
;   jirl $ra, $ra, 0
;   ld.d $a0, $s0, 0
;   addi.d $sp, $fp, -32
;   ld.d $ra, $sp, 24
;   ld.d $fp, $sp, 16
;   ld.d $s0, $sp, 8
;   addi.d $sp, $sp, 32
;   ret
