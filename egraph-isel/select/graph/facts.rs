//! What the e-graph knows about each class.

use egg::{Analysis, DidMerge, Id, Language};
use smallvec::SmallVec;

use crate::rules::{Instruction, OperandInfo};
use crate::select::prelude::*;

pub type EGraph = egg::EGraph<Node, Knowledge>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Known {
    pub facts: Facts,
    /// The earliest position at which some node of the class can be computed. Only those nodes are eligible.
    pub available: Position,
    /// The operations that a pattern can find in the class or through its refinements.
    pub ops: u128,
}

#[derive(Default)]
pub struct Knowledge {
    /// What the node being added is known to be. Whoever adds a node has worked that out already.
    pub incoming: Option<Known>,
}

impl Known {
    /// `given` holds what the node's operands cannot tell: the facts of an opaque value or of an instruction.
    pub fn of(graph: &EGraph, node: &Node, given: Option<Facts>) -> Self {
        let mut known = Self { facts: Facts::unknown(node.ty), available: node.site, ops: 0 };
        let mut args: SmallVec<[Facts; 4]> = SmallVec::new();
        for &child in node.children() {
            let data = &graph[child].data;
            args.push(data.facts);
            known.available = known.available.max(data.available);
            if node.head == Head::Refine {
                // The owner's own nodes say where it is available, and no fact passes.
                (known.available, known.ops) = (Position(u32::MAX), data.ops & !Op::Const.bit());
            }
        }
        if let Head::Op(op) = node.head {
            known.ops = op.bit();
            known.facts = if op == Op::Const {
                Facts::exactly(node.ty, node.immediates[0])
            } else {
                Facts::of(op, node.ty, &args)
            };
        }
        Self { facts: given.map_or(known.facts, |given| given.both(known.facts)), ..known }
    }

    pub fn has_constant_node(&self) -> bool {
        self.ops & Op::Const.bit() != 0
    }
}

/// What an instruction's meaning makes of its operands' facts.
pub fn instruction_facts(graph: &EGraph, node: &Node, instruction: &Instruction) -> Facts {
    // Libraries differ in what a contract leaves open, such as the number that stands for "greater".
    if instruction.library.is_some() {
        return Facts::unknown(node.ty);
    }
    let (mut registers, mut immediates) = (node.children().iter(), node.immediates.iter());
    let operand = |info: &OperandInfo| match info.role {
        Role::Use { ty, .. } => {
            let facts = registers.next().map_or(Facts::unknown(ty), |&child| graph[child].data.facts);
            // The bits above a narrow value are anything, and so are the lanes above a short one.
            match facts.ty {
                own if own == ty => facts,
                own if own.is_vector() || ty.is_vector() => Facts::unknown(ty),
                _ => Facts::new(ty, facts.zeros, facts.ones, 1),
            }
        }
        Role::Immediate(_) if !node.has_slot && !node.has_symbol => {
            immediates.next().map_or(Facts::unknown(Ty::I64), |&bits| Facts::exactly(Ty::I64, bits))
        }
        role => {
            immediates.by_ref().take(usize::from(role.is_input())).count();
            Facts::unknown(Ty::I64)
        }
    };
    let facts = instruction.meaning.facts(&instruction.operands.iter().map(operand).collect::<SmallVec<[Facts; 6]>>());
    match facts.ty {
        own if own.lane() == node.ty.lane() => Facts { ty: node.ty, ..facts },
        own if own.is_vector() || node.ty.is_vector() => Facts::unknown(node.ty),
        _ => Facts::of(Op::Trunc, node.ty, &[facts]),
    }
}

impl Analysis<Node> for Knowledge {
    type Data = Known;

    fn make(graph: &mut EGraph, node: &Node, _: Id) -> Known {
        graph.analysis.incoming.take().unwrap_or_else(|| Known::of(graph, node, None))
    }

    fn merge(&mut self, own: &mut Known, other: Known) -> DidMerge {
        let facts = if own.facts == other.facts { own.facts } else { own.facts.both(other.facts) };
        let merged = Known { facts, available: own.available.min(other.available), ops: own.ops | other.ops };
        DidMerge(std::mem::replace(own, merged) != merged, other != merged)
    }
}
