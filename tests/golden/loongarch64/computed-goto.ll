; A label's address lands on a block of its own. With two indirect branches, labels are numbers instead.
; flags: -mtriple=loongarch64
; run: i64 @once(i64 1) == 7
; run: i64 @once(i64 0) == 1
; run: i64 @twice(ptr blockaddress(@twice, %again)) == 2
; run: i64 @twice(ptr blockaddress(@twice, %done)) == 1
@labels = private constant [2 x ptr] [ptr blockaddress(@once, %done), ptr blockaddress(@once, %more)]
define i64 @once(i64 %i) {
entry:
  %slot = getelementptr ptr, ptr @labels, i64 %i
  %to = load ptr, ptr %slot
  indirectbr ptr %to, [label %done, label %more]
more:
  br label %done
done:
  %y = phi i64 [ 1, %entry ], [ 7, %more ]
  ret i64 %y
}
define i64 @twice(ptr %to) {
entry:
  indirectbr ptr %to, [label %done, label %again]
again:
  indirectbr ptr blockaddress(@twice, %done), [label %done, label %again]
done:
  %y = phi i64 [ 1, %entry ], [ 2, %again ]
  ret i64 %y
}
; asm:
; .L_labels:
;   .8byte  .LBB1_3
;   .8byte  .LBB1_1
; once:
; .LBB1_0:
;   pcalau12i $t0, %pc_hi20(.L_labels)
;   alsl.d $t0, $a0, $t0, 3
;   ld.d $t0, $t0, %pc_lo12(.L_labels)
;   jr $t0
; .LBB1_3:
;   ori $a0, $zero, 1
;   ret
; .LBB1_1:
;   ori $a0, $zero, 7
;   ret
; twice:
; .LBB2_0:
;   addi.d $t0, $a0, -1
;   ori $a0, $zero, 2
;   beqz $t0, .LBB2_2
;   ori $a0, $zero, 1
; .LBB2_2:
;   ret
