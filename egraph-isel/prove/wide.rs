//! Claims about vectors of many lanes. Each lane is an unknown of its own, so an obligation names only a few, and most
//! obligations are another one with the lanes renamed.

use std::collections::BTreeSet;

use super::build::{binary, conjuncts, convert, truth, with};
use super::claim::{Claim, Obligation};
use super::prelude::*;
use crate::rules::Isa;
use crate::support::index_of;

/// Up to so many bytes, a vector is a few words.
const NARROW_BYTES: u32 = 32;

pub fn is_wide(side: &Expr, isa: &Isa) -> bool {
    side.any(&mut |expr| {
        expr.ty.bytes() > NARROW_BYTES || matches!(expr.kind, Kind::Inst(id) if is_wide(&isa[id].meaning, isa))
    })
}

/// The lower part of what `joined` made, its last byte, and the place of that.
fn last_byte(value: &Expr) -> Option<(&Expr, &Expr, u32)> {
    let (Some(Op::Or), [lower, raised]) = (value.op(), &value.args[..]) else { return None };
    let (Some(Op::Shl), [extended, Expr { kind: Kind::Literal(shift), .. }]) = (raised.op(), &raised.args[..]) else {
        return None;
    };
    let is_byte = |part: &Expr| part.op() == Some(Op::Zext) && part.args[0].ty == Ty::I8;
    let place = last_byte(lower).map_or(is_byte(lower).then_some(1), |below| Some(below.2 + 1))?;
    (is_byte(extended) && *shift == u64::from(8 * place)).then(|| (lower, &extended.args[0], place))
}

/// The value that one byte of another was cut from, and its place there.
fn source_of(value: &Expr, place: u32) -> (&Expr, u32) {
    match (value.op(), &value.args[..], last_byte(value)) {
        (.., Some((_, byte, last))) if place == last => source_of(byte, 0),
        (.., Some((lower, _, last))) if place < last => source_of(lower, place),
        (Some(Op::Trunc | Op::Zext), [whole], _) if 8 * (place + 1) <= whole.ty.bits() => source_of(whole, place),
        (Some(Op::LShr), [whole, Expr { kind: Kind::Literal(shift), .. }], _)
            if shift % 8 == 0 && shift / 8 < u64::from(whole.ty.bytes() - place) =>
        {
            source_of(whole, place + *shift as u32 / 8)
        }
        _ => (value, place),
    }
}

fn joined(bytes: &[(&Expr, u32)], ty: Ty) -> Expr {
    let cut = |(whole, place): (&Expr, u32), ty| match place {
        0 => convert(whole, Op::Zext, ty),
        _ => convert(&with(Op::LShr, whole, (8 * place).into()).folded(), Op::Zext, ty),
    };
    if bytes.iter().zip(bytes[0].1..).all(|(&byte, place)| byte == (bytes[0].0, place)) {
        return cut(bytes[0], ty).folded();
    }
    let extended = |&byte: &(&Expr, u32)| convert(&cut(byte, Ty::I8).folded(), Op::Zext, ty);
    let place =
        |lower: Expr, (byte, place): (_, u64)| binary(Op::Or, &lower, &with(Op::Shl, &extended(byte), 8 * place));
    bytes[1..].iter().zip(1..).fold(extended(&bytes[0]), place)
}

/// The same bytes as other lanes of integers. Each names only the lanes that it comes from.
pub fn regroup_bytes(lanes: &[Expr], ty: Ty) -> Vec<Expr> {
    let bytes = Vec::from_iter(lanes.iter().flat_map(|lane| (0..lane.ty.bytes()).map(|place| source_of(lane, place))));
    bytes.chunks_exact(ty.lane().bytes() as usize).take(ty.lanes()).map(|own| joined(own, ty.lane())).collect()
}

fn rename(expr: &mut Expr, new_index: &mut impl FnMut(usize) -> usize) {
    if let Kind::Variable(index) = &mut expr.kind {
        *index = new_index(*index);
    }
    expr.args.iter_mut().for_each(|arg| rename(arg, new_index));
}

impl Claim {
    fn lanes_in(&self, expr: &Expr) -> BTreeSet<usize> {
        let mut lanes = BTreeSet::new();
        expr.visit(&mut |expr| match expr.kind {
            Kind::Variable(index) if self.unknowns[index].is_lane => drop(lanes.insert(index)),
            _ => {}
        });
        lanes
    }

    /// The same for two lists of expressions that differ only in which lanes they name.
    fn shape<'e>(&self, exprs: impl Iterator<Item = &'e Expr>) -> Vec<Expr> {
        let (mut shape, mut seen) = (Vec::from_iter(exprs.cloned()), Vec::new());
        let mut by_first_use = |index: usize| match self.unknowns[index].is_lane {
            true => self.unknowns.len() + index_of(&mut seen, index),
            false => index,
        };
        shape.iter_mut().for_each(|expr| rename(expr, &mut by_first_use));
        shape
    }

    /// Keeps one obligation of each shape, with what is assumed of its lanes. A proof of that one serves the others.
    pub(super) fn without_repeats(mut self) -> Self {
        let apart = |own: Obligation| match own.left == truth() {
            true => {
                Vec::from_iter(conjuncts(own.right).into_iter().map(|right| Obligation { right, left: truth(), ..own }))
            }
            false => vec![own],
        };
        let obligations = Vec::from_iter(std::mem::take(&mut self.obligations).into_iter().flat_map(apart));
        let assumed = Vec::from_iter(self.assumptions.iter().map(|own| self.lanes_in(own)));
        let (mut shapes, mut kept) = (Vec::new(), BTreeSet::new());
        for obligation in obligations {
            let (mut lanes, mut known) = (&self.lanes_in(&obligation.left) | &self.lanes_in(&obligation.right), 0);
            while std::mem::replace(&mut known, lanes.len()) < lanes.len() {
                lanes = assumed.iter().fold(lanes, |all, own| if own.is_disjoint(&all) { all } else { &all | own });
            }
            let facts = self.assumptions.iter().zip(&assumed).filter(|own| !own.1.is_disjoint(&lanes)).map(|own| own.0);
            let shape = self.shape([&obligation.left, &obligation.right].into_iter().chain(facts));
            if !shapes.contains(&shape) {
                shapes.push(shape);
                kept.extend(lanes);
                self.obligations.push(obligation);
            }
        }
        let mut is_needed = assumed.iter().map(|lanes| lanes.is_subset(&kept));
        self.assumptions.retain(|_| is_needed.next() == Some(true));
        let used =
            Vec::from_iter((0..self.unknowns.len()).filter(|at| !self.unknowns[*at].is_lane || kept.contains(at)));
        let sides = self.obligations.iter_mut().flat_map(|own| [&mut own.left, &mut own.right]);
        for expr in sides.chain(&mut self.assumptions) {
            rename(expr, &mut |index| used.partition_point(|&other| other < index));
        }
        Self { unknowns: used.iter().map(|&index| self.unknowns[index].clone()).collect(), ..self }
    }
}
