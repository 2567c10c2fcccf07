//! Calls and returns.

mod forbidden;
mod frame_records;
mod parameters;
mod parts;
mod protector;
mod sites;
mod tail_calls;
mod variadic;
mod vectors;

pub use forbidden::diagnose;
pub use frame_records::{choose_record, frame_address};
pub use parameters::{receive_parameters, return_value};
pub use protector::{check_guard, set_guard};
pub use sites::{call_function, call_routine, can_reuse_frame, no_library, tail_call};
pub use tail_calls::choose_tail_calls;
pub use variadic::{va_arg, va_copy, va_start};
