//! What a function is translated in, and the questions that need nothing else.

use super::parts::{Parts, Scalar};
use crate::ir::{
    self, ConstKind, DefUse, FloatKind, Global, GlobalId, InlineAssembly, Intrinsic, Layout, Module, Opcode, Signature,
    Type, TypeId,
};
use crate::ops::{Op, Ty};
use crate::rules::{Expr, Features, Isa};
use crate::support::Map;
use crate::target::{Abi, Conventions, FrameRecord, Subtarget};

/// The variable whose address serves another, which lies at a distance from it.
#[derive(Clone, Copy)]
pub struct SharedBase {
    pub global: GlobalId,
    pub align: u64,
    pub distance: u64,
}

pub struct Context<'m> {
    pub module: &'m Module,
    pub layout: &'m Layout<'m>,
    pub id: GlobalId,
    pub source: &'m ir::Function,
    pub uses: DefUse<'m>,
    pub abi: &'m dyn Abi,
    pub isa: &'m Isa,
    pub features: Features,
    pub subtarget: Subtarget,
    /// None if registers are virtual.
    pub conventions: Option<&'m Conventions>,
    pub position_independent: bool,
    /// The fewest bytes that an entry of a jump table may have.
    pub narrowest_table: u8,
    /// The module's assembly passes through unread.
    pub is_verbatim: bool,
    pub traps_unreachable: bool,
    /// Whether rules lower an operation, by the types of its last operand and of its result.
    pub knows: &'m dyn Fn(Op, Ty, Ty) -> bool,
    /// Whether a vector lies whole in a register.
    pub holds: &'m dyn Fn(Ty) -> bool,
    /// Scalar code is looked at for vectors, whose rules are then loaded whatever else the module holds.
    pub suggests_vectors: bool,
    /// The result of the rule that does so whatever the operands are.
    pub expansion: &'m dyn Fn(Op, Ty, Ty) -> Option<Expr>,
    /// Whether a product may stay unrounded where the IR allows it.
    pub contracts: bool,
    /// For the variables that are reached from another one: that one, and the distance.
    pub bases: &'m Map<GlobalId, SharedBase>,
}

impl<'m> Context<'m> {
    pub fn type_of(&self, value: ir::Value) -> TypeId {
        self.source.type_of(value, self.module)
    }

    pub fn for_size(&self) -> bool {
        self.features.contains(Features::SIZE)
    }

    pub fn frame_record(&self) -> Option<FrameRecord> {
        self.conventions?.frame_record
    }

    pub fn typed(&self, ty: TypeId, parts: Parts) -> Scalar {
        Scalar { ty, bits: self.layout.bits(ty), parts }
    }

    pub fn is_half(&self, ty: TypeId) -> bool {
        matches!(self.module.types[self.module.types.lane(ty)], Type::Float(FloatKind::Half | FloatKind::BFloat))
    }

    /// The function that an instruction calls by name.
    pub fn callee(&self, inst: &ir::Inst) -> Option<&'m Global> {
        let Opcode::Call(..) = inst.opcode else { return None };
        Some(&self.module.globals[self.module.global(inst.operands[0])?])
    }

    pub fn called_intrinsic(&self, inst: &ir::Inst) -> Option<Intrinsic> {
        self.callee(inst)?.intrinsic
    }

    /// What its callee stands for, if that is an intrinsic of the target's.
    pub fn called_term(&self, inst: &ir::Inst) -> Option<&'m crate::rules::Intrinsic> {
        self.isa.by_intrinsic.get(&self.callee(inst)?.name)
    }

    /// Whether it calls a function, and neither an intrinsic nor assembly.
    pub fn is_real_call(&self, inst: &ir::Inst) -> bool {
        matches!(inst.opcode, Opcode::Call(..))
            && self.callee(inst).is_none_or(|callee| !callee.name.starts_with("llvm."))
            && !matches!(self.module.constant(inst.operands[0]), Some(ConstKind::Assembly(_)))
    }

    /// The entry of the target's table of intrinsics, if the processor has it.
    pub fn entry(&self, name: &str) -> Option<&'m InlineAssembly> {
        let (assembly, requires) = self.isa.intrinsics.get(name)?;
        self.features.contains(*requires).then_some(assembly)
    }

    /// The attributes of an argument or of the result. The callee's declaration adds to those of the call.
    pub fn attributes(&self, inst: &ir::Inst, argument: Option<usize>) -> ir::ParamAttributes {
        let pick = |signature: &Signature| {
            argument.map_or(Some(signature.result), |index| signature.params.get(index).copied())
        };
        let Opcode::Call(ty, signature) = &inst.opcode else { return ir::ParamAttributes::default() };

        let callee = self.callee(inst).filter(|callee| callee.value_type == *ty);
        let declared = callee.and_then(|callee| pick(&callee.function()?.signature));
        let (own, declared) = (pick(signature).unwrap_or_default(), declared.unwrap_or_default());
        let (extension, by_value) = (own.extension.or(declared.extension), own.by_value.or(declared.by_value));
        ir::ParamAttributes { extension, by_value, ..own }
    }
}
