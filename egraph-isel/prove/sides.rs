//! Turns the two sides of a rule into its claim.
//!
//! Instructions are replaced by their meanings. Whatever a rule may not rely on becomes an unknown of its own: the
//! bits above a narrow operand, the contents of memory, and how much of a value the analysis happens to know.
//!
//! A rule that treats all lanes alike is claimed for any one of them. Any other is claimed for each.

use super::build::{all, apply, as_bits, binary, conjuncts, convert, domain, fused_results, number, truth, with};
use super::claim::{Claim, Unknown, UnknownRole};
use super::lanes::{across, pack, pick, regroup, unpack};
use super::prelude::*;
use super::wide::{is_wide, regroup_bytes};
use crate::rules::{Arrow, InstId, Isa, Query, Role, Sort};

#[derive(Default)]
struct Side {
    /// The operation, the address and the type of each read.
    loads: Vec<(Op, Expr, Ty)>,
    /// The operation of its effect, and the operands, each with its size in bytes. A vector is its words.
    effect: Option<(Op, Vec<(Expr, u32)>)>,
}

/// A value by its lanes, and when it is specified.
#[derive(Clone)]
pub struct Term {
    pub lanes: Vec<Expr>,
    pub specified: Expr,
}

struct Builder<'a> {
    isa: &'a Isa,
    rule: Option<&'a Rule>,
    has_every_lane: bool,
    is_wide: bool,
    claim: Claim,
    side: Side,
    /// The address and the type of the integer that the left side loads, if the right may load a part of it.
    whole: Option<(Expr, Ty)>,
    /// Of each `each-lane` and `fold` around the node at hand.
    indices: Vec<u64>,
}

impl Term {
    fn of(value: Expr) -> Self {
        Self { lanes: vec![value], specified: truth() }
    }
}

/// An instruction's meaning at some operands.
#[cfg(test)]
pub fn inline(isa: &Isa, meaning: &Expr, operands: &[Expr], as_nodes: bool) -> Term {
    let operands = Vec::from_iter(operands.iter().cloned().map(Term::of));
    let has_every_lane = !meaning.is_lanewise(isa);
    Builder::new(isa, None, has_every_lane).term(meaning, &operands, as_nodes)
}

/// The operands of one lane. A scalar serves every lane, and a shorter vector is repeated.
fn at(args: &[Vec<Expr>], lane: usize) -> Vec<Expr> {
    args.iter().map(|arg| arg[lane % arg.len()].clone()).collect()
}

impl Claim {
    pub fn of(rule: &Rule, isa: &Isa) -> Self {
        let has_every_lane = !rule.pattern.is_lanewise(isa) || !rule.result.is_lanewise(isa);
        let mut builder = Builder::new(isa, Some(rule), has_every_lane);
        let variables: Vec<Term> =
            rule.variables.iter().map(|variable| builder.variable(&variable.name, variable.sort)).collect();
        let pattern = builder.term(&rule.pattern, &variables, true);
        let left = std::mem::take(&mut builder.side);
        let subject = rule.subject.map_or(&pattern, |subject| &variables[subject]);
        for guard in &rule.guards {
            let guard = builder.term(guard, &variables, false).lanes.remove(0);
            builder.assume(guard);
        }
        // Only the root of a refinement may be unspecified: every other node of a pattern is shared with other users.
        let mut pattern_specified = pattern.specified.clone();
        if let (Arrow::Refine, Some(op), None) =
            (rule.arrow, rule.pattern.op().filter(|op| op.is_partial()), rule.subject)
        {
            let inner: Vec<Term> = rule.pattern.args.iter().map(|arg| builder.term(arg, &variables, true)).collect();
            let operands = Vec::from_iter(inner.iter().map(|term| term.lanes.clone()));
            for lane in (0..pattern.lanes.len()).filter(|_| !op.may_fuse()) {
                builder.assume(domain(op, rule.pattern.ty.lane(), &at(&operands, lane)));
            }
            pattern_specified = all(inner.into_iter().map(|term| term.specified));
            builder.side = Side::default();
        }
        if let ([(Op::Load, address, ty)], None, true) = (&left.loads[..], &left.effect, isa.is_little_endian) {
            builder.whole = ty.is_int().then(|| (address.clone(), *ty));
        }
        let result = builder.term(&rule.result, &variables, true);
        let (right, mut claim) = (builder.side, builder.claim);
        let unspecified = "the left side is unspecified; guard against that, or use `~>` on the operation itself";
        claim.require(unspecified, truth(), pattern_specified);
        let open = conjuncts(result.specified).into_iter().filter(|part| !claim.assumptions.contains(part));
        claim.require("the right side is unspecified", truth(), all(Vec::from_iter(open)));
        claim.compare_sides(left, right);
        for (wanted, given) in subject.lanes.iter().zip(result.lanes.iter().cycle()) {
            let nearest = |other: Expr, fused: Expr| {
                let is_taken = binary(Op::Eq, &as_bits(&fused), &as_bits(given));
                if other == *given { other } else { apply(Op::Select, other.ty, [&is_taken, &fused, &other]) }
            };
            let expected = fused_results(wanted).into_iter().fold(rounded_twice(wanted), nearest);
            claim.require("the results differ", expected, given.clone());
        }
        if builder.is_wide { claim.without_repeats() } else { claim }
    }

