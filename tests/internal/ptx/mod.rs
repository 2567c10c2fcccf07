//! PTX, as `ptxas` and a GPU take it.

mod driver;
mod meanings;

use std::io::Write;
use std::process::Command;

use super::built_in;
use super::execute::interpreted;
use super::generate::program;
use super::support::{fixtures, run, unpacked};
use crate::driver::Options;
use crate::ir::interpret::Stop;
use crate::support::Error;
use driver::Gpu;

fn assemble(text: &str, cpu: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ptx"), text).unwrap();
    let flags = ["-arch", cpu, "-O0", "--compile-only", "in.ptx"];
    run(Command::new(unpacked("cuda/nvidia/cuda_nvcc/bin/ptxas")).current_dir(&folder).args(flags));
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
        for cpu in ["sm_80", "sm_90"] {
            assemble(&compiled(&std::fs::read_to_string(&path).unwrap(), cpu).unwrap(), cpu);
        }
    }
    kernels(10).for_each(|(source, _)| assemble(&compiled(&source, "sm_70").unwrap(), "sm_70"));
}

#[test]
#[ignore = "needs ptxas; `tests/run` runs it"]
fn ptxas_accepts_every_instruction_and_intrinsic() {
    let isa = &built_in("nvptx64").isa;
    assemble(&meanings::kernels(isa).0, "sm_70");
    let mut entries: Vec<_> = isa.intrinsics.values().map(|entry| &entry.0).collect();
    entries.sort_by_key(|entry| &entry.template);
    let mut text =
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry all() {\n.reg .pred %b<5>;\n.reg .b16 %h<5>;\n\
        .reg .b32 %r<5>, %f<5>;\n.reg .b64 %l<5>, %d<5>;\n"
            .to_owned();
    for entry in entries {
        let letters = entry.constraints.split(',').map(|constraint| constraint.trim_start_matches('='));
        let fill = |text: String, (index, letter)| text.replace(&format!("${index}"), &format!("%{letter}{index}"));
        text += &(letters.enumerate().fold(entry.template.clone(), fill) + "\n");
    }
    assemble(&(text + "}\n"), "sm_90");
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
    let (gpu, mut seconds) = (Gpu::new(), [0.0; 2]);
    for (source, expected) in kernels(100) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &source).unwrap();
        let flags = ["-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_70", "-fp-contract=off", "-o", "-"];
        let theirs = String::from_utf8(run(Command::new("llc-22").args(flags).arg(file.path()))).unwrap();
        for (index, text) in [compiled(&source, "sm_70").unwrap(), theirs].iter().enumerate() {
            let module = gpu.load(text);
            module.launch("test");
            assert_eq!(module.read("out"), expected, "{}:\n{source}", ["ours", "llc's"][index]);
            let start = std::time::Instant::now();
            (0..20).for_each(|_| module.launch("test"));
            seconds[index] += start.elapsed().as_secs_f64();
        }
    }
    writeln!(std::io::stderr(), "ours take {:.3} s with their launches, and llc's {:.3} s", seconds[0], seconds[1])
        .unwrap();
}

/// One whose instruction is misspelled would load, as a user's copy of a file may lack an instruction.
#[test]
fn the_exact_intrinsics_stand_for_instructions() {
    assert_eq!(built_in("nvptx64").isa.by_intrinsic.len(), 17 + 2 * 13 + 2 * 4);
}
