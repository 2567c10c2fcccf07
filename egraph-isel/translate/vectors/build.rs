//! Vectors from scalars, one lane after another.

use super::memory::{load_whole, vector_object};
use super::shapes::{container, table_type};
use crate::support::index_of;
use crate::translate::memory::store_piece;
use crate::translate::prelude::*;
use crate::translate::values::{is_packed_type, join_halves, regroup, splat, split_vector, with_lane};

/// In a longer register, an insertion takes several instructions.
const LONGEST_BY_INSERTION: u32 = 32;
const FEW_INSERTIONS: usize = 4;

/// `None` is junk. There is a power of two of lanes.
pub fn build_vector(t: &mut Translator, lanes: &[Option<Value>], lane: Ty) -> Value {
    let ty = lane.times(lanes.len());
    let numbers = Vec::from_iter(lanes.iter().map(|lane| t.b.function.constant((*lane)?)));
    let copies = |lane: &Value| lanes.iter().filter(|&&other| other == Some(*lane)).count();
    let common = lanes.iter().flatten().copied().rev().max_by_key(copies).unwrap_or_else(|| t.b.constant(lane, 0));
    let (defined, constants) = (lanes.iter().flatten().count(), numbers.iter().flatten().count());
    if copies(&common) == defined {
        return splat(t.b, common, ty);
    } else if !(t.cx.holds)(ty) || is_packed_type(t.cx, ty) && constants < defined {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let halves = [low, high].map(|half| build_vector(t, half, lane));
        return join_halves(t.b, halves);
    }
    // It starts from the constants or from the most frequent scalar.
    let is_pooled = constants > copies(&common) + usize::from(constants < defined && lanes.len() > 2);
    let insertions = if is_pooled { defined - constants } else { defined - copies(&common) };
    if ty.bytes() > LONGEST_BY_INSERTION
        && insertions > FEW_INSERTIONS
        && let Ok(Some(whole)) = in_memory(t, lanes, ty)
    {
        return whole;
    }
    let mut whole = if is_pooled { constant_register(t, &numbers, ty) } else { splat(t.b, common, ty) };
    for (index, (&lane, number)) in lanes.iter().zip(numbers).enumerate() {
        if let Some(lane) = lane.filter(|&lane| if is_pooled { number.is_none() } else { lane != common }) {
            whole = with_lane(t, whole, lane, index);
        }
    }
    whole
}

fn in_memory(t: &mut Translator, lanes: &[Option<Value>], ty: Ty) -> Result<Option<Value>> {
    let place = vector_object(t, ty)?;
    for (lane, index) in lanes.iter().zip(0..) {
        lane.iter().for_each(|&lane| store_piece(t, lane, place.plus(index * u64::from(ty.lane().bytes()))));
    }
    load_whole(t, ty, ty.lanes(), place)
}

pub fn constant_register(t: &mut Translator, numbers: &[Option<u64>], ty: Ty) -> Value {
    let bytes = |number: &Option<u64>| number.unwrap_or(0).to_le_bytes().into_iter().take(ty.lane().bytes() as usize);
    let (mut bytes, whole) = (Vec::from_iter(numbers.iter().flat_map(bytes)), container(t.cx, ty.bytes()));
    let first = &bytes[..whole.lane().bytes() as usize];
    let value = if bytes.chunks(first.len()).all(|word| word == first) {
        t.b.constant(whole, t.cx.layout.model.number_in(first))
    } else {
        // A target may load only whole registers.
        let register = table_type(t.cx, whole).filter(|_| t.cx.subtarget.rounds_vector_addresses);
        let loaded = register.map_or(whole, |register| whole.lane().filling(register.bytes()));
        bytes.resize(loaded.bytes() as usize, 0);
        let index = index_of(&mut t.b.function.info.pool, bytes);
        let address = t.b.symbol(Op::Symbol, Symbol::Pool(index));
        let loaded = t.b.compute(Op::FromPool, loaded, &[address]);
        if register.is_some() { split_vector(t.b, loaded, whole.lanes())[0] } else { loaded }
    };
    regroup(t.b, value, ty)
}
