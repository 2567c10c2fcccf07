//! What preparation asks of a target.

use crate::diagnostic::Result;
use crate::ir::{DataModel, Global, InlineAssembly};
use crate::ops::{Op, Ty};
use crate::rules::{Features, Register};
pub use crate::scalar::Habits;

pub trait Abi: Sync {
    fn data_model(&self) -> DataModel;

    fn habits(&self, features: Features) -> Habits;

    /// Runs the target's own passes over a function that has been translated.
    fn transform(&self, _function: &mut crate::scalar::Function) {}

    /// A target that passes arguments by name has no places for them.
    fn locate_arguments(&self, _parts: &[Part]) -> Result<Arguments> {
        Err(crate::diagnostic::Fault::nowhere("this target has no library to call"))
    }

    /// `None` if the result goes through memory, whose address is then the first argument.
    fn locate_results(&self, _parts: &[Part]) -> Option<Vec<Place>> {
        None
    }

    /// Whether a function is started by a host, and not called.
    fn is_kernel(&self, _module: &crate::ir::Module, _function: crate::ir::GlobalId) -> bool {
        false
    }

    /// Whether a kernel's parameter is addressed where it lies, and not copied.
    fn is_grid_constant(&self, _module: &crate::ir::Module, _kernel: crate::ir::GlobalId, _parameter: usize) -> bool {
        false
    }

    /// The ending of the table's entry that the options demand for a float operation, whatever the IR allows.
    fn demanded_precision(&self, _operation: &str) -> Option<&'static str> {
        None
    }

    /// The way out, if atomic updates that yield the old value are emitted although the processor predates them.
    fn lacks_fetching_updates(&self, _features: Features) -> Option<&'static str> {
        None
    }

    /// The answer to a [`Builtin::Setting`].
    fn setting(&self, _module: &crate::ir::Module, _features: Features, _name: &[u8]) -> u64 {
        0
    }

    /// What one of the target's own intrinsics does.
    fn builtin(&self, _name: &str) -> Option<Builtin> {
        None
    }

    /// What one of the target's own constraints of inline assembly asks for.
    fn constraint(&self, _code: &str) -> Option<Asked> {
        None
    }

    /// Whether compiled code leaves a register alone, so that a variable may live there.
    fn is_reserved(&self, _register: Register) -> bool {
        false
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

    /// What the target knows of a pointer: that it may be accessed as if it lay so far past a multiple of something.
    /// Returns the multiple first.
    fn known_alignment(&self, _function: &crate::scalar::Function, _pointer: crate::scalar::Value) -> (u64, u64) {
        (1, 0)
    }

    /// Whether the variables of a section are best reached from one of them.
    fn shares_base(&self, _section: &str) -> bool {
        false
    }
}

pub enum Asked {
    Number(std::ops::RangeInclusive<i64>),
    /// An address, which the target spells by this letter.
    Memory(char),
    RegisterExcept(Register),
}

pub enum Builtin {
    /// Yields one of its arguments.
    Operand(usize),
    /// `icmp`, with the number of the predicate first.
    Compare,
    Assembly(InlineAssembly),
    /// A number that depends on how the program is compiled, by the name in its argument.
    Setting,
}

/// One machine value of an argument or a result.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Ty,
    /// It is the low half of a 128-bit value.
    pub starts_pair: bool,
    /// It belongs to the `...` of a variadic call.
    pub variadic: bool,
    /// It stands for an object of this size and alignment, which goes on the stack.
    pub by_value: Option<(u32, u32)>,
}

impl Part {
    pub fn of(ty: Ty) -> Self {
        Self { ty, starts_pair: false, variadic: false, by_value: None }
    }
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
