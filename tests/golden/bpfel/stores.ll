; Constants that lie side by side are stored together, and those that are overwritten not at all. Volatile ones stay.
; flags: -mtriple=bpfel -mcpu=v3
; run: i64 @header(i8 9) == 151126529
; run: i64 @device() == 513
define i64 @read(ptr %p) {
  %x = load i64, ptr %p
  ret i64 %x
}
define i64 @header(i8 %last) {
  %h = alloca [8 x i8]
  %h1 = getelementptr i8, ptr %h, i64 1
  %h2 = getelementptr i8, ptr %h, i64 2
  %h3 = getelementptr i8, ptr %h, i64 3
  call void @llvm.memset.p0.i64(ptr %h, i8 0, i64 8, i1 false)
  store i8 1, ptr %h
  store i8 %last, ptr %h3
  store i8 2, ptr %h1
  store i8 2, ptr %h2
  %x = call i64 @read(ptr %h)
  ret i64 %x
}
define i64 @device() {
  %h = alloca i64
  %h1 = getelementptr i8, ptr %h, i64 1
  store i64 0, ptr %h
  store volatile i8 1, ptr %h
  store volatile i8 2, ptr %h1
  %x = call i64 @read(ptr %h)
  ret i64 %x
}
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
; asm:
; read:
;   r0 = *(u64 *)(r1 + 0)
;   exit
; header:
;   r5 = 131585
;   *(u64 *)(r10 - 8) = r5
;   *(u8 *)(r10 - 5) = r1
;   r1 = r10
;   r1 += -8
;   call read
;   exit
; device:
;   r5 = 0
;   *(u64 *)(r10 - 8) = r5
;   r5 = 1
;   *(u8 *)(r10 - 8) = r5
;   r5 = 2
;   *(u8 *)(r10 - 7) = r5
;   r1 = r10
;   r1 += -8
;   call read
;   exit
