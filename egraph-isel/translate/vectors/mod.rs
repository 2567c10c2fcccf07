//! Vectors in vector registers. What the rules cannot do to whole registers is left to the code for lanes.
//!
//! A short vector is widened, with junk in the lanes that it lacks, and a long one is split. A vector of `i1` is a
//! *mask*: each lane, of whatever width, is all ones or all zeros.

mod access;
mod arithmetic;
mod casts;
mod gather;
mod operands;
mod shapes;
mod shuffles;

use crate::ir::{self, Intrinsic, Opcode, TypeId};
use crate::support::Result;
use crate::translate::translator::Translator;
use access::{load_vector, pick_lane, replace_lane, store_vector};
use arithmetic::{lanewise, reduce_vector};
use casts::{cast_vector, recast_vector};
use shapes::vector_shape;
use shuffles::shuffle_vectors;

pub use operands::vector_as;
pub use shapes::{Translated, has_vectors, lanes_of, vector_parameters};

/// Translates an instruction on whole registers, if that can be done.
pub fn in_vectors(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Translated>> {
    let is_vector = |ty: TypeId| t.cx.module.types.lanes(ty).is_some();
    let types = inst.operands.iter().map(|&operand| t.cx.type_of(operand)).chain([inst.ty]);
    let mut types = types.filter(|&ty| is_vector(ty)).peekable();
    if types.peek().is_none() || !types.all(|ty| vector_shape(t.cx, ty).is_some()) {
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
    Ok(vector.map(Translated::Vector))
}
