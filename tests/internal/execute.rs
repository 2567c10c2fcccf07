//! Runs a module's `@test` function both in the interpreter and as compiled code.

use super::simulate::Simulator;
use super::unallocated::Thread;
use crate::driver::{
    Compilation, FileType, Options, RelocationModel, Selector, Targets, arrange, compile, native_code, portable_code,
    with_compilation,
};
use crate::emit::Anchor;
use crate::ir::interpret::{Interpreter, Stop};
use crate::ir::{GlobalId, Module};
use crate::support;
use crate::targets::ALL;

/// Every selector, random extraction, and the other ways to compile; all with the checkers on.
pub fn variants(triple: &str, seed: u64) -> Vec<Options> {
    let base = Options { verify: true, threads: std::num::NonZeroUsize::new(1), ..Options::default() };
    let variants = vec![
        base.clone(),
        Options { selector: Selector::Tree, relocation_model: Some(RelocationModel::Pic), ..base.clone() },
        Options { selector: Selector::Greedy, features: "-ual".into(), ..base.clone() },
        Options { random_extraction: Some(seed), ..base.clone() },
        Options { random_extraction: Some(!seed), unoptimised: true, code_model: Some("medium".into()), ..base },
    ];
    let processors: &[&str] = match triple {
        "bpfel" => &["v3", "v1", "v2", "v4", "v1"],
        "nvptx64" => &["sm_80", "sm_90"],
        _ => &[""],
    };
    let on = |(mut options, &cpu): (Options, &&str)| {
        // Random extraction may spill more than a kernel has room for.
        options.target_settings.extend((triple == "bpfel").then(|| ("bpf-stack-size".into(), 4096)));
        let bpf_kernel = (options.selector == Selector::Tree || options.unoptimised).then_some((6, 1));
        Options { cpu: Some(cpu.into()), bpf_kernel, ..options }
    };
    variants.into_iter().zip(processors.iter().cycle()).map(on).collect()
}

pub fn find(module: &Module, name: &str) -> GlobalId {
    GlobalId::new(module.globals.iter().position(|global| global.name == name).unwrap())
}

pub fn inspect<T>(source: &str, options: &Options, work: impl FnMut(&Compilation<'_>) -> support::Result<T>) -> T {
    with_compilation(&Targets::new(ALL), "test.ll", source.as_bytes(), options, work)
        .unwrap_or_else(|error| panic!("{error}\n{source}"))
}

/// What `@out` holds after the interpreter has run `void @test()`.
pub fn interpreted(source: &str) -> Result<Vec<u8>, Stop> {
    inspect(source, &Options::default(), |compilation| {
        let (module, layout) = (compilation.module, &compilation.layout);
        let run = || {
            let (mut interpreter, out) = (Interpreter::new(module, layout)?, find(module, "out"));
            interpreter.call(find(module, "test"), Vec::new())?;
            Ok(interpreter
                .memory
                .bytes(interpreter.addresses[out], layout.size(module.globals[out].value_type))?
                .to_vec())
        };
        Ok(run())
    })
}

/// What `@out` holds after the compiled `@test` has run.
pub fn executed(triple: &str, source: &str, options: &Options) -> Vec<u8> {
    if triple == "hexagon" { emulated(triple, source, options) } else { simulated(source, options) }
}

/// The simulator knows nothing of packets and has no runtime for soft floats, so QEMU runs those.
pub fn emulated(runtime: &str, source: &str, options: &Options) -> Vec<u8> {
    let size = inspect(source, options, |compilation| {
        Ok(compilation.layout.size(compilation.module.globals[find(compilation.module, "out")].value_type))
    });
    let source = format!(
        "{source}\ndeclare i32 @write(i32, ptr, i32)\ndefine i32 @main() {{\ncall void @test()\n\
         call i32 @write(i32 1, ptr @out, i32 {size})\nret i32 0\n}}\n"
    );
    let options = Options { file_type: FileType::Object, ..options.clone() };
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("test.o");
    std::fs::write(&object, inspect(&source, &options, compile).bytes).unwrap();
    super::support::link_and_run(runtime, &object)
}

fn simulated(source: &str, options: &Options) -> Vec<u8> {
    inspect(source, options, |compilation| {
        let (module, layout) = (compilation.module, &compilation.layout);
        let [test, out] = ["test", "out"].map(|name| find(module, name));
        let size = layout.size(module.globals[out].value_type);
        let Some(native) = compilation.target.back_end().native() else {
            let (code, _) = portable_code(compilation)?;
            let mut thread = Thread::new(module, layout, &compilation.rules.isa, &code);
            thread.call(test, Vec::new());
            return Ok(thread.memory.bytes(thread.addresses[out], size).unwrap().to_vec());
        };
        let (code, _) = native_code(compilation, native)?;
        let unit = arrange(compilation, native, &code)?;
        let mut simulator = Simulator::new(&unit, native);
        simulator.call(Anchor::Global(test));
        let address = simulator.address(Anchor::Global(out));
        Ok(simulator.memory.bytes(address, size).unwrap().to_vec())
    })
}
