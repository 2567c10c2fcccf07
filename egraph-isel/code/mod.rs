//! Machine code: instructions, blocks and frames, from selection until it is written.

mod finished;
mod frame;
mod function;
mod inst;
mod print;
mod verify;

pub use finished::{Code, Draft, Encoded, Fixup, History, Verbatim};
pub use frame::{Frame, Row};
pub use function::{Block, Edge, MachineFunction};
pub use inst::{Fixed, Guard, Inst, Note, Opcode, Operand, Source, Unwind, Virtual};
pub use print::{Namer, list_code, list_function, syntax_text};
pub use verify::{verify_shape, verify_ssa};
