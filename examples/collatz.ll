; How many steps of the Collatz sequence lead from n to 1.
target triple = "loongarch64-unknown-linux-gnu"

define signext i32 @collatz(i64 %n) minsize {
entry:
  br label %test
test:
  %x = phi i64 [ %n, %entry ], [ %next, %step ]
  %steps = phi i32 [ 0, %entry ], [ %more, %step ]
  %done = icmp ule i64 %x, 1
  br i1 %done, label %exit, label %step
step:
  %odd = trunc i64 %x to i1
  %tripled = mul i64 %x, 3
  %up = add i64 %tripled, 1
  %down = udiv i64 %x, 2
  %next = select i1 %odd, i64 %up, i64 %down
  %more = add i32 %steps, 1
  br label %test
exit:
  ret i32 %steps
}
