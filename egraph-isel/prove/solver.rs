//! Asks Z3, and remembers its proofs by the solver and the content of the question.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use symbolic_expressions::Sexp;

use super::cases::{cases, domains, specialise};
use super::claim::{Claim, Counterexample};
use super::sample::{Tested, shrink};
use super::script::{Question, is_nonlinear, script, unknown};
use super::terms::smt;
use crate::support::{Fault, Result};

/// Most rules take far less than this. The others get the cleverer attempts before the full time.
const FIRST_ATTEMPT: Duration = Duration::from_millis(250);
/// Into how many questions the cases of one claim are divided.
const CASE_GROUPS: usize = 64;
const PROVEN: &[u8] = b"proven";

pub struct Prover {
    /// The limit on each attempt.
    seconds: u32,
    cache: Option<PathBuf>,
    /// What tells this solver from any other.
    solver: String,
}

pub enum Verdict {
    Proven,
    Refuted(Counterexample),
    /// Nothing satisfies the guards.
    Vacuous,
    /// Z3 gave no answer, for this reason.
    Undecided(String),
}

#[derive(PartialEq)]
enum Answer {
    Unsatisfiable,
    Model(Vec<u64>),
    Unknown,
}

impl Prover {
    /// Fails, with a hint, if Z3 cannot be run.
    pub fn new(seconds: u32, cache: Option<PathBuf>) -> Result<Self> {
        let version = Command::new("z3").arg("--version").output().map_err(cannot_run)?.stdout;
        let path = which::which("z3").map_err(|error| cannot_run(std::io::Error::other(error)))?;
        let file = path.metadata().map_err(cannot_run)?;
        let solver = format!("{version:?} {path:?} {} {:?}", file.len(), file.modified().ok());
        Ok(Self { seconds, cache, solver })
    }

    /// `applies` says that an input which satisfies the guards is already known.
    pub fn prove(&self, claim: &Claim, applies: bool) -> Result<Verdict> {
        let timed_out = || Verdict::Undecided(format!("Z3 gave no answer in {} s", self.seconds));
        if !applies {
            match ask(claim, Question::Applies, self.limit())? {
                Answer::Unsatisfiable => return Ok(Verdict::Vacuous),
                Answer::Unknown => return Ok(timed_out()),
                Answer::Model(_) => {}
            }
        }
        // Both sides are one term once the instructions are replaced by their meanings.
        if claim.obligations.is_empty() {
            return Ok(Verdict::Proven);
        }
        Ok(match self.remembered(claim)? {
            Answer::Unsatisfiable => Verdict::Proven,
            Answer::Unknown => timed_out(),
            Answer::Model(values) => match shrink(claim, values) {
                Tested::Fails(counterexample) => Verdict::Refuted(counterexample),
                _ => Verdict::Undecided("it depends on an operation that Z3 does not model".into()),
            },
        })
    }

    fn limit(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }

    fn remembered(&self, claim: &Claim) -> Result<Answer> {
        let question = text(&script(claim, Question::Fails));
        let digest = Sha256::digest([env!("CARGO_PKG_VERSION"), &self.solver, &question].concat());
        let name: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let entry = self.cache.as_ref().map(|folder| folder.join(name));
        if entry.as_ref().is_some_and(|entry| std::fs::read(entry).is_ok_and(|memo| memo == PROVEN)) {
            return Ok(Answer::Unsatisfiable);
        }
        let answer = self.search(claim)?;
        // Only a proof is kept: a time-out may be due to a busy machine, and would hide a later refutation.
        if let (Some((folder, entry)), Answer::Unsatisfiable) = (self.cache.as_ref().zip(entry), &answer) {
            // The cache only saves time, so one that cannot be written is no error.
            let _ = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(entry, PROVEN));
        }
        Ok(answer)
    }

    /// Looks for a counterexample: briefly, then with opaque products, then case by case, then at length.
    fn search(&self, claim: &Claim) -> Result<Answer> {
        let answer = ask(claim, Question::Fails, FIRST_ATTEMPT)?;
        if answer != Answer::Unknown {
            return Ok(answer);
        }
        let mut sides = claim.obligations.iter().flat_map(|obligation| [&obligation.left, &obligation.right]);
        let has_products = sides.any(|side| side.any(&mut |expr| expr.op().is_some_and(is_nonlinear)));
        if has_products && ask(claim, Question::MightFail, self.limit() / 4)? == Answer::Unsatisfiable {
            return Ok(Answer::Unsatisfiable);
        }
        let mut complete = Vec::new();
        for domain in domains(claim) {
            if ask(&domain.completeness, Question::Applies, self.limit())? == Answer::Unsatisfiable {
                complete.push(domain);
            }
        }
        if complete.is_empty() {
            return ask(claim, Question::Fails, self.limit());
        }
        // Z3 is much faster on a few cases at a time than on their disjunction.
        let deadline = Instant::now() + self.limit();
        let cases = cases(&complete);
        for group in cases.chunks(cases.len().div_ceil(CASE_GROUPS).max(1)) {
            let left = deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
            match ask(&specialise(claim, group), Question::Fails, left)? {
                Answer::Unsatisfiable => {}
                Answer::Unknown => return Ok(Answer::Unknown),
                Answer::Model(mut values) => {
                    let is_the_one = |case: &Vec<(usize, u64)>| {
                        case.iter().for_each(|&(unknown, value)| values[unknown] = value);
                        claim.applies(&values) && claim.refute(&values).is_some()
                    };
                    return Ok(if group.iter().any(is_the_one) { Answer::Model(values) } else { Answer::Unknown });
                }
            }
        }
        Ok(Answer::Unsatisfiable)
    }
}

fn ask(claim: &Claim, question: Question, limit: Duration) -> Result<Answer> {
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

fn text(script: &[Sexp]) -> String {
    script.iter().map(|command| command.to_string() + "\n").collect()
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
