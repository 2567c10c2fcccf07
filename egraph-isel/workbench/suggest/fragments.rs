//! The small trees of integer operations that programs hold.

use crate::ops::{Op, Shape, Ty};
use crate::rules::{Expr, Kind};
use crate::scalar::{Function, Statement, Value};
use crate::support::Map;

const MOST_OPERATIONS: usize = 4;
const MOST_VARIABLES: usize = 3;
pub const VARIABLES: [&str; MOST_VARIABLES] = ["?x", "?y", "?z"];
pub const CONSTANTS: [&str; MOST_OPERATIONS] = ["?a", "?b", "?c", "?d"];

#[derive(Clone)]
pub struct Fragment {
    pub term: Expr,
    pub variables: Vec<Ty>,
    /// In the order of the term, with the operation that each is an operand of.
    pub constants: Vec<(Op, Ty, i64)>,
}

/// Each fragment by its text, with how often it occurs.
pub type Counts = Map<String, (Fragment, u64)>;

pub fn count(function: &Function, counts: &mut Counts) {
    let mut uses = vec![0; function.values.len()];
    let edges = function.blocks.iter().flat_map(|block| &block.edges).flat_map(|edge| &edge.args);
    function.values.iter().flat_map(|definition| &definition.args).chain(edges).for_each(|&arg| uses[arg] += 1);
    // A condition that only decides a branch never needs a register, which is how a fragment is priced.
    let mut is_tested = vec![false; uses.len()];
    let branches = function.values.iter().filter(|definition| matches!(definition.op, Op::Branch | Op::Select));
    branches.for_each(|branch| is_tested[branch.args[0]] = uses[branch.args[0]] == 1);
    for statement in function.blocks.iter().flat_map(|block| &block.body) {
        let &Statement::Compute(root) = statement else { continue };
        // Each fragment takes in one more operation that nothing else needs.
        let mut members = Vec::from_iter((is_total(function, root) && !is_tested[root]).then_some(root));
        while let Some(fragment) =
            (1..=MOST_OPERATIONS).contains(&members.len()).then(|| Fragment::new(function, &members))
        {
            if let Some(fragment) = fragment {
                counts.entry(fragment.pattern(false)).or_insert((fragment, 0)).1 += 1;
            }
            let mut operands = members.iter().flat_map(|&member| function.values[member].args.iter().copied());
            let Some(next) = operands.find(|&arg| uses[arg] == 1 && !members.contains(&arg) && is_total(function, arg))
            else {
                break;
            };
            members.push(next);
        }
    }
}

fn is_total(function: &Function, value: Value) -> bool {
    let definition = &function.values[value];
    let is_in_range = || function.constant(definition.args[1]).is_some_and(|count| count < definition.ty.bits().into());
    matches!(definition.op.shape(), Shape::Int(_) | Shape::IntCompare | Shape::Convert | Shape::Select)
        // What holds in the model of address spaces need not hold on a machine.
        && !matches!(definition.op, Op::InSpace | Op::ToSpace)
        && definition.args.iter().chain([&value]).all(|&part| function.ty(part).is_int() && !function.ty(part).is_pair())
        && (!definition.op.is_partial() || matches!(definition.op, Op::Shl | Op::LShr | Op::AShr) && is_in_range())
}

impl Fragment {
    fn new(function: &Function, members: &[Value]) -> Option<Self> {
        let (mut leaves, mut constants) = (Vec::new(), Vec::new());
        let term = build(function, members, members[0], &mut leaves, &mut constants);
        let variables = leaves.iter().map(|&leaf| function.ty(leaf)).collect();
        let is_small = leaves.len() <= MOST_VARIABLES && constants.len() <= CONSTANTS.len();
        is_small.then_some(Self { term, variables, constants })
    }

    /// As the left side of a rule. A `general` one has variables for its constants.
    pub fn pattern(&self, general: bool) -> String {
        fn write(term: &Expr, names: &mut dyn Iterator<Item = String>) -> String {
            match term.kind {
                Kind::Op(Op::Const) => format!("(const {})", names.next().unwrap_or_default()),
                Kind::Op(op) => {
                    let ty = if op.shape() == Shape::IntCompare { term.args[0].ty } else { term.ty };
                    let operand = |arg: &Expr| match (arg.kind, op.shape()) {
                        (Kind::Variable(index), Shape::Convert) => format!(" ({} {})", VARIABLES[index], arg.ty),
                        _ => format!(" {}", write(arg, names)),
                    };
                    format!("({} {ty}{})", op.name(), term.args.iter().map(operand).collect::<String>())
                }
                Kind::Variable(index) => VARIABLES[index].into(),
                _ => unreachable!("a fragment holds operations and variables"),
            }
        }
        let name =
            |(constant, name): (&(Op, Ty, i64), &str)| if general { name.into() } else { constant.2.to_string() };
        write(&self.term, &mut self.constants.iter().zip(CONSTANTS).map(name))
    }
}

fn build(
    function: &Function,
    members: &[Value],
    value: Value,
    leaves: &mut Vec<Value>,
    constants: &mut Vec<(Op, Ty, i64)>,
) -> Expr {
    let definition = &function.values[value];
    let operand = |&arg: &Value| {
        let ty = function.ty(arg);
        if let Some(bits) = function.constant(arg) {
            constants.push((definition.op, ty, ty.signed(bits)));
            return Expr { kind: Kind::Op(Op::Const), ty, args: vec![Expr::leaf(Kind::Literal(bits), Ty::I64)] };
        }
        if members.contains(&arg) {
            return build(function, members, arg, leaves, constants);
        }
        leaves.extend((!leaves.contains(&arg)).then_some(arg));
        Expr::leaf(Kind::Variable(leaves.iter().take_while(|&&leaf| leaf != arg).count()), ty)
    };
    Expr { kind: Kind::Op(definition.op), ty: definition.ty, args: definition.args.iter().map(operand).collect() }
}
