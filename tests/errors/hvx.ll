target triple = "hexagon"
define void @f() "target-features"="+hvxv68" {
  ret void
}
