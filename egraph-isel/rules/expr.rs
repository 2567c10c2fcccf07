//! Typed expressions: patterns, results, guards, encodings and the meanings of instructions are all made of them.

use smallvec::SmallVec;

use crate::ops::{Anchored, Facts, Op, Shape, Ty, evaluate, wide};
use crate::support::index_type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Ty,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Literal(u64),
    /// A variable of the rule, or an operand of the instruction.
    Variable(usize),
    /// A leaf has its immediate as its argument.
    Op(Op),
    /// The arguments are the instruction's inputs.
    Inst(InstId),
    /// What is known about a variable.
    Query(Query, usize),
    /// A symbol or a slot, moved by a number of bytes.
    Offset,
    /// The second argument if the first holds; otherwise the result is unspecified.
    Provided,
    /// The address that slots are offsets from.
    FrameBase,
    /// A vector, each lane of which is its argument at that index.
    EachLane,
    /// Its second argument at each index below the first, combined by this operation.
    Fold(Op),
    /// The index of the `each-lane` or `fold` around it that has so many others around itself.
    Index(usize),
    /// A function of its arguments of which nothing is known but this number, which tells it from others.
    Unmodelled(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    KnownZeros,
    KnownOnes,
    SignBits,
}

impl Query {
    pub const NAMES: [(&str, Self); 3] =
        [("known-zeros", Self::KnownZeros), ("known-ones", Self::KnownOnes), ("sign-bits", Self::SignBits)];
}

pub trait Environment {
    fn variable(&self, index: usize) -> u64;

    fn facts(&self, _index: usize) -> Option<Facts> {
        None
    }

    /// The value of a node that is more than arithmetic, such as a load.
    fn special(&mut self, _expr: &Expr, _args: &[u64]) -> Option<u64> {
        None
    }
}

impl Environment for &[u64] {
    fn variable(&self, index: usize) -> u64 {
        self[index]
    }
}

impl Expr {
    pub fn leaf(kind: Kind, ty: Ty) -> Self {
        Self { kind, ty, args: Vec::new() }
    }

    pub fn op(&self) -> Option<Op> {
        if let Kind::Op(op) = self.kind { Some(op) } else { None }
    }

    /// The type of the first operand, which is what tells comparisons, conversions and effects apart.
    pub fn operand_type(&self) -> Ty {
        self.args.first().map_or(self.ty, |first| first.ty)
    }

