//! What translation asks of a target.

use super::subtarget::Subtarget;
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::rules::{Features, Register};
use crate::support::{Fault, Result};

pub trait Abi: Sync {
    fn data_model(&self) -> DataModel;

    fn subtarget(&self, features: Features) -> Subtarget;

    /// Whether a vector of integers travels as the integer of its width.
    fn is_packed(&self, _lane_bits: u32, _bits: u32) -> bool {
        false
    }

    /// The type and the number of the vector registers that a power of two of lanes travels in, if it does.
    fn vector_registers(&self, _: Features, _lane_bits: u32, _lanes: usize, _are_floats: bool) -> Option<(Ty, usize)> {
        None
    }

    /// A target that passes arguments by name has no places for them.
    fn locate_arguments(&self, _parts: &[Part]) -> Result<Arguments> {
        Err(Fault::nowhere("this target has no library to call"))
    }

    /// `None` if the result goes through memory, whose address is then the first argument.
    fn locate_results(&self, _parts: &[Part]) -> Option<Vec<Place>> {
        None
    }

    /// What one of the target's own constraints of inline assembly asks for.
    fn constraint(&self, _code: &str) -> Option<ConstraintKind> {
        None
    }

    /// Whether compiled code leaves a register alone, so that a variable may live there.
    fn is_reserved(&self, _register: Register) -> bool {
        false
    }

    /// The registers that assembly may clobber, but in which compiled code keeps nothing across it.
    fn control_registers(&self) -> &[&str] {
        &[]
    }

    /// Whether a trap is a mere call to the target's verifier, which lets no code run off its end.
    fn returns_after_trap(&self) -> bool {
        false
    }

    /// What a `preserve_mostcc` function keeps besides the usual registers.
    fn mostly_preserved(&self) -> Vec<Register> {
        Vec::new()
    }

    /// The registers in which `eh.return` hands an exception to its handler.
    fn handler_registers(&self) -> Vec<Register> {
        Vec::new()
    }

    /// Whether the variables of a section are best reached from one of them.
    fn shares_base(&self, _section: &str) -> bool {
        false
    }
}

pub enum ConstraintKind {
    Number(std::ops::RangeInclusive<i64>),
    /// An address, which the target spells by this letter.
    Memory(char),
    RegisterExcept(Register),
}

/// One machine value of an argument or a result.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Ty,
    /// It is the low half of a 128-bit value, or of a pair of vectors.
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
    /// On a 32-bit processor without pairs of registers, `location` has only the lower word of a wider value.
    pub upper_word: Option<Location>,
}

impl Place {
    pub fn at(location: Location) -> Self {
        Self { location, as_integer: false, upper_word: None }
    }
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
