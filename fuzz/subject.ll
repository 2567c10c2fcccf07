; What the fuzzed objects are validated against: a loop, a call, and data of each kind.
@table = constant [4 x i16] [i16 3, i16 1, i16 4, i16 1]
@total = global i32 7
@cursor = global ptr @table

declare i32 @report(i32, ptr)

define i32 @sum(ptr %items, i32 %count) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i8, ptr %items, i32 %index
  %item = load i8, ptr %place
  %low = and i8 %item, 3
  %entry.place = getelementptr i16, ptr @table, i8 %low
  %weight = load i16, ptr %entry.place
  %wide = zext i16 %weight to i32
  store i32 %wide, ptr @total
  %next = add i32 %index, 1
  %limit = and i32 %count, 7
  %more = icmp ult i32 %next, %limit
  br i1 %more, label %loop, label %exit
exit:
  store i32 %next, ptr %slot
  %answer = call i32 @report(i32 %wide, ptr %slot)
  %result = xor i32 %answer, %count
  ret i32 %result
}
