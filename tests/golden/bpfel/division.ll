; Signed division has no instruction before v4, where llc 22 refuses it. It rounds toward zero.
; flags: -mtriple=bpfel -mcpu=v3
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
; asm:
; quotient:
;   r5 = r1
;   w5 ^= w2
;   w5 s>>= 31
;   r4 = r2
;   r4 *= -1
;   if w2 s< 0 goto +1
;   r4 = r2
;   r0 = r1
;   r0 *= -1
;   if w1 s< 0 goto +1
;   r0 = r1
;   w0 /= w4
;   w0 ^= w5
;   w0 -= w5
;   exit
; records_between:
;   r2 -= r1
;   r0 = -6148914691236517205 ll
;   r2 s>>= 3
;   r0 *= r2
;   exit
