//! Vectors, split into their lanes.

use smallvec::SmallVec;

use super::arithmetic::int_arithmetic;
use super::integer_intrinsics::integer_intrinsic;
use super::integers::{as_int, compare_with, int_constant, reinterpret, resize_int, select_parts, shift_by};
use super::types::scalars_of;
use crate::ir::Rearrangement;
use crate::translate::prelude::*;

pub type OnScalars<'a> = dyn FnMut(&mut Translator, &[Scalar]) -> Result<Parts> + 'a;

/// Applies `lane` to each lane of the operands, or once to scalars. A scalar beside vectors stands in every lane.
pub fn by_lane(t: &mut Translator, inst: &ir::Inst, operands: &[ir::Value], lane: &mut OnScalars) -> Result<Parts> {
    let types = &t.cx.module.types;
    let lanes = types.lanes(inst.ty).or_else(|| types.lanes(t.cx.type_of(operands[0])));
    let Some(lanes) = lanes else {
        let args: SmallVec<[Scalar; 3]> = operands.iter().map(|&operand| t.scalar(operand)).collect::<Result<_>>()?;
        return lane(t, &args);
    };
    let vectors: Vec<_> = operands.iter().map(|&operand| scalars_of(t, operand)).collect::<Result<_>>()?;
    let mut parts = Parts::new();
    for index in 0..lanes as usize {
        let args: Vec<Scalar> = vectors.iter().map(|vector| vector[index % vector.len()].clone()).collect();
        parts.extend(lane(t, &args)?);
    }
    Ok(parts)
}

pub fn by_lane_or_whole_select(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    if t.cx.module.types.lanes(inst.ty).is_some() {
        return by_lane(t, inst, &inst.operands, &mut |t, args| {
            Ok(select_parts(t.b, args[0].parts[0], &args[1].parts, &args[2].parts))
        });
    }
    let condition = t.single(inst.operands[0])?;
    let (then, otherwise) = (t.value(inst.operands[1])?, t.value(inst.operands[2])?);
    Ok(select_parts(t.b, condition, &then, &otherwise))
}

pub fn extract_element(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let lanes = scalars_of(t, inst.operands[0])?;
    if let Some(index) = t.cx.module.integer(inst.operands[1]) {
        return Ok(lanes[index as usize % lanes.len()].parts.clone());
    }
    let mut picked = lanes[0].parts.clone();
    for (index, lane) in lanes.iter().enumerate().skip(1) {
        let chosen = is_lane(t, inst.operands[1], index)?;
        picked = select_parts(t.b, chosen, &lane.parts, &picked);
    }
    Ok(picked)
}

pub fn insert_element(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let (lanes, new) = (scalars_of(t, inst.operands[0])?, t.value(inst.operands[1])?);
    let mut parts = Parts::new();
    for (index, lane) in lanes.into_iter().enumerate() {
        parts.extend(match t.cx.module.integer(inst.operands[2]) {
            Some(wanted) if wanted == index as u64 => new.clone(),
            Some(_) => lane.parts,
            None => {
                let chosen = is_lane(t, inst.operands[2], index)?;
                select_parts(t.b, chosen, &new, &lane.parts)
            }
        });
    }
    Ok(parts)
}

fn is_lane(t: &mut Translator, index: ir::Value, lane: usize) -> Result<Value> {
    let index = t.scalar(index)?.int();
    let index = resize_int(t.b, &index, 32, Signedness::Unsigned);
    Ok(t.b.with(Op::Eq, index.limbs[0], lane as u64))
}

pub fn shuffle_lanes(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let mut lanes = scalars_of(t, inst.operands[0])?;
    lanes.extend(scalars_of(t, inst.operands[1])?);
    let pick = |lane: usize| match t.cx.module.constant(inst.operands[2]) {
        Some(ConstKind::Aggregate(mask)) => t.cx.module.integer(ir::Value::Const(mask[lane])).unwrap_or(0) as usize,
        _ => 0,
    };
    let count = t.cx.module.types.lanes(inst.ty).unwrap_or(1) as usize;
    Ok((0..count).flat_map(|lane| lanes[pick(lane) % lanes.len()].parts.clone()).collect())
}

pub fn bitcast_parts(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let types = &t.cx.module.types;
    let (from, to) = (types.lane(t.cx.type_of(inst.operands[0])), types.lane(inst.ty));
    let lanes = scalars_of(t, inst.operands[0])?;
    if t.cx.layout.bits(from) != t.cx.layout.bits(to) {
        let whole = pack(t, &lanes)?;
        return unpack(t, &whole, inst.ty);
    }
    let mut parts = Parts::new();
    for lane in &lanes {
        let bits = as_int(t.b, lane);
        parts.extend(reinterpret(t, &bits, to));
    }
    Ok(parts)
}

/// The bit at which a lane starts when its vector is read as one integer.
fn lane_start(cx: &Context, index: usize, count: usize, bits: u32) -> u32 {
    bits * (if cx.layout.model.big_endian { count - 1 - index } else { index }) as u32
}

pub fn pack(t: &mut Translator, lanes: &[Scalar]) -> Result<Int> {
    let total = lanes[0].bits * lanes.len() as u32;
    let parts: Parts = lanes.iter().flat_map(|lane| lane.parts.clone()).collect();
    if let Some(whole) = t.wholes.get(&parts).filter(|whole| whole.bits == total) {
        return Ok(whole.clone());
    }
    let mut whole = int_constant(t.b, total, 0);
    for (index, lane) in lanes.iter().enumerate() {
        let bits = as_int(t.b, lane);
        let start = lane_start(t.cx, index, lanes.len(), lane.bits);
        // Only the limbs that the lane touches, which keeps long vectors linear.
        let touched = (start / 64) as usize..(start + lane.bits).div_ceil(64) as usize;
        let width = if total > 64 { 64 * touched.len() as u32 } else { total };
        let placed = resize_int(t.b, &bits, width, Signedness::Unsigned);
        let placed = shift_by(t.b, BinaryOp::Shl, &placed, start % 64);
        let window = Int { bits: width, limbs: whole.limbs[touched.clone()].into() };
        whole.limbs[touched].copy_from_slice(&int_arithmetic(t, BinaryOp::Or, Flags::empty(), &window, &placed)?.limbs);
    }
    Ok(whole)
}

