//! Addresses, accesses and the stack.

mod access;
mod addresses;
mod atomics;
mod bulk;
mod libatomic;
mod lifetimes;
mod stack;

pub use access::{
    address_of, load, load_instruction, load_int, load_piece, store, store_instruction, store_int, store_piece, widest,
};
pub use addresses::{call_tls_get_addr, element_pointer, global_address, is_near, needs_got_only_if_relocated};
pub use atomics::{
    COMPARE_EXCHANGE, Change, LOAD_RESERVED, Retry, atomic_instruction, atomic_loop, atomic_ops, compare_exchange,
    composed_update, retry_loop,
};
pub use bulk::{
    LONGEST_INLINE, constant_bytes, constant_piece, copy_object, length_operand, memory_copy, memory_set, pattern_set,
};
pub use libatomic::{atomic_by_library, updated_scalar};
pub use lifetimes::shared_objects;
pub use stack::{
    alloca, dynamic_alloca, finish_frame, outgoing_bytes, reserve_outgoing, set_stack_pointer, stack_object,
};
