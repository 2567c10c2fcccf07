//! Any movement of bytes between registers, as the regular patterns that `shuffle` stands for or else as a `permute`.

use super::super::Translator;
use super::{SHORT, Vector};
use crate::diagnostic::Result;
use crate::ir::{self, ConstKind};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

const BYTES: usize = SHORT as usize;

/// For each byte of a short register, the register and the byte that it comes from, unless any will do.
type Wanted = [Option<(Value, usize)>; BYTES];

/// The numbers of the first four lanes, and what each further four add. Those that a short vector lacks are 0.
#[derive(Clone, Copy)]
struct Pattern([usize; 4], usize);

impl Pattern {
    fn lane(self, index: usize) -> usize {
        self.0[index % 4] + index / 4 * self.1
    }

    fn code(self, lanes: usize) -> u64 {
        let bytes = self.0.into_iter().chain([self.1]).take(if lanes > 4 { 5 } else { lanes });
        bytes.enumerate().map(|(index, byte)| (byte as u64) << (8 * index)).sum()
    }

    fn interleaving(lanes: usize, is_upper: bool) -> Self {
        let start = usize::from(is_upper) * lanes / 2;
        Self([start, lanes + start, start + 1, lanes + start + 1], 2)
    }

    /// The patterns for two operands that a target with `shuffle` has: interleaving, picking and packing.
    fn regular(lanes: usize) -> impl Iterator<Item = Self> {
        [0, 1].into_iter().flat_map(move |odd| {
            let (picking, packing) = (
                Self([0, 2, 4, 6].map(|lane| lane + odd), 8),
                Self([0, lanes, 2, lanes + 2].map(|lane| lane + odd), 4),
            );
            [Self::interleaving(lanes, odd == 1), picking, packing]
        })
    }
}

