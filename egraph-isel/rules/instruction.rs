//! Instructions as data. The printer, the encoder, the cost model and the evaluator all read this one record.

use super::encoding::Form;
use super::features::Features;
use super::operand::{OperandInfo, Piece, Range, Role};
use super::prelude::*;
use super::registers::Register;

/// What one node of the e-graph has room for.
pub const MAX_REGISTER_INPUTS: usize = 8;
pub const MAX_IMMEDIATES: usize = 4;

pub struct Instruction {
    pub name: String,
    /// The result, if there is one, comes first.
    pub operands: Vec<OperandInfo>,
    pub syntax: Vec<Piece>,
    /// Other ways in which assembly may write it.
    pub spellings: Vec<Vec<Piece>>,
    /// A pseudo-instruction has several words, or none.
    pub words: Vec<Word>,
    /// Or else the encodings that a bundler chooses from.
    pub forms: Vec<Form>,
    pub size: u32,
    /// The slots of a bundle that can take it. With none, it is a bundle by itself.
    pub slots: u8,
    /// The sets of a bundle's other resources, of which it needs one.
    pub resources: Vec<u8>,
    /// A vector operand that steers a permutation. Shuffles try it with one number in all lanes.
    pub control: Option<usize>,
    /// The units that it reads and writes without naming them. The allocator does not look at these.
    pub reads: BitSet,
    pub writes: BitSet,
    /// For an access at a register plus a displacement: the displacement's operand, and the bytes.
    pub displaced_access: Option<(usize, u32)>,
    pub latency: u32,
    pub requires: Features,
    /// The result or the effect, with the operands as variables.
    pub meaning: Expr,
    /// The operation at the root of an effect, or the read that ties a value to its site.
    pub effect: Option<Op>,
    /// The result is simply this register, and nothing is emitted.
    pub register: Option<Register>,
    /// It stands for a call of this routine.
    pub library: Option<String>,
    /// No test has compared the routine with its meaning.
    pub is_untested: bool,
    /// Branches with the same operands and the opposite condition. The first that the processor has is used.
    pub inverses: Vec<String>,
    /// The instructions that the target's own code may put in its place, each by the kind of change.
    pub variants: Vec<(String, InstId)>,
    /// The target's own code expands it, or forms it.
    pub is_pseudo: bool,
    /// Only intrinsics and assembly ask for it: its meaning is no pattern.
    pub is_by_name: bool,
    /// What selection takes it to cost, in simple instructions, in place of its size and latency.
    pub cost: Option<u32>,
    /// Why no code may hold it.
    pub ban: Option<String>,
    /// It is from an added file, so no other assembler need know it.
    pub is_added: bool,
    /// Where its form stands in the files.
    pub offset: u32,
}

pub struct Word {
    /// From the most significant; each with its width.
    pub fields: Vec<(u32, Expr)>,
    pub bytes: u32,
    /// The ELF relocation that fills in a symbol operand.
    pub relocation: Option<(u32, usize)>,
}

impl Word {
    /// `operands` holds each register's number, each immediate, and the distance to each label.
    pub fn bits(&self, operands: &[u64]) -> u64 {
        self.fields.iter().fold(0, |bits: u64, (width, value)| {
            let value = value.evaluate(&mut { operands }).unwrap_or(0);
            bits.unbounded_shl(*width) | value & !u64::MAX.unbounded_shl(*width)
        })
    }
}

impl Instruction {
    pub fn has_result(&self) -> bool {
        self.meaning.ty != Ty::EFFECT
    }

    pub fn variant(&self, kind: &str) -> Option<InstId> {
        self.variants.iter().find(|variant| variant.0 == kind).map(|variant| variant.1)
    }

    /// For a branch that compares a condition with a truth: the condition, and the truth for which it is taken.
    pub fn branch_condition(&self) -> Option<(&Expr, bool)> {
        let (Some(Op::Branch), [test]) = (self.meaning.op(), &self.meaning.args[..]) else { return None };
        let (Some(Op::Eq), [condition, truth]) = (test.op(), &test.args[..]) else { return None };
        if let (Ty::I1, Kind::Literal(truth)) = (truth.ty, truth.kind) { Some((condition, truth != 0)) } else { None }
    }

    pub fn is_patched(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand.role, Role::Patched))
    }

    /// The input that shares the result's register.
    pub fn tied_operand(&self) -> Option<usize> {
        self.operands.iter().position(|operand| matches!(operand.role, Role::Use { tied: true, .. }))
    }

    /// The register input that can change places with this one.
    pub fn commutes_with(&self, operand: usize) -> Option<usize> {
        fn beneath_conversions(expr: &Expr) -> &Expr {
            if expr.op().is_some_and(|op| op.shape() == Shape::Convert) {
                beneath_conversions(&expr.args[0])
            } else {
                expr
            }
        }
        let core = beneath_conversions(&self.meaning);
        let ([one, other], true) = (&core.args[..], core.op()?.commutes()) else { return None };
        let (Kind::Variable(first), Kind::Variable(second)) =
            (beneath_conversions(one).kind, beneath_conversions(other).kind)
        else {
            return None;
        };
        let are_alike = one.op() == other.op()
            && [first, second].iter().all(|&index| matches!(self.operands[index].role, Role::Use { .. }));
        [(first, second), (second, first)].into_iter().find(|pair| are_alike && pair.0 == operand).map(|pair| pair.1)
    }

    /// The first register in the address of an access.
    pub fn address_operand(&self) -> Option<usize> {
        let mut found = None;
        self.meaning.visit(&mut |expr| {
            if expr.op().is_some_and(|op| matches!(op.shape(), Shape::Load | Shape::Store | Shape::Update(_))) {
                expr.args[0].visit(&mut |part| match part.kind {
                    Kind::Variable(index) if matches!(self.operands[index].role, Role::Use { .. }) => {
                        found = found.or(Some(index))
                    }
                    _ => {}
                });
            }
        });
        found
    }

    pub fn label(&self) -> Option<(usize, Range)> {
        self.operands.iter().enumerate().find_map(|(index, operand)| {
            if let Role::Label(range) = operand.role { Some((index, range)) } else { None }
        })
    }

    /// How many instructions it is, without an extender.
    pub fn length(&self) -> usize {
        self.words.len().max((self.size > 0).into())
    }

    /// Whether these immediates, in order, need an extender. `None` stands for a symbol.
    pub fn is_extended(&self, immediates: impl Iterator<Item = Option<i64>>) -> bool {
        let mut given = self.immediates().zip(immediates);
        given.any(|((_, range), value)| range.extends && !value.is_some_and(|value| range.holds(value)))
    }

    pub fn immediates(&self) -> impl Iterator<Item = (usize, Range)> {
        self.operands.iter().enumerate().filter_map(|(index, operand)| {
            if let Role::Immediate(range) = operand.role { Some((index, range)) } else { None }
        })
    }
}
