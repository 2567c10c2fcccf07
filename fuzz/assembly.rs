//! Inline and module-level assembly, through to the object file. The first byte chooses the target and the kind.
#![no_main]

use std::sync::LazyLock;

use egraph_isel::{Error, FileType, Options};

type Compiler = Box<dyn Fn(&[u8], &Options) -> Result<Vec<u8>, Error> + Send + Sync>;

static COMPILE: LazyLock<Compiler> = LazyLock::new(|| Box::new(egraph_isel::internal::compiler()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let text = String::from_iter(text.iter().map(|byte| format!("\\{byte:02x}")));
    let source = match choice & 4 {
        0 => {
            format!("define i32 @f(i32 %x) {{\n%y = call i32 asm \"{text}\", \"=r,r,i\"(i32 %x, i32 8)\nret i32 %y\n}}")
        }
        _ => format!("module asm \"{text}\""),
    };
    let mut options = Options::default();
    options.triple = Some(["loongarch64", "hexagon", "bpfel", "bpfeb"][usize::from(choice & 3)].into());
    options.file_type = if choice & 8 == 0 { FileType::Object } else { FileType::Assembly };
    options.threads = Some(std::num::NonZeroUsize::MIN);
    drop(COMPILE(source.as_bytes(), &options));
});
