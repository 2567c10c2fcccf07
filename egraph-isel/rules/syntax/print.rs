//! Expressions as a rule file would have them, once its macros are expanded.

use crate::rules::expr::Query;
use crate::rules::isa::Isa;
use crate::rules::prelude::*;
use crate::rules::term::Variable;

const OPERATORS: [(Op, &str); 15] = [
    (Op::Add, "+"),
    (Op::Sub, "-"),
    (Op::Mul, "*"),
    (Op::And, "&"),
    (Op::Or, "|"),
    (Op::Xor, "^"),
    (Op::Shl, "<<"),
    (Op::AShr, ">>"),
    (Op::LShr, "u>>"),
    (Op::Eq, "="),
    (Op::Ne, "!="),
    (Op::Slt, "<"),
    (Op::Sle, "<="),
    (Op::Ult, "u<"),
    (Op::Ule, "u<="),
];

pub struct Printer<'a> {
    pub isa: &'a Isa,
    pub variables: &'a [Variable],
}

impl Printer<'_> {
    /// A pattern or a result.
    pub fn term(&self, expr: &Expr) -> String {
        self.write(expr, false)
    }

    /// A guard or an immediate.
    pub fn computation(&self, expr: &Expr) -> String {
        self.write(expr, true)
    }

    fn write(&self, expr: &Expr, computes: bool) -> String {
        let operator = |op| OPERATORS.iter().find(|known| known.0 == op && computes && expr.operand_type() == Ty::I64);
        let head = match expr.kind {
            Kind::Literal(bits) if expr.ty == Ty::I1 => return bits.to_string(),
            Kind::Literal(bits) => return expr.ty.signed(bits).to_string(),
            Kind::Variable(index) => return self.variables[index].name.clone(),
            Kind::Query(query, index) => {
                let name = Query::NAMES.iter().find(|named| named.1 == query).map_or("", |named| named.0);
                return format!("({name} {})", self.variables[index].name);
            }
            Kind::Op(op @ (Op::And | Op::Or)) if computes && expr.ty == Ty::I1 => {
                (if op == Op::And { "all" } else { "any" }).into()
            }
            Kind::Op(op) if expr.is_leaf_op() || op.shape() == Shape::Signal => op.name().into(),
            Kind::Op(op) => {
                operator(op).map_or_else(|| format!("{} {}", op.name(), expr.written_type()), |known| known.1.into())
            }
            Kind::Inst(id) => self.isa[id].name.clone(),
            Kind::Offset => "offset".into(),
            Kind::Provided => "provided".into(),
            Kind::FrameBase => "frame-base".into(),
            Kind::EachLane => format!("each-lane {}", expr.ty),
            Kind::Fold(op) => format!("fold {} {}", op.name(), expr.ty),
            Kind::Index(depth) => return format!("index-{depth}"),
            Kind::Unmodelled(_) => format!("unmodelled {}", expr.ty),
        };
        let args: String =
            expr.args.iter().map(|arg| format!(" {}", self.write(arg, computes || expr.is_leaf_op()))).collect();
        format!("({head}{args})")
    }
}

impl Expr {
    /// The type that stands after the name of its operation.
    pub fn written_type(&self) -> Ty {
        match self.op().map(Op::shape) {
            Some(
                Shape::IntCompare | Shape::FloatCompare | Shape::Overflow | Shape::Order | Shape::Store | Shape::Act,
            ) => self.args[self.args.len() - 1].ty,
            _ => self.ty,
        }
    }
}
