//! The rules that apply under one set of features, compiled for matching and indexed by operation and type.

use crate::rules::{Features, InstId, Lanes, Purpose, RuleSet, Sort, Unsupported};
use crate::select::prelude::*;

pub struct RuleIndex<'r> {
    pub isa: &'r Isa,
    /// Whether any pattern has a vector.
    pub has_vectors: bool,
    by_root: Vec<Vec<Program<'r>>>,
    all: &'r [Rule],
    carriers: Vec<&'r Rule>,
    unsupported: &'r [Unsupported],
    features: Features,
}

/// A pattern as steps over *cursors*, each of which holds a class. The root's operands are in the first ones.
pub struct Program<'r> {
    pub rule: &'r Rule,
    pub steps: Vec<Step<'r>>,
    /// The operation that each of the root's first two operands must offer, or no bit.
    pub needs: [u128; 2],
    /// Swapping the root's operands would only swap those of the result.
    pub is_symmetric: bool,
}

/// Each names the cursor that it looks at.
pub enum Step<'r> {
    /// Finds a node with this operation, and puts its operands in the cursors from the last number on.
    Node(usize, Op, usize),
    /// Finds a constant or another leaf.
    Leaf(usize, Op, Immediate<'r>),
    Type(usize, Ty),
    /// Binds a variable, or compares with one that is bound.
    Bind(usize, usize),
    Same(usize, usize),
}

pub enum Immediate<'r> {
    Bind(usize),
    Equals(&'r Expr),
}

pub fn no_registers_for(ty: Ty) -> Fault {
    if ty.is_float() {
        Fault::because("it has no floating-point numbers").help("compute with integers, in fixed point")
    } else {
        Fault::because(format!("no register holds `{ty}`"))
    }
}

fn slot(op: Op, ty: Ty) -> usize {
    op as usize * Ty::COUNT + ty.index()
}

impl<'r> RuleIndex<'r> {
    pub fn new(set: &'r RuleSet, features: Features) -> Self {
        let mut by_root: Vec<Vec<Program<'r>>> = (0..Op::ALL.len() * Ty::COUNT).map(|_| Vec::new()).collect();
        let (carriers, rewrites): (Vec<_>, _) = set
            .rules
            .iter()
            .filter(|rule| rule.applies_with(features))
            .partition(|rule| rule.purpose == Purpose::Carry);
        for rule in rewrites {
            let op = rule.pattern.op().expect("a pattern starts with an operation");
            let ty = if rule.pattern.is_leaf_op() {
                rule.pattern.ty
            } else {
                rule.pattern.args.last().map_or(rule.pattern.ty, |last| last.ty)
            };
            by_root[slot(op, ty)].push(Program::new(rule, &set.isa));
        }
        // Where the target has the operation, its expansion would only be work.
        let types = |pattern: &Expr| (pattern.ty, pattern.args.first().map(|first| first.ty));
        for programs in &mut by_root {
            let direct = programs.iter().filter(|program| program.always_selects(&set.isa));
            let direct = Vec::from_iter(direct.map(|program| types(&program.rule.pattern)));
            programs.retain(|program| {
                let Rule { purpose, pattern, result, .. } = program.rule;
                *purpose != Purpose::Legalise || !direct.contains(&types(pattern)) || result.args.is_empty()
            });
        }
        let has_vectors = set.rules.iter().any(|rule| rule.pattern.any(&mut |expr| expr.ty.is_vector()));
        Self { isa: &set.isa, has_vectors, by_root, all: &set.rules, carriers, unsupported: &set.unsupported, features }
    }

    /// Why no rule lowers an operation with these types of its result and its operands.
    pub fn why_unlowered(&self, op: Op, ty: Ty, operands: &[Ty]) -> Fault {
        let lacks_registers = |ty: Ty| ty != Ty::EFFECT && !self.isa.registers.can_hold(ty);
        if let Some(&ty) = operands.iter().chain([&ty]).find(|&&ty| lacks_registers(ty)) {
            return no_registers_for(ty);
        }
        match self.unsupported.iter().find(|listed| listed.covers(op, ty, operands.last().copied(), self.features)) {
            Some(listed) => listed.help.iter().fold(Fault::because(&listed.reason), Fault::help),
            None => {
                let operands = Vec::from_iter(operands.iter().map(Ty::to_string)).join(", ");
                Fault::because("its rules have a gap")
                    .note(format!("no rule lowers `{}` of ({operands}) to `{ty}`", op.name()))
                    .help("`egraph-isel rules check` lists what the rules leave out")
            }
        }
    }

    /// `ty` is the type of the last operand, or that of a node without operands.
    pub fn programs(&self, op: Op, ty: Ty) -> &[Program<'r>] {
        &self.by_root[slot(op, ty)]
    }

    pub fn runs(&self, rule: &Rule) -> bool {
        self.by_root.iter().flatten().any(|program| program.rule.index == rule.index)
    }

