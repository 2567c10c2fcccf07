//! Takes a compound branch apart.

use crate::ops::Op;
use crate::rules::{Expr, InstId, Instruction, Isa, Kind};

/// The comparison is the instruction that puts a branch's condition into a predicate.
pub fn test_of(isa: &Isa, branch: &Instruction) -> Option<(Option<InstId>, bool)> {
    /// A comparison has its result before the operands that the branch has.
    fn shifted(expr: &Expr) -> Expr {
        let kind = if let Kind::Variable(index) = expr.kind { Kind::Variable(index + 1) } else { expr.kind };
        Expr { kind, ty: expr.ty, args: expr.args.iter().map(shifted).collect() }
    }
    let (condition, sense) = branch.branch_condition()?;
    let wanted = [shifted(condition)];
    let computes = |record: &Instruction| record.meaning.op() == Some(Op::Bitcast) && record.meaning.args == wanted;
    Some((isa.instructions.iter().position(computes).map(InstId::new), sense))
}
