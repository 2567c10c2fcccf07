//! The reader of rule and instruction files.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for architecture in ["loongarch64", "hexagon"] {
        drop(egraph_isel::internal::read_rules(architecture, text));
    }
});
