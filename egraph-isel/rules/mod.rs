//! The language of rule and instruction files: reading them, checking their types, and evaluating their expressions.

mod encoding;
mod example;
mod expr;
mod form;
mod instruction;
mod intrinsic;
mod load;
mod policy;
mod registers;
mod rule;
mod sexp;
mod template;
mod term;
pub mod verify;

pub use example::{Example, Expectation, Unsupported};
pub use expr::{Environment, Expr, Kind, Query};
pub use form::{Field, Form, Limit, deposit};
pub use instruction::*;
pub(crate) use load::built_in;
pub use load::{Absent, File, GENERIC_RULES, RuleSet};
pub use registers::*;
pub use rule::*;
pub use term::{MAX_VARIABLES, Sort, Variable};

/// A set of a target's features, such as an instruction-set extension or a code model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(u64);

impl Features {
    /// Every target has this one: the function is compiled for size.
    pub const SIZE: Self = Self(1);

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A target's registers and instructions.
#[derive(Default)]
pub struct Isa {
    pub registers: Registers,
    pub instructions: Vec<Instruction>,
    by_name: crate::collections::Map<String, InstId>,
    /// The instructions of a user's files, which come first while those files' rules are read.
    added_by_name: crate::collections::Map<String, InstId>,
    prefers_added: bool,
    /// The names of the features after [`Features::SIZE`].
    features: Vec<String>,
    /// The sets of features that real processors have, by name. Each must be able to lower everything.
    pub levels: Vec<(String, Features)>,
    pointer: Option<crate::ops::Ty>,
    /// What examples call it.
    architecture: String,
    /// What starts a comment in assembly, if not `#`.
    pub comment: Option<String>,
    /// The assembly of each operation that has no meaning in the rules, with the features that it needs.
    pub intrinsics: crate::collections::Map<String, (crate::ir::InlineAssembly, Features)>,
}

impl Isa {
    pub fn find(&self, name: &str) -> Option<InstId> {
        let added = || self.added_by_name.get(name);
        added().filter(|_| self.prefers_added).or_else(|| self.by_name.get(name)).or_else(added).copied()
    }

    pub fn feature(&self, name: &str) -> Option<Features> {
        let position = self.features.iter().position(|known| known == name);
        position.map(|index| Features(2 << index)).or((name == "size").then_some(Features::SIZE))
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
        switches
            .iter()
            .filter(|switch| switch.1)
            .filter_map(|switch| self.feature(switch.0))
            .fold(Features::default(), Features::with)
    }

    pub fn pointer(&self) -> crate::ops::Ty {
        self.pointer.unwrap_or(crate::ops::Ty::I64)
    }
}

impl std::ops::Index<InstId> for Isa {
    type Output = Instruction;

    fn index(&self, id: InstId) -> &Instruction {
        &self.instructions[id]
    }
}
