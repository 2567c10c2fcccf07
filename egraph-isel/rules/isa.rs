//! A target's registers, instructions and features.

use super::features::Features;
use super::instruction::Instruction;
use super::operand::Role;
use super::prelude::*;
use super::registers::Registers;
use crate::ir;

/// A target's registers and instructions.
#[derive(Default)]
pub struct Isa {
    pub registers: Registers,
    pub instructions: Vec<Instruction>,
    pub by_name: Map<String, InstId>,
    /// The instructions of a user's files, which come first while those files' rules are read.
    pub added_by_name: Map<String, InstId>,
    pub prefers_added: bool,
    /// The names of the features after [`Features::SIZE`].
    pub features: Vec<String>,
    /// The sets of features that real processors have, by name. Each must be able to lower everything.
    pub levels: Vec<(String, Features)>,
    /// The features that added files declare. The options switch them by name.
    pub added_features: Vec<String>,
    /// The processors that added files declare: each name, with the processor that it extends and the features that it adds.
    pub processors: Vec<(String, String, Vec<String>)>,
    pub pointer: Option<Ty>,
    /// It is so on every processor, and a rule may therefore load a part of an integer.
    pub is_little_endian: bool,
    pub soft_types: Vec<SoftType>,
    /// The types that this processor's registers are too narrow for, though other records name them.
    pub absent_types: Vec<Ty>,
    /// What examples call it.
    pub architecture: String,
    /// What starts a comment in assembly, if not `#`.
    pub comment: Option<String>,
    /// The assembly of each operation that has no meaning in the rules, with the features that it needs.
    pub intrinsics: Map<String, (ir::InlineAssembly, Features)>,
    /// What each other intrinsic stands for.
    pub by_intrinsic: Map<String, Intrinsic>,
    /// What the instructions that only move bytes do, once a shuffle has asked.
    pub permutations: std::sync::OnceLock<Vec<Permutation>>,
}

/// A type that some processors keep in registers for integers, and that some ABIs pass there.
pub struct SoftType {
    pub ty: Ty,
    pub processor: Features,
    pub abi: Features,
}

/// A term over operations and instructions. Its variables are the arguments of a call.
pub struct Intrinsic {
    /// A register of some type, or a constant in some range.
    pub parameters: Vec<Role>,
    /// One for each member of the result.
    pub terms: Vec<Expr>,
}

/// An instruction that only moves bytes, with one choice of its numbers.
pub struct Permutation {
    pub id: InstId,
    /// By operand: an immediate, or a constant for a scalar register. The other inputs are its *sources*.
    pub numbers: Vec<Option<u64>>,
    /// For each byte of the result: the operand and the byte of it, or `None` for a zero.
    pub bytes: Vec<Option<(u8, u8)>>,
    /// Whether those are the upper half of a pair of registers, or the lower.
    pub half: Option<bool>,
}

impl Isa {
    pub fn find(&self, name: &str) -> Option<InstId> {
        let added = || self.added_by_name.get(name);
        let built_in = || self.by_name.get(name);
        if self.prefers_added { added().or_else(built_in) } else { built_in().or_else(added) }.copied()
    }

    pub fn feature(&self, name: &str) -> Option<Features> {
        let position = self.features.iter().position(|known| known == name);
        position.map(|index| Features(BitSet::of(1 + index))).or((name == "size").then_some(Features::SIZE))
    }

    pub fn names_of(&self, features: Features) -> Vec<&str> {
        features.0.iter().map(|bit| bit.checked_sub(1).map_or("size", |index| &*self.features[index])).collect()
    }

    /// An instruction that the target's own code relies on.
    pub fn built_in(&self, name: &str) -> InstId {
        self.find(name).unwrap_or_else(|| panic!("the target's files define `{name}`"))
    }

    pub fn has(&self, features: Features, name: &str) -> bool {
        self.feature(name).is_some_and(|feature| features.contains(feature))
    }

    /// The named features that are switched on.
    pub fn features_where(&self, switches: &[(&str, bool)]) -> Features {
        let features = switches.iter().filter(|switch| switch.1).filter_map(|switch| self.feature(switch.0));
        features.fold(Features::default(), Features::with)
    }

    /// The features under which an instruction's operands are not in the registers that it takes.
    pub fn rules_out(&self, record: &Instruction) -> Features {
        let has = |ty: Ty| record.operands.iter().any(|operand| operand.role.register_type() == Some(ty));
        let own = |soft: &SoftType| if record.library.is_some() { soft.abi } else { soft.processor };
        self.soft_types.iter().filter(|soft| has(soft.ty)).map(own).fold(Features::default(), Features::with)
    }

    pub fn pointer(&self) -> Ty {
        self.pointer.unwrap_or(Ty::I64)
    }
}

impl std::ops::Index<InstId> for Isa {
    type Output = Instruction;

    fn index(&self, id: InstId) -> &Instruction {
        &self.instructions[id]
    }
}

impl Expr {
    /// Whether it treats all lanes alike, and the instructions in it do too.
    pub fn is_lanewise(&self, isa: &Isa) -> bool {
        !self.any(&mut |expr| match expr.kind {
            Kind::Inst(id) => {
                let inputs = isa[id].operands.iter().filter(|operand| operand.role.is_input()).zip(&expr.args);
                let mut types = inputs.filter_map(|(operand, arg)| Some((operand.role.register_type()?, arg.ty)));
                let regroups =
                    |(own, given): (Ty, Ty)| (own.is_vector() || given.is_vector()) && own.lane() != given.lane();
                regroups((isa[id].meaning.ty, expr.ty)) || types.any(regroups) || !isa[id].meaning.is_lanewise(isa)
            }
            _ => expr.tells_lanes_apart(),
        })
    }

    /// Whether this expression, with the instructions in it, has a node that belongs to a site.
    pub fn has_site(&self, isa: &Isa) -> bool {
        self.any(&mut |expr| match expr.kind {
            Kind::Op(op) => op.has_site(),
            Kind::Inst(id) => isa[id].effect.is_some(),
            _ => false,
        })
    }
}
