//! A function's stack frame, and what an unwinder knows of it.

use std::sync::Arc;

use super::inst::{Inst, Unwind};
use crate::rules::Register;

/// The top of the frame, as a register and a distance, and the saved registers with their depths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub base: (Register, u64),
    pub saved: Vec<(Register, u64)>,
}

impl Row {
    pub fn at_entry(stack_pointer: Register) -> Arc<Self> {
        Arc::new(Self { base: (stack_pointer, 0), saved: Vec::new() })
    }

    /// A guarded step belongs to a return, which the code after it does not follow.
    pub fn after(self: Arc<Self>, inst: &Inst, stack_pointer: Register) -> Arc<Self> {
        match inst.unwind.as_deref() {
            _ if inst.flags.guard.is_some() => self,
            Some(Unwind::Frame { base, saved }) => {
                Arc::new(Self { base: base.unwrap_or(self.base), saved: [&self.saved[..], saved].concat() })
            }
            Some(&Unwind::Leave(distance)) => Arc::new(Self { base: (stack_pointer, distance), saved: Vec::new() }),
            _ => self,
        }
    }
}

#[derive(Clone)]
pub struct Frame {
    /// A multiple of the stack's alignment.
    pub size: u64,
    /// Each preserved register that the function writes, with how far below the top of the frame it is saved.
    pub saved: Vec<(Register, u64)>,
    pub has_frame_pointer: bool,
    /// How far below the top the frame pointer points.
    pub pointer_depth: u64,
    /// The offset of each slot in use from the bottom.
    pub offsets: Vec<Option<u64>>,
}
