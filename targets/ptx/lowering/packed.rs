//! Vectors of bytes and of halves, which stay in words: across edges, in memory, and where an instruction takes the word.
//!
//! Their parts are still their lanes. A word that lanes were cut from is remembered, so joining them again costs nothing.

use super::entries::Entry;
use super::templates::{apply_entry, apply_float_entry};
use crate::translate::part_parameters;
use crate::translate::prelude::*;

/// The type of the lanes, if a vector fills whole words with several each.
pub fn word_lane(cx: &Context, ty: TypeId) -> Option<Ty> {
    let Type::Vector(_, lane) = cx.module.types[ty] else { return None };
    let bits = cx.layout.bits(lane);
    (matches!(bits, 8 | 16) && cx.layout.bits(ty).is_multiple_of(32)).then(|| Ty::holding(bits))
}

fn split(t: &mut Translator, whole: Value, lane: Ty) -> Parts {
    let (bits, int) = (t.b.ty(whole).bits(), Ty::holding(lane.bits()));
    let cut = |start| {
        let lowered = t.b.with(Op::LShr, whole, u64::from(start));
        let own = t.b.resize(Op::Zext, lowered, int);
        t.b.bitcast(own, lane)
    };
    let lanes = Parts::from_iter((0..bits).step_by(lane.bits() as usize).map(cut));
    t.wholes.insert(lanes.clone(), Int { bits, limbs: one(whole) });
    lanes
}

fn join(t: &mut Translator, lanes: &[Value]) -> Value {
    if let Some(whole) = t.wholes.get(lanes) {
        return whole.top();
    }
    let bits = t.b.ty(lanes[0]).bits();
    let ty = Ty::holding(bits * lanes.len() as u32);
    let placed = lanes.iter().zip((0..).step_by(bits as usize)).map(|(&lane, start)| {
        let own = t.b.bitcast(lane, Ty::holding(bits));
        let own = t.b.resize(Op::Zext, own, ty);
        t.b.with(Op::Shl, own, start)
    });
    Parts::from_iter(placed).into_iter().reduce(|lower, upper| t.b.binary(Op::Or, lower, upper)).expect("it has lanes")
}

pub fn split_words(t: &mut Translator, words: &[Value], ty: TypeId) -> Parts {
    let lane = word_lane(t.cx, ty).expect("it lies in words");
    words.iter().flat_map(|&word| split(t, word, lane)).collect()
}

pub fn join_words(t: &mut Translator, lanes: &[Value]) -> Parts {
    lanes.chunks(4 / t.b.ty(lanes[0]).bytes() as usize).map(|own| join(t, own)).collect()
}

pub fn word_parameters(t: &mut Translator, block: BlockId, ty: TypeId) -> Result<Parts> {
    if word_lane(t.cx, ty).is_none() {
        return part_parameters(t, block, ty);
    }
    let words = Parts::from_iter((0..t.cx.layout.bits(ty) / 32).map(|_| t.b.param(block, Ty::I32)));
    let here = std::mem::replace(&mut t.b.block, block);
    let lanes = split_words(t, &words, ty);
    t.b.block = here;
    Ok(lanes)
}

pub fn word_arguments(t: &mut Translator, value: ir::Value) -> Result<Parts> {
    let parts = t.value(value)?;
    Ok(if word_lane(t.cx, t.cx.type_of(value)).is_some() { join_words(t, &parts) } else { parts })
}

/// An operation that can do several lanes at once.
pub fn packed_operation(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let cx = t.cx;
    if cx.module.types.lanes(inst.ty).is_none_or(|lanes| lanes % 2 != 0) {
        return Ok(None);
    }
    let (name, operands) = match (&inst.opcode, cx.called_intrinsic(inst)) {
        (Opcode::Float(op), _) => (format!("f{op:?}").to_lowercase(), &inst.operands[..]),
        (Opcode::Cast(CastOp::FloatTrunc), _) => return truncate_pairs(t, inst),
        (_, Some(Intrinsic::MultiplyAdd)) => ("fma".into(), &inst.operands[1..]),
        (_, Some(Intrinsic::Math(name, _))) if name != "fabs" => (name.into(), &inst.operands[1..]),
        _ if word_lane(cx, inst.ty).is_some() => return on_bits(t, inst),
        _ => return Ok(None),
    };
    let (lane, may_fuse) = (cx.module.types.lane(inst.ty), cx.contracts && inst.flags.contains(Flags::CONTRACT));
    let exact = format!("{name}.{}2", cx.module.types.show(lane));
    let fusible = may_fuse.then(|| Entry::available(cx, &format!("{exact}.contract"))).flatten();
    let Some(entry) = fusible.or_else(|| Entry::available(cx, &exact)) else { return Ok(None) };
    let (operands, mut parts) = (operands.iter().map(|&own| t.value(own)).collect::<Result<Vec<_>>>()?, Parts::new());
    for first in (0..operands[0].len()).step_by(2) {
        let args = Parts::from_iter(operands.iter().map(|lanes| join(t, &lanes[first..first + 2])));
        let pair = apply_float_entry(t, entry, &exact, &args, t.b.ty(args[0]))?[0];
        parts.extend(split(t, pair, t.b.ty(operands[0][0])));
    }
    Ok(Some(parts))
}

