//! A hardware loop goes round without asking the branch that follows its end. That is right if the branch would agree.

use super::machine::{Checked, Listing};
use super::packets::{Run, address_of};
use super::values::Records;
use crate::code::{Inst, Operand};
use crate::ops::Op;
use crate::symbolic::{Term, Terms, operations};
use crate::target::Step;

pub fn check(records: &Records, listing: Listing) -> Checked {
    let has = |inst: &Inst, kind: &str| inst.record(records.isa).is_some_and(|record| record.variant(kind).is_some());
    let count = |kind: &str| listing.insts.iter().filter(|inst| !inst.flags.is_written && has(inst, kind)).count();
    if count("starts") + count("ends") == 0 {
        return Ok(());
    }
    let (mut uses, label) = (vec![0; listing.insts.len() + 1], |inst: &Inst| {
        listing.index(inst.operands.iter().find_map(|operand| operand.as_label())?).ok()
    });
    listing
        .insts
        .iter()
        .filter_map(label)
        .chain(listing.code.addressed_labels().filter_map(|own| listing.index(own).ok()))
        .for_each(|index| uses[index] += 1);
    for (end, inst) in listing.insts.iter().enumerate().filter(|own| !own.1.flags.is_written && has(own.1, "ends")) {
        let start = label(inst).filter(|&start| (1..=end).contains(&start)).ok_or("a hardware loop has no start")?;
        let (setup, branch) =
            (&listing.insts[start - 1], listing.insts.get(end + 1).ok_or("a hardware loop has no branch")?);
        let is_plain = |inst: &Inst| {
            !inst.flags.is_written && matches!(inst.effect(records.isa), None | Some(Op::Load | Op::Store | Op::Branch))
        };
        let is_closed = uses[start] == 3
            && uses[start + 1..=end + 1].iter().all(|&count| count == 0)
            && listing.insts[start..end].iter().all(is_plain);
        let is_straight = |&index: &usize| uses[index + 1] == 0 && listing.insts[index].is_pure(records.isa);
        let first = (0..start - 1).rev().take(4).take_while(is_straight).last().unwrap_or(start - 1);
        if !(is_closed && has(setup, "starts") && [setup, branch].map(label) == [Some(start); 2]) {
            return Err("a hardware loop can be entered or changed from elsewhere");
        }
        if !(first..start)
            .any(|first| counts_right(records, &listing.insts[first..start], &listing.insts[start..end], branch))
        {
            return Err("a hardware loop may go round too often");
        }
    }
    Ok(())
}

fn run<'a>(records: &'a Records, terms: &'a Terms, insts: &[Inst]) -> Option<Run<'a>> {
    let mut run = Run::new(records, terms, None);
    run.shows_results = true;
    for inst in insts.iter().filter(|inst| inst.record(records.isa).is_some()) {
        run.exits.clear();
        let number = |&operand: &Operand| {
            if let Operand::Symbol(symbol, addend) = operand {
                Operand::Immediate(address_of(symbol, addend))
            } else {
                operand
            }
        };
        run.steps(
            &Step::from(Inst { operands: inst.operands.iter().map(number).collect(), ..inst.clone() })
                .expand(records.isa),
        )
        .ok()?;
    }
    Some(run)
}

/// Each round brings the branch's operands closer by a power of two, and the count is no more than their distance allows.
fn counts_right(records: &Records, setup: &[Inst], body: &[Inst], branch: &Inst) -> bool {
    let (terms, [head @ .., start]) = (Terms::default(), setup) else { return false };
    let runs = (
        run(records, &terms, head),
        run(records, &terms, &[]),
        run(records, &terms, body),
        run(records, &terms, std::slice::from_ref(branch)),
    );
    let ((Some(mut entry), Some(mut before), Some(mut after), Some(test)), &[first, second, _]) =
        (runs, &branch.operands[..])
    else {
        return false;
    };
    let (&[(condition, _)], count) = (&test.exits[..], entry.register(start.operands[1])) else { return false };
    let mut step =
        |operand: Operand| terms.sub(after.register(operand), before.register(operand)).value().map(|step| step as i32);
    let (Some(first_step), Some(second_step)) = (step(first), step(second)) else { return false };
    let is_right = |(high, low, fall, rise): (Operand, Operand, i32, i32)| {
        let Some(closing) = rise
            .checked_sub(fall)
            .filter(|&closing| closing > 0 && closing.count_ones() == 1 && (rise == 0 || fall == 0))
        else {
            return false;
        };
        let ([now_high, now_low], [high, low]) =
            ([high, low].map(|own| before.register(own)), [high, low].map(|own| entry.register(own)));
        let rounds = |limit: Term| terms.shift(Op::LShr, terms.sub(limit, low), limit.like(closing.ilog2().into()));
        let is_bounded = |is_signed| {
            condition == terms.less(is_signed, now_low, now_high)
                && count
                    == rounds(operations::apply(
                        &terms,
                        if is_signed { Op::SMax } else { Op::UMax },
                        high.bits,
                        &[high, low],
                    ))
        };
        condition == terms.ne(now_high, now_low) && count == rounds(high) || is_bounded(true) || is_bounded(false)
    };
    [(first, second, first_step, second_step), (second, first, second_step, first_step)].into_iter().any(is_right)
}
