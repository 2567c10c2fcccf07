//! The small trees of integer operations that a function holds, with an access or a branch among them.

use crate::ops::{Op, Shape, Ty};
use crate::rules::{Expr, Kind};
use crate::scalar::{Function, Value};

const MOST_OPERATIONS: usize = 4;
pub const VARIABLES: [&str; 3] = ["x", "y", "z"];
pub const CONSTANTS: [&str; MOST_OPERATIONS] = ["?a", "?b", "?c", "?d"];

#[derive(Clone)]
pub struct Fragment {
    pub term: Expr,
    pub variables: Vec<Ty>,
    /// In the order of the term, with the operation that each is an operand of.
    pub constants: Vec<(Op, Ty, i64)>,
}

/// Each fragment that has this root, with the values of its variables.
pub fn rooted_at(function: &Function, root: Value) -> Vec<(Fragment, Vec<Value>)> {
    let mut trees = Vec::from_iter(is_searchable(function, root).then(|| vec![root]));
    let mut next = 0;
    while let Some(members) = trees.get(next).filter(|members| members.len() < MOST_OPERATIONS).cloned() {
        next += 1;
        for &operand in members.iter().flat_map(|&member| &function.values[member].args) {
            let mut grown = [&members[..], &[operand]].concat();
            grown.sort_unstable();
            if !members.contains(&operand) && is_searchable(function, operand) && !trees.contains(&grown) {
                trees.push(grown);
            }
        }
    }
    trees.iter().filter_map(|members| Fragment::new(function, root, members)).collect()
}

/// A pattern finds these through what they refine to.
fn plain(op: Op) -> Op {
    match op {
        Op::OrDisjoint => Op::Or,
        Op::ZextNonneg => Op::Zext,
        _ => op,
    }
}

fn is_searchable(function: &Function, value: Value) -> bool {
    let (definition, op) = (&function.values[value], plain(function.values[value].op));
    let is_in_range = || function.constant(definition.args[1]).is_some_and(|count| count < definition.ty.bits().into());
    let is_word = |ty: Ty| ty.is_int() && !ty.is_pair() || ty == Ty::EFFECT;
    let computes = matches!(op.shape(), Shape::Int(_) | Shape::IntCompare | Shape::Convert | Shape::Select);
    (computes || matches!(op, Op::Load | Op::Store | Op::Branch))
        // What holds in the model of address spaces need not hold on a machine.
        && !matches!(op, Op::InSpace | Op::ToSpace)
        && definition.args.iter().chain([&value]).all(|&part| is_word(function.ty(part)))
        && (!op.is_partial() || matches!(op, Op::Shl | Op::LShr | Op::AShr) && is_in_range())
}

impl Fragment {
    fn new(function: &Function, root: Value, members: &[Value]) -> Option<(Self, Vec<Value>)> {
        let (mut leaves, mut constants) = (Vec::new(), Vec::new());
        let term = build(function, members, root, &mut leaves, &mut constants);
        let variables = leaves.iter().map(|&leaf| function.ty(leaf)).collect();
        let mut loads = 0;
        term.visit(&mut |expr| loads += usize::from(expr.op() == Some(Op::Load)));
        let is_small = leaves.len() <= VARIABLES.len() && constants.len() <= CONSTANTS.len();
        let is_pattern = loads <= usize::from(term.op() != Some(Op::Branch));
        (is_small && is_pattern).then_some((Self { term, variables, constants }, leaves))
    }

    /// As the left side of a rule or, with the `sigil` `%`, as an example. Only the constants that `is_open` get variables.
    pub fn text(&self, sigil: char, is_open: impl Fn(&str) -> bool) -> String {
        fn write(term: &Expr, sigil: char, names: &mut dyn Iterator<Item = String>) -> String {
            match term.kind {
                Kind::Op(Op::Const) => format!("(const {})", names.next().unwrap_or_default()),
                Kind::Op(op) => {
                    let operand = |arg: &Expr| match (arg.kind, op.shape()) {
                        (Kind::Variable(_), Shape::Convert) => format!(" ({} {})", write(arg, sigil, names), arg.ty),
                        _ => format!(" {}", write(arg, sigil, names)),
                    };
                    format!(
                        "({} {}{})",
                        op.name(),
                        term.written_type(),
                        term.args.iter().map(operand).collect::<String>()
                    )
                }
                Kind::Variable(index) => format!("{sigil}{}", VARIABLES[index]),
                _ => unreachable!("a fragment holds operations and variables"),
            }
        }
        let name =
            |(constant, name): (&(Op, Ty, i64), &str)| if is_open(name) { name.into() } else { constant.2.to_string() };
        write(&self.term, sigil, &mut self.constants.iter().zip(CONSTANTS).map(name))
    }
}

fn build(
    function: &Function,
    members: &[Value],
    value: Value,
    leaves: &mut Vec<Value>,
    constants: &mut Vec<(Op, Ty, i64)>,
) -> Expr {
    let (definition, op) = (&function.values[value], plain(function.values[value].op));
    let operand = |&arg: &Value| {
        let ty = function.ty(arg);
        if let Some(bits) = function.constant(arg) {
            constants.push((op, ty, ty.signed(bits)));
            return Expr { kind: Kind::Op(Op::Const), ty, args: vec![Expr::leaf(Kind::Literal(bits), Ty::I64)] };
        }
        if members.contains(&arg) {
            return build(function, members, arg, leaves, constants);
        }
        Expr::leaf(Kind::Variable(crate::support::index_of(leaves, arg)), ty)
    };
    Expr { kind: Kind::Op(op), ty: definition.ty, args: definition.args.iter().map(operand).collect() }
}
