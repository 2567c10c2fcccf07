//! Each pure operation on one lane, in the few kinds of nodes that terms have.

use super::floats;
use super::term::{Kind, Term, Terms};
use crate::ops::{Op, Shape};

/// The result has `bits` bits. A partial operation gives what SMT-LIB says. Operands that double in width have at most 64 bits.
pub fn apply(terms: &Terms, op: Op, bits: u32, args: &[Term]) -> Term {
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    let pick = |is_signed, first, second| terms.select(terms.less(is_signed, a, b), first, second);
    match op {
        Op::Add => terms.add(a, b),
        Op::Sub => terms.sub(a, b),
        Op::Mul => terms.mul(a, b),
        Op::SMulHigh | Op::UMulHigh => {
            let [a, b] = [a, b].map(|term| terms.resize(term, 2 * bits, op == Op::SMulHigh));
            terms.extract(terms.mul(a, b), bits, bits)
        }
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => terms.divide(op, a, b),
        Op::SDivExact => terms.divide(Op::SDiv, a, b),
        Op::UDivExact => terms.divide(Op::UDiv, a, b),
        Op::WideDiv => terms.trunc(terms.divide(Op::UDiv, terms.concat(&[b, a]), terms.zext(args[2], 2 * bits)), bits),
        // All spaces lie in one memory, each at its own addresses.
        Op::InSpace | Op::ToSpace | Op::Bitcast | Op::Splat => a,
        Op::And | Op::Or | Op::Xor => terms.bitwise(op, a, b),
        Op::OrDisjoint => terms.or(a, b),
        Op::Shl | Op::LShr | Op::AShr => terms.shift(op, a, b),
        Op::Rotl | Op::Rotr => funnel(terms, op == Op::Rotl, a, a, b),
        Op::Fshl | Op::Fshr => funnel(terms, op == Op::Fshl, a, b, args[2]),
        Op::Clz | Op::Ctz | Op::Popcount => terms.apply(Kind::Integer(op), bits, &[a]),
        Op::Bswap => reverse(terms, a, 8.min(bits)),
        Op::Bitreverse => reverse(terms, a, 1),
        Op::Abs => terms.select(terms.less(true, a, a.like(0)), terms.scale(a, u128::MAX), a),
        Op::SMin | Op::UMin | Op::SMax | Op::UMax if a < b => apply(terms, op, bits, &[b, a]),
        Op::SMin | Op::UMin => pick(op == Op::SMin, a, b),
        Op::SMax | Op::UMax => pick(op == Op::SMax, b, a),
        Op::UAddSat => terms.select(terms.overflows(Op::Add, false, a, b), a.like(u128::MAX), terms.add(a, b)),
        Op::USubSat => pick(false, a.like(0), terms.sub(a, b)),
        Op::SAddSat | Op::SSubSat => {
            let plain = if op == Op::SAddSat { Op::Add } else { Op::Sub };
            terms.select(terms.overflows(plain, true, a, b), signed_limit(terms, a), apply(terms, plain, bits, args))
        }
        Op::Eq => terms.eq(a, b),
        Op::Ne => terms.ne(a, b),
        Op::Slt | Op::Ult => terms.less(op == Op::Slt, a, b),
        Op::Sle | Op::Ule => terms.less(op == Op::Sle, b, a).negated(),
        Op::Select => terms.select(a, b, args[2]),
        Op::Const | Op::Trunc | Op::Zext | Op::ZextNonneg | Op::Sext => terms.resize(a, bits, op == Op::Sext),
        _ if op.shape() == Shape::Overflow => terms.overflows(op.checked().0, op.checked().1, a, b),
        Op::SCmp | Op::UCmp => {
            let [above, below] =
                [(b, a), (a, b)].map(|(low, high)| terms.zext(terms.less(op == Op::SCmp, low, high), bits));
            terms.sub(above, below)
        }
        Op::SShlSat | Op::UShlSat => {
            let (shifted, is_signed) = (terms.shift(Op::Shl, a, b), op == Op::SShlSat);
            let back = terms.shift(if is_signed { Op::AShr } else { Op::LShr }, shifted, b);
            terms.select(terms.eq(back, a), shifted, if is_signed { signed_limit(terms, a) } else { a.like(u128::MAX) })
        }
        Op::BuildPair => terms.concat(args),
        Op::LowPart | Op::HighPart => terms.extract(a, if op == Op::LowPart { 0 } else { bits }, bits),
        Op::FromBFloat => terms.concat(&[a.like(0), a]),
        Op::IsClass | Op::FromHalf => terms.apply(Kind::Function(op.name()), bits, args),
        _ if op.shape() == Shape::FloatCompare => floats::compare(terms, floats::outcomes(op), a, b),
        _ => floats::apply(terms, op, bits, args),
    }
}

/// The least or the greatest signed number, whichever has the sign of `like`.
pub fn signed_limit(terms: &Terms, like: Term) -> Term {
    let least = like.like(1 << (like.bits - 1));
    terms.select(terms.less(true, like, like.like(0)), least, least.minus(1))
}

fn funnel(terms: &Terms, is_left: bool, high: Term, low: Term, count: Term) -> Term {
    let width = high.like(high.bits.into());
    let count = if high.bits == 1 { count.like(0) } else { terms.divide(Op::URem, count, width) };
    let rest = terms.sub(width, count);
    let (up, down) = if is_left { (count, rest) } else { (rest, count) };
    terms.or(terms.shift(Op::Shl, high, up), terms.shift(Op::LShr, low, down))
}

fn reverse(terms: &Terms, term: Term, unit: u32) -> Term {
    terms.concat(&Vec::from_iter((0..term.bits / unit).rev().map(|index| terms.extract(term, index * unit, unit))))
}
