//! Vectors of narrow integers, on targets that pass them as integers.

use crate::translate::prelude::*;

/// The width of a vector that travels as an integer.
pub fn packed_bits(cx: &Context, ty: TypeId) -> Option<u32> {
    let (bits, lane) = (cx.layout.bits(ty), cx.module.types.lane(ty));
    matches!(cx.module.types[lane], Type::Int(lane_bits) if lane != ty && cx.abi.is_packed(lane_bits, bits))
        .then_some(bits)
}

/// Whether packing these lanes costs nothing.
pub fn is_whole(t: &Translator, ty: TypeId, lanes: &[Value]) -> bool {
    let is_constant = || lanes.iter().all(|&lane| t.b.function.constant(lane).is_some());
    packed_bits(t.cx, ty).is_some() && (t.wholes.contains_key(lanes) || is_constant())
}
