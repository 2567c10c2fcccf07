//! The nodes of the e-graph.

use egg::{Id, Language};

use crate::ops::{Op, Ty};
use crate::rules::{InstId, Instruction, MAX_IMMEDIATES, MAX_REGISTER_INPUTS};
use crate::select::positions::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    Op(Op),
    Inst(InstId),
    /// "This class may be computed as that one." Its immediate names its owner, so that it merges nothing.
    Refine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    pub head: Head,
    pub ty: Ty,
    arity: u8,
    /// The instruction's displacement is a stack slot, not a number.
    pub has_slot: bool,
    /// Its extendable immediate is a symbol.
    pub has_symbol: bool,
    /// Where an access or an effect happens, or an opaque value appears. Pure nodes have [`Position::ANYWHERE`].
    pub site: Position,
    pub immediates: [u64; MAX_IMMEDIATES],
    args: [Id; MAX_REGISTER_INPUTS],
}

impl Node {
    pub fn new(head: Head, ty: Ty) -> Self {
        let (args, immediates) = ([Id::from(0); MAX_REGISTER_INPUTS], [0; MAX_IMMEDIATES]);
        Self { head, ty, arity: 0, has_slot: false, has_symbol: false, site: Position::ANYWHERE, immediates, args }
    }

    pub fn leaf(op: Op, ty: Ty, immediate: u64) -> Self {
        let mut leaf = Self::new(Head::Op(op), ty);
        leaf.immediates[0] = immediate;
        leaf
    }

    pub fn at(self, site: Position) -> Self {
        Self { site, ..self }
    }

    pub fn push(&mut self, arg: Id) {
        self.args[usize::from(self.arity)] = arg;
        self.arity += 1;
    }

    pub fn op(&self) -> Option<Op> {
        if let Head::Op(op) = self.head { Some(op) } else { None }
    }

    /// The immediates of an instruction that has no other constant operands. A slot counts as 0, and a symbol is `None`.
    pub fn numbers(&self, instruction: &Instruction) -> impl Iterator<Item = Option<i64>> + Clone {
        let mut numbers = [None; MAX_IMMEDIATES];
        for (index, (_, range)) in instruction.immediates().enumerate() {
            numbers[index] = match (self.has_slot && range.takes_slots, self.has_symbol && range.extends) {
                (true, _) => Some(0),
                (_, is_symbol) => (!is_symbol).then_some(self.immediates[index] as i64),
            };
        }
        numbers.into_iter()
    }

    /// Whether it only renames the register of its operand, if that is in the same bank.
    pub fn is_renaming(&self) -> bool {
        matches!(self.head, Head::Refine | Head::Op(Op::Trunc | Op::Bitcast | Op::Regroup | Op::LowHalf))
    }

    /// The operands as indices.
    pub fn operands(&self) -> impl Iterator<Item = usize> + Clone {
        self.children().iter().map(|&id| usize::from(id))
    }
}

/// Nodes are hashed more often than anything else is done to them, so the fields that most have go in as a few words.
impl std::hash::Hash for Node {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let head = match self.head {
            Head::Op(op) => op as u64,
            Head::Inst(id) => 256 + u64::from(id.0),
            Head::Refine => 255,
        };
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| usize::from(self.args[index]) as u64);
        state.write_u64(head | (self.ty.index() as u64) << 24 | u64::from(self.site.0) << 32);
        state.write_u64(self.immediates[0] ^ self.immediates[1].rotate_left(20));
        state.write_u64(a ^ b << 32 ^ c << 16 ^ d << 40);
    }
}

impl Language for Node {
    /// Rules are indexed by this crate, so egg's own index is kept as small as it can be.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, _: &Self) -> bool {
        true
    }

    fn children(&self) -> &[Id] {
        &self.args[..usize::from(self.arity)]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.args[..usize::from(self.arity)]
    }
}
