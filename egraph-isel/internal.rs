//! What this package's own binaries, benchmarks and fuzzers call. It is no part of the public interface.

use std::time::{Duration, Instant};

pub use crate::cli::driver_main;
use crate::cli::{find_target, with_compilation};
use crate::rules::{File, RuleSet};
use crate::{Error, Options, ir, llvm, machine, select};

/// The parts of a compilation that are timed apart.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Reading,
    Saturation,
    Extraction,
    Allocation,
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let done = work();
    *total += start.elapsed();
    done
}

/// How long one stage takes for all functions of a module, `rounds` times over.
pub fn time_stage(stage: Stage, source: &[u8], rounds: u64) -> Result<Duration, Error> {
    with_compilation("benchmark", source, &Options::default(), |compilation| {
        let mut totals = [Duration::ZERO; 4];
        let [reading, saturation, extraction, allocation] = &mut totals;
        for _ in 0..rounds {
            timed(reading, || llvm::read(source).and_then(|module| ir::verify(&module)))?;
            for job in compilation.functions.iter().filter(|_| !matches!(stage, Stage::Reading)) {
                let (prepared, target) = (compilation.prepare(job)?, compilation.selection(job));
                let saturated = timed(saturation, || select::saturate(&prepared, target.rules, select::Strategy::Dag))?;
                let mut function = timed(extraction, || saturated.select(target))?;
                if let Some(native) = compilation.target.back_end().native() {
                    timed(allocation, || {
                        machine::allocate(&mut function, native, &native.conventions().order[0], false)
                    })?;
                }
            }
        }
        Ok(totals[stage as usize])
    })
}

/// Reads and checks IR, with no guard against a panic.
pub fn read_module(source: &[u8]) -> Result<(), Error> {
    llvm::read(source).and_then(|module| ir::verify(&module)).map_err(|fault| fault.locate("fuzz", source))
}

/// Reads a rule file after the definitions and the registers of a target.
pub fn read_rules(architecture: &str, text: &str) -> Result<(), Error> {
    let (target, _) = find_target(architecture).map_err(|fault| fault.unplaced())?;
    let added = File { name: "fuzz".into(), text: text.to_owned().into(), is_added: true };
    RuleSet::load(vec![target.files().swap_remove(0), target.instructions[0].clone(), added], true).map(drop)
}

/// Returns what compiles modules with the built-in rules, which it loads only once.
pub fn compiler() -> impl Fn(&[u8], &Options) -> Result<Vec<u8>, Error> + Send + Sync {
    let loaded = crate::cli::Loaded::default();
    move |source, options| {
        crate::cli::with_rules(&loaded, "fuzz", source, options, |compilation| Ok(compilation.run()?.bytes))
    }
}
