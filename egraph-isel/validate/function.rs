//! Decides about one function: tests it, tries to prove it, and tests what that has left.

use std::time::{Duration, Instant};

use super::link::Program;
use super::run::{Difference, Subject, has_written_bytes};
use super::search::{BOUND, Findings, Goal, STEP_WORK, search};
use super::source::Object;
use super::testing::{Refutation, Tester};
use super::verdict::{Counterexample, NamedValue, Status, Verdict};
use crate::code::syntax_text;
use crate::ir::{self, Flags, GlobalId, Linkage, Traits};
use crate::support::line_of;

/// The work that a second of the timeout buys. It takes well under that, so that the clock seldom decides.
const WORK_PER_SECOND: f64 = 400_000.0;
const FIRST_TESTS: u64 = 24;
const MOST_TESTS: u64 = 400;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For each function.
    pub timeout: Duration,
    pub has_solver: bool,
}

/// `text` is the module's. Also returns whether the clock has stayed out of it.
pub fn validate_function(program: &Program, id: GlobalId, text: &[u8], limits: Limits) -> (Verdict, bool) {
    let (global, deadline) = (&program.module.globals[id], Instant::now() + limits.timeout);
    let subject = Subject::new(program, id, global.function().expect("it is a function"));
    let verdict = match decide(&subject, limits, deadline) {
        Ok(verdict) => verdict,
        Err(refutation) => Verdict {
            counterexample: Some(explain(&subject, *refutation, text)),
            ..Verdict::new(&global.name, Status::Refuted)
        },
    };
    (verdict, Instant::now() <= deadline)
}

fn decide(subject: &Subject, limits: Limits, deadline: Instant) -> Result<Verdict, Box<Refutation>> {
    let (program, global) = (subject.program, &subject.program.module.globals[subject.id]);
    let verdict = |status, reason: Option<String>| Verdict { reason, ..Verdict::new(&global.name, status) };
    match has_written_bytes(subject) {
        _ if program.image.contents(subject.address) != Some(super::link::Contents::Code) => {
            return Ok(verdict(Status::Unsupported, Some("the object has no code by its name".into())));
        }
        Some(true) => return Ok(verdict(Status::Proven, None)),
        _ if global.attributes().traits.contains(Traits::NAKED) => {
            return Ok(verdict(
                Status::Unsupported,
                Some("it is naked, and its code is not plainly what it has written".into()),
            ));
        }
        _ => check_data(subject)?,
    }
    let (budget, mut tester) = ((limits.timeout.as_secs_f64() * WORK_PER_SECOND) as u64, Tester::default());
    let test = |tester: &mut Tester, seeds: std::ops::Range<u64>, share: u64| {
        let end = tester.steps + budget / share / STEP_WORK;
        let mut left = |seed| {
            (tester.steps < end && Instant::now() < deadline)
                .then(|| tester.test(subject, subject.input(seed), if seed == 0 { end } else { end / 16 }))
        };
        seeds.map_while(&mut left).collect::<Result<(), _>>()
    };
    test(&mut tester, 0..FIRST_TESTS, 8)?;
    let attempt = |tester: &mut Tester, goal: Goal, mut budget: u64| loop {
        match search(subject, tester, goal, budget, deadline)? {
            Findings { is_void: true, work, .. } => budget = budget.saturating_sub(work),
            findings => return Ok::<_, Box<Refutation>>(findings),
        }
    };
    let mut obstacle = Some("Z3 is not on the `PATH`".to_owned());
    if limits.has_solver {
        let findings = attempt(&mut tester, Goal::Proof, budget / 2)?;
        let is_vacuous = findings.is_cut && !findings.is_finished;
        obstacle = findings
            .obstacle
            .or_else(|| unexplored(subject))
            .or(is_vacuous.then(|| "no path ends within the bound".into()));
        if obstacle.is_none() && !findings.is_cut {
            return Ok(verdict(Status::Proven, None));
        }
        attempt(&mut tester, Goal::Coverage, budget / 4)?;
    }
    test(&mut tester, FIRST_TESTS..if obstacle.is_some() { MOST_TESTS } else { 3 * FIRST_TESTS }, 8)?;
    Ok(match obstacle {
        None => Verdict { bound: Some(BOUND), reached: Some(reached(subject)), ..verdict(Status::Bounded, None) },
        Some(_) if tester.comparisons == 0 => verdict(
            Status::Unsupported,
            tester.unsupported.or(Some("no test has run it as far as a call or its return".into())),
        ),
        Some(reason) => {
            Verdict { reached: Some(reached(subject)), ..verdict(Status::Tested, tester.unsupported.or(Some(reason))) }
        }
    })
}

