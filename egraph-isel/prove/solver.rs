//! Looks for the proof of a claim in several ways, and remembers it by the solver and the content of the question.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::cases::{cases, domains, specialise};
use super::claim::{Claim, Counterexample};
use super::integers;
use super::prelude::*;
use super::sample::{Tested, shrink};
use super::smt::z3::{self, Answer, ask, refutes_all, text};
use super::smt::{Question, is_nonlinear, script};

/// Most rules take far less than this. The others get the cleverer attempts before the full time.
const FIRST_ATTEMPT: Duration = Duration::from_millis(250);
/// Into how many questions the cases of one claim are divided.
const CASE_GROUPS: usize = 64;
/// How many regions one process is asked about.
const REGIONS_AT_ONCE: usize = 16;
const PROVEN: &[u8] = b"proven";

pub struct Prover {
    /// The limit on each attempt.
    seconds: u32,
    cache: Option<PathBuf>,
    solver: String,
    /// By question. The targets share their generic rules.
    answers: Mutex<Map<String, Arc<Mutex<Option<Answer>>>>>,
    /// Whether Z3 has proven the lemma that the proofs over the integers cite.
    has_lemma: OnceLock<bool>,
}

pub enum Verdict {
    Proven,
    Refuted(Counterexample),
    /// Nothing satisfies the guards.
    Vacuous,
    /// Z3 gave no answer, for this reason.
    Undecided(String),
}

impl Prover {
    /// Fails, with a hint, if Z3 cannot be run.
    pub fn new(seconds: u32, cache: Option<PathBuf>) -> Result<Self> {
        Ok(Self { seconds, cache, solver: z3::identity()?, answers: Mutex::default(), has_lemma: OnceLock::new() })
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
        let shared = self.answers.lock().expect("no search panics").entry(name.clone()).or_default().clone();
        let mut known = shared.lock().expect("no search panics");
        if let Some(answer) = &*known {
            return Ok(answer.clone());
        }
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
        Ok(known.insert(answer).clone())
    }

    /// Looks for a counterexample: briefly, then over the integers, then with opaque products, then case by case or at length.
    fn search(&self, claim: &Claim) -> Result<Answer> {
        let answer = ask(claim, Question::Fails, FIRST_ATTEMPT)?;
        if answer != Answer::Unknown {
            return Ok(answer);
        }
        let mut complete = Vec::new();
        for domain in domains(claim) {
            if ask(&domain.completeness, Question::Applies, self.limit())? == Answer::Unsatisfiable {
                complete.push(domain);
            }
        }
        let cases = cases(&complete);
        let is_wide = |op: Op| matches!(op, Op::SMulHigh | Op::UMulHigh | Op::SDivExact | Op::UDivExact);
        if claim.has(|op| is_nonlinear(op) || is_wide(op))
            && (self.holds_over_the_integers(claim, &cases)?
                || ask(claim, Question::MightFail, self.limit() / 4)? == Answer::Unsatisfiable)
        {
            return Ok(Answer::Unsatisfiable);
        }
        if complete.is_empty() { self.search_lanes(claim) } else { self.search_cases(claim, &cases) }
    }

    /// Products in several lanes are much easier one at a time.
    fn search_lanes(&self, claim: &Claim) -> Result<Answer> {
        let at_once = if claim.has(is_nonlinear) { 1 } else { claim.obligations.len() };
        for obligations in claim.obligations.chunks(at_once) {
            match ask(&Claim { obligations: obligations.into(), ..claim.clone() }, Question::Fails, self.limit())? {
                Answer::Unsatisfiable => {}
                other => return Ok(other),
            }
        }
        Ok(Answer::Unsatisfiable)
    }

    fn holds_over_the_integers(&self, claim: &Claim, cases: &[Vec<(usize, u64)>]) -> Result<bool> {
        let has_lemma = self.has_lemma.get_or_init(|| refutes_all([integers::lemma()], self.limit()).unwrap_or(false));
        let Some(regions) = integers::regions(claim, cases).filter(|_| *has_lemma) else { return Ok(false) };
        let mut open = regions.iter().filter_map(|region| integers::script(claim, region)).peekable();
        while open.peek().is_some() {
            if !refutes_all(open.by_ref().take(REGIONS_AT_ONCE), self.limit() / 4)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Z3 is much faster on a few cases at a time than on their disjunction.
    fn search_cases(&self, claim: &Claim, cases: &[Vec<(usize, u64)>]) -> Result<Answer> {
        for group in cases.chunks(cases.len().div_ceil(CASE_GROUPS).max(1)) {
            match ask(&specialise(claim, group), Question::Fails, self.limit())? {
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
