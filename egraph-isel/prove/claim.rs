//! What a rule claims, as pure expressions over free unknowns. The tester evaluates them, and the prover translates them.
//!
//! Instructions are replaced by their meanings. Whatever a rule may not rely on becomes an unknown of its own: the
//! bits above a narrow operand, the contents of memory, and how much of a value the analysis happens to know.
//!
//! A vector stands for any one of its lanes. What moves lanes across one another has no meaning for one, so both sides
//! must do that alike and to equal operands.

use super::prelude::*;
use crate::rules::{Arrow, Instruction, Isa, Query, Role, Sort};

#[derive(Clone, PartialEq)]
pub struct Unknown {
    pub name: String,
    pub ty: Ty,
    pub role: UnknownRole,
}

impl Unknown {
    pub fn is_input(&self) -> bool {
        matches!(self.role, UnknownRole::Input | UnknownRole::Constant)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownRole {
    /// A value or an address that the rule matches, or the contents of memory.
    Input,
    /// A constant that the rule matches.
    Constant,
    /// The bits above a narrow operand.
    Junk,
    /// A mask of the bits that the analysis knows, or a bound on the sign bits that it knows.
    Knowledge,
}

/// Two things that must be equal.
#[derive(PartialEq)]
pub struct Obligation {
    pub what: &'static str,
    pub left: Expr,
    pub right: Expr,
}

#[derive(Default, PartialEq)]
pub struct Claim {
    pub unknowns: Vec<Unknown>,
    /// When the rule applies.
    pub assumptions: Vec<Expr>,
    pub obligations: Vec<Obligation>,
    /// The library routines whose stated meanings it rests on.
    pub routines: Vec<String>,
}

pub struct Counterexample {
    pub what: &'static str,
    pub inputs: Vec<(String, String)>,
    pub results: Option<[String; 2]>,
}

/// One side of a rule.
#[derive(Default)]
struct Side {
    /// The address and the type of each load.
    loads: Vec<(Expr, Ty)>,
    /// The operation and the operands of its effect.
    effect: Option<(Op, Vec<Expr>)>,
    /// Each operation across lanes, with the types of its result and its operands, and those operands.
    crossings: Vec<(Op, Vec<Ty>, Vec<Expr>)>,
}

/// A value, and when it is specified.
#[derive(Clone)]
pub struct Term {
    pub value: Expr,
    pub specified: Expr,
}

struct Builder<'a> {
    isa: &'a Isa,
    rule: Option<&'a Rule>,
    claim: Claim,
    side: Side,
}

pub fn number(ty: Ty, bits: u64) -> Expr {
    if ty.is_pair() {
        return pair(ty, bits, (bits as i64 >> 63) as u64);
    }
    Expr::leaf(Kind::Literal(bits & ty.mask()), ty)
}

fn pair(ty: Ty, low: u64, high: u64) -> Expr {
    let [low, high] = [low, high].map(|bits| Expr::leaf(Kind::Literal(bits), Ty::I64));
    apply(Op::BuildPair, ty, [&low, &high])
}

fn parts(value: &Expr) -> [Expr; 2] {
    [Op::LowPart, Op::HighPart].map(|part| apply(part, Ty::I64, [value]))
}

fn apply<const N: usize>(op: Op, ty: Ty, args: [&Expr; N]) -> Expr {
    Expr { kind: Kind::Op(op), ty, args: args.map(Expr::clone).into() }
}

pub fn binary(op: Op, left: &Expr, right: &Expr) -> Expr {
    if left.ty.is_pair() && matches!(op, Op::Eq | Op::Ne) {
        let ([a, b], [c, d]) = (parts(left), parts(right));
        return binary(if op == Op::Eq { Op::And } else { Op::Or }, &binary(op, &a, &c), &binary(op, &b, &d));
    }
    let compares = matches!(op.shape(), Shape::IntCompare | Shape::FloatCompare);
    apply(op, if compares { Ty::I1 } else { left.ty }, [left, right])
}

fn with(op: Op, left: &Expr, right: u64) -> Expr {
    binary(op, left, &number(left.ty, right))
}

fn truth() -> Expr {
    number(Ty::I1, 1)
}

pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    let open = conditions.into_iter().filter(|condition| *condition != truth());
    open.reduce(|one, other| binary(Op::And, &one, &other)).unwrap_or_else(truth)
}

