//! Rewrite rules.

use super::features::Features;
use super::isa::Isa;
use super::prelude::*;
use super::syntax::Instance;
use super::term::{Sort, Terms, Usage, Variable};

/// How many operations, constants and variables a pattern may hold.
pub const MAX_PATTERN_NODES: usize = 64;

/// One rule at one combination of its `for` clauses.
#[derive(Clone)]
pub struct Rule {
    /// Its place in the rule set.
    pub index: usize,
    pub name: String,
    /// The values of the `for` clauses.
    pub instance: String,
    pub purpose: Purpose,
    pub arrow: Arrow,
    pub variables: Vec<Variable>,
    pub pattern: Expr,
    /// The variable that is rewritten, if it is not the pattern as a whole.
    pub subject: Option<usize>,
    pub result: Expr,
    pub lanes: Lanes,
    pub guards: Vec<Expr>,
    pub requires: Features,
    pub excludes: Features,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// An alternative that may or may not pay. The greedy selector does without it.
    Explore,
    /// A step that a conventional selector takes too.
    Simplify,
    /// Lowers what the target has no instruction for.
    Legalise,
    Select,
    /// Its result is what a block parameter may carry in place of its variable. It rewrites nothing.
    Carry,
}

impl Purpose {
    const WORDS: [(&str, Self); 5] = [
        ("rule", Self::Explore),
        ("simplify", Self::Simplify),
        ("legalise", Self::Legalise),
        ("select", Self::Select),
        ("carry", Self::Carry),
    ];

    pub fn word(self) -> &'static str {
        Self::WORDS.into_iter().find(|named| named.1 == self).map_or("", |named| named.0)
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::WORDS.into_iter().find(|named| named.0 == word).map(|named| named.1)
    }

    /// Such rules run whatever is left of the budget.
    pub fn lowers(self) -> bool {
        matches!(self, Self::Legalise | Self::Select)
    }
}

/// The numbers of lanes at which a rule holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    AsWritten,
    /// `(lanes any)`: every multiple of them, at which it speaks of vectors.
    Any,
    /// `(lanes split)`: those of them at which the halves of a vector lie in registers of their own.
    Split,
    /// It is a copy of a rule that treats all lanes alike, and claims nothing more.
    Copied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrow {
    /// `=>`: both sides are the same value, and their classes merge.
    Equal,
    /// `~>`: the left side may be computed as the right.
    Refine,
}

pub fn features(isa: &Isa, names: &[Sexp]) -> Result<Features> {
    names.iter().try_fold(Features::default(), |all, name| {
        Ok(all.with(isa.feature(name.atom()?).ok_or_else(|| name.fault("the target has no such feature"))?))
    })
}

impl Rule {
    pub fn title(&self) -> String {
        if self.instance.is_empty() { self.name.clone() } else { format!("{} [{}]", self.name, self.instance) }
    }

    pub fn applies_with(&self, features: Features) -> bool {
        features.contains(self.requires) && !features.intersects(self.excludes)
    }

    /// Whether it takes its operation whatever the operands are.
    pub fn is_general(&self) -> bool {
        let takes_values = self.variables.iter().all(|variable| matches!(variable.sort, Sort::Value(_)));
        let is_flat = self.pattern.args.iter().all(|arg| matches!(arg.kind, Kind::Variable(_)));
        takes_values && is_flat && self.variables.len() == self.pattern.args.len() && self.guards.is_empty()
    }

    /// Whether it is written as a rule of another set is, over instructions that mean the same.
    pub fn is_like(&self, isa: &Isa, other: &Self, others: &Isa) -> bool {
        let outline = |rule: &Self, isa: &Isa| {
            let sorts = Vec::from_iter(rule.variables.iter().map(|variable| variable.sort));
            (rule.arrow, rule.subject, rule.guards.len(), sorts, isa.pointer(), isa.is_little_endian)
        };
        let sides = [(&self.pattern, &other.pattern), (&self.result, &other.result)];
        outline(self, isa) == outline(other, others)
            && sides
                .into_iter()
                .chain(self.guards.iter().zip(&other.guards))
                .all(|exprs| are_alike(exprs, (isa, others)))
    }

    /// Whether an immediate of this rule is a symbol or a slot.
    pub fn is_anchor(&self, immediate: &Expr) -> bool {
        match immediate.kind {
            Kind::Variable(index) => matches!(self.variables[index].sort, Sort::Anchor(_)),
            kind => kind == Kind::Offset,
        }
    }

    pub fn is_slot(&self, immediate: &Expr) -> bool {
        immediate.any(&mut |expr| matches!(expr.kind, Kind::Variable(index) if self.variables[index].sort == Sort::Anchor(Op::Slot)))
    }

    /// Why the target cannot have it.
    pub fn obstacle(&self, isa: &Isa) -> Option<String> {
        let mut lacks = |expr: &Expr| {
            let is_value = matches!(expr.kind, Kind::Op(_) | Kind::Variable(_)) && expr.ty != Ty::EFFECT;
            is_value && !isa.registers.can_hold(expr.ty)
        };
        if self.pattern.any(&mut lacks) || self.result.any(&mut lacks) {
            return Some("no register holds one of its types".into());
        }
        let mut reason = None;
        self.result.visit(&mut |expr| {
            if let Kind::Inst(id) = expr.kind
                && let Some(why) = &isa[id].ban
            {
                reason = Some(format!("`{}` is banned, since {why}", isa[id].name));
            }
        });
        reason
    }

