//! Reads LLVM's text format, as clang 16 to 22 and rustc print it.
//!
//! Line ends mean nothing. Each attribute and kind of metadata is noted in [`Module::requests`], to be judged once the
//! target is known.

mod attributes;
mod body;
mod constants;
mod debug;
mod expand;
mod globals;
mod instructions;
mod keywords;
mod lexer;
mod metadata;
mod names;
mod parser;
mod prelude;
mod types;

use crate::ir::Module;
use crate::support::{Fault, MAX_FILE_BYTES, Result};
pub use expand::expand;
use globals::read_module;
use parser::Parser;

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
    read_module(&mut Parser::new(text))
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}
