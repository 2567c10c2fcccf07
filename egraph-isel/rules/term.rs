//! Turns s-expressions into typed expressions.

use super::expr::Query;
use super::isa::Isa;
use super::operand::Role;
use super::prelude::*;
use super::syntax::Form;

/// How many variables a rule may have, which sizes the matcher's bindings.
pub const MAX_VARIABLES: usize = 16;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A value of the program.
    Value(Ty),
    /// A number known when compiling: a constant of this type, sign-extended to 64 bits.
    Number(Ty),
    /// The immediate of this kind of leaf: a symbol or a slot, with an offset.
    Anchor(Op),
    /// What `each-lane` or `fold` counts with.
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// Binds variables, and holds no instructions.
    Pattern,
    /// Builds nodes from operations and instructions.
    Result,
    /// Is evaluated when compiling: a guard or an immediate.
    Static,
    /// Is evaluated when running: the meaning of an instruction.
    Meaning,
}

pub struct Terms<'a> {
    pub isa: &'a Isa,
    pub variables: Vec<Variable>,
}

/// The operators on numbers, with the operation of each and whether it takes its operands in reverse.
fn operator(name: &str) -> Option<(Op, bool)> {
    let op = match name {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "&" | "all" => Op::And,
        "|" | "any" => Op::Or,
        "^" => Op::Xor,
        "<<" => Op::Shl,
        ">>" => Op::AShr,
        "u>>" => Op::LShr,
        "=" => Op::Eq,
        "!=" => Op::Ne,
        "<" | ">" => Op::Slt,
        "<=" | ">=" => Op::Sle,
        "u<" | "u>" => Op::Ult,
        "u<=" | "u>=" => Op::Ule,
        _ => return None,
    };
    Some((op, matches!(name, ">" | ">=" | "u>" | "u>=")))
}

