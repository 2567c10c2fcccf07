//! Two instructions of one packet that a single one can do.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::word::{News, Words, add_words, find_form};
use crate::code::Operand::{Immediate, Register as Reg};
use crate::machine::prelude::*;
use crate::targets::hexagon::target::Hexagon;

/// The words of a packet with as many fusions as it has room for, if it has any.
pub fn fused_words<'a>(hexagon: &'a Hexagon, members: &[&'a Inst], news: &[News]) -> Option<Words<'a>> {
    let is_producer = |order: usize| news.iter().any(|news| news.value.is_some_and(|value| value.1 == order));
    let stands_alone = |order: usize| !is_producer(order) && news[order].value.is_none();
    let jumps =
        members.iter().filter(|inst| inst.record(hexagon.isa).is_some_and(|record| record.label().is_some())).count();
    // Each fusion stands in the place of its first member, with the place of the second.
    let mut fusions: SmallVec<[Option<(Inst, usize)>; 8]> = smallvec![None; members.len()];
    let mut is_taken: SmallVec<[bool; 8]> = smallvec![false; members.len()];
    for (first, second) in (0..members.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
        let (one, other) = (members[first], members[second]);
        if is_taken[first] || is_taken[second] || !stands_alone(second) || one.flags.guard != other.flags.guard {
            continue;
        }
        let is_free = stands_alone(first) && one.flags.guard.is_none();
        let moves = is_free.then(|| {
            let moves = fuse_moves(hexagon, one, other).or_else(|| fuse_moves(hexagon, other, one));
            moves.or_else(|| if jumps == 1 { fuse_jump(hexagon, one, other) } else { None })
        });
        let step =
            || if news[first].predicate == news[second].predicate { fuse_step(hexagon, one, other) } else { None };
        if let Some(fusion) = moves.flatten().or_else(step) {
            (is_taken[first], is_taken[second], fusions[first]) = (true, true, Some((fusion, second)));
        }
    }
    if !is_taken.contains(&true) {
        return None;
    }
    let mut words = Words::new();
    for (order, fusion) in fusions.into_iter().enumerate() {
        match fusion {
            Some((fusion, second)) => {
                add_words(hexagon, Cow::Owned(fusion), order, news[order], &mut words)?;
                words.last_mut()?.absorbed = Some(second);
            }
            None if is_taken[order] => {}
            None => add_words(hexagon, Cow::Borrowed(members[order]), order, news[order], &mut words)?,
        }
    }
    Some(words)
}

fn is_move(hexagon: &Hexagon, inst: &Inst) -> bool {
    [hexagon.names.tfr, hexagon.names.tfri].map(Opcode::Machine).contains(&inst.opcode)
}

fn fuse_moves(hexagon: &Hexagon, high: &Inst, low: &Inst) -> Option<Inst> {
    if !is_move(hexagon, high) || !is_move(hexagon, low) {
        return None;
    }
    let number = hexagon.number(low.operands[0].as_register()?);
    if !number.is_multiple_of(2) || high.operands[0] != Reg(hexagon.word(number + 1)) {
        return None;
    }
    let (names, is_short) = (&hexagon.names, |value| i8::try_from(value).is_ok());
    let (id, first, second) = match (high.operands[1], low.operands[1]) {
        (high @ Reg(_), low @ Reg(_)) => (names.combine, high, low),
        (high @ Reg(_), low @ Immediate(_)) => (names.combine_ri, high, low),
        (high @ Immediate(_), low @ Reg(_)) => (names.combine_ir, low, high),
        (high @ Immediate(_), Immediate(low)) if is_short(low) => (names.combine_ii, high, Immediate(low)),
        (Immediate(high), low @ Immediate(_)) if is_short(high) => (names.combine_long, Immediate(high), low),
        _ => return None,
    };
    Some(Inst::new(id, [Reg(hexagon.pair(number)), first, second]))
}

fn fuse_jump(hexagon: &Hexagon, first: &Inst, jump: &Inst) -> Option<Inst> {
    if !is_move(hexagon, first) || !jump.is(hexagon.names.jump) || jump.flags.reach != 0 {
        return None;
    }
    let id = if first.is(hexagon.names.tfr) { hexagon.names.jump_tfr } else { hexagon.names.jump_tfri };
    let fusion = Inst::new(id, [first.operands[0], first.operands[1], jump.operands[0]]);
    find_form(hexagon, &fusion, |_| true, News::default()).is_some().then_some(fusion)
}

/// An access through a register, and then an addition to that register.
fn fuse_step(hexagon: &Hexagon, access: &Inst, addition: &Inst) -> Option<Inst> {
    let (Opcode::Machine(id), true) = (access.opcode, addition.is(hexagon.names.addi)) else {
        return None;
    };
    let id = hexagon.isa[id].variant("post-increment")?;
    let (&[data, base, Immediate(0)], &[to, from, Immediate(step)]) = (&access.operands[..], &addition.operands[..])
    else {
        return None;
    };
    let fits = matches!(hexagon.isa[id].operands[2].role, Role::Immediate(range) if range.holds(step));
    (to == base && from == base && fits)
        .then(|| Inst { flags: access.flags, ..Inst::new(id, [data, base, Immediate(step)]) })
}
