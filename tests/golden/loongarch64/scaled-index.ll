; Scaling an index and adding the base takes one instruction.
; flags: -mtriple=loongarch64
; run: i64 @element(i64 4096, i64 -1) == 4088
define i64 @element(i64 %base, i64 %i) {
  %offset = mul i64 %i, 8
  %address = add i64 %base, %offset
  ret i64 %address
}
; asm:
; element:
;   alsl.d $a0, $a1, $a0, 3
;   ret
