//! The instructions that only move bytes, found by following each byte through their meanings.

use crate::ops::evaluate;
use crate::rules::instruction::Instruction;
use crate::rules::isa::{Isa, Permutation};
use crate::rules::operand::Role;
use crate::rules::prelude::*;

/// An instruction with more choices of its numbers is left out.
const MOST_CHOICES: usize = 256;

/// For each byte, the operand and the byte of it, or `None` for a zero.
type Bytes = Vec<Option<(u8, u8)>>;

struct Tracer<'a> {
    numbers: &'a [Option<u64>],
    indices: Vec<u64>,
}

impl Isa {
    /// The cheapest come first.
    pub fn permutations(&self) -> &[Permutation] {
        self.permutations.get_or_init(|| {
            let mut all =
                Vec::from_iter(self.instructions.iter().zip(0..).flat_map(|(own, id)| of(self, own, InstId(id))));
            all.sort_by_key(|own| own.cost(self));
            let mut seen = Set::default();
            all.retain(|own| seen.insert((own.bytes.clone(), own.sizes(self), self[own.id].requires)));
            all
        })
    }
}

impl Permutation {
    /// In bytes, with the constants that it takes in registers and the chance that a tied source is copied.
    pub fn cost(&self, isa: &Isa) -> u32 {
        let operands = isa[self.id].operands.iter().zip(&self.numbers);
        let constants = operands.filter(|own| own.1.is_some()).filter_map(|own| own.0.role.register_type());
        isa[self.id].size
            + constants.map(|ty| if ty.is_vector() { 8 } else { 4 }).sum::<u32>()
            + u32::from(isa[self.id].tied_operand().is_some() || self.half.is_some())
    }

    /// The bytes of each operand that is a source, and otherwise 0.
    pub fn sizes(&self, isa: &Isa) -> Vec<u32> {
        let size = |role| if let Role::Use { ty, .. } = role { Ty::bytes(ty) } else { 0 };
        let operands = isa[self.id].operands.iter().zip(&self.numbers);
        operands.map(|(operand, number)| if number.is_some() { 0 } else { size(operand.role) }).collect()
    }
}

fn of(isa: &Isa, record: &Instruction, id: InstId) -> Vec<Permutation> {
    let is_usable = record.effect.is_none() && !record.is_by_name && record.ban.is_none() && record.size > 0;
    if !is_usable || !record.meaning.ty.is_vector() || record.meaning.ty.bits() < 8 {
        return Vec::new();
    }
    // One that computes shows it with any numbers.
    let is_number = |index: usize| match record.operands[index].role {
        Role::Def { .. } => false,
        Role::Use { ty, .. } => !ty.is_vector() || record.control == Some(index),
        _ => true,
    };
    let zeros = Vec::from_iter((0..record.operands.len()).map(|index| is_number(index).then_some(0)));
    let sources = record.operands.iter().filter_map(|own| own.role.register_type()).filter(|ty| ty.is_vector());
    let length = sources.map(Ty::bytes).min().unwrap_or(0);
    let value = if record.meaning.kind == Kind::Provided { &record.meaning.args[1] } else { &record.meaning };
    if (Tracer { numbers: &zeros, indices: Vec::new() }).byte(value, 0).is_none() {
        return Vec::new();
    }
    let mut choices = vec![Vec::new()];
    for (index, operand) in record.operands.iter().enumerate() {
        let values = match operand.role {
            Role::Immediate(range) => {
                (range.min..=range.max).step_by(range.step as usize).take(MOST_CHOICES + 1).map(Some).collect()
            }
            // A scalar beside vectors is a count of bytes or lanes.
            _ if is_number(index) => (0..length.into()).map(Some).collect(),
            _ => vec![None],
        };
        if choices.len() * values.len() > MOST_CHOICES {
            return Vec::new();
        }
        let extend = |earlier: &Vec<_>, value: &Option<i64>| [&earlier[..], &[value.map(|own| own as u64)]].concat();
        choices = choices.iter().flat_map(|earlier| values.iter().map(|value| extend(earlier, value))).collect();
    }
    let trace = |numbers: Vec<Option<u64>>| {
        let bytes = Tracer { numbers: &numbers, indices: Vec::new() }.bytes(&record.meaning)?;
        Some(Permutation { id, numbers, bytes, half: None })
    };
    let mut all = Vec::from_iter(choices.into_iter().filter_map(trace));
    let bank = isa.registers.bank_of(record.meaning.ty);
    if isa.registers.all.iter().any(|own| Some(own.bank) == bank && own.units.iter().count() == 2) {
        let halves = |whole: &Permutation| {
            let (low, high) = whole.bytes.split_at(whole.bytes.len() / 2);
            [(low, false), (high, true)].map(|(bytes, is_high)| Permutation {
                id,
                numbers: whole.numbers.clone(),
                bytes: bytes.into(),
                half: Some(is_high),
            })
        };
        all.extend(Vec::from_iter(all.iter().flat_map(halves)));
    }
    all
}

