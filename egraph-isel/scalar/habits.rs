//! The properties of a processor that decide the shape of code.

use crate::ir::Extension;
use crate::ops::Ty;

#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// The type that fills a register.
    pub word: Ty,
    pub stack_align: u64,
    /// Whether loads and stores work at any address.
    pub unaligned_access: bool,
    /// What 32-bit arithmetic leaves in the upper half of a 64-bit register.
    pub upper_half: Option<Extension>,
    /// How far other compilers extend a `signext` or `zeroext` value, if not to a word.
    pub extended_arrivals: Option<Ty>,
    /// The narrowest type that is compared, divided and selected without being extended.
    pub narrowest_compared: Ty,
    pub has_signed_loads: bool,
    /// No instruction chooses between two values.
    pub selects_by_branch: bool,
    /// Whether a product and a sum may become one `fma` at no loss.
    pub fused_multiply_add: bool,
    /// Whether `fmin` and `fmax` order the zeros, and pass over even a signalling NaN.
    pub has_minimum_number: bool,
    /// The registers that survive a call need no saving.
    pub saves_for_free: bool,
    /// A verifier must follow the code. `rewrite-rules/bpf/policy.rules` states what that rules out.
    pub verified: bool,
    /// An atomic update orders other accesses only in the form that yields the old value.
    pub ordered_updates_fetch: bool,
    /// The fence that makes accesses sequentially consistent comes before each, not after each store.
    pub fences_lead: bool,
    /// An atomic update is a loop around a reserving load and a conditional store.
    pub reserves_memory: bool,
    /// Outside position-independent code, any symbol's address is an immediate.
    pub has_absolute_addresses: bool,
    /// An object that is passed by value lies among the stack arguments, and not behind a pointer.
    pub copies_objects_to_stack: bool,
    /// A vector of narrow integers is passed as the integer of its width.
    pub packs_vectors: bool,
    /// A `va_list` is three pointers: the next saved register, the end of those, and the next stack argument.
    pub splits_variadic_list: bool,
    /// Another compiler allocates registers. Arguments are passed by name, memory has spaces, and there is no library.
    pub has_virtual_registers: bool,
    pub has_slow_long_division: bool,
    /// Only words can be updated atomically, and any other update is a loop around `compare-exchange`.
    pub exchanges_in_loop: bool,
    /// A `half` or a `bfloat` is passed as a `float` whose upper bits are ones.
    pub boxes_halves: bool,
    pub has_thread_descriptors: bool,
    /// Only targets with a C library and an unwinder have one.
    pub frame_record: Option<FrameRecord>,
}

/// Where a function with a frame pointer keeps its caller's, and the return address.
#[derive(Clone, Copy, Debug)]
pub struct FrameRecord {
    /// How far the frame pointer lies below the saved variadic registers.
    pub depth: i32,
    /// Every frame has one.
    pub is_implied: bool,
    /// From the frame pointer.
    pub link: i64,
    pub return_address: i64,
    /// The first two argument registers, in which a landing pad gets an exception and its number.
    pub exception: [crate::rules::Register; 2],
}

/// A plain 64-bit processor.
impl Default for Habits {
    fn default() -> Self {
        Self {
            word: Ty::I64,
            stack_align: 16,
            unaligned_access: false,
            upper_half: None,
            extended_arrivals: None,
            narrowest_compared: Ty::I64,
            has_signed_loads: true,
            selects_by_branch: false,
            fused_multiply_add: false,
            has_minimum_number: false,
            saves_for_free: false,
            verified: false,
            ordered_updates_fetch: false,
            fences_lead: false,
            reserves_memory: false,
            has_absolute_addresses: false,
            copies_objects_to_stack: false,
            packs_vectors: false,
            splits_variadic_list: false,
            has_virtual_registers: false,
            has_slow_long_division: false,
            exchanges_in_loop: false,
            boxes_halves: false,
            has_thread_descriptors: false,
            frame_record: None,
        }
    }
}
