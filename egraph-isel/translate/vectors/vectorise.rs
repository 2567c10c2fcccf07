//! Scalar code that does the same to each lane, as operations on vectors: superword-level parallelism, from the result up.

use super::build::build_vector;
use super::gather::gather;
use super::masks::{blend, compare_lanes, resize_lanes};
use super::memory::load_whole;
use super::shapes::table_type;
use crate::ops::Shape;
use crate::translate::prelude::*;
use crate::translate::values::operands_of;

/// How far it looks: in operations below the result, and in statements before it.
const DEEPEST: u32 = 32;
const FARTHEST_LOAD: usize = 1024;

/// What each list of lanes has come to.
#[derive(Default)]
struct Vectoriser(Map<Vec<Value>, Option<Value>>);

/// `None` unless the lanes come from constants, splats, loads and other vectors by the same operations. Truths give a mask.
pub fn vectorise(t: &mut Translator, lanes: &[Value]) -> Option<Value> {
    Vectoriser::default().vector(t, lanes, 0)
}

/// The operation on vectors that does at least what this one does.
fn plain(op: Op) -> Op {
    match op {
        Op::OrDisjoint => Op::Or,
        Op::ZextNonneg => Op::Zext,
        Op::SDivExact => Op::SDiv,
        Op::UDivExact => Op::UDiv,
        _ => op,
    }
}

/// The term that the source has, where a value has another too.
pub fn as_written(b: &Builder, value: Value) -> Value {
    operands_of(b, Op::Either, value).map_or(value, |terms| terms[1])
}

/// The lanes of each operand, if all lanes have one operation. Commuting operands are put in the order of the first.
fn operands(t: &Translator, lanes: &[Value]) -> Option<(Op, Vec<Vec<Value>>)> {
    let values = &t.b.function.values;
    let lanes = Vec::from_iter(lanes.iter().map(|&own| as_written(t.b, own)));
    let (op, first) = (plain(values[lanes[0]].op), &values[lanes[0]].args);
    let look = |value: Value| (plain(values[value].op), values[value].ty, source(t, value, 0).map(|own| own.0));
    let mut all = vec![Vec::new(); first.len()];
    for &lane in &lanes {
        let mut args = values[lane].args.clone();
        if plain(values[lane].op) != op || args.len() != first.len() {
            return None;
        } else if op.commutes() && look(args[0]) != look(first[0]) && look(args[1]) == look(first[0]) {
            args.swap(0, 1);
        }
        for ((own, &arg), &model) in all.iter_mut().zip(&args).zip(first) {
            own.push(Some(arg).filter(|&arg| values[arg].ty == values[model].ty)?);
        }
    }
    Some((op, all))
}

/// The vector or the address that a scalar comes from, and how far into that.
pub fn source(t: &Translator, value: Value, depth: u32) -> Option<(Value, i64)> {
    let below =
        || t.b.function.values[value].args.iter().filter(|_| depth < 4).find_map(|&arg| source(t, arg, depth + 1));
    let place = || operands_of(t.b, Op::Load, value).map(|address| t.b.function.displaced(address[0]));
    t.origins.get(&value).map(|&(vector, index)| (vector, index as i64)).or_else(place).or_else(below)
}

/// Loads of neighbours, since which nothing has happened, are one load.
fn load(t: &mut Translator, lanes: &[Value]) -> Option<Value> {
    let (function, lane) = (&t.b.function, t.b.ty(lanes[0]));
    let place = |&own: &Value| operands_of(t.b, Op::Load, own).map(|address| function.displaced(address[0]));
    let places: Vec<(Value, i64)> = lanes.iter().map(place).collect::<Option<_>>()?;
    let (base, start) = places[0];
    let are_neighbours =
        places.iter().zip(0..).all(|(&own, index)| own == (base, start + index * i64::from(lane.bytes())));
    let computed = |own: &Statement| if let Statement::Compute(value) = own { Some(*value) } else { None };
    let recent = function.blocks[t.b.block].body.iter().rev().take(FARTHEST_LOAD).map_while(computed);
    if !are_neighbours || recent.filter(|own| lanes.contains(own)).count() < lanes.len() {
        return None;
    }
    // Each was aligned at least to its own size, where that matters.
    let from = Address::new(t.b.with(Op::Add, base, start as u64), lane.bytes().into());
    load_whole(t, lane.times(lanes.len()), lanes.len(), from).ok()?
}

impl Vectoriser {
    fn vector(&mut self, t: &mut Translator, lanes: &[Value], depth: u32) -> Option<Value> {
        if let Some(&known) = self.0.get(lanes) {
            return known;
        }
        let made = self.leaf(t, lanes).or_else(|| load(t, lanes)).or_else(|| self.operation(t, lanes, depth));
        *self.0.entry(lanes.to_vec()).or_insert(made)
    }

