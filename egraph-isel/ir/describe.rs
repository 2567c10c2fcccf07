//! Names an instruction as the author of the source would, for messages.

use super::function::{BinaryOp, CastOp, Function, Inst, Opcode};
use super::intrinsic::Intrinsic;
use super::module::Module;
use super::types::Type;

impl Module {
    pub fn describe(&self, function: &Function, inst: &Inst) -> String {
        let operand = |index: usize| inst.operands.get(index).map_or(inst.ty, |&value| function.type_of(value, self));
        let of = |ty| match self.types[self.types.lane(ty)] {
            Type::Int(bits) => format!("{bits}-bit integers"),
            Type::Pointer(_) => "pointers".into(),
            _ => format!("`{}`", self.types.show(ty)),
        };
        match &inst.opcode {
            Opcode::Fence(_) => "a memory fence, such as `atomic_thread_fence`,".into(),
            Opcode::Load(access) if access.ordering.is_some() => "an atomic load with this memory order".into(),
            Opcode::Store(access) if access.ordering.is_some() => "an atomic store with this memory order".into(),
            Opcode::Load(_) => format!("loading {}", of(inst.ty)),
            Opcode::Store(_) => format!("storing {}", of(operand(0))),
            Opcode::AtomicUpdate(operation, _) => format!("an atomic `{operation}` of {}", of(inst.ty)),
            Opcode::CompareExchange(_) => format!("an atomic compare-and-exchange of {}", of(operand(1))),
            Opcode::IndirectBranch => "a computed `goto`".into(),
            Opcode::Unreachable => "a trap at unreachable code".into(),
            Opcode::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                format!("division of {}", of(inst.ty))
            }
            Opcode::Binary(BinaryOp::Mul) => format!("multiplication of {}", of(inst.ty)),
            Opcode::Binary(_) | Opcode::Float(_) | Opcode::FloatNegate => format!("this arithmetic on {}", of(inst.ty)),
            Opcode::Compare(_) | Opcode::FloatCompare(_) => format!("comparison of {}", of(operand(0))),
            Opcode::Cast(CastOp::AddressSpace) => "this change of address space".into(),
            Opcode::Cast(_) => format!("conversion from {} to {}", of(operand(0)), of(inst.ty)),
            Opcode::Call(..) => self.describe_call(inst, &of(operand(1))),
            _ => format!("this use of {}", of(operand(0))),
        }
    }

    fn describe_call(&self, call: &Inst, operands: &str) -> String {
        let Some(callee) = self.global(call.operands[0]).map(|id| &self.globals[id]) else { return "this call".into() };
        match callee.intrinsic {
            Some(Intrinsic::Trap) => "a trap, such as `__builtin_trap`,".into(),
            Some(Intrinsic::DebugTrap) => "`__builtin_debugtrap`".into(),
            Some(Intrinsic::WithOverflow(BinaryOp::Mul, _)) => format!("`__builtin_mul_overflow` of {operands}"),
            Some(Intrinsic::StackSave | Intrinsic::StackRestore) => "a variable-length array".into(),
            Some(Intrinsic::MemoryCopy { .. }) => "a copy of variable or very great length".into(),
            Some(Intrinsic::MemorySet { .. }) => "a `memset` of variable or very great length".into(),
            Some(Intrinsic::Math(name, _) | Intrinsic::MathToInt(name) | Intrinsic::MathPair(name, _)) => {
                format!("`{name}` of {operands}")
            }
            Some(Intrinsic::MultiplyAdd) => format!("this arithmetic on {operands}"),
            _ => format!("this call of `{}`", callee.name),
        }
    }
}
