//! Runs Z3.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use symbolic_expressions::Sexp;

use super::script::{Question, script, unknown};
use super::terms::smt;
use crate::prove::claim::Claim;
use crate::prove::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Answer {
    Unsatisfiable,
    Model(Vec<u64>),
    Unknown,
}

/// What tells this solver from any other. Fails, with a hint, if it cannot be run.
pub fn identity() -> Result<String> {
    let version = Command::new("z3").arg("--version").output().map_err(cannot_run)?.stdout;
    let path = which::which("z3").map_err(|error| cannot_run(std::io::Error::other(error)))?;
    let file = path.metadata().map_err(cannot_run)?;
    Ok(format!("{version:?} {path:?} {} {:?}", file.len(), file.modified().ok()))
}

pub fn ask(claim: &Claim, question: Question, limit: Duration) -> Result<Answer> {
    let mut asked = script(claim, question);
    asked.push(smt!("check-sat"));
    // Asking for values where there are none is an error, and no answer is taken from a run that has one.
    match run(&asked, limit)?.trim_end() {
        "unsat" => return Ok(Answer::Unsatisfiable),
        "unknown" => return Ok(Answer::Unknown),
        "sat" => {}
        other => return Err(unexpected(other)),
    }
    asked.extend((0..claim.unknowns.len()).map(|index| smt!("get-value"({ unknown(index) }))));
    // It has been found once, so it may take longer.
    let output = run(&asked, 4 * limit + Duration::from_secs(10))?;
    let model = output.strip_prefix("sat\n").and_then(|lines| lines.lines().map(value).collect::<Option<Vec<u64>>>());
    model.filter(|values| values.len() == claim.unknowns.len()).map(Answer::Model).ok_or_else(|| unexpected(&output))
}

pub fn text(script: &[Sexp]) -> String {
    script.iter().map(|command| command.to_string() + "\n").collect()
}

/// Whether none of these scripts is satisfiable. They share one process, and its time limit.
pub fn refutes_all(scripts: impl IntoIterator<Item = Vec<Sexp>>, limit: Duration) -> Result<bool> {
    let scripts =
        Vec::from_iter(scripts.into_iter().map(|script| [script, vec![smt!("check-sat"), smt!("reset")]].concat()));
    let output = run(&scripts.concat(), limit)?;
    match output.lines().find(|line| *line != "unsat") {
        None | Some("sat" | "unknown") => Ok(output.lines().filter(|line| *line == "unsat").count() == scripts.len()),
        Some(_) => Err(unexpected(&output)),
    }
}

/// Z3 does not always notice its soft limit, so a hard one follows.
fn run(script: &[Sexp], limit: Duration) -> Result<String> {
    let limits = [format!("-t:{}", limit.as_millis()), format!("-T:{}", limit.as_secs() + 1)];
    let z3 = Command::new("z3").arg("-in").args(limits).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut z3 = z3.map_err(cannot_run)?;
    // If it stops reading, its output says why.
    let _ = z3.stdin.take().map(|mut input| input.write_all(text(script).as_bytes()));
    let done = z3.wait_with_output().map_err(cannot_run)?;
    let output = String::from_utf8_lossy(&done.stdout).into_owned();
    match output.strip_suffix("timeout\n") {
        // The hard limit may also strike after the answer, while Z3 frees its memory.
        Some("") => Ok("unknown\n".into()),
        Some(answer) => Ok(answer.into()),
        None if done.status.success() => Ok(output),
        None => Err(Fault::nowhere(format!("Z3 failed ({}): {output}", done.status))),
    }
}

/// Reads `((u0 #x1f))`.
fn value(line: &str) -> Option<u64> {
    let pairs = symbolic_expressions::parser::parse_str(line).ok()?;
    let (prefix, digits) = pairs.list().ok()?.first()?.list().ok()?.get(1)?.string().ok()?.split_at_checked(2)?;
    u64::from_str_radix(digits, if prefix == "#x" { 16 } else { 2 }).ok()
}

fn cannot_run(error: std::io::Error) -> Fault {
    Fault::nowhere(format!("cannot run `z3`: {error}"))
        .help("install it, as with `apt install z3`; `rules check` and `rules test` work without it")
}

fn unexpected(output: &str) -> Fault {
    Fault::nowhere(format!("Z3 gave an unexpected answer: {output}"))
}
