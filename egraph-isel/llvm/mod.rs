//! Reads LLVM's text format, as clang 16 to 22 and rustc print it.
//!
//! Line ends mean nothing. Each attribute and kind of metadata is noted in [`Module::requests`], to be judged once the
//! target is known.

mod attributes;
mod body;
mod constants;
mod globals;
mod instructions;
mod lexer;
mod metadata;
mod parser;
mod types;

use crate::diagnostic::{Fault, Result};
use crate::ir::Module;

/// Offsets into the source are 32-bit.
pub const MAX_FILE_BYTES: usize = 1 << 31;
/// How deep types, constants and metadata may nest.
pub const MAX_NESTING: u32 = 200;
/// The widest integer or vector, in bits.
pub const MAX_WIDTH: u32 = 1 << 16;

pub fn read(text: &[u8]) -> Result<Module> {
    if text.len() > MAX_FILE_BYTES {
        return Err(Fault::at(0, "the file is larger than the limit of 2 GiB"));
    }
    if is_bitcode(text) {
        return Err(Fault::at(0, "this is LLVM bitcode, not text")
            .help("pass `-S -emit-llvm` to clang, or install `llvm-dis`, through which the command reads it"));
    }
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Fault::at(0, "this file is UTF-16").help("save it as UTF-8"));
    }
    parser::Parser::new(text).module()
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}
