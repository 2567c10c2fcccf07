//! Changes of shape: from LLVM's types and instructions to single machine values.
//!
//! Aggregates, vectors and wide integers are split, calls follow the target's convention, and switches become
//! branches. Which instructions compute the resulting values is left to the rules.

mod assembly;
mod calls;
mod context;
mod control;
mod debug;
mod function;
mod instruction;
mod intrinsics;
mod memory;
mod operands;
mod parts;
pub mod prelude;
mod target_intrinsics;
mod translator;
mod values;
mod vectors;

pub use assembly::{Constraint, constraints};
pub use assembly::{add_assembly, apply_assembly, mismatch};
pub use calls::{call_routine, no_library};
pub use context::{Context, SharedBase};
pub use control::{branch_on_bit, logical_operands, split_condition};
pub use function::translate;
pub use instruction::expand;
pub use memory::{
    COMPARE_EXCHANGE, Change, LOAD_RESERVED, LONGEST_INLINE, Retry, address_of, atomic_instruction, atomic_loop,
    atomic_ops, call_tls_get_addr, compare_exchange, composed_update, constant_bytes, constant_piece, length_operand,
    load, load_int, load_piece, needs_got_only_if_relocated, retry_loop, stack_object, store, store_piece,
    updated_scalar, widest,
};
pub use operands::translate_operand;
pub use parts::{Address, Parts, one};
pub use translator::{Branch, CallSite, Lowering, Translator};
pub use values::regroup;
pub use values::{
    by_lane, container_type, int_compare, int_constant, int_operand, pack, part_parameters, part_types, reinterpret,
    resize_int, scalars_of, shorten_to_half, unpack, widen_half,
};
pub use vectors::fold_lanes;
