//! What Hexagon translates in its own way.

use super::partial::{load_part, store_part};
use crate::translate::prelude::*;
use crate::translate::{LOAD_RESERVED, Lowering, atomic_loop, expand, needs_got_only_if_relocated};

pub fn lowering(cx: &Context) -> Lowering {
    let has_hvx = cx.isa.has(cx.features, "hvx");
    Lowering {
        load_part: has_hvx.then_some(load_part),
        store_part: has_hvx.then_some(store_part),
        instruction: |t, inst| match inst.opcode {
            Opcode::AtomicUpdate(..) | Opcode::CompareExchange(_) => atomic_loop(t, inst, &LOAD_RESERVED, None),
            _ => expand(t, inst, &[]),
        },
        needs_got: needs_got_only_if_relocated,
        ..Lowering::standard(cx)
    }
}
