//! Whether a function has anything that vector instructions could do.

use super::function::{BinaryOp, Function, Opcode, Value};
use super::intrinsic::Intrinsic;
use super::module::Module;
use super::types::Type;

/// So many steps in a row, each of which takes in a value that was just loaded, may be a reduction.
const SHORTEST_REDUCTION: u32 = 3;

impl Function {
    /// It has vectors, stores integers that are as wide as one, or combines many loads alike.
    pub fn suggests_vectors(&self, module: &Module) -> bool {
        // One that is only passed on, even as a member, may take a vector register.
        let may_hold_one = |ty| matches!(module.types[ty], Type::Vector(..) | Type::Array(..) | Type::Struct { .. });
        let is_vector = |value: &Value| may_hold_one(self.type_of(*value, module));
        let (has_vectors, mut loaded, mut total, mut steps) = (module.types.has_vectors(), None, None, 0);
        if has_vectors && !self.blocks.is_empty() && self.locals.iter().any(|&ty| may_hold_one(ty)) {
            return true;
        }
        for inst in self.blocks.iter().flat_map(|block| &block.insts) {
            let (result, reads) =
                (inst.result.map(Value::Local), |own| inst.operands.iter().any(|&used| Some(used) == own));
            let callee = || module.global(inst.operands[0]).and_then(|id| module.globals[id].intrinsic);
            match inst.opcode {
                _ if has_vectors && inst.operands.iter().chain(&result).any(is_vector) => return true,
                Opcode::Store(_)
                    if matches!(module.types[self.type_of(inst.operands[0], module)], Type::Int(128 | 256)) =>
                {
                    return true;
                }
                Opcode::Load(_) => loaded = result,
                Opcode::Cast(_) if reads(loaded) => loaded = result,
                Opcode::Call(..) if !matches!(callee(), Some(Intrinsic::Integer(_))) => steps = 0,
                Opcode::Binary(BinaryOp::Add) | Opcode::Call(..) if reads(loaded) => {
                    (steps, total) = (if reads(total) { steps + 1 } else { 1 }, result);
                    if steps == SHORTEST_REDUCTION {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }
}
