//! What this package's own binaries, benchmarks and fuzzers call. It is no part of the public interface.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::cli;
use crate::code::syntax_text;
use crate::driver::{self, Options, Targets, Validation, compile_module, prepare, read_verified, with_compilation};
use crate::machine;
use crate::rules::{File, RuleSet};
use crate::select;
use crate::support::{Error, Fault};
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
    let target = Targets::new(ALL).find(architecture).map_err(Fault::unplaced)?;
    let added = File { name: "fuzz".into(), text: text.to_owned().into(), is_added: true };
    RuleSet::load(vec![target.files().swap_remove(0), target.instructions[0].clone(), added], true).map(drop)
}

/// Returns what compiles modules with the built-in rules, which it loads only once.
pub fn compiler() -> impl Fn(&[u8], &Options) -> Result<Vec<u8>, Error> + Send + Sync {
    let targets = Targets::new(ALL);
    move |source, options| Ok(compile_module(&targets, "fuzz", source, options)?.bytes)
}

/// Returns what spells the packet that some bytes start with, after it has patched them by a kind of relocation.
pub fn decoder(architecture: &str) -> Result<impl Fn(&mut [u8], u32) -> Option<Vec<String>> + use<>, Error> {
    let targets: &Targets = Box::leak(Box::new(Targets::new(ALL)));
    let (description, options) = (targets.find(architecture).map_err(Fault::unplaced)?, Options::default());
    let module = read_verified(b"").map_err(Fault::unplaced)?;
    let target = (description.build)(&targets.rules(description, &module, &options)?.isa, architecture, &options, &[]);
    let native = target.back_end().native().ok_or_else(|| Fault::nowhere("it has no machine code").unplaced())?;
    let isa = targets.decoding(description, &module, &options, true).map_err(Fault::unplaced)?;
    let decoder = native.decoder(isa);
    Ok(move |bytes: &mut [u8], relocation| {
        if decoder.formula(relocation).is_some() {
            let addend = decoder.addend(relocation, bytes);
            decoder.patch(relocation, bytes, addend as u64, 0);
        }
        let spell =
            |inst: &crate::code::Inst| Some(syntax_text(&inst.record(isa)?.syntax, inst, isa, None, &mut |_| Err(0)));
        Some(decoder.decode(bytes).ok()?.insts.iter().filter_map(spell).collect())
    })
}

/// Returns what validates an object against a module, for a moment for each function.
pub fn validator() -> impl Fn(&[u8], &Options, &[u8]) -> Result<(), Error> + Send + Sync {
    let targets = Targets::new(ALL);
    move |source, options, object| {
        let (timeout, progress) = (Duration::from_millis(20), &indicatif::ProgressBar::hidden());
        let request = Validation { object: Some(object), functions: &[], timeout, cache: None, progress };
        with_compilation(&targets, "fuzz", source, options, |own| driver::validate(own, &request)).map(drop)
    }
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
