; One address serves a section's variables, across a call too. A mask is tested by `jset`.
; flags: -mtriple=bpfel -mcpu=v3
; run: i64 @count(i64 4) == 3
; run: i64 @count(i64 1) == 3
@first = dso_local global i64 1
@second = dso_local global i64 2
define i64 @nothing() {
  ret i64 0
}
define i64 @count(i64 %flags) {
  %a = load i64, ptr @first
  %bit = and i64 %flags, 4
  %clear = icmp eq i64 %bit, 0
  br i1 %clear, label %call, label %sum
call:
  call i64 @nothing()
  br label %sum
sum:
  %b = load i64, ptr @second
  %r = add i64 %a, %b
  ret i64 %r
}
; asm:
; first:
;   .ascii  "\001\000\000\000\000\000\000\000"
; second:
;   .ascii  "\002\000\000\000\000\000\000\000"
; nothing:
;   r0 = 0
;   exit
; count:
;   r7 = first ll
;   r6 = *(u64 *)(r7 + 0)
;   if r1 & 4 goto .LBB3_2
;   call nothing
; .LBB3_2:
;   r0 = *(u64 *)(r7 + 8)
;   r0 += r6
;   exit
