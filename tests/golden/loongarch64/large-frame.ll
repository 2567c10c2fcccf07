; Far slots that lie together share one base.

define i64 @deep(i64 %x) nounwind {
  %frame = alloca [9000 x i64]
  %first = getelementptr i64, ptr %frame, i64 8000
  %second = getelementptr i64, ptr %frame, i64 8001
  store volatile i64 %x, ptr %first
  store volatile i64 %x, ptr %second
  %one = load volatile i64, ptr %first
  %other = load volatile i64, ptr %second
  %sum = add i64 %one, %other
  ret i64 %sum
}

; flags: -mtriple=loongarch64
; run: i64 @deep(i64 21) == 42
; asm:
; deep:
;   lu12i.w $t8, -18
;   ori $t8, $t8, 1728
;   add.d $sp, $sp, $t8
;   lu12i.w $t8, 16
;   add.d $t8, $sp, $t8
;   st.d $a0, $t8, -1536
;   st.d $a0, $t8, -1528
;   ld.d $t0, $t8, -1536
;   ld.d $t1, $t8, -1528
;   add.d $a0, $t0, $t1
;   lu12i.w $t8, 17
;   ori $t8, $t8, 2368
;   add.d $sp, $sp, $t8
;   ret
