target triple = "hexagon"
define i32 @f(i32 %x) {
  %y = call i32 @llvm.hexagon.S2.vsplatrb(i32 %x)
  ret i32 %y
}
declare i32 @llvm.hexagon.S2.vsplatrb(i32)
; error:
; error: the intrinsic `llvm.hexagon.S2.vsplatrb` is not supported
;  --> hexagon-intrinsic.ll:3:8
;   |
; 3 |   %y = call i32 @llvm.hexagon.S2.vsplatrb(i32 %x)
;   |        ^^^^
;   |
;   = note: in `@f`