impl Translator<'_> {
    fn is_zeros(&self, register: Value) -> bool {
        self.b.function.constant(register) == Some(0)
    }

    fn shuffled(&mut self, ty: Ty, operands: [Value; 2], pattern: Pattern) -> Value {
        let first = self.regroup(operands[0], ty);
        let second = if operands[0] == operands[1] { first } else { self.regroup(operands[1], ty) };
        self.with_number(Op::Shuffle, ty, &[first, second], pattern.code(ty.lanes()))
    }

    pub(super) fn interleave(&mut self, low: Value, high: Value, is_upper: bool) -> Value {
        let ty = self.b.ty(low);
        self.shuffled(ty, [low, high], Pattern::interleaving(ty.lanes(), is_upper))
    }

    /// Whether lanes of `ty`, taken by their numbers from two registers, are what is wanted.
    fn gives(&self, wanted: &Wanted, ty: Ty, operands: [Value; 2], lane: impl Fn(usize) -> usize) -> bool {
        let size = ty.lane().bytes() as usize;
        wanted.iter().enumerate().all(|(byte, from)| {
            let at = lane(byte / size) * size + byte % size;
            from.is_none_or(|(source, own)| {
                operands.get(at / BYTES) == Some(&source) && (own == at % BYTES || self.is_zeros(source))
            })
        })
    }

    /// The one instruction that moves lanes of `ty` as wanted, if there is one.
    fn in_one_step(&mut self, wanted: &Wanted, ty: Ty, operands: [Value; 2]) -> Option<Value> {
        let (lanes, size, is_unary) = (ty.lanes(), ty.lane().bytes() as usize, operands[0] == operands[1]);
        let source = |index: usize| {
            let (register, byte) = wanted[index * size..][..size].iter().flatten().next()?;
            Some(byte / size + if *register == operands[0] { 0 } else { lanes })
        };
        let in_group =
            |place: usize| (place..lanes).step_by(4).find_map(|index| source(index)?.checked_sub(index - place));
        let groups = Pattern(
            [0, 1, 2, 3]
                .map(|place| in_group(place).unwrap_or(if lanes == 4 && !is_unary { place / 2 * 4 } else { 0 })),
            4,
        );
        let has_groups = match lanes {
            2 => true,
            _ if is_unary => groups.0.iter().all(|&lane| lane < 4),
            _ => lanes == 4 && groups.0.map(|lane| lane / 4) == [0, 0, 1, 1],
        };
        let repeated = (0..lanes).find_map(source).filter(|_| is_unary).map(|lane| Pattern([lane; 4], 0));
        let mut patterns = repeated.into_iter().chain(Pattern::regular(lanes)).chain(has_groups.then_some(groups));
        if let Some(pattern) = patterns.find(|pattern| self.gives(wanted, ty, operands, |index| pattern.lane(index))) {
            return Some(self.shuffled(ty, operands, pattern));
        }
        let (moved, from) =
            (0..lanes).find_map(|index| source(index).filter(|&from| from != index).map(|from| (index, from)))?;
        self.gives(wanted, ty, operands, |index| if index == moved { from } else { index }).then(|| {
            let [whole, other] = [operands[0], operands[from / lanes]].map(|operand| self.regroup(operand, ty));
            let lane = self.lane(other, from % lanes);
            self.with_lane(whole, lane, moved)
        })
    }

    /// Returns a short register of any type.
    pub(super) fn gather(&mut self, mut wanted: Wanted) -> Value {
        let (zeros, mut sources) = (self.b.constant(Ty::V16I8, 0), Vec::new());
        for (source, _) in wanted.iter_mut().flatten() {
            *source = Some(self.ungrouped(*source)).filter(|&own| !self.is_zeros(own)).unwrap_or(zeros);
            sources.extend((!sources.contains(source)).then_some(*source));
        }
        let [first, second] = match sources[..] {
            [] => return zeros,
            [only] if self.gives(&wanted, Ty::V16I8, [only; 2], |byte| byte) => return only,
            [only] => [only; 2],
            [first, second] => [first, second],
            _ => {
                let is_early = |source: Value| sources[..sources.len() / 2].contains(&source);
                let sides = [true, false]
                    .map(|side| self.gather(wanted.map(|from| from.filter(|from| is_early(from.0) == side))));
                return self
                    .gather(std::array::from_fn(|byte| Some((sides[usize::from(!is_early(wanted[byte]?.0))], byte))));
            }
        };
        for ty in [Ty::V2I64, Ty::V4I32, Ty::V8I16, Ty::V16I8] {
            if let Some(made) = [[first, second], [second, first]]
                .into_iter()
                .find_map(|operands| self.in_one_step(&wanted, ty, operands))
            {
                return made;
            }
        }
        // A window on two registers end to end, which is a plain shift if one of them is zeros.
        for operands in
            [[first, zeros], [zeros, first], [second, zeros], [zeros, second], [first, second], [second, first]]
        {
            if let Some(start) = (1..BYTES).find(|start| self.gives(&wanted, Ty::V16I8, operands, |byte| byte + start))
            {
                return self.shuffled(Ty::V16I8, operands, Pattern([0, 1, 2, 3].map(|byte| byte + start), 4));
            }
        }
        let numbers =
            wanted.map(|from| from.map(|(source, byte)| (byte + if source == first { 0 } else { BYTES }) as u64));
        let (numbers, [first, second]) =
            (self.constant_register(&numbers, Ty::V16I8), [first, second].map(|own| self.regroup(own, Ty::V16I8)));
        self.b.compute(Op::Permute, Ty::V16I8, &[first, second, numbers])
    }

    /// A vector of `count` lanes, each byte of which is the one that `source` names by its vector and its offset.
    fn rearranged(
        &mut self,
        vectors: &[Vector],
        count: usize,
        source: impl Fn(usize) -> Option<(usize, usize)>,
    ) -> Vector {
        let (lane, pieces) =
            (vectors[0].lane(&self.b), Vec::from_iter(vectors.iter().map(|own| self.short_registers(own))));
        let bytes = count * lane.bytes() as usize;
        let piece = |start: usize| {
            let from = |byte: usize| source(Some(start + byte).filter(|&at| at < bytes)?);
            self.gather(std::array::from_fn(|byte| {
                from(byte).map(|(vector, at)| (pieces[vector][at / BYTES], at % BYTES))
            }))
        };
        let made = Vec::from_iter((0..bytes).step_by(BYTES).map(piece));
        self.assembled(&made, count, lane)
    }

    pub(super) fn swap_bytes(&mut self, operand: ir::Value) -> Result<Vector> {
        let vector = self.vector(operand)?;
        let (last, count) = (vector.lane(&self.b).bytes() as usize - 1, vector.count);
        Ok(self.rearranged(&[vector], count, |byte| Some((0, byte ^ last))))
    }

    pub(super) fn shuffle_vectors(&mut self, inst: &ir::Inst) -> Result<Vector> {
        let (vectors, module) = (self.alike(&inst.operands[..2])?, self.module);
        let (each, lane, count) =
            (vectors[0].count, vectors[0].lane(&self.b), module.types.lanes(inst.ty).unwrap_or(1) as usize);
        let is_undefined = |value: ir::Value| matches!(module.constant(value), Some(ConstKind::Undefined));
        let pick = |index: usize| {
            let number = match module.constant(inst.operands[2])? {
                ConstKind::Aggregate(mask) => module
                    .integer(ir::Value::Const(mask[index]))
                    .filter(|_| !is_undefined(ir::Value::Const(mask[index])))?,
                _ => 0,
            };
            Some(number as usize % (2 * each)).filter(|number| !is_undefined(inst.operands[number / each]))
        };
        let is_first = (0..count).all(|index| pick(index).is_none_or(|number| number == 0));
        if let Some(scalar) = self.operands_of(Op::Splat, vectors[0].registers[0]).filter(|_| is_first) {
            return Ok(self.built(&vec![Some(scalar[0]); count], lane));
        }
        let size = lane.bytes() as usize;
        Ok(self.rearranged(&vectors, count, |byte| {
            pick(byte / size).map(|number| (number / each, number % each * size + byte % size))
        }))
    }
}