/// The same bits at another type, extended by `extension` or truncated.
fn convert(value: &Expr, extension: Op, ty: Ty) -> Expr {
    let int = Ty::holding(value.ty.bits());
    match int.bits().cmp(&ty.bits()) {
        _ if value.ty == ty => value.clone(),
        std::cmp::Ordering::Equal => apply(Op::Bitcast, ty, [value]),
        std::cmp::Ordering::Less => apply(extension, ty, [&convert(value, extension, int)]),
        std::cmp::Ordering::Greater => {
            convert(&apply(Op::Trunc, Ty::holding(ty.bits()), [&convert(value, extension, int)]), extension, ty)
        }
    }
}

/// The same bits as an integer.
pub fn as_bits(value: &Expr) -> Expr {
    convert(value, Op::Zext, Ty::holding(value.ty.bits()))
}

/// When a partial operation has a result; [`crate::ops::is_specified`] as an expression.
fn domain(op: Op, ty: Ty, args: &[Expr]) -> Expr {
    let least = || if ty.is_pair() { pair(ty, 0, 1 << 63) } else { number(ty, ty.sign_bit()) };
    let no_overflow = || binary(Op::Or, &binary(Op::Ne, &args[0], &least()), &with(Op::Ne, &args[1], u64::MAX));
    let half_range = 2f64.powi(ty.bits() as i32 - 1);
    let in_range = |least: f64, limit: f64| {
        let whole = apply(Op::FTrunc, args[0].ty, [&args[0]]);
        let float = |value: f64| match whole.ty {
            Ty::F32 => number(Ty::F32, (value as f32).to_bits().into()),
            Ty::F64 => number(Ty::F64, value.to_bits()),
            _ => apply(Op::FExt, whole.ty, [&number(Ty::F64, value.to_bits())]),
        };
        all([binary(Op::FOle, &float(least), &whole), binary(Op::FOlt, &whole, &float(limit))])
    };
    let divides = |remainder| with(Op::Eq, &binary(remainder, &args[0], &args[1]), 0);
    match op {
        Op::UDiv | Op::URem => with(Op::Ne, &args[1], 0),
        Op::SDiv | Op::SRem => all([with(Op::Ne, &args[1], 0), no_overflow()]),
        Op::UDivExact => all([domain(Op::UDiv, ty, args), divides(Op::URem)]),
        Op::SDivExact => all([domain(Op::SDiv, ty, args), divides(Op::SRem)]),
        Op::OrDisjoint => with(Op::Eq, &binary(Op::And, &args[0], &args[1]), 0),
        Op::Shl | Op::LShr | Op::AShr | Op::SShlSat | Op::UShlSat => with(Op::Ult, &args[1], ty.bits().into()),
        Op::ZextNonneg => with(Op::Ult, &args[0], args[0].ty.sign_bit()),
        Op::FToS => in_range(-half_range, half_range),
        Op::FToU => in_range(0.0, 2.0 * half_range),
        _ => number(Ty::I1, (!op.may_fuse()).into()),
    }
}

/// The other right results of an operation that may leave a product unrounded.
fn fused_results(value: &Expr) -> Vec<Expr> {
    let (ty, args) = (value.ty, &value.args);
    let signed = |term: &Expr, is_negated: bool| if is_negated { apply(Op::FNeg, ty, [term]) } else { term.clone() };
    let fused = |side: usize| {
        let (product, subtracts) = (&args[side], value.op() == Some(Op::FSubContract));
        let [left, right] = &product.args[..] else { return None };
        let (left, addend) = (signed(left, subtracts && side == 1), signed(&args[1 - side], subtracts && side == 0));
        (product.op() == Some(Op::FMulContract)).then(|| apply(Op::Fma, ty, [&left, right, &addend]))
    };
    match value.op() {
        Some(Op::FMulAdd) => vec![Expr { kind: Kind::Op(Op::Fma), ..value.clone() }],
        Some(Op::FAddContract | Op::FSubContract) => (0..2).filter_map(fused).collect(),
        _ => Vec::new(),
    }
}

/// An instruction's meaning at some operands.
#[cfg(test)]
pub fn inline(isa: &Isa, meaning: &Expr, operands: &[Expr], as_nodes: bool) -> Term {
    let operands: Vec<Term> = operands.iter().map(|value| Term { value: value.clone(), specified: truth() }).collect();
    Builder { isa, rule: None, claim: Claim::default(), side: Side::default() }.term(meaning, &operands, as_nodes)
}

