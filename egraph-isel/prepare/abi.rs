//! What preparation asks of a target.

use crate::diagnostic::Result;
use crate::ir::{DataModel, Extension, Global, InlineAssembly};
use crate::ops::{Op, Ty};
use crate::rules::{Features, Register};

pub trait Abi: Sync {
    fn data_model(&self) -> DataModel;

    fn habits(&self, features: Features) -> Habits;

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments>;

    /// `None` if the result goes through memory, whose address is then the first argument.
    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>>;

    /// What one of the target's own intrinsics does.
    fn builtin(&self, _name: &str) -> Option<Builtin> {
        None
    }

    /// The assembly, from `$1` to `$0`, that moves a pointer to another address space. Without it, its bits stay.
    /// With it, memory is only accessed through address space 0.
    fn space_cast(&self, _from: u32, _to: u32) -> Option<InlineAssembly> {
        None
    }

    /// The leaf that a load of this global stands for, if it is a number that the loader patches.
    fn patched_leaf(&self, _global: &Global) -> Option<Op> {
        None
    }

    /// Whether the variables of a section are best reached from one of them.
    fn shares_base(&self, _section: &str) -> bool {
        false
    }
}

pub enum Builtin {
    /// Yields one of its arguments.
    Operand(usize),
    /// `icmp`, with the number of the predicate first.
    Compare,
    Assembly(InlineAssembly),
}

/// The properties of a processor that decide the shape of code.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// The type that fills a register.
    pub word: Ty,
    pub stack_align: u64,
    /// Whether loads and stores work at any address.
    pub unaligned_access: bool,
    /// What 32-bit arithmetic leaves in the upper half of a 64-bit register.
    pub upper_half: Option<Extension>,
    /// Whether a product and a sum may become one `fma` at no loss.
    pub fused_multiply_add: bool,
    /// A verifier must follow the code. It allows no library, no computed jump and no frame that grows, and it learns
    /// bounds only from tests of a value itself.
    pub verified: bool,
    /// An atomic update orders other accesses only in the form that yields the old value.
    pub ordered_updates_fetch: bool,
}

/// One machine value of an argument or a result.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Ty,
    /// It is the low half of a 128-bit value.
    pub starts_pair: bool,
    /// It belongs to the `...` of a variadic call.
    pub variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub location: Location,
    /// A float travels as the integer of its width.
    pub as_integer: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Register(Register),
    /// An offset from the stack pointer at the call.
    Stack(u32),
}

pub struct Arguments {
    pub places: Vec<Place>,
    pub stack_bytes: u32,
    /// The registers in which further variadic arguments would arrive.
    pub spare_registers: Vec<Register>,
}
