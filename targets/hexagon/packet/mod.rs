//! Packets: which instructions may share one, and its bytes and text.

mod decode;
mod encode;
mod form;
mod format;
mod fuse;
mod slots;
mod verify;
mod word;

pub use decode::FormTable;
pub use form::likely_size;
pub use format::EXTENDER_FIELD;
