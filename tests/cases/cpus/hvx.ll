; case: a-portable-average-is-one-instruction
; flags: -mtriple=hexagon-linux-musl -mattr=+hvxv68,+hvx-length64b
; has: v0.ub = vavg\(v0.ub,v1.ub\):rnd
; lacks: vunpack|vpack
define <64 x i8> @rounded_average(<64 x i8> %x, <64 x i8> %y) {
  %wide_x = zext <64 x i8> %x to <64 x i16>
  %wide_y = zext <64 x i8> %y to <64 x i16>
  %sum = add <64 x i16> %wide_x, %wide_y
  %rounded = add <64 x i16> %sum, splat (i16 1)
  %half = lshr <64 x i16> %rounded, splat (i16 1)
  %average = trunc <64 x i16> %half to <64 x i8>
  ret <64 x i8> %average
}

; case: a-load-a-sum-and-a-store-share-a-packet
; flags: -mtriple=hexagon-linux-musl -mattr=+hvxv68,+hvx-length64b
; has: v1.cur = vmem
; has: = v\d+.new
define void @one_packet(ptr %to, ptr %from, <16 x i32> %addend) {
  %loaded = load <16 x i32>, ptr %from, align 64
  %sum = add <16 x i32> %loaded, %addend
  store <16 x i32> %sum, ptr %to, align 64
  ret void
}

; case: a-comparison-stays-in-its-predicate
; flags: -mtriple=hexagon-linux-musl -mattr=+hvxv68,+hvx-length64b
; has: v0 = vand\(q0,v0\)
define <32 x i16> @greater_or_zero(<32 x i16> %x, <32 x i16> %y) {
  %is_greater = icmp sgt <32 x i16> %x, %y
  %kept = select <32 x i1> %is_greater, <32 x i16> %x, <32 x i16> zeroinitializer
  ret <32 x i16> %kept
}
