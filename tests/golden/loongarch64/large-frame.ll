; Far slots that lie together share one base.

define i64 @deep(i64 %x) nounwind {
  %frame = alloca [9000 x i64]
  %first = getelementptr i64, ptr %frame, i64 8000
  %second = getelementptr i64, ptr %frame, i64 8001
  store volatile i64 %x, ptr %first
  store volatile i64 %x, ptr %second
  %one = load volatile i64, ptr %first
  %other = load volatile i64, ptr %second
  %sum = add i64 %one, %other
  ret i64 %sum
}

; run: i64 @deep(i64 21) == 42