impl Terms<'_> {
    pub fn typed(&mut self, sexp: &Sexp, ty: Ty, usage: Usage) -> Result<Expr> {
        self.term(sexp, Some(ty), usage)
    }

    pub fn term(&mut self, sexp: &Sexp, expected: Option<Ty>, usage: Usage) -> Result<Expr> {
        let expr = match (&sexp.form, sexp.as_number()) {
            (_, Some(number)) => {
                let ty = expected.or(builds_nothing(usage).then_some(Ty::I64));
                let ty = ty.ok_or_else(|| {
                    sexp.fault("the type of this number is not known").help("write `(const TYPE number)`")
                })?;
                constant(Expr::leaf(Kind::Literal(number as u64), Ty::I64), ty, usage)
            }
            (Form::Atom(name), _) => self.variable(sexp, name, expected, usage)?,
            _ => self.list(sexp, expected, usage)?,
        };
        match expected {
            _ if expr.ty.is_pair() && (expr.is_leaf_op() || matches!(expr.kind, Kind::Literal(_))) => {
                Err(sexp.fault(format!("`{}` has no constants", expr.ty)).help("build it with `build-pair`"))
            }
            Some(ty) if ty != expr.ty => Err(sexp.fault(format!("expected `{ty}`, but this is `{}`", expr.ty))),
            _ => Ok(expr),
        }
    }

    fn type_named(&self, sexp: &Sexp) -> Result<Ty> {
        self.type_named_if_any(sexp).map_or_else(|| sexp.ty(), Ok)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|variable| variable.name == name)
    }

    fn bind(&mut self, sexp: &Sexp, name: &str, sort: Sort) -> Result<usize> {
        if self.variables.len() == MAX_VARIABLES {
            return Err(sexp.fault(format!("a rule is limited to {MAX_VARIABLES} variables")));
        }
        self.variables.push(Variable { name: name.into(), sort });
        Ok(self.variables.len() - 1)
    }

    fn variable(&mut self, sexp: &Sexp, name: &str, expected: Option<Ty>, usage: Usage) -> Result<Expr> {
        let index = match self.position(name) {
            Some(index) => index,
            None if usage == Usage::Pattern && name.starts_with(['?', '%']) => {
                let unknown =
                    || sexp.fault(format!("the type of `{name}` is not known")).help(format!("write `({name} TYPE)`"));
                self.bind(sexp, name, Sort::Value(expected.ok_or_else(unknown)?))?
            }
            None => return Err(sexp.fault(format!("`{name}` is not bound"))),
        };
        let is_index = |variable: &&Variable| variable.sort == Sort::Index;
        let ty = match (self.variables[index].sort, usage) {
            (Sort::Index, _) => {
                return Ok(Expr::leaf(Kind::Index(self.variables[..index].iter().filter(is_index).count()), Ty::I64));
            }
            (Sort::Value(_), Usage::Static) => {
                let help = format!("match `(const {name})`, or ask for `(known-zeros {name})`");
                return Err(sexp.fault(format!("`{name}` is not known when compiling")).help(help));
            }
            (Sort::Value(ty), _) => ty,
            (_, Usage::Static | Usage::Meaning) => Ty::I64,
            _ => {
                let help = format!("write `(const {name})`");
                return Err(sexp.fault(format!("`{name}` is an immediate, not a value")).help(help));
            }
        };
        Ok(Expr::leaf(Kind::Variable(index), ty))
    }

    fn list(&mut self, sexp: &Sexp, expected: Option<Ty>, usage: Usage) -> Result<Expr> {
        let (head, rest) = sexp.call()?;
        if let (true, [ty]) = (head.starts_with(['?', '%']), rest) {
            return self.variable(sexp, head, Some(self.type_named(ty)?), usage);
        }
        let op = Op::named(head).filter(|&op| op != Op::Opaque && op.shape() != Shape::Instruction);
        let written_type = rest.first().and_then(|first| self.type_named_if_any(first));
        let instruction = if usage == Usage::Result && written_type.is_none() { self.isa.find(head) } else { None };
        match (op, instruction) {
            (Some(op), _) if op.shape() == Shape::Leaf => {
                self.leaf(sexp, op, written_type.or(expected), &rest[usize::from(written_type.is_some())..], usage)
            }
            (_, Some(id)) => self.instruction(sexp, id, rest, expected),
            (Some(op), _) if op.shape() == Shape::Signal => self.operation(sexp, op, Ty::EFFECT, rest, usage),
            (Some(op), _) => {
                let ty = written_type
                    .ok_or_else(|| sexp.fault(format!("`{head}` needs a type, as in `({head} i32 ...)`")))?;
                self.operation(sexp, op, ty, &rest[1..], usage)
            }
            _ if builds_nothing(usage) => self.computation(sexp, head, rest, expected, usage),
            _ if self.isa.find(head).is_some() && usage == Usage::Pattern => {
                Err(sexp.fault("a pattern cannot hold an instruction"))
            }
            _ => Err(sexp.fault(format!("`{head}` is neither an operation nor an instruction"))),
        }
    }

    fn type_named_if_any(&self, sexp: &Sexp) -> Option<Ty> {
        let name = sexp.as_atom()?;
        if name == "ptr" { Some(self.isa.pointer()) } else { Ty::named(name) }
    }

    fn leaf(&mut self, sexp: &Sexp, op: Op, ty: Option<Ty>, rest: &[Sexp], usage: Usage) -> Result<Expr> {
        let [payload] = rest else { return Err(sexp.fault(format!("`{}` takes one immediate", op.name()))) };
        let ty = if op == Op::Const { ty } else { Some(self.isa.pointer()) };
        let ty =
            ty.ok_or_else(|| sexp.fault("the type of this constant is not known").help("write `(const TYPE number)`"))?;
        let sort = if op == Op::Const { Sort::Number(ty) } else { Sort::Anchor(op) };
        let immediate = match payload.as_atom() {
            Some(name) if usage == Usage::Pattern && name.starts_with(['?', '%']) && self.position(name).is_none() => {
                Expr::leaf(Kind::Variable(self.bind(payload, name, sort)?), Ty::I64)
            }
            _ => self.typed(payload, Ty::I64, if usage == Usage::Meaning { usage } else { Usage::Static })?,
        };
        if usage != Usage::Meaning && self.anchor_of(&immediate, payload)? != Some(op).filter(|&op| op != Op::Const) {
            return Err(payload.fault(format!("this is not the immediate of a `{}`", op.name())));
        }
        Ok(if op == Op::Const {
            constant(immediate, ty, usage)
        } else {
            Expr { kind: Kind::Op(op), ty, args: vec![immediate] }
        })
    }

    /// The kind of leaf that an immediate belongs to, or `None` for a number. Anchors take part in no arithmetic.
    pub fn anchor_of(&self, immediate: &Expr, sexp: &Sexp) -> Result<Option<Op>> {
        let inner: Vec<Option<Op>> =
            immediate.args.iter().map(|arg| self.anchor_of(arg, sexp)).collect::<Result<_>>()?;
        match (immediate.kind, &inner[..]) {
            (Kind::Variable(index), _) => {
                Ok(if let Sort::Anchor(op) = self.variables[index].sort { Some(op) } else { None })
            }
            (Kind::Offset, &[Some(op), None]) => Ok(Some(op)),
            (kind, _) if kind != Kind::Offset && inner.iter().all(Option::is_none) => Ok(None),
            _ => Err(sexp
                .fault("an address is not known when compiling")
                .help("only `(offset ?address number)` can move one")),
        }
    }

    fn operation(&mut self, sexp: &Sexp, op: Op, ty: Ty, rest: &[Sexp], usage: Usage) -> Result<Expr> {
        if rest.len() != op.arity() {
            return Err(sexp.fault(format!("`{}` takes {} operands", op.name(), op.arity())));
        }
        if op.has_site() && usage == Usage::Static {
            return Err(sexp.fault(format!("`{}` cannot be evaluated when compiling", op.name())));
        }
        let types = [0, 1, 2].map(|index| op.operand_type(index, ty, self.isa.pointer()));
        let args: Vec<Expr> =
            rest.iter().zip(types).map(|(arg, ty)| self.term(arg, ty, usage)).collect::<Result<_>>()?;
        let from = args.first().map_or(ty, |first| first.ty);
        let result = op.result_type(ty, from).ok_or_else(|| match op.shape() {
            Shape::Convert => sexp.fault(format!("`{}` cannot turn `{from}` into `{ty}`", op.name())),
            _ => sexp.fault(format!("`{}` does not work on `{ty}`", op.name())),
        })?;
        Ok(fold(Expr { kind: Kind::Op(op), ty: result, args }, usage))
    }

    fn instruction(&mut self, sexp: &Sexp, id: InstId, rest: &[Sexp], expected: Option<Ty>) -> Result<Expr> {
        let instruction = &self.isa[id];
        let inputs = || instruction.operands.iter().filter(|operand| operand.role.is_input());
        if inputs().count() != rest.len() {
            let names: Vec<&str> = inputs().map(|operand| operand.name.as_str()).collect();
            return Err(sexp.fault(format!("`{}` takes ({})", instruction.name, names.join(" "))));
        }
        let mut args = Vec::with_capacity(rest.len());
        for (operand, arg) in inputs().zip(rest) {
            let expr = match operand.role {
                Role::Use { ty, .. } => {
                    let is_untyped = arg.as_number().is_some() || matches!(arg.as_call(), Some(("const", [_])));
                    let expr = self.term(arg, is_untyped.then_some(ty), Usage::Result)?;
                    if !self.isa.registers.overlays(expr.ty, ty) {
                        return Err(arg.fault(format!("`{}` takes `{ty}` here, not `{}`", instruction.name, expr.ty)));
                    }
                    expr
                }
                role => {
                    let expr = self.typed(arg, Ty::I64, Usage::Static)?;
                    let fits = match (role, self.anchor_of(&expr, arg)?, expr.kind) {
                        (Role::Immediate(range), None, Kind::Literal(bits)) => range.admits(bits as i64),
                        (Role::Immediate(range), anchor, _) => {
                            anchor.is_none_or(|op| if op == Op::Slot { range.takes_slots } else { range.extends })
                        }
                        (role, anchor, _) => {
                            anchor.is_some_and(|op| op != Op::Slot && op.is_patched() == matches!(role, Role::Patched))
                        }
                    };
                    if !fits {
                        let message =
                            format!("the operand `{}` of `{}` cannot hold this", operand.name, instruction.name);
                        return Err(arg.fault(message).note(format!("it takes {role}")));
                    }
                    expr
                }
            };
            args.push(expr);
        }
        // Where a narrower type is wanted, the node stands for the low bits of the result.
        let natural = instruction.meaning.ty;
        let ty = expected.filter(|&ty| self.isa.registers.overlays(ty, natural)).unwrap_or(natural);
        Ok(Expr { kind: Kind::Inst(id), ty, args })
    }

    /// The forms that only guards, immediates and meanings have.
    fn computation(&mut self, sexp: &Sexp, word: &str, rest: &[Sexp], want: Option<Ty>, usage: Usage) -> Result<Expr> {
        let node = |kind, ty, args| Ok(fold(Expr { kind, ty, args }, usage));
        if let (Some((op, reversed)), [first, others @ ..]) = (operator(word), rest) {
            let compares = op.shape() == Shape::IntCompare;
            if others.is_empty() || others.len() > 1 && (compares || !op.commutes()) {
                return Err(sexp.fault(format!("`{word}` takes two operands")));
            }
            let ty = if matches!(word, "all" | "any") { Ty::I1 } else { Ty::I64 };
            let mut total = self.typed(first, ty, usage)?;
            for other in others {
                let other = self.typed(other, ty, usage)?;
                let args = if reversed { vec![other, total] } else { vec![total, other] };
                total = node(Kind::Op(op), if compares { Ty::I1 } else { ty }, args)?;
            }
            return Ok(total);
        }
        let query = Query::NAMES.iter().find(|named| named.0 == word);
        match (word, rest, usage, query) {
            ("width", [ty], ..) => node(Kind::Literal(self.type_named(ty)?.bits().into()), Ty::I64, Vec::new()),
            ("offset", [anchor, by], Usage::Static, _) => {
                let args = vec![self.typed(anchor, Ty::I64, usage)?, self.typed(by, Ty::I64, usage)?];
                node(Kind::Offset, Ty::I64, args)
            }
            ("provided", [condition, value], Usage::Meaning, _) => {
                let (condition, value) = (self.typed(condition, Ty::I1, usage)?, self.term(value, want, usage)?);
                node(Kind::Provided, value.ty, vec![condition, value])
            }
            ("frame-base", [], Usage::Meaning, _) => node(Kind::FrameBase, self.isa.pointer(), Vec::new()),
            ("each-lane" | "fold" | "unmodelled", _, Usage::Meaning, _) => self.over_lanes(sexp, word, rest),
            (_, [value], Usage::Static, Some(&(_, query))) => {
                let index = value.as_atom().and_then(|name| self.position(name));
                let index =
                    index.filter(|&index| matches!(self.variables[index].sort, Sort::Value(ty) if !ty.is_pair()));
                let index = index.ok_or_else(|| value.fault("expected a value that the pattern binds"))?;
                node(Kind::Query(query, index), Ty::I64, Vec::new())
            }
            _ => Err(sexp.fault(format!("there is no function `{word}` of {} operands", rest.len()))),
        }
    }

    fn over_lanes(&mut self, sexp: &Sexp, word: &str, rest: &[Sexp]) -> Result<Expr> {
        let (kind, ty, args) = match (word, rest) {
            ("each-lane", [ty, index, body]) => {
                let ty = self.type_named(ty)?;
                (Kind::EachLane, ty, vec![self.with_index(index, body, ty.lane())?])
            }
            ("fold", [op, ty, index, count, body]) => {
                let (ty, count) = (self.type_named(ty)?, self.typed(count, Ty::I64, Usage::Static)?);
                let combines = |op: &Op| op.shape() == Shape::Int(2) && ty.is_int() && !ty.is_pair();
                let op = Op::named(op.atom()?).filter(combines).ok_or_else(|| op.fault("this cannot combine them"))?;
                if !matches!(count.kind, Kind::Literal(1..=256)) {
                    return Err(sexp.fault("a `fold` takes from 1 to 256 steps"));
                }
                (Kind::Fold(op), ty, vec![count, self.with_index(index, body, ty)?])
            }
            ("unmodelled", [ty, name, args @ ..]) => {
                let args = args.iter().map(|arg| self.term(arg, None, Usage::Meaning)).collect::<Result<_>>()?;
                (Kind::Unmodelled(fxhash::hash64(&name.to_string())), self.type_named(ty)?, args)
            }
            _ => return Err(sexp.fault(format!("`{word}` has no form with {} operands", rest.len()))),
        };
        Ok(Expr { kind, ty, args })
    }

    fn with_index(&mut self, index: &Sexp, body: &Sexp, ty: Ty) -> Result<Expr> {
        self.bind(index, index.atom()?, Sort::Index)?;
        let body = self.typed(body, ty, Usage::Meaning);
        self.variables.pop();
        body
    }
}

fn builds_nothing(usage: Usage) -> bool {
    matches!(usage, Usage::Static | Usage::Meaning)
}

fn constant(number: Expr, ty: Ty, usage: Usage) -> Expr {
    fold(Expr { kind: Kind::Op(Op::Const), ty, args: vec![number] }, usage)
}

/// Evaluates arithmetic on literals as it is read, except where it describes nodes.
fn fold(expr: Expr, usage: Usage) -> Expr {
    if builds_nothing(usage) { expr.folded() } else { expr }
}