    fn leaf(&mut self, t: &mut Translator, lanes: &[Value]) -> Option<Value> {
        let lane = t.b.ty(lanes[0]);
        if lanes.iter().all(|&own| own == lanes[0]) || lanes.iter().all(|&own| t.b.function.constant(own).is_some()) {
            let wide = lane.max(Ty::I8);
            let lanes = Vec::from_iter(lanes.iter().map(|&own| Some(t.b.resize(Op::Sext, own, wide))));
            return (!wide.is_pair() && wide != Ty::FLAG).then(|| build_vector(t, &lanes, wide));
        }
        let origins: Vec<(Value, usize)> =
            lanes.iter().map(|own| t.origins.get(own).copied()).collect::<Option<_>>()?;
        let size = lane.bytes() as usize;
        let bytes =
            origins.into_iter().flat_map(|(from, index)| (0..size).map(move |byte| Some((from, index * size + byte))));
        Some(gather(t, lane.times(lanes.len()), bytes))
    }

    /// Bytes of one table, by numbers that are lanes themselves.
    fn look_up(&mut self, t: &mut Translator, tables: &[Value], numbers: &[Value], depth: u32) -> Option<Value> {
        let (table, own) = (tables[0], t.b.ty(tables[0]));
        let whole = table_type(t.cx, own).filter(|whole| own.lane() == Ty::I8 && numbers.len() <= whole.lanes())?;
        // The number of a lane wraps around, so its low byte tells it.
        let byte = |mut number: Value| loop {
            match (t.b.function.values[number].op, &t.b.function.values[number].args[..]) {
                _ if t.b.ty(number) == Ty::I8 => break Some(number),
                (Op::Zext | Op::Sext | Op::ZextNonneg | Op::Trunc, &[inner]) => number = inner,
                (Op::And, &[inner, mask]) if !t.b.function.constant(mask)? % own.lanes() as u64 == 0 => number = inner,
                _ => break None,
            }
        };
        let bytes: Vec<Value> = numbers.iter().copied().map(byte).collect::<Option<_>>()?;
        let numbers = tables.iter().all(|&other| other == table).then(|| self.vector(t, &bytes, depth + 1))??;
        let [table, numbers] = [table, numbers].map(|own| {
            let length = t.b.ty(own).lanes();
            gather(t, whole, (0..whole.lanes()).map(|at| Some((own, at % length))))
        });
        let picked = t.b.compute(Op::Permute, whole, &[table, table, numbers]);
        Some(gather(t, Ty::I8.times(bytes.len()), (0..bytes.len()).map(|at| Some((picked, at)))))
    }

    fn operation(&mut self, t: &mut Translator, lanes: &[Value], depth: u32) -> Option<Value> {
        let ((op, operands), lane) = (operands(t, lanes).filter(|_| depth < DEEPEST)?, t.b.ty(lanes[0]));
        if op == Op::Lane {
            return self.look_up(t, &operands[0], &operands[1], depth);
        }
        let is_lanewise = matches!(
            op.shape(),
            Shape::Int(_) | Shape::Float(_) | Shape::IntCompare | Shape::FloatCompare | Shape::Select | Shape::Convert
        );
        if !is_lanewise || lane.is_pair() || operands.iter().any(|own| t.b.ty(own[0]).is_pair()) {
            return None;
        }
        let args: Vec<Value> = operands.iter().map(|own| self.vector(t, own, depth + 1)).collect::<Option<_>>()?;
        let (from, last, ty) = (t.b.ty(operands[0][0]), t.b.ty(args[args.len() - 1]), lane.times(lanes.len()));
        Some(match op {
            Op::And | Op::Or | Op::Xor if lane == Ty::I1 => {
                let first = resize_lanes(t.b, Op::Sext, args[0], last);
                t.b.binary(op, first, args[1])
            }
            Op::Select if lane != Ty::I1 => blend(t.b, args[0], args[1], args[2]),
            Op::Sext | Op::Zext if from == Ty::I1 => {
                let mask = resize_lanes(t.b, Op::Sext, args[0], lane);
                t.b.with(Op::LShr, mask, if op == Op::Zext { u64::from(lane.bits() - 1) } else { 0 })
            }
            _ if from == Ty::I1 => return None,
            _ if matches!(op.shape(), Shape::IntCompare | Shape::FloatCompare) => {
                compare_lanes(t.b, op, args[0], args[1])
            }
            _ if lane != Ty::I1 && (t.cx.knows)(op, last, ty) => t.b.compute(op, ty, &args),
            _ => return None,
        })
    }
}
