target triple = "hexagon"
define i32 @f(i32 %x) {
  %y = call i32 @llvm.hexagon.A7.clip(i32 %x, i32 3)
  ret i32 %y
}
declare i32 @llvm.hexagon.A7.clip(i32, i32)
; error:
; error: `llvm.hexagon.A7.clip` needs `A7.clip`, which takes the feature `audio`
;  --> hexagon-intrinsic.ll:3:8
;   |
; 3 |   %y = call i32 @llvm.hexagon.A7.clip(i32 %x, i32 3)
;   |        ^^^^
;   |
;   = note: in `@f`
