//! Any movement of bytes between registers, as the regular patterns that `shuffle` stands for or else as a `permute`.

use super::shapes::constant_register;
use crate::translate::prelude::*;
use crate::translate::values::{SHORT, extract_lane, regroup, ungrouped, with_lane, with_number};

pub const BYTES: usize = SHORT as usize;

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
            let picking = Self([0, 2, 4, 6].map(|lane| lane + odd), 8);
            let packing = Self([0, lanes, 2, lanes + 2].map(|lane| lane + odd), 4);
            [Self::interleaving(lanes, odd == 1), picking, packing]
        })
    }
}

fn is_zeros(b: &Builder, register: Value) -> bool {
    b.function.constant(register) == Some(0)
}

fn shuffle_registers(b: &mut Builder, ty: Ty, operands: [Value; 2], pattern: Pattern) -> Value {
    let first = regroup(b, operands[0], ty);
    let second = if operands[0] == operands[1] { first } else { regroup(b, operands[1], ty) };
    with_number(b, Op::Shuffle, ty, &[first, second], pattern.code(ty.lanes()))
}

pub fn interleave(b: &mut Builder, low: Value, high: Value, is_upper: bool) -> Value {
    let ty = b.ty(low);
    shuffle_registers(b, ty, [low, high], Pattern::interleaving(ty.lanes(), is_upper))
}

/// Whether lanes of `ty`, taken by their numbers from two registers, are what is wanted.
fn shuffle_gives(b: &Builder, wanted: &Wanted, ty: Ty, operands: [Value; 2], lane: impl Fn(usize) -> usize) -> bool {
    let size = ty.lane().bytes() as usize;
    wanted.iter().enumerate().all(|(byte, from)| {
        let at = lane(byte / size) * size + byte % size;
        from.is_none_or(|(source, own)| {
            operands.get(at / BYTES) == Some(&source) && (own == at % BYTES || is_zeros(b, source))
        })
    })
}

/// The one instruction that moves lanes of `ty` as wanted, if there is one.
fn in_one_step(t: &mut Translator, wanted: &Wanted, ty: Ty, operands: [Value; 2]) -> Option<Value> {
    let (lanes, size, is_unary) = (ty.lanes(), ty.lane().bytes() as usize, operands[0] == operands[1]);
    let source = |index: usize| {
        let (register, byte) = wanted[index * size..][..size].iter().flatten().next()?;
        Some(byte / size + if *register == operands[0] { 0 } else { lanes })
    };
    let in_group = |place: usize| (place..lanes).step_by(4).find_map(|index| source(index)?.checked_sub(index - place));
    let spare = |place: usize| if lanes == 4 && !is_unary { place / 2 * 4 } else { 0 };
    let groups = Pattern([0, 1, 2, 3].map(|place| in_group(place).unwrap_or(spare(place))), 4);
    let has_groups = match lanes {
        2 => true,
        _ if is_unary => groups.0.iter().all(|&lane| lane < 4),
        _ => lanes == 4 && groups.0.map(|lane| lane / 4) == [0, 0, 1, 1],
    };
    let repeated = if is_unary { (0..lanes).find_map(source).map(|lane| Pattern([lane; 4], 0)) } else { None };
    let mut patterns = repeated.into_iter().chain(Pattern::regular(lanes)).chain(has_groups.then_some(groups));
    if let Some(pattern) =
        patterns.find(|pattern| shuffle_gives(t.b, wanted, ty, operands, |index| pattern.lane(index)))
    {
        return Some(shuffle_registers(t.b, ty, operands, pattern));
    }
    let (moved, from) =
        (0..lanes).find_map(|index| source(index).filter(|&from| from != index).map(|from| (index, from)))?;
    shuffle_gives(t.b, wanted, ty, operands, |index| if index == moved { from } else { index }).then(|| {
        let [whole, other] = [operands[0], operands[from / lanes]].map(|operand| regroup(t.b, operand, ty));
        let lane = extract_lane(t.b, other, from % lanes);
        with_lane(t, whole, lane, moved)
    })
}

/// Returns a short register of any type.
pub fn gather(t: &mut Translator, mut wanted: Wanted) -> Value {
    let (zeros, mut sources) = (t.b.constant(Ty::V16I8, 0), Vec::new());
    for (source, _) in wanted.iter_mut().flatten() {
        *source = Some(ungrouped(t.b, *source)).filter(|&own| !is_zeros(t.b, own)).unwrap_or(zeros);
        sources.extend((!sources.contains(source)).then_some(*source));
    }
    let [first, second] = match sources[..] {
        [] => return zeros,
        [only] if shuffle_gives(t.b, &wanted, Ty::V16I8, [only; 2], |byte| byte) => return only,
        [only] => [only; 2],
        [first, second] => [first, second],
        _ => {
            let is_early = |source: Value| sources[..sources.len() / 2].contains(&source);
            let sides =
                [true, false].map(|side| gather(t, wanted.map(|from| from.filter(|from| is_early(from.0) == side))));
            return gather(t, std::array::from_fn(|byte| Some((sides[usize::from(!is_early(wanted[byte]?.0))], byte))));
        }
    };
    for ty in [Ty::V2I64, Ty::V4I32, Ty::V8I16, Ty::V16I8] {
        if let Some(made) =
            [[first, second], [second, first]].into_iter().find_map(|operands| in_one_step(t, &wanted, ty, operands))
        {
            return made;
        }
    }
    // A window on two registers end to end, which is a plain shift if one of them is zeros.
    for operands in [[first, zeros], [zeros, first], [second, zeros], [zeros, second], [first, second], [second, first]]
    {
        if let Some(start) =
            (1..BYTES).find(|start| shuffle_gives(t.b, &wanted, Ty::V16I8, operands, |byte| byte + start))
        {
            return shuffle_registers(t.b, Ty::V16I8, operands, Pattern([0, 1, 2, 3].map(|byte| byte + start), 4));
        }
    }
    let numbers = wanted.map(|from| from.map(|(source, byte)| (byte + if source == first { 0 } else { BYTES }) as u64));
    let (numbers, [first, second]) =
        (constant_register(t, &numbers, Ty::V16I8), [first, second].map(|own| regroup(t.b, own, Ty::V16I8)));
    t.b.compute(Op::Permute, Ty::V16I8, &[first, second, numbers])
}
