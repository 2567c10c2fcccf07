//! A function's stack frame, and what an unwinder knows of it.

use std::sync::Arc;

use super::inst::{Inst, Unwind};
use crate::rules::{Isa, Register};
use crate::support::BitSet;

/// The top of the frame, as a register and a distance, and the saved registers with their depths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub base: (Register, u64),
    pub saved: Vec<(Register, u64)>,
    /// The register that holds the return address in place of the usual one.
    pub link: Option<Register>,
}

impl Row {
    pub fn at_entry(stack_pointer: Register) -> Arc<Self> {
        Arc::new(Self { base: (stack_pointer, 0), saved: Vec::new(), link: None })
    }

    pub fn saves(&self, units: BitSet, isa: &Isa) -> bool {
        self.saved.iter().any(|saved| isa.registers.units(saved.0).intersects(units))
    }

    /// A guarded step belongs to a return, which the code after it does not follow.
    pub fn after(self: Arc<Self>, inst: &Inst, stack_pointer: Register) -> Arc<Self> {
        match inst.unwind.as_deref() {
            _ if inst.flags.guard.is_some() => self,
            Some(Unwind::Frame { base, saved }) => {
                Arc::new(Self { base: base.unwrap_or(self.base), saved: [&self.saved[..], saved].concat(), ..*self })
            }
            Some(&Unwind::Leave(distance)) => {
                Arc::new(Self { base: (stack_pointer, distance), saved: Vec::new(), ..*self })
            }
            Some(Unwind::Enter { depth, saved }) => {
                Arc::new(Self { base: (stack_pointer, *depth), saved: saved.clone(), link: None })
            }
            Some(&Unwind::Link(link)) => Arc::new(Self { link, ..Self::clone(&self) }),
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
    /// So many of those are saved and restored by routines that functions share.
    pub shared: usize,
    pub has_frame_pointer: bool,
    /// How far below the top the frame pointer points.
    pub pointer_depth: u64,
    /// The offset of each slot in use from the bottom.
    pub offsets: Vec<Option<u64>>,
}