    /// Returns `None` for an instance that its `where` clause rules out.
    pub fn read(isa: &Isa, form: &Sexp, purpose: Purpose, instance: Instance<'_>) -> Result<Option<Self>> {
        let items = &instance.items;
        let arrow_at = items.iter().position(|item| matches!(item.as_atom(), Some("=>" | "~>")));
        let Some(arrow_at) = arrow_at.filter(|&at| at >= 2 && at + 1 < items.len()) else {
            return Err(form.fault("expected a name, a pattern, `=>` or `~>`, and a result"));
        };
        let mut terms = Terms { isa, variables: Vec::new() };
        let (mut within, mut conditions, mut lanes) = (None, Vec::new(), Lanes::AsWritten);
        let (mut requires, mut excludes) = (Features::default(), Features::default());
        for clause in items[1..arrow_at - 1].iter().chain(&items[arrow_at + 2..]) {
            match clause.call()? {
                ("where", [condition]) if terms.typed(condition, Ty::I1, Usage::Static)?.kind == Kind::Literal(0) => {
                    return Ok(None);
                }
                ("where", [_]) => {}
                ("when", guards) => conditions.extend(guards),
                ("within", [pattern]) => within = Some(pattern),
                ("lanes", [which]) if which.as_atom() == Some("any") => lanes = Lanes::Any,
                ("lanes", [which]) if which.as_atom() == Some("split") => lanes = Lanes::Split,
                ("requires", names) => requires = requires.with(features(isa, names)?),
                ("unless", names) => excludes = excludes.with(features(isa, names)?),
                (name, _) => return Err(clause.fault(format!("a rule has no clause `{name}` of this form"))),
            }
        }
        let (left, right) = (&items[arrow_at - 1], &items[arrow_at + 1]);
        let pattern = terms.term(within.unwrap_or(left), None, Usage::Pattern)?;
        // All that such a rule claims is that its term has a value for any operand.
        let pattern = if purpose == Purpose::Carry { carried(&mut terms, &pattern, left, right)? } else { pattern };
        let subject = within.map(|_| terms.term(left, None, Usage::Result)).transpose()?;
        let result = terms.typed(right, subject.as_ref().unwrap_or(&pattern).ty, Usage::Result)?;
        let subject = match subject.map(|subject| subject.kind) {
            Some(Kind::Variable(index)) => Some(index),
            Some(_) => return Err(left.fault("with `within`, the left side is one of its variables")),
            None => None,
        };
        check_shape(isa, &pattern, &result, within.unwrap_or(left), right)?;
        if purpose == Purpose::Carry && items[arrow_at].as_atom() != Some("=>") {
            return Err(items[arrow_at].fault("a `carry` rule takes `=>`"));
        }
        let mut guards = Vec::new();
        for condition in conditions {
            let guard = terms.typed(condition, Ty::I1, Usage::Static)?;
            terms.anchor_of(&guard, condition)?;
            guards.push(guard);
        }
        for side in [&pattern, &result] {
            side.visit(&mut |expr| {
                if let Kind::Inst(id) = expr.kind {
                    requires = requires.with(isa[id].requires)
                }
            });
        }
        Ok(Some(Self {
            index: 0,
            name: items[0].atom()?.into(),
            purpose,
            arrow: if items[arrow_at].as_atom() == Some("=>") { Arrow::Equal } else { Arrow::Refine },
            instance: instance.label,
            variables: terms.variables,
            pattern,
            subject,
            result,
            lanes,
            guards,
            requires,
            excludes,
            offset: form.offset,
        }))
    }
}

fn carried(terms: &mut Terms, variable: &Expr, left: &Sexp, right: &Sexp) -> Result<Expr> {
    let term = terms.term(right, None, Usage::Pattern)?;
    if variable.op().is_some() {
        Err(left.fault("the left side of a `carry` rule is a variable with its type, as in `(?x i32)`"))
    } else if terms.variables.len() > 1 || term.has_site(terms.isa) {
        Err(right.fault("a parameter can carry only a pure function of its own value"))
    } else {
        Ok(term)
    }
}

fn check_shape(isa: &Isa, pattern: &Expr, result: &Expr, left: &Sexp, right: &Sexp) -> Result<()> {
    let (mut sites, mut nodes) = (0, 1);
    let updates = pattern.op() == Some(Op::Store) && pattern.args[1].any(&mut |expr| expr.op() == Some(Op::Load));
    pattern.visit(&mut |expr| {
        sites += usize::from(expr.op().is_some_and(|op| op.has_site()));
        nodes += expr.op().map_or(0, |op| op.arity());
    });
    if pattern.op().is_none() {
        Err(left.fault("a pattern must start with an operation"))
    } else if nodes > MAX_PATTERN_NODES {
        Err(left.fault(format!("a pattern is limited to {MAX_PATTERN_NODES} nodes")))
    } else if sites > 1 + usize::from(updates) {
        Err(left.fault("a pattern can hold only one access or effect, or a store of what it loads"))
    } else if sites == 0 && result.has_site(isa) {
        Err(right.fault("the result has an access or effect, but the pattern has none to take its place from"))
    } else {
        Ok(())
    }
}

fn are_alike((one, other): (&Expr, &Expr), isas: (&Isa, &Isa)) -> bool {
    let is_same_kind = match (one.kind, other.kind) {
        (Kind::Inst(first), Kind::Inst(second)) => {
            let (first, second) = (&isas.0[first], &isas.1[second]);
            first.operands.iter().map(|own| own.role).eq(second.operands.iter().map(|own| own.role))
                && are_alike((&first.meaning, &second.meaning), isas)
        }
        (first, second) => first == second,
    };
    is_same_kind
        && (one.ty, one.args.len()) == (other.ty, other.args.len())
        && one.args.iter().zip(&other.args).all(|args| are_alike(args, isas))
}
