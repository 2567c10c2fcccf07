//! Steps for a target that is not supported. Linux's build probes its compiler without naming a target, and so for the host.

use std::io::Write;
use std::process::ExitStatus;

use super::plan::Step;
use crate::driver::Targets;
use crate::support::{Error, text};

pub fn refusal(targets: &Targets, step: &Step) -> Option<Error> {
    let fault = targets.find(step.value("-triple").unwrap_or_default()).err()?;
    Some(fault.help("pass `--target=` with the triple of a supported target").unplaced())
}

/// Runs a step that needs no code, since its output is thrown away or holds only data. Any other is refused.
pub fn probe(step: &Step, action: usize, refusal: &Error) -> Result<ExitStatus, Error> {
    let failed = |error| step.cannot_run(error);
    let mut front_end = Step(step.0.clone());
    front_end.0[action] = "-emit-llvm".into();
    front_end.0.extend(["-o".into(), "-".into()]);
    let made = front_end.run(true)?;
    if !made.status.success() || step.value("-o") == Some("/dev/null") {
        return Ok(made.status);
    }
    if made.stdout.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"define ")) {
        return Err(refusal.clone());
    }
    // The source may have been standard input, so the IR stands in for it.
    let mut ir = tempfile::NamedTempFile::new().map_err(failed)?;
    ir.write_all(&made.stdout).map_err(failed)?;
    let mut back_end = Step(step.0[..step.0.len() - 1].to_vec());
    back_end.0.extend(["-x".into(), "ir".into(), text::from_os(ir.path())]);
    Ok(back_end.run(false)?.status)
}
