target triple = "hexagon"
define i32 @f(i32 %x) {
  %y = call i32 @llvm.hexagon.S2.vsplatrb(i32 %x)
  ret i32 %y
}
declare i32 @llvm.hexagon.S2.vsplatrb(i32)
