//! The reader and the verifier of IR.
#![no_main]

libfuzzer_sys::fuzz_target!(|source: &[u8]| drop(egraph_isel::internal::read_module(source)));