impl Claim {
    pub fn of(rule: &Rule, isa: &Isa) -> Self {
        let mut builder = Builder { isa, rule: Some(rule), claim: Claim::default(), side: Side::default() };
        let variables: Vec<Term> =
            rule.variables.iter().map(|variable| builder.variable(&variable.name, variable.sort)).collect();
        let pattern = builder.term(&rule.pattern, &variables, true);
        let left = std::mem::take(&mut builder.side);
        let subject = rule.subject.map_or(&pattern, |subject| &variables[subject]);
        for guard in &rule.guards {
            let guard = builder.term(guard, &variables, false).value;
            builder.assume(guard);
        }
        // Only the root of a refinement may be unspecified: every other node of a pattern is shared with other users.
        let mut pattern_specified = pattern.specified.clone();
        if let (Arrow::Refine, Some(op), None) =
            (rule.arrow, rule.pattern.op().filter(|op| op.is_partial()), rule.subject)
        {
            let inner: Vec<Term> = rule.pattern.args.iter().map(|arg| builder.term(arg, &variables, true)).collect();
            let operands = Vec::from_iter(inner.iter().map(|term| term.value.clone()));
            if !op.may_fuse() {
                builder.assume(domain(op, rule.pattern.ty, &operands));
            }
            pattern_specified = all(inner.into_iter().map(|term| term.specified));
            builder.side = Side::default();
        }
        let result = builder.term(&rule.result, &variables, true);
        let (right, mut claim) = (builder.side, builder.claim);
        let unspecified = "the left side is unspecified; guard against that, or use `~>` on the operation itself";
        claim.require(unspecified, truth(), pattern_specified);
        claim.require("the right side is unspecified", truth(), result.specified);
        claim.compare_sides(left, right);
        let nearest = |other: Expr, fused: Expr| {
            let is_taken = binary(Op::Eq, &as_bits(&fused), &as_bits(&result.value));
            apply(Op::Select, other.ty, [&is_taken, &fused, &other])
        };
        let expected = fused_results(&subject.value).into_iter().fold(subject.value.clone(), nearest);
        claim.require("the results differ", expected, result.value);
        claim
    }

    fn require(&mut self, what: &'static str, left: Expr, right: Expr) {
        if left.ty.is_pair() {
            return parts(&left)
                .into_iter()
                .zip(parts(&right))
                .for_each(|(left, right)| self.require(what, left, right));
        }
        self.obligations.extend((left != right).then_some(Obligation { what, left, right }));
    }

    fn compare_sides(&mut self, left: Side, right: Side) {
        let count = |count: usize| number(Ty::I64, count as u64);
        self.require("the number of loads differs", count(left.loads.len()), count(right.loads.len()));
        for ((address, ty), (other_address, other_ty)) in left.loads.into_iter().zip(right.loads) {
            self.require("the loads differ in bytes", count(ty.bytes() as usize), count(other_ty.bytes() as usize));
            self.require("the addresses of the loads differ", address, other_address);
        }
        let kinds = |side: &[(Op, Vec<Ty>, Vec<Expr>)]| Vec::from_iter(side.iter().map(|own| (own.0, own.1.clone())));
        if kinds(&left.crossings) == kinds(&right.crossings) {
            let [args, others] = [left.crossings, right.crossings].map(|side| side.into_iter().flat_map(|own| own.2));
            args.zip(others).for_each(|(arg, other)| self.require("lanes move differently", arg, other));
        } else {
            self.require("the operations across lanes differ", truth(), number(Ty::I1, 0));
        }
        match (left.effect, right.effect) {
            (None, None) => {}
            (Some((op, args)), Some((same, others))) if op == same => {
                for (index, (arg, other)) in args.into_iter().zip(others).enumerate() {
                    let [own, theirs] = [&arg, &other].map(|side| count(side.ty.bytes() as usize));
                    self.require("the effects differ in bytes", own, theirs);
                    let what = match (op, index) {
                        (Op::Branch, _) => "the conditions differ",
                        (_, 1..) => "the stored values differ",
                        _ => "the addresses differ",
                    };
                    let other = convert(&other, Op::Zext, arg.ty);
                    self.require(what, arg, other);
                }
            }
            _ => self.require("the effects are of different kinds", truth(), number(Ty::I1, 0)),
        }
    }

    pub fn applies(&self, values: &[u64]) -> bool {
        self.assumptions.iter().all(|assumption| assumption.evaluate(&mut { values }) == Some(1))
    }