fn truncate_pairs(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let [from, to] =
        [t.cx.type_of(inst.operands[0]), inst.ty].map(|ty| t.cx.module.types.show(t.cx.module.types.lane(ty)));
    let name = format!("{from}2.to.{to}2");
    if Entry::available(t.cx, &name).is_none() {
        return Ok(None);
    }
    let mut words = Parts::new();
    for pair in t.value(inst.operands[0])?.chunks(2) {
        words.extend(apply_entry(t, &name, pair, &[Ty::I32])?);
    }
    Ok(Some(split_words(t, &words, inst.ty)))
}

/// The words of an operand, if they cost nothing.
fn whole_words(t: &mut Translator, operand: ir::Value) -> Result<Option<Parts>> {
    let lanes = t.value(operand)?;
    let is_constant = |own: &[Value]| own.iter().all(|&lane| t.b.function.constant(lane).is_some());
    let is_free =
        lanes.chunks(4 / t.b.ty(lanes[0]).bytes() as usize).all(|own| t.wholes.contains_key(own) || is_constant(own));
    Ok(is_free.then(|| join_words(t, &lanes)))
}

/// What treats a word's bits alike whichever lane they are in.
fn on_bits(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    const SIGNS: u64 = 0x8000_8000;
    let (op, operands, mask) = match (&inst.opcode, t.cx.called_intrinsic(inst)) {
        (Opcode::Binary(BinaryOp::And), _) => (Op::And, &inst.operands[..], None),
        (Opcode::Binary(BinaryOp::Or), _) => (Op::Or, &inst.operands[..], None),
        (Opcode::Binary(BinaryOp::Xor), _) => (Op::Xor, &inst.operands[..], None),
        (Opcode::FloatNegate, _) => (Op::Xor, &inst.operands[..], Some(SIGNS)),
        (_, Some(Intrinsic::Math(..))) => (Op::And, &inst.operands[1..], Some(!SIGNS)),
        (Opcode::Select, _) if t.cx.type_of(inst.operands[0]) == Types::BOOL => (Op::Select, &inst.operands[1..], None),
        (Opcode::Cast(CastOp::Bitcast), _) => return regroup_words(t, inst),
        (Opcode::Shuffle, _) if word_lane(t.cx, t.cx.type_of(inst.operands[0])).is_some() => return permute(t, inst),
        _ => return Ok(None),
    };
    let words = operands.iter().map(|&operand| whole_words(t, operand)).collect::<Result<Option<Vec<_>>>>()?;
    let Some(words) = words else { return Ok(None) };
    let condition = if op == Op::Select { Some(t.single(inst.operands[0])?) } else { None };
    let results = Parts::from_iter((0..words[0].len()).map(|index| match (mask, condition) {
        (Some(mask), _) => t.b.with(op, words[0][index], mask),
        (_, Some(condition)) => t.b.select(condition, words[0][index], words[1][index]),
        _ => t.b.binary(op, words[0][index], words[1][index]),
    }));
    Ok(Some(split_words(t, &results, inst.ty)))
}

/// A cast from a vector that lies in words, or whose lanes are words.
fn regroup_words(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (source, from) = (inst.operands[0], t.cx.type_of(inst.operands[0]));
    let words = match t.cx.layout.bits(t.cx.module.types.lane(from)) {
        32 => Some(t.value(source)?.into_iter().map(|own| t.b.bitcast(own, Ty::I32)).collect()),
        _ if word_lane(t.cx, from).is_some() => whole_words(t, source)?,
        _ => None,
    };
    Ok(words.map(|words| split_words(t, &words, inst.ty)))
}

/// A shuffle, if each word of its result takes its bytes from two words at most.
fn permute(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (Some(first), Some(second)) = (whole_words(t, inst.operands[0])?, whole_words(t, inst.operands[1])?) else {
        return Ok(None);
    };
    let (module, sources, bytes) =
        (t.cx.module, [first, second].concat(), t.cx.layout.size(t.cx.module.types.lane(inst.ty)));
    let lane_at = |index: u64| match module.constant(inst.operands[2]) {
        Some(ConstKind::Aggregate(mask)) => module.integer(ir::Value::Const(mask[index as usize])).unwrap_or(0),
        _ => 0,
    };
    let mut words = Parts::new();
    for start in (0..u64::from(t.cx.layout.bits(inst.ty) / 8)).step_by(4) {
        let (mut inputs, mut selector) = (Parts::new(), 0);
        for place in 0..4 {
            let byte = lane_at((start + place) / bytes).wrapping_mul(bytes).wrapping_add(place % bytes);
            let word = sources[(byte / 4) as usize % sources.len()];
            let side = inputs.iter().position(|&own| own == word).unwrap_or(inputs.len());
            inputs.extend((side == inputs.len()).then_some(word));
            selector |= (4 * side as u64 + byte % 4) << (4 * place);
        }
        words.push(match inputs[..] {
            [only] if selector == 0x3210 => only,
            [low, ..] if inputs.len() <= 2 => {
                let args = [low, inputs[inputs.len() - 1], t.b.constant(Ty::I64, selector)];
                t.b.instruction(t.cx.isa.built_in("prmt"), Ty::I32, &args)
            }
            _ => return Ok(None),
        });
    }
    Ok(Some(split_words(t, &words, inst.ty)))
}
