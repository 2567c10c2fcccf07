//! Any movement of bytes between vectors: as halves and truncations, which rules look into, and as instructions.

use super::build::constant_register;
use super::search::{Plan, Search, inputs, run_of};
use crate::translate::parts::Byte;
use crate::translate::prelude::*;
use crate::translate::values::{
    extract_lane, half, is_packed_type, join_halves, operands_of, register_type, regroup, splat,
};

/// For each byte, the vector and the offset that it comes from, unless any will do.
pub fn gather(t: &mut Translator, ty: Ty, wanted: impl Iterator<Item = Option<(Value, usize)>>) -> Value {
    let known = t.b.function.values.len();
    let wanted = Vec::from_iter(wanted.map(|from| from.map_or(Byte::Any, |(vector, at)| origin(t.b, vector, at))));
    let earlier = |&byte: &Byte| match byte {
        // What did not matter to the shuffle that made a value may matter to another that yields it too.
        Byte::Of(vector, at) => {
            t.gathered.get(&vector).map(|bytes| bytes[at]).filter(|&own| own != Byte::Any).unwrap_or(byte)
        }
        _ => byte,
    };
    let composed = Vec::from_iter(wanted.iter().map(earlier));
    let mut ints = arrange(t, ty.as_ints(), &wanted);
    // A chain of shuffles may come to one instruction.
    if composed != wanted && is_cheap(t, ty, &composed) {
        let whole = arrange(t, ty.as_ints(), &composed);
        ints = t.b.either(whole, ints);
    }
    remember(t, ints, &composed, known);
    regroup(t.b, ints, ty)
}

/// Notes where the bytes of a new value first lay. Later shuffles see its halves, if it is made of them.
fn remember(t: &mut Translator, value: Value, bytes: &[Byte], known: usize) {
    if let Some(&[low, high]) = operands_of(t.b, Op::Halves, value).as_deref()
        && t.b.ty(low).is_vector()
    {
        let (lower, upper) = bytes.split_at(bytes.len() / 2);
        remember(t, low, lower, known);
        remember(t, high, upper, known);
    } else if value.index() >= known
        && origin(t.b, value, 0) == Byte::Of(value, 0)
        && t.b.function.constant(value).is_none()
    {
        t.gathered.entry(value).or_insert_with(|| bytes.into());
    }
}

fn is_cheap(t: &Translator, ty: Ty, wanted: &[Byte]) -> bool {
    let (part, search) = (register_type(t.cx, ty.as_ints()), Search::new(t.cx));
    let is_found = |bytes: &[Byte]| {
        plain_run(t.b, bytes).is_some()
            || in_whole(t.cx, part, bytes).is_some_and(|bytes| search.in_one_step(&bytes).is_some())
    };
    part.is_vector() && wanted.chunks(part.bytes() as usize).all(is_found)
}

/// The bytes of the whole register that holds a vector.
fn in_whole(cx: &Context, ty: Ty, wanted: &[Byte]) -> Option<Vec<Byte>> {
    let (registers, mut wanted) = (&cx.isa.registers, wanted.to_vec());
    wanted.resize(registers.banks[registers.bank_of(ty)?].widest().bytes() as usize, Byte::Any);
    Some(wanted)
}

/// Follows a byte back through the operations that only rename it.
fn origin(b: &Builder, vector: Value, at: usize) -> Byte {
    let (definition, bytes) = (&b.function.values[vector], b.ty(vector).bytes() as usize);
    match (definition.op, &definition.args[..]) {
        (Op::Const, _) if definition.immediate == 0 => Byte::Zero,
        (_, &[first, ..]) if !b.ty(first).is_vector() => Byte::Of(vector, at),
        (Op::Regroup | Op::Bitcast | Op::LowHalf, &[whole]) => origin(b, whole, at),
        (Op::HighHalf, &[whole]) => origin(b, whole, bytes + at),
        (Op::Halves, halves) => origin(b, halves[2 * at / bytes], at % (bytes / 2)),
        _ => Byte::Of(vector, at),
    }
}

