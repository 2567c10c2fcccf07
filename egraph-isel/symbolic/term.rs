//! Hash-consed terms over bit vectors of up to 128 bits. A truth is one bit, and a float is its bits.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::fold::fold;
pub use super::fold::{Kind, mask};
use crate::support::{Map, index_type};

index_type!(NodeId);

/// A node plus a constant. Keeping the constant outside lets `p + 4` and `p + 8` be told apart at a glance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub node: Option<NodeId>,
    pub offset: u128,
    pub bits: u32,
}

pub const FALSE: Term = Term::constant(1, 0);
pub const TRUE: Term = Term::constant(1, 1);

impl Term {
    pub const fn constant(bits: u32, value: u128) -> Self {
        Self { node: None, offset: value & mask(bits), bits }
    }

    pub fn truth(holds: bool) -> Self {
        Self::constant(1, holds.into())
    }

    pub fn value(self) -> Option<u128> {
        self.node.is_none().then_some(self.offset)
    }

    /// A constant of the same width.
    pub fn like(self, value: u128) -> Self {
        Self::constant(self.bits, value)
    }

    pub fn plus(self, amount: u128) -> Self {
        Self { offset: self.offset.wrapping_add(amount) & mask(self.bits), ..self }
    }

    pub fn minus(self, amount: u128) -> Self {
        self.plus(amount.wrapping_neg())
    }

    pub fn base(self) -> Self {
        Self { offset: 0, ..self }
    }

    /// The opposite of a truth.
    pub fn negated(self) -> Self {
        debug_assert_eq!(self.bits, 1);
        self.plus(1)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub bits: u32,
    pub args: SmallVec<[Term; 2]>,
}

/// Operands are made before their users, so the order of ids is topological.
#[derive(Default)]
pub struct Terms {
    nodes: RefCell<indexmap::IndexSet<Rc<Node>, fxhash::FxBuildHasher>>,
    /// Truncation reaches through sums and logic, which would take exponential time on shared operands.
    pub(super) truncations: RefCell<Map<(NodeId, u32), Term>>,
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn node(&self, id: NodeId) -> Rc<Node> {
        self.nodes.borrow()[id.index()].clone()
    }

    /// The node that a term is, if nothing is added to it.
    pub fn bare(&self, term: Term) -> Option<Rc<Node>> {
        term.node.filter(|_| term.offset == 0).map(|id| self.node(id))
    }

    /// The operands of a bare node of this kind.
    pub fn operands(&self, term: Term, kind: Kind) -> Option<SmallVec<[Term; 2]>> {
        self.bare(term).filter(|node| node.kind == kind).map(|node| node.args.clone())
    }

    pub fn variable(&self, key: u64, bits: u32) -> Term {
        self.apply(Kind::Variable(key), bits, &[])
    }

    /// A node as it is given, or its value if the operands are constants.
    pub fn apply(&self, kind: Kind, bits: u32, args: &[Term]) -> Term {
        if args.iter().all(|arg| arg.node.is_none()) {
            let values: SmallVec<[(u128, u32); 3]> = args.iter().map(|arg| (arg.offset, arg.bits)).collect();
            if let Some(value) = fold(kind, bits, &values) {
                return Term::constant(bits, value);
            }
        }
        let (node, mut nodes) = (Node { kind, bits, args: args.into() }, self.nodes.borrow_mut());
        let index = nodes.get_index_of(&node).unwrap_or_else(|| nodes.insert_full(Rc::new(node)).0);
        Term { node: Some(NodeId::new(index)), offset: 0, bits }
    }

    /// The value of a node from those of its operands, which `value_of` gives by node.
    pub fn combine(&self, node: &Node, mut value_of: impl FnMut(NodeId) -> Option<u128>) -> Option<u128> {
        if node.kind == Kind::Sum {
            let scaled = |arg: &Term| Some(value_of(arg.node?)?.wrapping_mul(arg.offset));
            let total = node.args.iter().map(scaled).try_fold(0, |sum: u128, term| Some(sum.wrapping_add(term?)));
            return total.map(|total| total & mask(node.bits));
        }
        let operand = |arg: &Term| Some((arg.plus(arg.node.map_or(Some(0), &mut value_of)?).offset, arg.bits));
        fold(node.kind, node.bits, &node.args.iter().map(operand).collect::<Option<SmallVec<[_; 3]>>>()?)
    }

    /// The nodes below some terms, operands first. It does not look into those that `is_leaf` picks.
    pub fn cone(&self, roots: impl IntoIterator<Item = Term>, is_leaf: impl Fn(NodeId, &Node) -> bool) -> Vec<NodeId> {
        let (mut pending, mut seen) = (Vec::from_iter(roots.into_iter().filter_map(|root| root.node)), Map::default());
        while let Some(id) = pending.pop() {
            if seen.insert(id, ()).is_none() {
                let node = self.node(id);
                pending.extend(node.args.iter().filter(|_| !is_leaf(id, &node)).filter_map(|arg| arg.node));
            }
        }
        let mut cone = Vec::from_iter(seen.into_keys());
        cone.sort_unstable();
        cone
    }
}
