//! What rule files say besides rules: examples, and the operations that need no lowering.

use super::features::Features;
use super::isa::Isa;
use super::prelude::*;
use super::rule;
use super::term::{Sort, Terms, Usage, Variable};

pub struct Example {
    pub rule: String,
    pub term: Expr,
    pub variables: Vec<Variable>,
    pub expectation: Expectation,
    pub for_speed: bool,
    pub offset: u32,
}

pub enum Expectation {
    /// The rule takes part in the selected code.
    Used,
    /// It does, and this is the code.
    Code(String),
    /// This instruction is not selected.
    Without(String),
}

/// An operation at some types that the rules need not lower.
pub struct Unsupported {
    operation: Expr,
    pub reason: String,
    /// What a program can do instead.
    pub help: Option<String>,
    /// With any of these, they must.
    excludes: Features,
}

impl Example {
    /// `(example term)`, `(example term => code)` or `(example term (without instruction))`, with an optional `(speed)`.
    /// One that ends in `(on ARCHITECTURE)` is `None` for other targets.
    pub fn read(isa: &Isa, rule: &str, form: &Sexp) -> Result<Option<Self>> {
        let (_, mut items) = form.call()?;
        if let Some(("on", [architecture])) = items.last().and_then(Sexp::as_call) {
            if architecture.atom()? != isa.architecture {
                return Ok(None);
            }
            items.split_off_last();
        }
        let (for_speed, items) = match items.split_last() {
            Some((last, rest)) if matches!(last.as_call(), Some(("speed", []))) => (true, rest),
            _ => (false, items),
        };
        let (term, expectation) = match (items, items.last().and_then(Sexp::as_call)) {
            ([term], _) => (term, Expectation::Used),
            ([term, arrow, code], _) if arrow.as_atom() == Some("=>") => (term, Expectation::Code(code.canonical())),
            ([term, _], Some(("without", [name]))) => {
                isa.find(name.atom()?).ok_or_else(|| name.fault("there is no such instruction"))?;
                (term, Expectation::Without(name.atom()?.into()))
            }
            _ => {
                let forms = "`(example term)`, `(example term => code)` or `(example term (without instruction))`";
                return Err(form.fault(format!("expected {forms}")));
            }
        };
        let mut terms = Terms { isa, variables: Vec::new() };
        let expr = terms.term(term, None, Usage::Pattern)?;
        let is_open = |expr: &Expr| expr.op() == Some(Op::Const) && !matches!(expr.args[0].kind, Kind::Literal(_));
        if expr.any(&mut { is_open }) || terms.variables.iter().any(|variable| matches!(variable.sort, Sort::Number(_)))
        {
            return Err(term.fault("the constants of an example must be numbers"));
        }
        let (variables, offset) = (terms.variables, form.offset);
        Ok(Some(Self { rule: rule.into(), term: expr, variables, expectation, for_speed, offset }))
    }
}

impl Unsupported {
    /// `(unsupported "reason" operation ...)`, with an optional `(unless feature ...)` and `(help "text")`.
    pub fn read(isa: &Isa, form: &Sexp, items: &[Sexp]) -> Result<Vec<Self>> {
        let (reason, items) =
            items.split_first().ok_or_else(|| form.fault("expected `(unsupported \"reason\" operation ...)`"))?;
        let reason = reason.text()?;
        let (mut operations, mut excludes, mut help) = (Vec::new(), Features::default(), None);
        for item in items {
            match item.call()? {
                ("help", [text]) => help = Some(text.text()?.to_owned()),
                ("unless", names) => excludes = rule::features(isa, names)?,
                _ => operations.push(Terms { isa, variables: Vec::new() }.term(item, None, Usage::Pattern)?),
            }
        }
        let listed = |operation| Self { operation, reason: reason.into(), help: help.clone(), excludes };
        Ok(operations.into_iter().map(listed).collect())
    }

    /// `last` is the type of the last operand.
    pub fn covers(&self, op: Op, ty: Ty, last: Option<Ty>, features: Features) -> bool {
        let own = &self.operation;
        let last_agrees = own.is_leaf_op() || own.args.last().map(|last| last.ty) == last;
        own.op() == Some(op) && own.ty == ty && last_agrees && !features.intersects(self.excludes)
    }
}