/// The value of a run. Where its vector is shorter, that is repeated.
fn slice(t: &mut Translator, start: Byte, ty: Ty) -> Value {
    let Byte::Of(mut part, at) = start else { return t.b.constant(ty, 0) };
    let (own, bytes) = (t.b.ty(part), ty.bytes());
    if !ty.is_vector() && own.bytes() > bytes && (own.bytes() / bytes) as usize <= Ty::MAX_LANES {
        let lanes = regroup(t.b, part, ty.filling(own.bytes()));
        return extract_lane(t, lanes, at / bytes as usize);
    }
    if ty.is_vector() && own.bytes() > bytes && (own.bytes() / ty.lane().bytes()) as usize <= Ty::MAX_LANES {
        part = regroup(t.b, part, ty.filling(own.bytes()));
    }
    while t.b.ty(part).bytes() != bytes {
        let own = t.b.ty(part);
        part = match own.bytes() > bytes {
            true if own.lanes() == 1 => regroup(t.b, part, Ty::I8.filling(own.bytes())),
            true => half(t.b, part, at & (own.bytes() as usize / 2) != 0),
            false => join_halves(t.b, [part; 2]),
        };
    }
    regroup(t.b, part, ty)
}

/// A run that needs no repeating.
fn plain_run(b: &Builder, wanted: &[Byte]) -> Option<Byte> {
    let is_long_enough =
        |start: &Byte| !matches!(start, Byte::Of(own, _) if (b.ty(*own).bytes() as usize) < wanted.len());
    run_of(wanted, wanted.len()).filter(is_long_enough)
}

fn arrange(t: &mut Translator, ty: Ty, wanted: &[Byte]) -> Value {
    if let Some(start) = plain_run(t.b, wanted) {
        return slice(t, start, ty);
    } else if !ty.is_vector() {
        let bytes = arrange(t, Ty::I8.filling(ty.bytes()), wanted);
        return regroup(t.b, bytes, ty);
    }
    let term = as_halves(t, ty, wanted).or_else(|| as_truncation(t, ty, wanted)).or_else(|| as_splat(t, ty, wanted));
    let found = if (t.cx.holds)(ty) { in_register(t, ty, wanted, term.is_none()) } else { None };
    // The halves of a pair are registers of their own, and come together for free.
    let is_pair = is_packed_type(t.cx, ty) && !t.cx.isa.registers.share_bank(ty, ty.half()) && ty.bytes() == 8;
    let term = term.or_else(|| {
        let (low, high) = wanted.split_at(wanted.len() / 2);
        let halves = (found.is_none() || is_pair).then(|| [low, high].map(|half| arrange(t, ty.half(), half)))?;
        Some(join_halves(t.b, halves))
    });
    term.into_iter().chain(found).reduce(|term, found| t.b.either(term, found)).expect("halves can be arranged")
}

fn as_halves(t: &mut Translator, ty: Ty, wanted: &[Byte]) -> Option<Value> {
    let (low, high) = wanted.split_at(wanted.len() / 2);
    let halves = [plain_run(t.b, low)?, plain_run(t.b, high)?].map(|start| slice(t, start, ty.half()));
    Some(join_halves(t.b, halves))
}

/// Every other lane is a half of a lane that is twice as wide.
fn as_truncation(t: &mut Translator, ty: Ty, wanted: &[Byte]) -> Option<Value> {
    let (wide, size) = (ty.with_lane(Ty::holding(2 * ty.bits())), ty.lane().bytes() as usize);
    if wide == ty || !(t.cx.knows)(Op::Trunc, wide, ty) {
        return None;
    }
    [0, 1].into_iter().find_map(|odd: usize| {
        let byte = |at: usize| if at / size % 2 == odd { wanted[at / size / 2 * size + at % size] } else { Byte::Any };
        let spread = Vec::from_iter((0..2 * wanted.len()).map(byte));
        let lanes =
            plain_run(t.b, &spread).map(|start| slice(t, start, wide)).or_else(|| as_halves(t, wide, &spread))?;
        let lowered = t.b.with(Op::LShr, lanes, 8 * (odd * size) as u64);
        Some(t.b.compute(Op::Trunc, ty, &[lowered]))
    })
}

fn as_splat(t: &mut Translator, ty: Ty, wanted: &[Byte]) -> Option<Value> {
    let mut lanes = wanted.chunks(ty.lane().bytes() as usize).filter(|lane| lane.iter().any(|&byte| byte != Byte::Any));
    let first = lanes.next()?;
    let start = plain_run(t.b, first).filter(|_| lanes.all(|lane| lane == first))?;
    let lane = slice(t, start, ty.lane());
    Some(splat(t.b, lane, ty))
}