/// What a function can do that no path is followed for.
fn unexplored(subject: &Subject) -> Option<String> {
    let (module, function) = (subject.program.module, subject.function);
    let is_tested =
        |inst: &ir::Inst| !matches!(inst.opcode, ir::Opcode::Call(..) | ir::Opcode::Load(_) | ir::Opcode::Store(_));
    let is_weak = |&operand: &ir::Value| {
        module.global(operand).is_some_and(|id| module.globals[id].linkage == Linkage::ExternWeak)
    };
    function.insts().find_map(|inst| match inst.flags.contains(Flags::UNWINDS) {
        true => Some("the paths of exceptions are not followed".into()),
        _ if module.call_traits(inst).contains(Traits::RETURNS_TWICE) => {
            Some("a second return from a call is not followed".into())
        }
        _ => (is_tested(inst) && inst.operands.iter().any(is_weak))
            .then(|| "a weak symbol is taken to be defined".into()),
    })
}

/// The data that a function names is a part of it.
fn check_data(subject: &Subject) -> Result<(), Box<Refutation>> {
    let (program, module) = (subject.program, subject.program.module);
    let is_named =
        |id: GlobalId| module.mentions(subject.function, &|global| std::ptr::eq(global, &module.globals[id]));
    let Some((&id, &(offset, expected, found))) =
        program.globals.wrong.iter().filter(|own| is_named(*own.0)).min_by_key(|own| own.0)
    else {
        return Ok(());
    };
    let what =
        format!("the first contents of {}", program.describe(program.globals.addresses[&Object::Global(id)] + offset));
    let [expected, found] = [expected, found].map(|byte| format!("{byte:#x}"));
    Err(Box::new(Refutation {
        difference: Difference { what, expected, found, source: module.globals[id].offset, address: subject.address },
        inputs: Vec::new(),
    }))
}

fn reached(subject: &Subject) -> f64 {
    let range = subject
        .program
        .image
        .symbols
        .values()
        .filter(|range| range.start == subject.address)
        .max_by_key(|range| range.end);
    // A damaged symbol may claim more bytes than there are.
    let last = subject.address + subject.program.image.bytes(subject.address).len() as u64;
    let (mut address, end, mut counts) = (subject.address, range.map_or(0, |range| range.end.min(last)), [0, 0]);
    while address < end {
        let packet = subject.packet(address).ok();
        counts[usize::from(subject.reached.borrow().contains(&address))] +=
            packet.as_ref().map_or(1, |packet| packet.insts.len());
        address += packet.map_or(4, |packet| packet.size);
    }
    (100.0 * counts[1] as f64 / (counts[0] + counts[1]).max(1) as f64).floor() / 100.0
}

fn explain(subject: &Subject, refutation: Refutation, text: &[u8]) -> Counterexample {
    let (Refutation { difference, inputs }, isa) = (refutation, subject.program.platform.isa);
    let spell = |inst: &crate::code::Inst| {
        let Some(record) = inst.record(isa) else { return "copy".to_owned() };
        let guard = inst
            .flags
            .guard
            .map(|own| format!("if ({}{}) ", if own.sense { "" } else { "!" }, isa.registers.all[own.register].name));
        let text = syntax_text(&record.syntax, inst, isa, None, &mut |_| Err(0));
        guard.unwrap_or_default() + if text.is_empty() { &record.name } else { &text }
    };
    let packet = subject.packet(difference.address).ok();
    Counterexample {
        inputs: inputs.into_iter().map(|(name, value)| NamedValue { name, value }).collect(),
        instruction: Vec::from_iter(packet.iter().flat_map(|packet| &packet.insts).map(spell)).join("; "),
        offset: difference.address.wrapping_sub(subject.address) as i64,
        line: line_of(text, difference.source as usize),
        source: difference.source,
        what: difference.what,
        expected: difference.expected,
        found: difference.found,
    }
}