    fn compare_sides(&mut self, left: Side, right: Side) {
        let count = |count: usize| number(Ty::I64, count as u64);
        self.require("the number of loads differs", count(left.loads.len()), count(right.loads.len()));
        for ((op, address, ty), (other_op, other_address, other_ty)) in left.loads.into_iter().zip(right.loads) {
            self.require("only one side reads a constant", truth(), number(Ty::I1, (op == other_op).into()));
            self.require("the loads differ in bytes", count(ty.bytes() as usize), count(other_ty.bytes() as usize));
            self.require("the addresses of the loads differ", address, other_address);
        }
        match (left.effect, right.effect) {
            (None, None) => {}
            (Some((op, args)), Some((same, others))) if op == same => {
                for (index, ((arg, bytes), (other, other_bytes))) in args.into_iter().zip(others).enumerate() {
                    self.require("the effects differ in bytes", count(bytes as usize), count(other_bytes as usize));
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
}

fn rounded_twice(value: &Expr) -> Expr {
    match (value.op(), &value.args[..]) {
        (Some(Op::FMulAdd), [left, right, addend]) => binary(Op::FAdd, &binary(Op::FMul, left, right), addend),
        _ => value.clone(),
    }
}

impl<'a> Builder<'a> {
    fn new(isa: &'a Isa, rule: Option<&'a Rule>, has_every_lane: bool) -> Self {
        let is_wide =
            has_every_lane && rule.is_some_and(|rule| is_wide(&rule.pattern, isa) || is_wide(&rule.result, isa));
        let (claim, side, whole, indices) = Default::default();
        Self { isa, rule, has_every_lane, is_wide, claim, side, whole, indices }
    }

    fn regroup(&self, lanes: &[Expr], ty: Ty) -> Vec<Expr> {
        let has_bytes = |lane: Ty| lane.is_int() && lane.bits() >= 8;
        match self.is_wide && has_bytes(lanes[0].ty) && has_bytes(ty.lane()) && lanes[0].ty != ty.lane() {
            true => regroup_bytes(lanes, ty),
            false => regroup(lanes, ty),
        }
    }

    fn wide_lane(&mut self, name: String, ty: Ty, role: UnknownRole) -> Expr {
        let lane = self.unknown(name, ty, role);
        if let Kind::Variable(index) = lane.kind {
            self.claim.unknowns[index].is_lane = true;
        }
        lane
    }

    /// Finds or adds an unknown. Junk is new each time.
    fn unknown(&mut self, name: String, ty: Ty, role: UnknownRole) -> Expr {
        let unknowns = &mut self.claim.unknowns;
        let index =
            unknowns.iter().position(|known| known.name == name && role != UnknownRole::Junk).unwrap_or_else(|| {
                unknowns.push(Unknown { name, ty, role, is_lane: false });
                unknowns.len() - 1
            });
        Expr::leaf(Kind::Variable(index), unknowns[index].ty)
    }

    fn lane_count(&self, ty: Ty) -> usize {
        if self.has_every_lane { ty.lanes() } else { 1 }
    }

    /// The lanes of a value that may be anything.
    fn input(&mut self, name: &str, ty: Ty) -> Vec<Expr> {
        let mut word = |name: String| self.unknown(name, Ty::I64, UnknownRole::Input);
        if ty.is_pair() {
            let [low, high] = ["low", "high"].map(|part| word(format!("the {part} part of {name}")));
            return vec![apply(Op::BuildPair, ty, [&low, &high])];
        }
        if self.lane_count(ty) == 1 {
            return vec![convert(&self.unknown(name.into(), ty.lane(), UnknownRole::Input), Op::Zext, ty.lane())];
        }
        if self.is_wide {
            let lane = |index| self.wide_lane(format!("lane {index} of {name}"), ty.lane(), UnknownRole::Input);
            return (0..ty.lanes()).map(lane).collect();
        }
        let word =
            |start: u32| self.unknown(format!("bytes {start} to {} of {name}", start + 7), Ty::I64, UnknownRole::Input);
        unpack(&Vec::from_iter((0..ty.bytes()).step_by(8).map(word)), ty.lane())[..ty.lanes()].into()
    }

    fn assume(&mut self, condition: Expr) {
        self.claim.assumptions.extend(conjuncts(condition));
    }

    fn variable(&mut self, name: &str, sort: Sort) -> Term {
        match sort {
            Sort::Value(ty) => Term { lanes: self.input(name, ty), specified: truth() },
            Sort::Number(ty) => {
                Term::of(convert(&self.unknown(name.into(), ty.lane(), UnknownRole::Constant), Op::Sext, Ty::I64))
            }
            Sort::Anchor(_) | Sort::Index => Term::of(self.unknown(name.into(), Ty::I64, UnknownRole::Input)),
        }
    }

    /// Any part of what is true of every lane may be all that is known of a value.
    fn query(&mut self, query: Query, name: &str, lanes: &[Expr]) -> Expr {
        let ty = as_bits(&lanes[0]).ty;
        let (title, own, meet) = match query {
            Query::SignBits => ("the bound on the sign bits", Ty::I8, Op::UMin),
            Query::KnownOnes if self.is_wide => ("the known ones", ty, Op::And),
            _ => ("the known bits", ty, Op::And),
        };
        let fact = |lane: &Expr| match query {
            Query::SignBits => {
                let wide = convert(&as_bits(lane), Op::Sext, Ty::I64);
                let equal = apply(Op::Clz, Ty::I64, [&binary(Op::Xor, &wide, &with(Op::AShr, &wide, 63))]);
                with(Op::Sub, &equal, (64 - ty.bits()).into())
            }
            Query::KnownOnes => as_bits(lane),
            Query::KnownZeros => with(Op::Xor, &as_bits(lane), u64::MAX),
        };
        let known = self.unknown(format!("{title} of {name}"), own, UnknownRole::Knowledge);
        let mut known = if query == Query::SignBits { convert(&known, Op::Zext, Ty::I64) } else { known };
        for lane in lanes {
            let met = binary(meet, &fact(lane), &known);
            // One expression over all lanes would tie them together.
            if self.is_wide && lanes.len() > 1 { self.assume(binary(Op::Eq, &met, &known)) } else { known = met }
        }
        if query == Query::SignBits { with(Op::UMax, &known, 1) } else { convert(&known, Op::Zext, Ty::I64) }
    }

    /// In `nodes` of the e-graph every partial operation is partial. In guards and meanings only conversions are.
    fn term(&mut self, expr: &Expr, variables: &[Term], nodes: bool) -> Term {
        match (expr.kind, &expr.args[..]) {
            (Kind::Inst(id), _) => return self.instruction(id, expr, variables),
            (Kind::EachLane, [body]) => return self.at_each_index(expr.ty.lanes() as u64, body, variables),
            // Only the lane is copied.
            (Kind::Op(Op::Lane), [Expr { kind: Kind::Variable(vector), .. }, index]) => {
                let (vector, index) = (&variables[*vector], self.term(index, variables, nodes));
                let specified = all([vector.specified.clone(), index.specified]);
                return Term { lanes: vec![pick(&vector.lanes, &index.lanes[0]).folded()], specified };
            }
            (Kind::Fold(op), [Expr { kind: Kind::Literal(count), .. }, body]) => {
                let steps = self.at_each_index(*count, body, variables);
                let total = steps.lanes.into_iter().reduce(|total, step| binary(op, &total, &step));
                return Term { lanes: total.into_iter().collect(), ..steps };
            }
            _ => {}
        }
        let terms: Vec<Term> =
            expr.args.iter().map(|arg| self.term(arg, variables, nodes && !expr.is_leaf_op())).collect();
        let mut specified = all(terms.iter().map(|term| term.specified.clone()));
        let args = Vec::from_iter(terms.iter().map(|term| term.lanes.clone()));
        let (pointer, ty, count) = (self.isa.pointer(), expr.ty.lane(), self.lane_count(expr.ty));
        let lanes = match expr.kind {
            Kind::Variable(index) => return variables[index].clone(),
            Kind::Query(query, index) => {
                let name = &self.rule.expect("only rules have queries").variables[index].name;
                vec![self.query(query, name, &variables[index].lanes)]
            }
            Kind::Index(depth) => vec![number(Ty::I64, self.indices[depth])],
            Kind::Unmodelled(_) => self.junk("a result that is not modelled", ty, count),
            Kind::Offset => vec![binary(Op::Add, &args[0][0], &args[1][0])],
            Kind::FrameBase => self.input("the frame", pointer),
            Kind::Provided => {
                specified = all([specified].into_iter().chain(args[0].iter().cloned()));
                args[1].clone()
            }
            Kind::Op(Op::Slot) => {
                vec![binary(Op::Add, &self.input("the frame", pointer)[0], &convert(&args[0][0], Op::Zext, pointer))]
            }
            Kind::Op(op) if op == Op::Splat || expr.is_leaf_op() => vec![convert(&args[0][0], Op::Zext, ty); count],
            Kind::Op(op) if op.has_site() || op == Op::FromPool => self.access(op, expr, &args),
            Kind::Op(Op::Regroup) => self.regroup(&args[0], expr.ty),
            Kind::Op(op) if matches!(op.shape(), Shape::Across(_)) => across(op, expr.ty, &args),
            Kind::Op(Op::Select) if terms[1..].iter().any(|arm| arm.specified != truth()) => {
                let chosen = apply(Op::Select, Ty::I1, [&args[0][0], &terms[1].specified, &terms[2].specified]);
                specified = all([terms[0].specified.clone(), chosen]);
                vec![Expr { args: at(&args, 0), ..*expr }]
            }
            kind => {
                // A comparison of vectors has their lanes, though its type does not say so.
                let count = if ty == Ty::I1 { args.first().map_or(1, Vec::len) } else { count };
                let lanes = Vec::from_iter((0..count).map(|lane| Expr { kind, ty, args: at(&args, lane) }));
                if let Some(op) = expr.op().filter(|op| nodes || matches!(op, Op::FToS | Op::FToU)) {
                    specified = all([specified].into_iter().chain(lanes.iter().map(|lane| domain(op, ty, &lane.args))));
                }
                lanes
            }
        };
        Term { lanes: lanes.into_iter().map(Expr::folded).collect(), specified }
    }

    fn at_each_index(&mut self, count: u64, body: &Expr, variables: &[Term]) -> Term {
        let mut steps = Vec::new();
        for index in 0..count {
            self.indices.push(index);
            steps.push(self.term(body, variables, false));
            self.indices.pop();
        }
        let specified = all(steps.iter().map(|step| step.specified.clone()));
        Term { lanes: steps.into_iter().flat_map(|step| step.lanes).collect(), specified }
    }

    fn junk(&mut self, name: &str, lane: Ty, count: usize) -> Vec<Expr> {
        if self.is_wide {
            return (0..count).map(|_| self.wide_lane(name.into(), lane, UnknownRole::Junk)).collect();
        }
        let words = (count * lane.bits() as usize).div_ceil(64);
        let words = Vec::from_iter((0..words).map(|_| self.unknown(name.into(), Ty::I64, UnknownRole::Junk)));
        unpack(&words, lane)[..count].into()
    }

    /// Notes what a side reads or does, and returns the result.
    fn access(&mut self, op: Op, expr: &Expr, args: &[Vec<Expr>]) -> Vec<Expr> {
        match op {
            Op::StackPointer => return self.input("the stack pointer", expr.ty),
            Op::Load
                if let Some((start, whole)) = self.whole.clone().filter(|own| expr.ty.is_int() && expr.ty < own.1) =>
            {
                let (offset, room) = (binary(Op::Sub, &args[0][0], &start), whole.bytes() - expr.ty.bytes());
                let is_aligned = with(Op::Eq, &with(Op::And, &offset, (expr.ty.bytes() - 1).into()), 0);
                let is_within = all([with(Op::Ule, &offset, room.into()), is_aligned]);
                self.claim.require("the right side loads no aligned part of what the left does", truth(), is_within);
                self.side.loads.push((op, start, whole));
                let shift = with(Op::Shl, &convert(&offset, Op::Zext, whole), 3);
                return vec![convert(&binary(Op::LShr, &self.input("memory", whole)[0], &shift), Op::Zext, expr.ty)];
            }
            Op::Load | Op::FromPool => self.side.loads.push((op, args[0][0].clone(), expr.ty)),
            _ => {
                let words = |(lanes, arg): (&Vec<Expr>, &Expr)| {
                    let bytes = arg.ty.bytes();
                    (if arg.ty.is_vector() { pack(lanes) } else { lanes.clone() })
                        .into_iter()
                        .map(move |word| (word, bytes))
                };
                self.side.effect = Some((op, args.iter().zip(&expr.args).flat_map(words).collect()));
            }
        }
        if expr.ty == Ty::EFFECT { vec![number(Ty::EFFECT, 0)] } else { self.input("memory", expr.ty) }
    }

    fn instruction(&mut self, id: InstId, node: &Expr, variables: &[Term]) -> Term {
        let instruction = &self.isa[id];
        self.claim.routines.extend(instruction.library.is_some().then_some(id));
        let (mut args, mut operands) = (node.args.iter(), Vec::new());
        for operand in &instruction.operands {
            let Some(arg) = operand.role.is_input().then(|| args.next()).flatten() else {
                operands.push(Term::of(number(Ty::I64, 0)));
                continue;
            };
            let mut term = self.term(arg, variables, matches!(operand.role, Role::Use { .. }));
            let value = &mut term.lanes[0];
            match operand.role {
                Role::Use { ty, .. } if ty.is_vector() || arg.ty.is_vector() => {
                    let name = format!("the lanes above `{}` of `{}`", operand.name, instruction.name);
                    let missing =
                        if self.has_every_lane { (ty.bytes() - arg.ty.bytes()) * 8 / arg.ty.bits() } else { 0 };
                    term.lanes.extend(self.junk(&name, arg.ty.lane(), missing as usize));
                    term.lanes = self.regroup(&term.lanes, ty);
                }
                Role::Use { ty, .. } if ty != arg.ty => {
                    let name = format!("the bits above `{}` of `{}`", operand.name, instruction.name);
                    let junk = with(Op::Shl, &self.unknown(name, ty, UnknownRole::Junk), arg.ty.bits().into());
                    *value = binary(Op::Or, &convert(value, Op::Zext, ty), &junk);
                }
                // The frame takes care of a slot that lies out of range.
                Role::Immediate(mut range) if !self.rule.is_some_and(|rule| rule.is_anchor(arg)) => {
                    if range.extends {
                        (range.min, range.max, range.step) = (i32::MIN.into(), i32::MAX.into(), 1);
                    }
                    self.assume(binary(Op::Sle, &number(Ty::I64, range.min as u64), value).folded());
                    self.assume(with(Op::Sle, value, range.max as u64).folded());
                    if range.step > 1 {
                        self.assume(with(Op::Eq, &with(Op::SRem, value, range.step as u64), 0));
                    }
                }
                _ => {}
            }
            operands.push(term);
        }
        let mut term = self.term(&instruction.meaning, &operands, false);
        if node.ty.is_vector() || instruction.meaning.ty.is_vector() {
            term.lanes = self.regroup(&term.lanes, node.ty);
        }
        for lane in term.lanes.iter_mut().filter(|_| node.ty != Ty::EFFECT) {
            *lane = convert(lane, Op::Zext, node.ty.lane());
        }
        term
    }
}