/// By a search, or else, if `must`, by a table of the bytes' numbers.
fn in_register(t: &mut Translator, ty: Ty, wanted: &[Byte], must: bool) -> Option<Value> {
    let wanted = in_whole(t.cx, ty, wanted)?;
    let whole = Ty::I8.times(wanted.len());
    if let Some(plan) = run_of(&wanted, wanted.len()).is_none().then(|| Search::new(t.cx).plan(&wanted)).flatten() {
        return Some(carry_out(t, &plan, ty));
    }
    let permuted = (must && (t.cx.knows)(Op::Permute, whole, whole)).then(|| permute(t, whole, &wanted))?;
    Some(slice(t, Byte::Of(permuted, 0), ty))
}

/// An instruction takes and yields whatever lies in its registers, so the type is only a name.
fn carry_out(t: &mut Translator, plan: &Plan, ty: Ty) -> Value {
    let (last, plans) = match *plan {
        Plan::Given(Byte::Of(own, 0)) if t.cx.isa.registers.share_bank(t.b.ty(own), ty) => return own,
        Plan::Given(start) => return slice(t, start, ty),
        Plan::Move(last, ref plans) => (last, plans),
    };
    let (sizes, is_idle) = (last.sizes(t.cx.isa), |plan: &Plan| matches!(plan, Plan::Given(Byte::Any)));
    let mut source = |(operand, plan): &(usize, Plan)| (*operand, carry_out(t, plan, Ty::I8.filling(sizes[*operand])));
    let mut sources = Vec::from_iter(plans.iter().filter(|own| !is_idle(&own.1)).map(&mut source));
    // A source of which no byte is wanted may be any register at hand.
    for idle in plans.iter().filter(|own| is_idle(&own.1)) {
        let other = sources.iter().find(|other| sizes[other.0] == sizes[idle.0]).map(|other| (idle.0, other.1));
        sources.push(other.unwrap_or_else(|| source(idle)));
    }
    let inputs = inputs(t.b, t.cx.isa, last, &sources);
    let Some(is_high) = last.half else { return t.b.instruction(last.id, ty, &inputs) };
    let pair = t.b.instruction(last.id, Ty::I8.times(2 * last.bytes.len()), &inputs);
    let register = half(t.b, pair, is_high);
    slice(t, Byte::Of(register, 0), ty)
}

fn permute(t: &mut Translator, ty: Ty, wanted: &[Byte]) -> Value {
    let size = wanted.len();
    let register = |byte: Byte| if let Byte::Of(own, at) = byte { Byte::Of(own, at - at % size) } else { byte };
    let mut sources = Vec::new();
    for source in wanted.iter().filter(|&&byte| byte != Byte::Any).map(|&byte| register(byte)) {
        sources.extend((!sources.contains(&source)).then_some(source));
    }
    if sources.len() > 2 {
        let is_late = |byte: Byte| sources[sources.len() / 2..].contains(&register(byte));
        let sides = [false, true].map(|side| {
            arrange(
                t,
                ty,
                &Vec::from_iter(wanted.iter().map(|&byte| if is_late(byte) == side { byte } else { Byte::Any })),
            )
        });
        let side = |(at, &byte): (usize, &Byte)| (byte != Byte::Any).then(|| (sides[usize::from(is_late(byte))], at));
        return gather(t, ty, wanted.iter().enumerate().map(side));
    }
    let number = |&byte: &Byte| {
        let at = if let Byte::Of(_, at) = byte { at % size } else { 0 };
        Some((sources.iter().position(|&source| source == register(byte))? * size + at) as u64)
    };
    let numbers = constant_register(t, &Vec::from_iter(wanted.iter().map(number)), ty);
    let registers = Vec::from_iter(sources.iter().map(|&source| slice(t, source, ty)));
    // No number picks from a second source, so any will do.
    let others = if let [_, second] = registers[..] { vec![second] } else { vec![registers[0], t.b.constant(ty, 0)] };
    let permuted =
        Vec::from_iter(others.into_iter().map(|other| t.b.compute(Op::Permute, ty, &[registers[0], other, numbers])));
    t.b.either(permuted[0], permuted[permuted.len() - 1])
}
