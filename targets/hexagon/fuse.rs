//! Two instructions of one packet that a single one can do.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::Hexagon;
use super::packet::{News, Words};
use crate::machine::Operand::{Immediate, Register as Reg};
use crate::machine::{Inst, Opcode};
use crate::rules::Role;

impl Hexagon<'_> {
    /// The words of a packet with as many fusions as it has room for, if it has any.
    pub fn fused<'a>(&'a self, members: &[&'a Inst], news: &[News]) -> Option<Words<'a>> {
        let is_producer = |order: usize| news.iter().any(|news| news.value.is_some_and(|value| value.1 == order));
        let stands_alone = |order: usize| !is_producer(order) && news[order].value.is_none();
        let jumps =
            members.iter().filter(|inst| inst.record(self.isa).is_some_and(|record| record.label().is_some())).count();
        // Each fusion stands in the place of its first member, with the place of the second.
        let mut fusions: SmallVec<[Option<(Inst, usize)>; 8]> = smallvec![None; members.len()];
        let mut is_taken: SmallVec<[bool; 8]> = smallvec![false; members.len()];
        for (first, second) in (0..members.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let (one, other) = (members[first], members[second]);
            if is_taken[first] || is_taken[second] || !stands_alone(second) || one.marks.guard != other.marks.guard {
                continue;
            }
            let is_free = stands_alone(first) && one.marks.guard.is_none();
            let moves = is_free.then(|| {
                self.combined(one, other)
                    .or_else(|| self.combined(other, one))
                    .or_else(|| self.moving_jump(one, other).filter(|_| jumps == 1))
            });
            if let Some(fusion) = moves
                .flatten()
                .or_else(|| self.stepped(one, other).filter(|_| news[first].predicate == news[second].predicate))
            {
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
                    self.add_words(Cow::Owned(fusion), order, news[order], &mut words)?;
                    words.last_mut()?.absorbed = Some(second);
                }
                None if is_taken[order] => {}
                None => self.add_words(Cow::Borrowed(members[order]), order, news[order], &mut words)?,
            }
        }
        Some(words)
    }

    fn is_move(&self, inst: &Inst) -> bool {
        [self.names.tfr, self.names.tfri].map(Opcode::Target).contains(&inst.opcode)
    }

    fn combined(&self, high: &Inst, low: &Inst) -> Option<Inst> {
        (self.is_move(high) && self.is_move(low)).then_some(())?;
        let number = self.number(low.operands[0].as_register()?);
        (number.is_multiple_of(2) && high.operands[0] == Reg(self.word(number + 1))).then_some(())?;
        let (names, is_short) = (&self.names, |value| i8::try_from(value).is_ok());
        let (id, first, second) = match (high.operands[1], low.operands[1]) {
            (high @ Reg(_), low @ Reg(_)) => (names.combine, high, low),
            (high @ Reg(_), low @ Immediate(_)) => (names.combine_ri, high, low),
            (high @ Immediate(_), low @ Reg(_)) => (names.combine_ir, low, high),
            (high @ Immediate(_), Immediate(low)) if is_short(low) => (names.combine_ii, high, Immediate(low)),
            (Immediate(high), low @ Immediate(_)) if is_short(high) => (names.combine_long, Immediate(high), low),
            _ => return None,
        };
        Some(Inst::new(id, [Reg(self.pair(number)), first, second]))
    }

    fn moving_jump(&self, first: &Inst, jump: &Inst) -> Option<Inst> {
        (self.is_move(first) && jump.opcode == Opcode::Target(self.names.jump) && jump.marks.reach == 0)
            .then_some(())?;
        let id =
            if first.opcode == Opcode::Target(self.names.tfr) { self.names.jump_tfr } else { self.names.jump_tfri };
        let fusion = Inst::new(id, [first.operands[0], first.operands[1], jump.operands[0]]);
        self.form(&fusion, |_| true, News::default()).is_some().then_some(fusion)
    }

    /// An access through a register, and then an addition to that register.
    fn stepped(&self, access: &Inst, addition: &Inst) -> Option<Inst> {
        let (Opcode::Target(id), true) = (access.opcode, addition.opcode == Opcode::Target(self.names.addi)) else {
            return None;
        };
        let id = self.names.stepping[id]?;
        let (&[data, base, Immediate(0)], &[to, from, Immediate(step)]) =
            (&access.operands[..], &addition.operands[..])
        else {
            return None;
        };
        let fits = matches!(self.isa[id].operands[2].role, Role::Immediate(range) if range.holds(step));
        (to == base && from == base && fits)
            .then(|| Inst { marks: access.marks, ..Inst::new(id, [data, base, Immediate(step)]) })
    }
}
