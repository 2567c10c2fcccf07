; What a profile changes.

; case: what-never-ran-is-small-and-what-is-hot-is-not-outlined
; flags: -mtriple=loongarch64-linux-musl
; flags: -mtriple=hexagon-linux-musl
; has: (?s)\nnever:.* OUTLINED_FUNCTION.*\.size\tnever
; has: (?s)\nseldom:.* OUTLINED_FUNCTION.*\.size\tseldom
; has: (?s)\nloops:.* OUTLINED_FUNCTION.*\.size\tloops
; has: (?s)\nhot:.*\b400\b.*\.size\thot
; has: (?s)\nfast:.*\b400\b.*\.size\tfast
; has: (?s)\nloops:.*\n\.LBB\w+:.*\b400\b.*\.size\tloops
declare void @use(i32, i32, i32, i32)

define void @never() nounwind !prof !{!"function_entry_count", i64 0} {
  call void @use(i32 100, i32 200, i32 300, i32 400)
  call void @use(i32 1, i32 0, i32 0, i32 0)
  ret void
}

define void @seldom() nounwind minsize optsize !prof !{!"function_entry_count", i64 2} {
  call void @use(i32 100, i32 200, i32 300, i32 400)
  call void @use(i32 2, i32 0, i32 0, i32 0)
  ret void
}

define void @hot() nounwind minsize optsize !prof !{!"function_entry_count", i64 5000} {
  call void @use(i32 100, i32 200, i32 300, i32 400)
  ret void
}

define void @fast() nounwind !prof !{!"function_entry_count", i64 2} {
  call void @use(i32 100, i32 200, i32 300, i32 400)
  ret void
}

define void @loops(ptr %flag) nounwind minsize optsize !prof !{!"function_entry_count", i64 1} {
  call void @use(i32 100, i32 200, i32 300, i32 400)
  br label %loop
loop:
  call void @use(i32 100, i32 200, i32 300, i32 400)
  %more = load volatile i1, ptr %flag
  br i1 %more, label %loop, label %done, !prof !{!"branch_weights", i32 90000, i32 1}
done:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !1}
!1 = !{!2, !3}
!2 = !{!"ProfileFormat", !"InstrProf"}
!3 = !{!"DetailedSummary", !4}
!4 = !{!5, !6}
!5 = !{i32 990000, i64 1000, i32 2}
!6 = !{i32 999999, i64 1, i32 5}
