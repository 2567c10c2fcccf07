//! Object files, which are linked, decoded and run against `subject.ll`. The ELF header chooses the target.
#![no_main]

use std::sync::LazyLock;

use egraph_isel::{Error, Options};

type Validator = Box<dyn Fn(&[u8], &Options, &[u8]) -> Result<(), Error> + Send + Sync>;

static VALIDATE: LazyLock<Validator> = LazyLock::new(|| Box::new(egraph_isel::internal::validator()));

libfuzzer_sys::fuzz_target!(
    // SAFETY: no other thread has started. Z3 would take nearly all of the time.
    init: unsafe { std::env::set_var("PATH", "") },
    |object: &[u8]| {
        let Some(header) = object.first_chunk::<20>() else { return };
        let (class, byte_order, machine) = (header[4], header[5], header[18]);
        let architecture = match (class, byte_order, machine) {
            (_, 2, _) => "bpfeb",
            (_, _, 247) => "bpfel",
            (_, _, 164) => "hexagon",
            (1, ..) => "loongarch32",
            _ => "loongarch64",
        };
        let mut options = Options::default();
        options.triple = Some(architecture.into());
        options.threads = Some(std::num::NonZeroUsize::MIN);
        drop(VALIDATE(include_bytes!("subject.ll"), &options, object));
    }
);
