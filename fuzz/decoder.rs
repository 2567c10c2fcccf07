//! The decoders of machine code. The first byte chooses the target, and the second a relocation.
#![no_main]

type Decoder = Box<dyn Fn(&mut [u8], u32) -> Option<Vec<String>>>;

thread_local! {
    static DECODERS: [Decoder; 5] = ["loongarch64", "loongarch32", "hexagon", "bpfel", "bpfeb"]
        .map(|name| Box::new(egraph_isel::internal::decoder(name).expect("it is a target")) as Decoder);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [target, relocation, code @ ..] = bytes else { return };
    DECODERS.with(|all| drop(all[usize::from(*target) % all.len()](&mut code.to_vec(), u32::from(*relocation))));
});