    /// Whether `test` holds for this expression or any inside it.
    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        visitor(self);
        self.args.iter().for_each(|arg| arg.visit(visitor));
    }

    /// The bits of the value, or `None` if it has none.
    pub fn evaluate(&self, environment: &mut impl Environment) -> Option<u64> {
        self.evaluate_at(environment, &[])
    }

    /// `indices` are those of the folds around it.
    #[inline]
    fn evaluate_at(&self, environment: &mut impl Environment, indices: &[u64]) -> Option<u64> {
        let bits = match self.kind {
            Kind::Literal(bits) => bits,
            Kind::Variable(index) => environment.variable(index),
            _ => self.compute(environment, indices)?,
        };
        Some(bits & self.ty.mask())
    }

    fn compute(&self, environment: &mut impl Environment, indices: &[u64]) -> Option<u64> {
        Some(match self.kind {
            Kind::Query(query, index) => {
                let facts = environment.facts(index)?;
                match query {
                    Query::KnownZeros => facts.zeros,
                    Query::KnownOnes => facts.ones,
                    Query::SignBits => facts.sign_bits.into(),
                }
            }
            Kind::Index(depth) => *indices.get(depth)?,
            Kind::Fold(op) => {
                let count = self.args[0].evaluate(environment)?;
                let mut steps =
                    (0..count).map(|step| self.args[1].evaluate_at(environment, &[indices, &[step]].concat()));
                let first = steps.next()??;
                steps.try_fold(first, |total, step| crate::ops::evaluate(op, self.ty, self.ty, &[total, step?]))?
            }
            Kind::EachLane | Kind::Unmodelled(_) => return None,
            Kind::Op(_) if self.operand_type().is_pair() => self.evaluate_wide(environment)? as u64,
            _ if let [left, right] = &self.args[..] => {
                let args = [left.evaluate_at(environment, indices)?, right.evaluate_at(environment, indices)?];
                self.combine(&args, environment)?
            }
            _ => {
                let mut args: SmallVec<[u64; 6]> = SmallVec::new();
                for arg in &self.args {
                    args.push(arg.evaluate_at(environment, indices)?);
                }
                self.combine(&args, environment)?
            }
        })
    }

    /// The same for a pair. No variable or literal may be one.
    fn evaluate_wide(&self, environment: &mut impl Environment) -> Option<u128> {
        if !self.ty.is_pair() && !self.operand_type().is_pair() {
            return self.evaluate(environment).map(u128::from);
        }
        let mut args: SmallVec<[(u128, u32); 3]> = SmallVec::new();
        for arg in &self.args {
            args.push((arg.evaluate_wide(environment)?, arg.ty.bits()));
        }
        wide::evaluate(self.op()?, self.ty.bits(), &args)
    }

    /// A literal in its place, if it is arithmetic on literals.
    pub fn folded(self) -> Self {
        let is_closed = self.op().is_some()
            && !self.ty.is_pair()
            && self.args.iter().all(|arg| matches!(arg.kind, Kind::Literal(_)));
        match is_closed.then(|| self.evaluate(&mut &[][..])).flatten() {
            Some(bits) => Self::leaf(Kind::Literal(bits), self.ty),
            None => self,
        }
    }

    /// What is known about the value, given what is known about the variables.
    pub fn facts(&self, variables: &[Facts]) -> Facts {
        match self.kind {
            Kind::Literal(bits) => Facts::exactly(self.ty, bits),
            Kind::Variable(index) => variables[index],
            Kind::Provided if self.args[0].facts(variables).constant() == Some(1) => self.args[1].facts(variables),
            Kind::Op(op) if !op.has_site() && !self.is_leaf_op() => {
                let args: SmallVec<[Facts; 3]> = self.args.iter().map(|arg| arg.facts(variables)).collect();
                Facts::of(op, self.ty, &args)
            }
            _ => Facts::unknown(self.ty),
        }
    }

    fn combine(&self, args: &[u64], environment: &mut impl Environment) -> Option<u64> {
        match self.kind {
            Kind::Op(Op::Const) => Some(args[0]),
            Kind::Op(op) => {
                evaluate(op, self.ty, self.operand_type(), args).or_else(|| environment.special(self, args))
            }
            Kind::Provided => (args[0] != 0).then_some(args[1]),
            Kind::Offset => environment.special(self, args).or_else(|| {
                let anchored = Anchored::unpack(args[0]);
                let offset = anchored.offset.checked_add(i32::try_from(args[1] as i64).ok()?)?;
                Some(Anchored { offset, ..anchored }.pack())
            }),
            _ => environment.special(self, args),
        }
    }

    /// Whether this node, by itself, treats the lanes of a vector differently.
    pub fn tells_lanes_apart(&self) -> bool {
        match self.kind {
            Kind::EachLane | Kind::Fold(_) | Kind::Unmodelled(_) => true,
            Kind::Op(Op::Load | Op::Store) => self.args.iter().chain([self]).any(|part| part.ty.is_vector()),
            Kind::Op(Op::FExt | Op::FDemote) => self.ty.lanes() != self.operand_type().lanes(),
            _ => self.op().is_some_and(|op| matches!(op.shape(), Shape::Across(_))),
        }
    }

    pub fn is_leaf_op(&self) -> bool {
        self.op().is_some_and(|op| op.shape() == Shape::Leaf)
    }
}

index_type!(InstId);
