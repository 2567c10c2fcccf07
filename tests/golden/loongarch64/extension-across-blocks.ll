; A 32-bit sum stays sign-extended around the loop, so neither the comparison nor the result extends it.
; flags: -mtriple=loongarch64
; run: signext i32 @sum(ptr @numbers, i32 signext 3) == -2147483646
@numbers = dso_local constant [3 x i32] [i32 2147483647, i32 1, i32 2]
define signext i32 @sum(ptr %p, i32 signext %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %new, %loop ]
  %index = zext nneg i32 %i to i64
  %address = getelementptr i32, ptr %p, i64 %index
  %item = load i32, ptr %address
  %new = add i32 %total, %item
  %next = add nuw nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %new
}
; asm:
; numbers:
;   .ascii  "\377\377\377\177\001\000\000\000\002\000\000\000"
; sum:
;   move $t0, $a0
;   move $a0, $zero
;   move $t1, $zero
; .LBB1_1:
;   alsl.d $t2, $t1, $t0, 2
;   ld.w $t2, $t2, 0
;   addi.w $t1, $t1, 1
;   add.w $a0, $a0, $t2
;   blt $t1, $a1, .LBB1_1
;   ret
