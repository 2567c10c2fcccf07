//! The registers of an operand.

use super::gather::{gather, interleave};
use super::shapes::{assemble_lanes, build_vector, is_mask, vector_of_registers, vector_shape};
use crate::translate::prelude::*;
use crate::translate::values::{SHORT, short_registers};

pub fn vector_operand(t: &mut Translator, value: ir::Value) -> Result<Vector> {
    match vector_of_registers(t, value) {
        Some(vector) => Ok(vector),
        None => vector_as(t, value, vector_shape(t.cx, t.cx.type_of(value)).expect("operands have shapes").1),
    }
}

/// `lane` is the type of its lanes, or for a mask any integer.
pub fn vector_as(t: &mut Translator, value: ir::Value, lane: Ty) -> Result<Vector> {
    if let Some(vector) = vector_of_registers(t, value) {
        return Ok(resized(t, vector, lane, Fill::Same));
    }
    let mut lanes = t.value(value)?;
    if is_mask(t.cx, t.cx.type_of(value)) {
        lanes.iter_mut().for_each(|bit| *bit = t.b.resize(Op::Sext, *bit, lane));
    }
    let is_defined = |index: usize| match t.cx.module.constant(value) {
        Some(ConstKind::Aggregate(members)) => {
            !matches!(t.cx.module.constants[members[index]].kind, ConstKind::Undefined)
        }
        _ => true,
    };
    let lanes = Vec::from_iter(lanes.iter().enumerate().map(|(index, &lane)| is_defined(index).then_some(lane)));
    Ok(build_vector(t, &lanes, lane))
}

/// The first operand that lies in registers decides how wide the lanes of masks are.
pub fn alike(t: &mut Translator, operands: &[ir::Value]) -> Result<Vec<Vector>> {
    let model =
        operands.iter().copied().find(|&operand| vector_of_registers(t, operand).is_some()).unwrap_or(operands[0]);
    let own = vector_of_registers(t, model).map(|own| own.lane(t.b));
    let lane = own.or(vector_shape(t.cx, t.cx.type_of(model)).map(|shape| shape.1));
    operands.iter().map(|&operand| vector_as(t, operand, lane.expect("operands have shapes"))).collect()
}

/// Doubles or halves the width of integer lanes until it is `lane`'s.
pub fn resized(t: &mut Translator, mut vector: Vector, lane: Ty, fill: Fill) -> Vector {
    while vector.lane(t.b) != lane {
        let (from, pieces) = (vector.lane(t.b), short_registers(t.b, &vector));
        let (size, to) =
            (from.bytes() as usize, Ty::holding(if from < lane { 2 * from.bits() } else { from.bits() / 2 }));
        let mut made = Vec::new();
        for index in 0..(vector.count * to.bytes() as usize).div_ceil(SHORT as usize) {
            made.push(if from < lane {
                let low = pieces[index / 2];
                let high = match fill {
                    Fill::Zero => t.b.constant_like(low, 0),
                    Fill::Sign => t.b.with(Op::AShr, low, u64::from(from.bits() - 1)),
                    Fill::Same => low,
                };
                interleave(t.b, low, high, index % 2 == 1)
            } else {
                let half = size / 2;
                let wanted = std::array::from_fn(|byte| {
                    let at = (index * SHORT as usize + byte) / half * size + byte % half;
                    (at < vector.count * size).then(|| (pieces[at / SHORT as usize], at % SHORT as usize))
                });
                gather(t, wanted)
            });
        }
        vector = assemble_lanes(t, &made, vector.count, to);
    }
    vector
}

/// What a lane gets above it when it is widened.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Zero,
    Sign,
    /// A copy, which is the sign of a mask's lane.
    Same,
}
