; One address serves a section's variables, across a call too. A mask is tested by `jset`.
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
