//! Each instruction does on a real or an emulated machine what its meaning says, on edge and random operands.

mod bpf;
pub mod emulated;
mod hexagon;
mod loongarch;
mod routines;
mod vectors;

use quickcheck::Gen;

use crate::ops::{Op, Shape, Ty, evaluate};
use crate::prove::{inline, interesting};
use crate::rules::{Environment, Expr, Instruction, Isa, Kind, OperandInfo, Role};

/// What the cell holds at first, and the junk above a narrow operand.
const CONTENTS: u64 = 0xf1e2_d3c4_b5a6_9788;
/// So many cases pair the ends of ranges; the others are random.
const EDGE_CASES: usize = 49;

/// Evaluates a meaning on a machine whose only memory is one cell of eight bytes.
pub struct Machine {
    operands: Vec<u64>,
    cell: u64,
    accessed: Option<u64>,
}

impl Machine {
    pub fn new(operands: impl IntoIterator<Item = u64>) -> Self {
        Self { operands: operands.into_iter().collect(), cell: CONTENTS, accessed: None }
    }
}

impl Environment for Machine {
    fn variable(&self, index: usize) -> u64 {
        self.operands[index]
    }

    fn special(&mut self, expr: &Expr, args: &[u64]) -> Option<u64> {
        let op = expr.op()?;
        if !matches!(op.shape(), Shape::Load | Shape::Store | Shape::Update(_)) {
            return Some(args[0]);
        }
        self.accessed = Some(args[0]);
        let ty = expr.args.get(1).map_or(expr.ty, |value| value.ty);
        let old = self.cell & ty.mask();
        self.cell = self.cell & !ty.mask() | updated(op, ty, old, args);
        Some(if op.shape() == Shape::Store { 0 } else { old })
    }
}

/// What an access leaves in memory.
pub fn updated(op: Op, ty: Ty, old: u64, args: &[u64]) -> u64 {
    match (op, op.name().split_once('-').and_then(|(_, name)| Op::named(name))) {
        (Op::Load, _) => old,
        (Op::CompareExchange, _) => {
            if old == args[1] {
                args[2]
            } else {
                old
            }
        }
        (_, Some(arithmetic)) => evaluate(arithmetic, ty, ty, &[old, args[1]]).unwrap(),
        _ => args[1],
    }
}

/// What the register of the `index`th operand holds in one case.
pub fn register_value(ty: Ty, index: usize, case: usize, source: &mut Gen) -> u64 {
    let edges = [0, 1, ty.mask(), ty.sign_bit(), ty.sign_bit() - 1, 0x7ff0 << 48, 0x7f80_0000];
    let value = match case {
        ..EDGE_CASES => edges[case / edges.len().pow(index as u32 % 2) % edges.len()],
        // Half the words are as 32-bit instructions leave them.
        _ if ty == Ty::I64 && source.choose(&[true, false]) == Some(&true) => interesting(source, ty) as i32 as u64,
        _ => interesting(source, ty),
    };
    value & ty.mask() | if ty == Ty::FLAG { 0 } else { CONTENTS & !ty.mask() }
}

/// The operands as literals of their own types.
pub fn literals(record: &Instruction, values: impl IntoIterator<Item = u64>) -> Vec<Expr> {
    let literal = |(info, value): (&OperandInfo, u64)| {
        let ty = if let Role::Use { ty, .. } = info.role { ty } else { Ty::I64 };
        Expr::leaf(Kind::Literal(value & ty.mask()), ty)
    };
    record.operands.iter().zip(values).map(literal).collect()
}

pub fn is_specified(isa: &Isa, record: &Instruction, literals: &[Expr]) -> bool {
    inline(isa, &record.meaning, literals, false).specified.evaluate(&mut &[][..]) == Some(1)
}
