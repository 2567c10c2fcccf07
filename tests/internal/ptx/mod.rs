//! PTX, as `ptxas` and a GPU take it.

mod driver;
mod intrinsics;
mod meanings;

use std::io::Write;
use std::process::Command;

use super::built_in;
use super::execute::interpreted;
use super::generate::program;
use super::golden::{run_lines, with_driver};
use super::support::{fixtures, input_part, run, unpacked};
use crate::driver::Options;
use crate::ir::interpret::Stop;
use crate::support::Error;
use driver::Gpu;

fn assemble(text: &str, cpu: &str) {
    assemble_with("cuda", text, &["-arch", cpu]);
}

fn assemble_with(release: &str, text: &str, flags: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ptx"), text).unwrap();
    let ptxas = unpacked(&format!("{release}/nvidia/cuda_nvcc/bin/ptxas"));
    run(Command::new(ptxas).current_dir(&folder).args(flags).args(["-O0", "--compile-only", "in.ptx"]));
}

/// A module with `run` lines, and a kernel that sets one byte of `@out` for each that holds.
fn as_kernel(text: &str) -> String {
    let module = format!("target triple = \"nvptx64\"\n{}", input_part(text, "asm"));
    with_driver(&module, &run_lines(&module)).replace("define void @test", "define ptx_kernel void @test")
}

fn compiled(source: &str, cpu: &str) -> Result<String, Error> {
    let options = Options { triple: Some("nvptx64-nvidia-cuda".into()), cpu: Some(cpu.into()), ..Options::default() };
    crate::compile("test.ll", source.as_bytes(), &options).map(|output| String::from_utf8(output.bytes).unwrap())
}

/// Random programs as kernels, with what they must leave in `@out`.
fn kernels(count: usize) -> impl Iterator<Item = (String, Vec<u8>)> {
    let sources =
        (0..).map(|seed| program("nvptx64", seed, 100).replace("define void @test", "define ptx_kernel void @test"));
    let with_result = |source: String| match interpreted(&source) {
        Ok(bytes) => Some((source, bytes)),
        // A rare program makes a NaN, whose bits are the machine's choice.
        Err(Stop::Undefined(_)) => None,
        Err(Stop::Unsupported(what)) => panic!("the interpreter lacks {what}"),
    };
    sources.filter_map(with_result).take(count)
}

#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn ptxas_accepts_goldens_and_random_programs() {
    for path in fixtures("tests/golden/nvptx64", "ll") {
        for cpu in ["sm_80", "sm_90", "sm_120"] {
            assemble(&compiled(&std::fs::read_to_string(&path).unwrap(), cpu).unwrap(), cpu);
        }
    }
    for ((source, _), cpu) in kernels(12).zip(["sm_50", "sm_61", "sm_70", "sm_100"].into_iter().cycle()) {
        assemble(&compiled(&source, cpu).unwrap(), cpu);
    }
}

#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn ptxas_accepts_every_instruction() {
    assemble(&meanings::kernels(&built_in("nvptx64").isa).0, "sm_90");
}

/// The module names the first GPU and version that the table allows, and `ptxas` holds it to them.
#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn ptxas_accepts_every_intrinsic_where_it_first_exists() {
    for (gpu, source) in intrinsics::modules(&built_in("nvptx64").isa) {
        let name = gpu.to_string();
        // `ptxas` reads the code of older GPUs, but writes none for them.
        assemble(&compiled(&source, &name).unwrap(), if gpu.number < 50 { "sm_50" } else { &name });
    }
}

#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn ptxas_accepts_atomics_halves_and_a_growing_stack() {
    let source = as_kernel(include_str!("templates.ll"));
    for cpu in ["sm_90", "sm_100a", "sm_120"] {
        assemble(&compiled(&source, cpu).unwrap(), cpu);
    }
}

/// The last `ptxas` that takes such addresses is 11.8.
#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn programs_with_32_bit_addresses_assemble() {
    for seed in 0..10 {
        let source = program("nvptx", seed, 100).replace("define void @test", "define ptx_kernel void @test");
        let options = Options { cpu: Some("sm_52".into()), verify: true, ..Options::default() };
        let text = String::from_utf8(crate::compile("test.ll", source.as_bytes(), &options).unwrap().bytes).unwrap();
        assert!(text.contains(".address_size 32"));
        assemble_with("cuda-11", &text, &["-arch", "sm_52", "-m32"]);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU of `sm_90` or later; `cargo test on_a_gpu -- --ignored` runs it"]
fn stated_results_on_a_gpu() {
    let goldens = fixtures("tests/golden/nvptx64", "ll").into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    let gpu = Gpu::new();
    for text in goldens.chain([include_str!("templates.ll").into()]) {
        let module = gpu.load(&compiled(&as_kernel(&text), "sm_90").unwrap());
        module.launch("test");
        let held = module.read("out");
        assert!(held.iter().all(|&own| own == 1), "{held:?}\n{text}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU; `cargo test on_a_gpu -- --ignored` runs it"]
fn meanings_on_a_gpu() {
    let (gpu, (text, checks)) = (Gpu::new(), meanings::kernels(&built_in("nvptx64").isa));
    let module = gpu.load(&text);
    for check in checks {
        module.launch(&check.kernel);
        check.compare(&module.read("out"));
    }
}

#[test]
#[ignore = "needs llc and an NVIDIA GPU; `cargo test on_a_gpu -- --ignored` runs it"]
fn kernels_beside_llc_on_a_gpu() {
    let (gpu, mut seconds, mut compared) = (Gpu::new(), [0.0; 2], 0);
    for (source, expected) in kernels(100) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &source).unwrap();
        let flags = ["-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_70", "-fp-contract=off", "-o", "-"];
        // llc lacks a library routine for a few of these. Ours must be right all the same.
        let theirs = Command::new("llc-22").args(flags).arg(file.path()).output().unwrap();
        let theirs = theirs.status.success().then(|| String::from_utf8(theirs.stdout).unwrap());
        compared += usize::from(theirs.is_some());
        for (index, text) in [&compiled(&source, "sm_70").unwrap()].into_iter().chain(&theirs).enumerate() {
            let module = gpu.load(text);
            module.launch("test");
            assert_eq!(module.read("out"), expected, "{}:\n{source}", ["ours", "llc's"][index]);
            let start = std::time::Instant::now();
            theirs.iter().flat_map(|_| 0..20).for_each(|_| module.launch("test"));
            seconds[index] += start.elapsed().as_secs_f64();
        }
    }
    assert!(compared >= 90, "llc compiled only {compared}");
    writeln!(std::io::stderr(), "ours take {:.3} s with their launches, and llc's {:.3} s", seconds[0], seconds[1])
        .unwrap();
}

/// One whose instruction is misspelled would load, as a user's copy of a file may lack an instruction.
#[test]
fn the_exact_intrinsics_stand_for_instructions() {
    assert_eq!(built_in("nvptx64").isa.by_intrinsic.len(), 17 + 2 * 13 + 2 * 4 + 12 + 13 + 3 + 1 + 5);
}