pub fn unpack(t: &mut Translator, whole: &Int, ty: TypeId) -> Result<Parts> {
    let (lane, count) = (t.cx.module.types.lane(ty), t.cx.module.types.lanes(ty).unwrap_or(1) as usize);
    let bits = t.cx.layout.bits(lane);
    let mut parts = Parts::new();
    for index in 0..count {
        let start = lane_start(t.cx, index, count, bits);
        let limbs: Parts = whole.limbs[(start / 64) as usize..(start + bits).div_ceil(64) as usize].into();
        let window = Int { bits: t.b.ty(limbs[0]).bits() * limbs.len() as u32, limbs };
        let shifted = shift_by(t.b, BinaryOp::LShr, &window, start % 64);
        let lane_bits = resize_int(t.b, &shifted, bits, Signedness::Unsigned);
        parts.extend(reinterpret(t, &lane_bits, lane));
    }
    t.wholes.insert(parts.clone(), whole.clone());
    Ok(parts)
}

pub fn trailing_zero_lanes(t: &mut Translator, vector: ir::Value, bits: u32) -> Result<Parts> {
    let lanes = scalars_of(t, vector)?;
    let mut count = int_constant(t.b, bits, lanes.len() as i64).limbs;
    for (index, lane) in lanes.iter().enumerate().rev() {
        let is_set = compare_with(t.b, IntPredicate::Ne, &lane.int(), 0);
        let here = int_constant(t.b, bits, index as i64).limbs;
        count = select_parts(t.b, is_set, &here, &count);
    }
    Ok(count)
}

pub fn rearrange(t: &mut Translator, kind: Rearrangement, inst: &ir::Inst) -> Result<Parts> {
    let (types, mut vectors) = (&t.cx.module.types, Vec::new());
    for &operand in inst.operands[1..].iter().filter(|&&own| types.lanes(t.cx.type_of(own)).is_some()) {
        vectors.push(scalars_of(t, operand)?);
    }
    let out_of_range = || Fault::nowhere("the offset of this call must be a constant within its vectors");
    let last = t.value(inst.operands[inst.operands.len() - 1])?[0];
    let offset = t.b.function.constant(last).map(|bits| t.b.ty(last).signed(bits).clamp(-1 << 32, 1 << 32));
    let (lanes, first, count) = (vectors.concat(), vectors[0].len() as i64, vectors.len() as i64);
    let members = if types.lanes(inst.ty).is_some() { 1 } else { types.member_count(inst.ty).unwrap_or(1) as i64 };
    let each = types.lanes(inst.ty).or_else(|| types.lanes(types.member(inst.ty, 0)?)).map_or(0, i64::from);
    let source = |index: i64| {
        let at = match kind {
            Rearrangement::Reverse => first - 1 - index,
            Rearrangement::Extract => offset? + index,
            Rearrangement::Insert if (0..lanes.len() as i64 - first).contains(&(index - offset?)) => {
                first + index - offset?
            }
            Rearrangement::Insert => index,
            Rearrangement::Splice { from_second: true } => first - offset? + index,
            Rearrangement::Splice { .. } => offset? + index + if offset? < 0 { first } else { 0 },
            Rearrangement::Interleave => index % count * first + index / count,
            Rearrangement::Deinterleave => index % each * members + index / each,
        };
        lanes.get(usize::try_from(at).ok()?)
    };
    let picked: Vec<&Scalar> = (0..members * each).map(source).collect::<Option<_>>().ok_or_else(out_of_range)?;
    Ok(picked.into_iter().flat_map(|lane| lane.parts.clone()).collect())
}

/// The sum of the base and a lane's number does not wrap.
pub fn active_lanes(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let [limit, base] = [t.scalar(inst.operands[2])?.int(), t.scalar(inst.operands[1])?.int()];
    let (kind, bits) = (ir::IntegerIntrinsic::SaturatingSub(Signedness::Unsigned), base.bits);
    let left = integer_intrinsic(t, kind, &[limit, base], bits)?;
    let left = resize_int(t.b, &left, bits.max(32), Signedness::Unsigned);
    let lanes = 0..t.cx.module.types.lanes(inst.ty).unwrap_or(1);
    Ok(lanes.map(|lane| compare_with(t.b, IntPredicate::Ugt, &left, lane.into())).collect())
}

/// The width of a vector that travels as an integer.
pub fn packed_bits(cx: &Context, ty: TypeId) -> Option<u32> {
    let (bits, lane) = (cx.layout.bits(ty), cx.module.types.lane(ty));
    matches!(cx.module.types[lane], Type::Int(lane_bits) if lane != ty && cx.abi.is_packed(lane_bits, bits))
        .then_some(bits)
}

/// Whether packing these lanes costs nothing.
pub fn is_whole(t: &Translator, ty: TypeId, lanes: &[Value]) -> bool {
    let is_constant = || lanes.iter().all(|&lane| t.b.function.constant(lane).is_some());
    packed_bits(t.cx, ty).is_some() && (t.wholes.contains_key(lanes) || is_constant())
}
