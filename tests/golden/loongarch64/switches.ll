; Dense cases use a table, a few targets use a bit test, and the rest are compared.
; flags: -mtriple=loongarch64
; run: i32 @dense(i32 signext 3) == 13
; run: i32 @dense(i32 signext -1) == 0
; run: i32 @dense(i32 signext 5) == 0
; run: i1 @is_space(i8 zeroext 32) == true
; run: i1 @is_space(i8 zeroext 11) == false
; run: i1 @is_space(i8 zeroext 73) == false
define i32 @dense(i32 signext %x) {
entry:
  switch i32 %x, label %done [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d  i32 6, label %a ]
a:
  br label %done
b:
  br label %done
c:
  br label %done
d:
  br label %done
done:
  %y = phi i32 [ 0, %entry ], [ 11, %a ], [ 12, %b ], [ 13, %c ], [ 14, %d ]
  ret i32 %y
}
define i1 @is_space(i8 zeroext %c) {
  switch i8 %c, label %no [ i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes ]
yes:
  ret i1 true
no:
  ret i1 false
}
; asm:
; dense:
;   addi.w $t0, $a0, -1
;   sltui $t1, $t0, 6
;   beqz $t1, .LBB0_12
;   pcalau12i $t1, %pc_hi20(.LJTI0_0)
;   alsl.d $t0, $t0, $t1, 3
;   ld.d $t0, $t0, %pc_lo12(.LJTI0_0)
;   jr $t0
; .LBB0_1:
;   ori $a0, $zero, 11
;   ret
; .LBB0_2:
;   ori $a0, $zero, 12
;   ret
; .LBB0_3:
;   ori $a0, $zero, 13
;   ret
; .LBB0_4:
;   ori $a0, $zero, 14
;   ret
; .LBB0_11:
;   move $a0, $zero
;   ret
; .LBB0_12:
;   move $a0, $zero
;   ret
; is_space:
;   addi.d $t0, $a0, -9
;   andi $t1, $t0, 255
;   sltui $t1, $t1, 24
;   beqz $t1, .LBB1_2
;   lu12i.w $t1, 2048
;   ori $t1, $t1, 19
;   srl.d $t0, $t1, $t0
;   andi $t0, $t0, 1
;   beqz $t0, .LBB1_2
;   ori $a0, $zero, 1
;   ret
; .LBB1_2:
;   move $a0, $zero
;   ret
; .LJTI0_0:
;   .8byte  .LBB0_1
;   .8byte  .LBB0_2
;   .8byte  .LBB0_3
;   .8byte  .LBB0_4
;   .8byte  .LBB0_11
;   .8byte  .LBB0_1
