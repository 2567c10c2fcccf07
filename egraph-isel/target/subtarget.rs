//! The processor that a function is compiled for, and those of its properties that decide the shape of code.

use crate::ir::{DataModel, Extension};
use crate::ops::Ty;
use crate::support::{Fault, Result};

#[derive(Clone, Copy, Debug)]
pub struct Subtarget {
    pub model: DataModel,
    /// The type that fills a register.
    pub word: Ty,
    /// The bits of the widest float that a register holds. A wider one lives as an integer.
    pub float_bits: u32,
    /// No register holds an `i64`, which is a pair of words.
    pub splits_longs: bool,
    /// In bytes. `libatomic` does what is wider.
    pub widest_atomic: u64,
    /// An argument of more bits is passed as the address of a copy.
    pub widest_direct: u32,
    pub stack_align: u64,
    /// The most alignment that a stack slot can be given. An object that needs more lies within a larger slot.
    pub slot_align: u64,
    pub has_jump_tables: bool,
    /// Whether loads and stores work at any address.
    pub unaligned_access: bool,
    /// An aligned access to a vector ignores the low bits of its address, and a slower one takes any.
    pub rounds_vector_addresses: bool,
    /// What 32-bit arithmetic leaves in the upper half of a 64-bit register.
    pub upper_half: Option<Extension>,
    /// How far other compilers extend a `signext` or `zeroext` value.
    pub extended_type: Ty,
    /// The narrowest type that is compared, divided and selected without being extended.
    pub narrowest_compared: Ty,
    /// A verifier does not remember what an immediate has stored on the stack.
    pub forgets_stored_immediates: bool,
    /// Whether compilers take `fmuladd` for one `fma`.
    pub has_fma: bool,
    /// Whether routines get all their pairs in registers, and return one there.
    pub passes_pairs: bool,
    /// What a `half` or a `bfloat` is passed as. In a float, its upper bits are ones.
    pub half_container: Ty,
    pub long_double_bits: u32,
    pub by_value: ByValue,
    /// A `va_list` has the next argument, and then perhaps the end of the saved registers and the next on the stack.
    pub va_list_pointers: usize,
}

/// How a `byval` object is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByValue {
    AmongStackArguments,
    PointerToCopy,
}

impl Subtarget {
    pub fn is_soft(&self, ty: Ty) -> bool {
        matches!(ty, Ty::F32 | Ty::F64) && ty.bits() > self.float_bits
    }

    /// A plain processor, which computes in whole words.
    pub fn new(model: DataModel, word: Ty, stack_align: u64) -> Self {
        Self {
            model,
            word,
            float_bits: 64,
            splits_longs: false,
            widest_atomic: 8,
            widest_direct: u32::MAX,
            stack_align,
            slot_align: stack_align,
            rounds_vector_addresses: false,
            has_jump_tables: true,
            unaligned_access: false,
            upper_half: None,
            extended_type: word,
            narrowest_compared: word,
            forgets_stored_immediates: false,
            has_fma: false,
            passes_pairs: false,
            half_container: Ty::I16,
            long_double_bits: 128,
            by_value: ByValue::PointerToCopy,
            va_list_pointers: 1,
        }
    }
}

/// What the options, the module and a function's attributes ask for. An empty string leaves a choice to the target.
pub struct Processor<'a> {
    /// Its architecture may not be the target's, but the other parts hold.
    pub triple: &'a str,
    pub cpu: &'a str,
    /// Lists such as `+a,-b`. Later entries win.
    pub switches: [&'a str; 2],
    pub abi: &'a str,
    pub soft_float_abi: bool,
    pub code_model: &'a str,
    pub position_independent: bool,
}

impl Processor<'_> {
    /// For a target with one ABI, which has no name.
    pub fn expect_no_abi(&self) -> Result<()> {
        if self.abi.is_empty() {
            return Ok(());
        }
        Err(Fault::nowhere(format!("the `{}` ABI is not supported", self.abi))
            .help("this target has one ABI; name none"))
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        let mut entries = self.switches.iter().flat_map(|list| list.split(',')).rev();
        entries.find(|entry| entry.trim_start_matches(['+', '-']) == name).map(|entry| !entry.starts_with('-'))
    }
}
