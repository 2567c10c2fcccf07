; `memmove` within one object goes from the end that is safe, and `memcmp` needs no library.
; flags: -mtriple=bpfel -mcpu=v3
; run: i32 @shift() == 50462977
; run: i32 @is_less(i8 1) == 1
; run: i32 @is_less(i8 200) == 0
@bytes = dso_local global [4 x i8] c"\01\02\03\04"
@word = private constant [2 x i8] c"\01\03"
define i32 @shift() {
  %b = alloca i32
  store i32 67305985, ptr %b
  %b1 = getelementptr i8, ptr %b, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %b1, ptr %b, i64 3, i1 false)
  %x = load i32, ptr %b
  ret i32 %x
}
define i32 @is_less(i8 %second) {
  store i8 %second, ptr getelementptr (i8, ptr @bytes, i64 1)
  %order = call i32 @memcmp(ptr @bytes, ptr @word, i64 2)
  %r = lshr i32 %order, 31
  ret i32 %r
}
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare i32 @memcmp(ptr, ptr, i64)
; asm:
; bytes:
;   .ascii  "\001\002\003\004"
; .L_word:
;   .ascii  "\001\003"
; shift:
;   r5 = 67305985
;   *(u32 *)(r10 - 4) = r5
;   r5 = *(u8 *)(r10 - 2)
;   *(u8 *)(r10 - 1) = r5
;   r5 = *(u8 *)(r10 - 3)
;   *(u8 *)(r10 - 2) = r5
;   r5 = *(u8 *)(r10 - 4)
;   *(u8 *)(r10 - 3) = r5
;   r0 = *(u32 *)(r10 - 4)
;   exit
; is_less:
;   r5 = bytes ll
;   *(u8 *)(r5 + 1) = r1
;   r0 = *(u8 *)(r5 + 0)
;   w0 += -1
;   r1 &= 255
;   w1 += -3
;   if w0 != 0 goto +1
;   r0 = r1
;   w0 >>= 31
;   exit
