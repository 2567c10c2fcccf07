; Signed division has no instruction before v4, where llc 22 refuses it. It rounds toward zero.
; run: i32 @quotient(i32 -7, i32 2) == -3
; run: i32 @quotient(i32 7, i32 -2) == -3
; run: i32 @quotient(i32 -2147483648, i32 -2) == 1073741824
; run: i64 @records_between(i64 100, i64 28) == -3
define i32 @quotient(i32 %a, i32 %b) {
  %q = sdiv i32 %a, %b
  ret i32 %q
}
define i64 @records_between(i64 %from, i64 %to) {
  %bytes = sub i64 %to, %from
  %count = sdiv exact i64 %bytes, 24
  ret i64 %count
}
