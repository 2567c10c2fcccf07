//! Packets: which instructions may share one, and its bytes and text.

mod encode;
mod form;
mod fuse;
mod slots;
mod verify;
mod word;
