; Operations that rules legalise: overflow, three-way comparison, pairs, classes, odd widths and contraction.
; flags: -mtriple=loongarch64
; run: i64 @checked_sum(i32 2147483647, i32 1) == -1
; run: i64 @checked_sum(i32 -5, i32 7) == 2
; run: i32 @order(i64 -1, i64 1) == -1
; run: i32 @order(i64 4, i64 4) == 0
; run: i64 @high_of_sum(i64 -1, i64 5, i64 1) == 6
; run: i64 @high_of_product(i64 -2, i64 3) == -1
; run: i64 @far_shift(i64 3, i64 65) == 6
; run: i64 @far_shift(i64 -1, i64 4) == 15
; run: i32 @is_finite(i64 9218868437227405312) == 0
; run: i32 @is_finite(i64 -4503599627370497) == 1
; run: i32 @saturated_24(i32 8388600, i32 100) == 8388607
; run: i32 @funnel_24(i32 1, i32 8388608, i32 25) == 12582912
define i64 @checked_sum(i32 signext %a, i32 signext %b) {
  %both = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %sum = extractvalue { i32, i1 } %both, 0
  %over = extractvalue { i32, i1 } %both, 1
  br i1 %over, label %fail, label %done
fail:
  ret i64 -1
done:
  %wide = sext i32 %sum to i64
  ret i64 %wide
}
define i32 @order(i64 %a, i64 %b) {
  %r = call i32 @llvm.scmp.i32.i64(i64 %a, i64 %b)
  ret i32 %r
}
define i64 @high_of_sum(i64 %low, i64 %high, i64 %step) {
  %l = zext i64 %low to i128
  %h = zext i64 %high to i128
  %up = shl i128 %h, 64
  %x = or i128 %up, %l
  %y = zext i64 %step to i128
  %sum = add i128 %x, %y
  %down = lshr i128 %sum, 64
  %r = trunc i128 %down to i64
  ret i64 %r
}
define i64 @high_of_product(i64 %a, i64 %b) {
  %x = sext i64 %a to i128
  %y = sext i64 %b to i128
  %product = mul i128 %x, %y
  %down = lshr i128 %product, 64
  %r = trunc i128 %down to i64
  ret i64 %r
}
define i64 @far_shift(i64 %a, i64 %n) {
  %x = zext i64 %a to i128
  %count = zext i64 %n to i128
  %shifted = shl i128 %x, %count
  %down = lshr i128 %shifted, 64
  %r = trunc i128 %down to i64
  ret i64 %r
}
define i32 @is_finite(i64 %bits) {
  %x = bitcast i64 %bits to double
  %holds = call i1 @llvm.is.fpclass.f64(double %x, i32 504)
  %r = zext i1 %holds to i32
  ret i32 %r
}
define i32 @saturated_24(i32 %a, i32 %b) {
  %x = trunc i32 %a to i24
  %y = trunc i32 %b to i24
  %sum = call i24 @llvm.sadd.sat.i24(i24 %x, i24 %y)
  %r = sext i24 %sum to i32
  ret i32 %r
}
define i32 @funnel_24(i32 %a, i32 %b, i32 %c) {
  %x = trunc i32 %a to i24
  %y = trunc i32 %b to i24
  %n = trunc i32 %c to i24
  %shifted = call i24 @llvm.fshr.i24(i24 %x, i24 %y, i24 %n)
  %r = zext i24 %shifted to i32
  ret i32 %r
}
define i128 @quotient(i128 %a, i128 %b) {
  %q = udiv i128 %a, %b
  ret i128 %q
}
; The two equal sums are one call, and the dead product is none.
define fp128 @twice(fp128 %a, fp128 %b) {
  %one = fadd fp128 %a, %b
  %other = fadd fp128 %b, %a
  %dead = fmul fp128 %a, %b
  %r = fdiv fp128 %one, %other
  ret fp128 %r
}
; Only a product that nothing else needs is worth fusing.
define double @fused(double %a, double %b, double %c, ptr %out) {
  %kept = fmul contract double %a, %a
  store double %kept, ptr %out
  %product = fmul contract double %b, %c
  %r = fsub contract double %product, %kept
  ret double %r
}
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare i32 @llvm.scmp.i32.i64(i64, i64)
declare i1 @llvm.is.fpclass.f64(double, i32)
declare i24 @llvm.sadd.sat.i24(i24, i24)
declare i24 @llvm.fshr.i24(i24, i24, i24)
; asm:
; checked_sum:
;   add.d $t0, $a0, $a1
;   add.w $a0, $a0, $a1
;   beq $a0, $t0, .LBB0_2
;   addi.w $a0, $zero, -1
;   ret
; .LBB0_2:
;   ret
; order:
;   slt $t0, $a0, $a1
;   slt $t1, $a1, $a0
;   sub.w $a0, $t1, $t0
;   ret
; high_of_sum:
;   add.d $t0, $a0, $a2
;   sltu $t0, $t0, $a0
;   add.d $a0, $a1, $t0
;   ret
; high_of_product:
;   mulh.d $a0, $a0, $a1
;   ret
; far_shift:
;   andi $t0, $a1, 64
;   nor $t1, $a1, $zero
;   srli.d $t2, $a0, 1
;   srl.d $t1, $t2, $t1
;   masknez $t1, $t1, $t0
;   sll.d $t2, $a0, $a1
;   maskeqz $t0, $t2, $t0
;   or $a0, $t0, $t1
;   ret
; is_finite:
;   lu52i.d $t0, $zero, 2047
;   bstrpick.d $t1, $a0, 62, 0
;   sltu $a0, $t1, $t0
;   ret
; saturated_24:
;   slli.w $t0, $a1, 8
;   slti $t1, $t0, 0
;   slli.w $t2, $a0, 8
;   add.w $t0, $t2, $t0
;   slt $t2, $t0, $t2
;   xor $t1, $t2, $t1
;   masknez $t2, $t0, $t1
;   lu12i.w $t3, -524288
;   srai.w $t0, $t0, 31
;   xor $t0, $t0, $t3
;   maskeqz $t0, $t0, $t1
;   or $t0, $t0, $t2
;   srli.w $t0, $t0, 8
;   slli.w $t0, $t0, 8
;   srai.w $a0, $t0, 8
;   ret
; funnel_24:
;   ori $t0, $zero, 24
;   bstrpick.d $t1, $a2, 23, 0
;   mod.wu $t0, $t1, $t0
;   bstrins.d $a0, $zero, 31, 24
;   slli.w $t1, $a0, 1
;   slli.w $t2, $a1, 8
;   addi.w $t0, $t0, 8
;   nor $t3, $t0, $zero
;   sll.w $t1, $t1, $t3
;   srl.w $t0, $t2, $t0
;   or $a0, $t0, $t1
;   bstrins.d $a0, $zero, 31, 24
;   ret
; quotient:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   pcaddu18i $ra, %call36(__udivti3)
;   jirl $ra, $ra, 0
;   ld.d $ra, $sp, 8
;   addi.d $sp, $sp, 16
;   ret
; twice:
;   addi.d $sp, $sp, -16
;   st.d $ra, $sp, 8
;   pcaddu18i $ra, %call36(__addtf3)
;   jirl $ra, $ra, 0
;   move $a2, $a0
;   move $a3, $a1
;   pcaddu18i $ra, %call36(__divtf3)
;   jirl $ra, $ra, 0
;   ld.d $ra, $sp, 8
;   addi.d $sp, $sp, 16
;   ret
; fused:
;   fmul.d $ft0, $fa0, $fa0
;   fst.d $ft0, $a0, 0
;   fmsub.d $fa0, $fa1, $fa2, $ft0
;   ret
