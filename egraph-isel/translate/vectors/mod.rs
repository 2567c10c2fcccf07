//! Vectors as single values, however long. Rules split them into registers. What the rules cannot do to a vector is left
//! to the code for lanes.
//!
//! The number of lanes is rounded up to a power of two, with junk in the new ones. A vector of `i1` is a *mask*: each lane,
//! of whatever width, is all ones or all zeros.

mod access;
mod arithmetic;
mod build;
mod casts;
mod gather;
mod masked;
mod masks;
mod memory;
mod operands;
mod reduce;
mod search;
mod shapes;
mod shuffles;
mod vectorise;

use crate::ir::{self, Intrinsic, Opcode, TypeId};
use crate::support::Result;
use crate::translate::translator::Translator;
use access::{load_vector, pick_lane, replace_lane, store_limbs, store_vector};
use arithmetic::lanewise;
use casts::{cast_vector, recast_vector};
use reduce::reduce_vector;
use shuffles::shuffle_vectors;

pub use masked::masked_access;
pub use memory::{load_whole, store_whole};
pub use operands::{from_register, vector_as, vector_of_lanes, vector_register};
pub use reduce::{fold_lanes, lift_reduction};
pub use shapes::{Translated, from_registers, lanes_of, vector_parameters, vector_registers, vector_shape};

/// Translates an instruction on whole vectors, if that can be done.
pub fn in_vectors(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Translated>> {
    let is_vector = |ty: TypeId| t.cx.module.types.lanes(ty).is_some();
    let types = inst.operands.iter().map(|&operand| t.cx.type_of(operand)).chain([inst.ty]);
    let mut types = types.filter(|&ty| is_vector(ty)).peekable();
    if types.peek().is_none() {
        return if let Opcode::Store(access) = inst.opcode { store_limbs(t, inst, access) } else { Ok(None) };
    } else if !types.all(|ty| vector_shape(t.cx, ty).is_some()) {
        return Ok(None);
    }
    let vector = match (&inst.opcode, t.cx.called_intrinsic(inst)) {
        (Opcode::Store(access), _) => return store_vector(t, inst, *access),
        (Opcode::ExtractElement, _) => return pick_lane(t, inst).map(Some),
        (Opcode::Cast(ir::CastOp::Bitcast), _) => return recast_vector(t, inst),
        (_, Some(Intrinsic::Reduce(reduction))) => return reduce_vector(t, reduction, inst),
        _ if !is_vector(inst.ty) => None,
        (Opcode::Load(access), _) => load_vector(t, inst, *access)?,
        (Opcode::InsertElement, _) => replace_lane(t, inst)?,
        (Opcode::Shuffle, _) => Some(shuffle_vectors(t, inst)?),
        (&Opcode::Cast(cast), _) => cast_vector(t, cast, inst)?,
        _ => lanewise(t, inst)?,
    };
    let count = t.cx.module.types.lanes(inst.ty).unwrap_or(1) as usize;
    Ok(vector.map(|value| Translated::vector(value, count)))
}
