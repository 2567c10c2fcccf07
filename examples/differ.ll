; The bits in which two numbers differ, computed the long way.
target triple = "loongarch64-unknown-linux-gnu"

define i64 @differ(i64 %x, i64 %y) {
  %either = or i64 %x, %y
  %both = and i64 %x, %y
  %result = sub i64 %either, %both
  ret i64 %result
}