    pub fn rule(&self, index: usize) -> &'r Rule {
        &self.all[index]
    }

    /// The `carry` rules for a parameter of this type.
    pub fn carriers(&self, ty: Ty) -> impl Iterator<Item = &'r Rule> {
        self.carriers.iter().copied().filter(move |rule| rule.variables[0].sort == Sort::Value(ty))
    }

    /// Whether some rule starts from this operation. The types are those of its last operand and of its result.
    pub fn knows(&self, op: Op, last: Ty, result: Ty) -> bool {
        let mut rules = self.programs(op, last).iter().map(|program| program.rule);
        let ends_well = |rule: &Rule| match rule.lanes {
            Lanes::Split => !result.half().is_vector() || self.knows(op, last.half(), result.half()),
            _ => !result.is_vector() || rule.is_general(),
        };
        rules.any(|rule| rule.pattern.ty == result && rule.purpose.lowers() && ends_well(rule))
    }

    /// Whether a scalar lies in one register of its own kind, and not in those for integers or in two.
    pub fn is_held(&self, ty: Ty) -> bool {
        let is_soft = self.isa.soft_types.iter().any(|soft| soft.ty == ty && self.features.contains(soft.processor));
        !is_soft && self.isa.registers.pair_part(ty).is_none()
    }

    /// Whether the processor keeps such vectors in registers, and does not split them.
    pub fn holds(&self, ty: Ty) -> bool {
        let mut rules = self.programs(Op::Splat, ty.lane()).iter().map(|program| program.rule);
        rules.any(|rule| rule.pattern.ty == ty && rule.result.op() != Some(Op::Halves) && rule.is_general())
    }

    /// The first rule that lowers an operation whatever its operands are.
    pub fn general_rule(&self, op: Op, last: Ty, result: Ty) -> Option<&'r Rule> {
        let mut rules = self.programs(op, last).iter().map(|program| program.rule);
        rules.find(|rule| rule.pattern.ty == result && rule.purpose.lowers() && rule.is_general())
    }

    /// The instruction that the rules choose for a call of a known function.
    pub fn direct_call(&self) -> Option<InstId> {
        self.programs(Op::Call, self.isa.pointer()).iter().find_map(|program| match program.rule.result.kind {
            Kind::Inst(id) if program.rule.pattern.args[0].op() == Some(Op::Function) => Some(id),
            _ => None,
        })
    }
}

impl<'r> Program<'r> {
    fn new(rule: &'r Rule, isa: &Isa) -> Self {
        let mut compiler = Compiler { steps: Vec::new(), bound: vec![false; rule.variables.len()], cursors: 0 };
        let mut needs = [0; 2];
        if rule.pattern.is_leaf_op() {
            compiler.cursors = 1;
            compiler.pattern(&rule.pattern, 0);
        } else {
            compiler.operands(&rule.pattern);
            for (need, arg) in needs.iter_mut().zip(&rule.pattern.args) {
                *need = arg.op().map_or(0, Op::bit);
            }
        }
        let is_tied = |expr: &Expr| matches!(expr.kind, Kind::Inst(id) if isa[id].tied_operand().is_some());
        let is_plain = |expr: &Expr| expr.args.iter().all(|arg| matches!(arg.kind, Kind::Variable(_)));
        let is_symmetric = is_plain(&rule.pattern) && rule.guards.is_empty() && !rule.result.any(&mut { is_tied });
        Self { rule, steps: compiler.steps, needs, is_symmetric }
    }

    /// Whether it turns its operation into instructions whatever the operands are.
    fn always_selects(&self, isa: &Isa) -> bool {
        let rule = self.rule;
        let limits_immediate = |expr: &Expr| match expr.kind {
            Kind::Inst(id) => {
                let inputs = isa[id].operands.iter().filter(|operand| operand.role.is_input());
                inputs.zip(&expr.args).any(|(operand, arg)| {
                    matches!(operand.role, Role::Immediate(_)) && !matches!(arg.kind, Kind::Literal(_))
                })
            }
            _ => false,
        };
        rule.purpose == Purpose::Select && rule.is_general() && !rule.result.any(&mut { limits_immediate })
    }
}

struct Compiler<'r> {
    steps: Vec<Step<'r>>,
    bound: Vec<bool>,
    cursors: usize,
}

impl<'r> Compiler<'r> {
    fn operands(&mut self, pattern: &'r Expr) {
        let first = self.cursors;
        self.cursors += pattern.args.len();
        for (index, arg) in pattern.args.iter().enumerate() {
            // Elsewhere the type of the result gives away those of the operands.
            if pattern.op().is_some_and(|op| op.hides_operand_type()) {
                self.steps.push(Step::Type(first + index, arg.ty));
            }
            self.pattern(arg, first + index);
        }
    }

    fn pattern(&mut self, pattern: &'r Expr, cursor: usize) {
        let mut binds = |variable: usize| !std::mem::replace(&mut self.bound[variable], true);
        match pattern.kind {
            Kind::Variable(variable) if binds(variable) => self.steps.push(Step::Bind(cursor, variable)),
            Kind::Variable(variable) => self.steps.push(Step::Same(cursor, variable)),
            Kind::Op(op) if pattern.is_leaf_op() => {
                let immediate = match pattern.args[0].kind {
                    Kind::Variable(variable) if binds(variable) => Immediate::Bind(variable),
                    _ => Immediate::Equals(&pattern.args[0]),
                };
                self.steps.push(Step::Leaf(cursor, op, immediate));
            }
            Kind::Op(op) => {
                self.steps.push(Step::Node(cursor, op, self.cursors));
                self.operands(pattern);
            }
            _ => unreachable!("a pattern holds only operations and variables"),
        }
    }
}