impl Tracer<'_> {
    fn number(&self, expr: &Expr) -> Option<u64> {
        let bits = match expr.kind {
            Kind::Literal(bits) => bits,
            Kind::Variable(index) => self.numbers[index]?,
            Kind::Index(depth) => self.indices[depth],
            // A vector that is a number has that in each lane.
            Kind::Op(Op::Const | Op::Lane) => self.number(&expr.args[0])?,
            Kind::Op(op) if !expr.ty.is_pair() && !expr.operand_type().is_pair() => {
                let mut args = [0; 3];
                for (place, arg) in args.iter_mut().zip(&expr.args) {
                    *place = self.number(arg)?;
                }
                evaluate(op, expr.ty, expr.operand_type(), &args)?
            }
            _ => return None,
        };
        Some(bits & expr.ty.mask())
    }

    fn bytes(&mut self, expr: &Expr) -> Option<Bytes> {
        (0..expr.ty.bytes() as usize).map(|byte| self.byte(expr, byte)).collect()
    }

    fn byte(&mut self, expr: &Expr, byte: usize) -> Option<Option<(u8, u8)>> {
        let (args, size) = (&expr.args, expr.ty.lane().bytes() as usize);
        let (lane, within, whole) = (byte / size, byte % size, expr.ty.bytes() as usize);
        let number = |index: usize, below: usize| Some(self.number(&args[index])? as usize % below);
        let (from, byte) = match expr.kind {
            _ if expr.ty.bits() < 8 => return None,
            Kind::Variable(index) if self.numbers[index].is_none() => return Some(Some((index as u8, byte as u8))),
            Kind::EachLane => {
                self.indices.push(lane as u64);
                let found = self.byte(&args[0], within);
                self.indices.pop();
                return found;
            }
            Kind::Op(Op::Regroup | Op::LowHalf) => (0, byte),
            Kind::Op(Op::HighHalf) => (0, byte + whole),
            Kind::Op(Op::HalfOf) => (0, byte + whole * number(1, 2)?),
            Kind::Op(Op::Halves) => (2 * byte / whole, byte % (whole / 2)),
            Kind::Op(Op::Splat) => (0, within),
            Kind::Op(Op::Lane) => (0, number(1, args[0].ty.lanes())? * size + within),
            Kind::Op(Op::WithLane) if number(2, expr.ty.lanes())? == lane => (1, within),
            Kind::Op(Op::WithLane) => (0, byte),
            Kind::Provided if number(0, 2)? == 1 => (1, byte),
            Kind::Op(Op::Select) => (2 - number(0, 2)?, byte),
            Kind::Op(Op::Shuffle) => {
                let code = self.number(&args[2])?.to_le_bytes().map(usize::from);
                let source = (code[lane % 4] + lane / 4 * code[4]) * size % (2 * whole) + within;
                (source / whole, source % whole)
            }
            Kind::Op(Op::Trunc | Op::Zext) if args[0].ty.bits() >= 8 => match args[0].ty.lane().bytes() as usize {
                own if within < own => (0, lane * own + within),
                _ => return Some(None),
            },
            Kind::Op(op @ (Op::Shl | Op::LShr | Op::Rotr)) if number(1, 8)? == 0 => {
                let count = self.number(&args[1])? as usize / 8;
                let source = match op {
                    Op::Shl => within.wrapping_sub(count),
                    Op::LShr => within.saturating_add(count),
                    _ => (within + count) % size,
                };
                if source >= size {
                    return Some(None);
                }
                (0, lane * size + source)
            }
            Kind::Op(Op::Bswap) => (0, byte ^ (size - 1)),
            _ => return (self.number(expr)? == 0).then_some(None),
        };
        self.byte(&args[from], byte)
    }
}
