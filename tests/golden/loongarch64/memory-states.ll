; A load is its address and the state of memory. Only a store that may reach it, or a call, makes another.
; flags: -mtriple=loongarch64
; run: i64 @past_a_test(ptr @cells) == 5
; run: i64 @past_a_neighbour(ptr @cells, i64 9) == 9
; run: i64 @not_past_a_stranger(ptr @cells, ptr @cells) == 9
; run: i64 @neighbours(i64 81985529216486894) == 81985529216486995
@cells = global [2 x i64] [i64 5, i64 6]
define i64 @past_a_test(ptr %p) {
  %a = load i64, ptr %p
  %is_zero = icmp eq i64 %a, 0
  br i1 %is_zero, label %none, label %some
none:
  ret i64 7
some:
  %again = load i64, ptr %p
  ret i64 %again
}
define i64 @past_a_neighbour(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %next = getelementptr i8, ptr %p, i64 8
  store i64 0, ptr %next
  %a = load i64, ptr %p
  ret i64 %a
}
define i64 @not_past_a_stranger(ptr %p, ptr %q) {
  %a = load i64, ptr %p
  store i64 0, ptr %q
  %b = load i64, ptr %p
  %r = sub i64 %a, %b
  ret i64 %r
}
define i64 @not_volatile(ptr %p) {
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %p
  %r = sub i64 %a, %b
  ret i64 %r
}
; One constant comes from the other.
define i64 @neighbours(i64 %x) minsize {
  %a = xor i64 %x, 81985529216486895
  %r = mul i64 %a, 81985529216486995
  ret i64 %r
}
; asm:
; cells:
;   .ascii  "\005\000\000\000\000\000\000\000\006\000\000\000\000\000\000\000"
; past_a_test:
;   ld.d $a0, $a0, 0
;   beqz $a0, .LBB1_1
;   ret
; .LBB1_1:
;   ori $a0, $zero, 7
;   ret
; past_a_neighbour:
;   st.d $a1, $a0, 0
;   st.d $zero, $a0, 8
;   move $a0, $a1
;   ret
; not_past_a_stranger:
;   ld.d $t0, $a0, 0
;   st.d $zero, $a1, 0
;   ld.d $t1, $a0, 0
;   sub.d $a0, $t0, $t1
;   ret
; not_volatile:
;   ld.d $t0, $a0, 0
;   ld.d $t1, $a0, 0
;   sub.d $a0, $t0, $t1
;   ret
; neighbours:
;   lu12i.w $t0, -484676
;   ori $t0, $t0, 3667
;   lu32i.d $t0, 214375
;   lu52i.d $t0, $t0, 18
;   addi.d $t1, $t0, -100
;   xor $t1, $a0, $t1
;   mul.d $a0, $t1, $t0
;   ret
