; An update is in place only while nothing can have written between its load and its store.
; flags: -mtriple=hexagon
; run: i32 @in_place(ptr @cell) == 0
; run: i32 @disturbed(ptr @cell, ptr @cell) == 0
; run: i32 @peek(ptr @cell) == 11
@cell = global i32 5
define i32 @in_place(ptr %p) {
  %old = load i32, ptr %p
  %new = add i32 %old, 3
  store i32 %new, ptr %p
  ret i32 0
}
define i32 @disturbed(ptr %p, ptr %q) {
  %old = load i32, ptr %p
  store i32 100, ptr %q
  %new = add i32 %old, 3
  store i32 %new, ptr %p
  ret i32 0
}
define i32 @peek(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}
; asm:
; cell:
;   .ascii  "\005\000\000\000"
; in_place:
;   { memw(r0+#0) += #3
;     r0 = #0
;     jumpr r31 }
; disturbed:
;   { r7 = memw(r0+#0)
;     memw(r1+#0) = #100 }
;   { r6 = add(r7,#3)
;     memw(r0+#0) = r6.new
;     r0 = #0
;     jumpr r31 }
; peek:
;   { r0 = memw(r0+#0)
;     jumpr r31 }
