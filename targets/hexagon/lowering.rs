//! What Hexagon translates in its own way.

use crate::translate::prelude::*;
use crate::translate::{LOAD_RESERVED, Lowering, atomic_loop, expand, needs_got_only_if_relocated, packed_arithmetic};

pub fn lowering(cx: &Context) -> Lowering {
    Lowering {
        instruction: |t, inst| match inst.opcode {
            Opcode::AtomicUpdate(..) | Opcode::CompareExchange(_) => atomic_loop(t, inst, &LOAD_RESERVED, None),
            _ => expand(t, inst, &[packed_arithmetic]),
        },
        needs_got: needs_got_only_if_relocated,
        ..Lowering::standard(cx)
    }
}
