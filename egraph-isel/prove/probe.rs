//! Runs selection on a single term, as the body of a small function.

use super::prelude::*;
use crate::ops::Anchored;
use crate::rules::{Register, Variable};
use crate::scalar::{Effect, Function, Goal, Slot, Statement, Value};
use crate::select::{NodeKind, OperandReport, Report, RuleIndex, SelectionTarget, Strategy, report};
use crate::transform::legalise_types;

pub struct Probe<'r> {
    pub report: Report<'r>,
    /// The names of the term's variables, by those of their values.
    names: Map<String, String>,
}

struct Body {
    function: Function,
    given: Map<usize, Value>,
}

impl<'r> Probe<'r> {
    /// The term's variables become parameters, symbols and slots. Its constants must be numbers.
    pub fn new(term: &Expr, variables: &[Variable], rules: &'r RuleIndex<'r>, goal: Goal) -> Result<Self> {
        let mut body = Body { function: Function::default(), given: Map::default() };
        body.function.blocks.push(Default::default());
        body.function.info.goal = goal;
        body.function.info.slots = vec![Slot { size: 8, align: 1 }; variables.len()];
        let root = body.value(term);
        let Body { mut function, given } = body;
        let last = match term.ty {
            Ty::EFFECT => Statement::Effect(Effect::of(root)),
            ty => Statement::Pin { value: root, result: function.add(Op::Opaque, ty, &[], 0) },
        };
        function.blocks[0].body.push(last);
        function.blocks[0].params = given.values().copied().collect();
        function.blocks[0].params.sort();
        legalise_types(&mut function, rules.isa.pointer(), &|ty| rules.is_held(ty));
        let outputs = function.blocks[0].params.drain(..).map(|value| (value, Register(0))).collect();
        function.blocks[0].body.insert(0, Statement::Effect(Effect { outputs, ..Effect::default() }));
        let name = |index: usize| variables.get(index).map_or(String::new(), |variable| variable.name.clone());
        let slots = (0..variables.len()).map(|index| (format!("slot{index}"), name(index)));
        let names = given.iter().map(|(&index, value)| (format!("v{}", value.0), name(index))).chain(slots).collect();
        let report =
            report(&function, SelectionTarget::plain(rules), Strategy::Dag, &|symbol| name(symbol.index()), &[])?;
        Ok(Self { report, names })
    }

    /// The selected code, as one would write it on the right of a rule, without its truncations.
    pub fn selected(&self) -> String {
        self.show(self.report.roots[0], 0)
    }

    fn show(&self, class: usize, depth: u32) -> String {
        /// Shared values are written out at each use, so this bounds the text.
        const DEEPEST: u32 = 12;
        let class = &self.report.classes[class];
        let (Some(node), ..DEEPEST) = (class.chosen_node(), depth) else { return "...".into() };
        let rename = |text: &String| {
            let (name, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
            self.names.get(name).map_or(text.clone(), |name| format!("{name}{offset}"))
        };
        let operands = node.operands.iter().map(|operand| match operand {
            OperandReport::Class(class) => self.show(*class, depth + u32::from(node.kind != NodeKind::Free)),
            OperandReport::Text(text) => rename(text),
        });
        match node.kind {
            NodeKind::Given => rename(&node.name),
            NodeKind::Free => operands.collect(),
            _ => format!("({}{})", node.name, operands.map(|operand| format!(" {operand}")).collect::<String>()),
        }
    }
}

impl Body {
    fn value(&mut self, term: &Expr) -> Value {
        let op = match term.kind {
            Kind::Variable(index) => {
                return *self.given.entry(index).or_insert_with(|| self.function.add(Op::Opaque, term.ty, &[], 0));
            }
            _ => term.op().expect("a term holds only operations and variables"),
        };
        if term.is_leaf_op() {
            let value = self.function.add(op, term.ty, &[], 0);
            self.function.values[value].immediate = match term.args[0].kind {
                Kind::Literal(bits) => bits & term.ty.mask(),
                Kind::Variable(index) => Anchored { id: index as u32, offset: 0 }.pack(),
                _ => 0,
            };
            return value;
        }
        let args: Vec<Value> = term.args.iter().map(|arg| self.value(arg)).collect();
        let value = self.function.add(op, term.ty, &args, 0);
        self.function.blocks[0].body.extend((term.ty != Ty::EFFECT).then_some(Statement::Compute(value)));
        value
    }
}
