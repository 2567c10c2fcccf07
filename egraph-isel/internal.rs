//! What this package's own binaries, benchmarks and fuzzers call. It is no part of the public interface.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::cli;
use crate::driver::{Options, Targets, compile_module, prepare, read_verified, with_compilation};
use crate::machine;
use crate::rules::{File, RuleSet};
use crate::select;
use crate::support::Error;
use crate::targets::ALL;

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
    with_compilation(&Targets::new(ALL), "benchmark", source, &Options::default(), |compilation| {
        let mut totals = [Duration::ZERO; 4];
        let [reading, saturation, extraction, allocation] = &mut totals;
        for _ in 0..rounds {
            timed(reading, || read_verified(source))?;
            for job in if matches!(stage, Stage::Reading) { &[] } else { &compilation.functions[..] } {
                let (prepared, target) = (prepare(compilation, job)?, compilation.selection(job));
                let saturated = timed(saturation, || select::saturate(&prepared, target, select::Strategy::Dag, None))?;
                let tuning = select::Tuning::usual(prepared.info.goal);
                let mut function = timed(extraction, || saturated.select(&[tuning], compilation.target))?.remove(0);
                if let Some(native) = compilation.target.back_end().native() {
                    let policy = machine::Policy::usual(native.conventions(), &function);
                    timed(allocation, || machine::allocate(&mut function, native, policy))?;
                }
            }
        }
        Ok(totals[stage as usize])
    })
}

/// Reads and checks IR, with no guard against a panic.
pub fn read_module(source: &[u8]) -> Result<(), Error> {
    read_verified(source).map(drop).map_err(|fault| fault.locate("fuzz", source))
}

/// Reads a rule file after the definitions and the registers of a target.
pub fn read_rules(architecture: &str, text: &str) -> Result<(), Error> {
    let target = Targets::new(ALL).find(architecture).map_err(|fault| fault.unplaced())?;
    let added = File { name: "fuzz".into(), text: text.to_owned().into(), is_added: true };
    RuleSet::load(vec![target.files().swap_remove(0), target.instructions[0].clone(), added], true).map(drop)
}

/// Returns what compiles modules with the built-in rules, which it loads only once.
pub fn compiler() -> impl Fn(&[u8], &Options) -> Result<Vec<u8>, Error> + Send + Sync {
    let targets = Targets::new(ALL);
    move |source, options| Ok(compile_module(&targets, "fuzz", source, options)?.bytes)
}

/// The `egraph-isel` command.
pub fn command_main() -> ExitCode {
    cli::main(&lasting_targets())
}

/// The `egraph-isel-cc` command.
pub fn driver_main() -> ExitCode {
    cli::driver_main(&lasting_targets())
}

/// Freeing the rules would only delay the exit.
fn lasting_targets() -> std::mem::ManuallyDrop<Targets> {
    std::mem::ManuallyDrop::new(Targets::new(ALL))
}
