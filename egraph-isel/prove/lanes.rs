//! What the operations across lanes mean, lane by lane.

use super::build::{apply, as_bits, binary, convert, number, with};
use super::prelude::*;

/// Lanes as the 64-bit words that hold them.
pub fn pack(lanes: &[Expr]) -> Vec<Expr> {
    let ty = lanes[0].ty;
    let word = |group: &[Expr]| {
        let mut whole = &group[0];
        while matches!(whole.op(), Some(Op::Trunc | Op::Bitcast)) {
            whole = &whole.args[0];
        }
        if whole.ty == Ty::I64 && unpack(std::slice::from_ref(whole), ty) == group {
            return whole.clone();
        }
        let placed = |(lane, index): (&Expr, u64)| {
            with(Op::Shl, &convert(lane, Op::Zext, Ty::I64).folded(), index * u64::from(ty.bits())).folded()
        };
        group.iter().zip(0..).map(placed).fold(number(Ty::I64, 0), |word, lane| binary(Op::Or, &word, &lane).folded())
    };
    lanes.chunks(64 / ty.bits() as usize).map(word).collect()
}

pub fn unpack(words: &[Expr], lane: Ty) -> Vec<Expr> {
    let shifted = |word: &Expr, start: u64| if start == 0 { word.clone() } else { with(Op::LShr, word, start) };
    let starts = || (0..64).step_by(lane.bits() as usize);
    words.iter().flat_map(|word| starts().map(move |start| convert(&shifted(word, start), Op::Zext, lane))).collect()
}

/// The same bits as the lanes of another type, as far as they reach.
pub fn regroup(lanes: &[Expr], ty: Ty) -> Vec<Expr> {
    let mut all = match lanes[0].ty.bits() == ty.bits() {
        true => Vec::from_iter(lanes.iter().map(|own| convert(own, Op::Zext, ty.lane()))),
        false => unpack(&pack(lanes), ty.lane()),
    };
    all.truncate(ty.lanes());
    all
}

/// The lane of a number that may be unknown. Numbers wrap around.
pub fn pick(lanes: &[Expr], index: &Expr) -> Expr {
    if let Kind::Literal(known) = index.kind {
        return lanes[known as usize % lanes.len()].clone();
    }
    let (ty, index) = (lanes[0].ty, convert(index, Op::Zext, Ty::I64));
    let start = with(Op::Shl, &with(Op::And, &index, lanes.len() as u64 - 1), ty.bits().ilog2().into());
    let reaches = |place: u64| binary(Op::Ule, &number(Ty::I64, 64 * place), &start);
    let words = pack(lanes);
    let step = |rest: Expr, (word, place)| apply(Op::Select, Ty::I64, [&reaches(place), word, &rest]);
    let word = words[1..].iter().zip(1..).fold(words[0].clone(), step);
    convert(&binary(Op::LShr, &word, &with(Op::And, &start, 63)), Op::Zext, ty)
}

/// `args` holds the lanes of each operand; a scalar has one.
pub fn across(op: Op, ty: Ty, args: &[Vec<Expr>]) -> Vec<Expr> {
    let (first, last) = (&args[0], &args[args.len() - 1][0]);
    let (both, places) = (args[..args.len().min(2)].concat(), 0..ty.lanes() as u64);
    match op {
        Op::HighHalf => first[ty.lanes()..].into(),
        Op::Lane => vec![pick(first, last)],
        Op::WithLane => {
            let wanted = with(Op::And, last, first.len() as u64 - 1).folded();
            let replace =
                |(old, place)| apply(Op::Select, ty.lane(), [&with(Op::Eq, &wanted, place), &args[1][0], old]);
            first.iter().zip(0..).map(replace).collect()
        }
        Op::Shuffle => {
            let byte = |index: u64| with(Op::And, &with(Op::LShr, last, 8 * index).folded(), 0xff).folded();
            let source = |place: u64| binary(Op::Add, &byte(place % 4), &with(Op::Mul, &byte(4), place / 4).folded());
            places.map(|place| pick(&both, &source(place).folded())).collect()
        }
        Op::Permute => args[2].iter().map(|index| pick(&both, index)).collect(),
        Op::Signs => {
            let sign = |(lane, place): (&Expr, u64)| {
                with(Op::Shl, &convert(&with(Op::Slt, &as_bits(lane), 0), Op::Zext, Ty::I64), place)
            };
            let gather = |group: &[Expr]| {
                group.iter().zip(0..).map(sign).fold(number(Ty::I64, 0), |word, bit| binary(Op::Or, &word, &bit))
            };
            let mut words = Vec::from_iter(first.chunks(64).map(gather));
            words.resize(ty.bytes().div_ceil(8) as usize, number(Ty::I64, 0));
            unpack(&words, ty.lane())
        }
        Op::HalfOf => {
            let is_upper = convert(last, Op::Zext, Ty::I1);
            let (lower, upper) = first.split_at(ty.lanes());
            lower.iter().zip(upper).map(|(low, high)| apply(Op::Select, ty.lane(), [&is_upper, high, low])).collect()
        }
        _ => both,
    }
    .into_iter()
    .take(ty.lanes())
    .collect()
}