    /// The first obligation that these values of the unknowns break.
    pub fn refute(&self, values: &[u64]) -> Option<Counterexample> {
        let sides = |obligation: &Obligation| {
            [&obligation.left, &obligation.right].map(|side| side.evaluate(&mut { values }).unwrap_or(0))
        };
        let mut evaluated = self.obligations.iter().map(|obligation| (obligation, sides(obligation)));
        let (broken, results) = evaluated.find(|(_, [left, right])| left != right)?;
        let is_shown = |(unknown, value): &(&Unknown, &u64)| match unknown.role {
            UnknownRole::Input | UnknownRole::Constant => true,
            UnknownRole::Junk => **value != 0,
            UnknownRole::Knowledge => false,
        };
        let shown = self.unknowns.iter().zip(values).filter(is_shown);
        let inputs = shown.map(|(unknown, &value)| (unknown.name.clone(), unknown.ty.show(value)));
        let results = (broken.left != truth()).then(|| results.map(|bits| broken.left.ty.show(bits)));
        Some(Counterexample { what: broken.what, inputs: inputs.collect(), results })
    }
}

impl Builder<'_> {
    /// Finds or adds an unknown. Junk is new each time.
    fn unknown(&mut self, name: String, ty: Ty, role: UnknownRole) -> Expr {
        let unknowns = &mut self.claim.unknowns;
        let index =
            unknowns.iter().position(|known| known.name == name && role != UnknownRole::Junk).unwrap_or_else(|| {
                unknowns.push(Unknown { name, ty, role });
                unknowns.len() - 1
            });
        Expr::leaf(Kind::Variable(index), unknowns[index].ty)
    }

    fn assume(&mut self, condition: Expr) {
        match condition.op() {
            Some(Op::And) => condition.args.into_iter().for_each(|part| self.assume(part)),
            _ => self.claim.assumptions.extend((condition != truth()).then_some(condition)),
        }
    }

    fn variable(&mut self, name: &str, sort: Sort) -> Term {
        let value = match sort {
            Sort::Value(ty) if ty.is_pair() => {
                let [low, high] = ["low", "high"]
                    .map(|part| self.unknown(format!("the {part} part of {name}"), Ty::I64, UnknownRole::Input));
                apply(Op::BuildPair, ty, [&low, &high])
            }
            Sort::Value(ty) => self.unknown(name.into(), ty.lane(), UnknownRole::Input),
            Sort::Number(ty) => {
                convert(&self.unknown(name.into(), ty.lane(), UnknownRole::Constant), Op::Sext, Ty::I64)
            }
            Sort::Anchor(_) => self.unknown(name.into(), Ty::I64, UnknownRole::Input),
        };
        Term { value, specified: truth() }
    }

    /// Any true part of a value may be all that is known of it.
    fn query(&mut self, query: Query, value: &Expr) -> Expr {
        let Kind::Variable(index) = value.kind else { unreachable!("only values are queried") };
        let (name, bits) = (self.claim.unknowns[index].name.clone(), as_bits(value));
        if query == Query::SignBits {
            let bound = self.unknown(format!("the bound on the sign bits of {name}"), Ty::I8, UnknownRole::Knowledge);
            let bound = convert(&bound, Op::Zext, Ty::I64);
            let wide = convert(&bits, Op::Sext, Ty::I64);
            let equal = apply(Op::Clz, Ty::I64, [&binary(Op::Xor, &wide, &with(Op::AShr, &wide, 63))]);
            return with(Op::UMax, &binary(Op::UMin, &with(Op::Sub, &equal, (64 - bits.ty.bits()).into()), &bound), 1);
        }
        let known = self.unknown(format!("the known bits of {name}"), bits.ty, UnknownRole::Knowledge);
        let side = if query == Query::KnownOnes { bits } else { with(Op::Xor, &bits, u64::MAX) };
        convert(&binary(Op::And, &side, &known), Op::Zext, Ty::I64)
    }

    /// In `nodes` of the e-graph every partial operation is partial. In guards and meanings only conversions are.
    fn term(&mut self, expr: &Expr, variables: &[Term], nodes: bool) -> Term {
        if let Kind::Inst(id) = expr.kind {
            return self.instruction(&self.isa[id], expr, variables);
        }
        let terms: Vec<Term> =
            expr.args.iter().map(|arg| self.term(arg, variables, nodes && !expr.is_leaf_op())).collect();
        let args: Vec<Expr> = terms.iter().map(|term| term.value.clone()).collect();
        let mut specified = all(terms.iter().map(|term| term.specified.clone()));
        let (pointer, whole) = (self.isa.pointer(), expr);
        let types = || Vec::from_iter([whole].into_iter().chain(&whole.args).map(|part| part.ty));
        let expr = &Expr::leaf(whole.kind, whole.ty.lane());
        if let Some(op @ (Op::Store | Op::FExt | Op::FDemote)) = expr.op()
            && whole.args.iter().any(|arg| arg.ty.is_vector())
        {
            self.side.crossings.push((op, types(), Vec::new()));
        }
        let value = match expr.kind {
            Kind::Op(Op::Splat) => args[0].clone(),
            Kind::Op(op) if matches!(op.shape(), Shape::Across(_)) => {
                self.side.crossings.push((op, types(), args));
                self.unknown(format!("moved lanes {}", self.side.crossings.len()), expr.ty, UnknownRole::Input)
            }
            Kind::Variable(index) => return variables[index].clone(),
            Kind::Query(query, index) => self.query(query, &variables[index].value),
            Kind::Offset => binary(Op::Add, &args[0], &args[1]),
            Kind::FrameBase => self.unknown("the frame".into(), pointer, UnknownRole::Input),
            Kind::Provided => {
                specified = all([specified, args[0].clone()]);
                args[1].clone()
            }
            Kind::Op(Op::Slot) => {
                let frame = self.unknown("the frame".into(), pointer, UnknownRole::Input);
                binary(Op::Add, &frame, &convert(&args[0], Op::Zext, pointer))
            }
            Kind::Op(_) if expr.is_leaf_op() => convert(&args[0], Op::Zext, expr.ty),
            Kind::Op(Op::StackPointer) => self.unknown("the stack pointer".into(), expr.ty, UnknownRole::Input),
            Kind::Op(Op::Load) => {
                self.side.loads.push((args[0].clone(), whole.ty));
                convert(&self.unknown("memory".into(), expr.ty, UnknownRole::Input), Op::Zext, expr.ty)
            }
            Kind::Op(op) if op.has_site() => {
                self.side.effect = Some((op, args));
                if expr.ty == Ty::EFFECT {
                    number(Ty::EFFECT, 0)
                } else {
                    self.unknown("memory".into(), expr.ty, UnknownRole::Input)
                }
            }
            Kind::Op(Op::Select) => {
                if terms[1..].iter().any(|arm| arm.specified != truth()) {
                    let chosen = apply(Op::Select, Ty::I1, [&args[0], &terms[1].specified, &terms[2].specified]);
                    specified = all([terms[0].specified.clone(), chosen]);
                }
                Expr { args, ..*expr }
            }
            Kind::Op(op) if nodes || matches!(op, Op::FToS | Op::FToU) => {
                specified = all([specified, domain(op, expr.ty, &args)]);
                Expr { args, ..*expr }
            }
            _ => Expr { args, ..*expr },
        };
        Term { value: value.folded(), specified }
    }

    fn instruction(&mut self, instruction: &Instruction, node: &Expr, variables: &[Term]) -> Term {
        self.claim.routines.extend(instruction.library.clone());
        let (mut args, mut operands) = (node.args.iter(), Vec::new());
        for operand in &instruction.operands {
            let Some(arg) = operand.role.is_input().then(|| args.next()).flatten() else {
                operands.push(Term { value: number(Ty::I64, 0), specified: truth() });
                continue;
            };
            let mut term = self.term(arg, variables, matches!(operand.role, Role::Use { .. }));
            match operand.role {
                Role::Use { ty, .. } if ty != arg.ty => {
                    let name = format!("the bits above `{}` of `{}`", operand.name, instruction.name);
                    let junk = with(Op::Shl, &self.unknown(name, ty, UnknownRole::Junk), arg.ty.bits().into());
                    term.value = binary(Op::Or, &convert(&term.value, Op::Zext, ty), &junk);
                }
                // The frame takes care of a slot that lies out of range.
                Role::Immediate(mut range) if !self.rule.is_some_and(|rule| rule.is_anchor(arg)) => {
                    if range.extends {
                        (range.min, range.max, range.step) = (i32::MIN.into(), i32::MAX.into(), 1);
                    }
                    self.assume(binary(Op::Sle, &number(Ty::I64, range.min as u64), &term.value).folded());
                    self.assume(with(Op::Sle, &term.value, range.max as u64).folded());
                    if range.step > 1 {
                        self.assume(with(Op::Eq, &with(Op::SRem, &term.value, range.step as u64), 0));
                    }
                }
                _ => {}
            }
            operands.push(term);
        }
        let term = self.term(&instruction.meaning, &operands, false);
        let value = if node.ty == Ty::EFFECT { term.value } else { convert(&term.value, Op::Zext, node.ty.lane()) };
        Term { value, ..term }
    }
}
