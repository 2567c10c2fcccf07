target triple = "hexagon"
define void @f() "target-features"="+reserved-r19" {
  ret void
}
