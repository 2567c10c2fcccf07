; The rounded average of eight bytes, as portable C spells it.
target triple = "hexagon"
define <8 x i8> @average(<8 x i8> %x, <8 x i8> %y) {
  %wide_x = zext <8 x i8> %x to <8 x i16>
  %wide_y = zext <8 x i8> %y to <8 x i16>
  %sum = add <8 x i16> %wide_x, %wide_y
  %rounded = add <8 x i16> %sum, splat (i16 1)
  %half = lshr <8 x i16> %rounded, splat (i16 1)
  %average = trunc <8 x i16> %half to <8 x i8>
  ret <8 x i8> %average
}
