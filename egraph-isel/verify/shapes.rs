//! What each record computes, as far as a pass that moves code may rely on it. All else is opaque.

use std::convert::Infallible;
use std::hash::BuildHasher;

use smallvec::{SmallVec, smallvec};

use crate::ops::{Op, Ty};
use crate::rules::{self, ClassId, Expr, Instruction, Isa, Register, Role};
use crate::support::Map;
use crate::symbolic::{Environment, Kind, Lanes, NodeId, RegisterFile, Term, Terms, evaluate};

/// The contents of a register, or the *inputs* of an instruction: each cell of its registers, and its other operands.
pub type Cells = SmallVec<[Term; 2]>;

#[derive(Clone, Copy)]
pub enum Origin {
    Input(usize),
    /// Of two inputs, and whether the second is an immediate.
    Sum(usize, usize, bool),
    Opaque,
}

/// A cell of the result, or the condition of a branch, or else the effect.
#[derive(Clone, Copy)]
pub struct Part {
    pub origin: Origin,
    /// Equal for equal functions of the inputs, whatever `offset` is added to them.
    pub fingerprint: u64,
    pub offset: u128,
    pub bits: u32,
}

#[derive(Default)]
pub struct Shape {
    pub parts: SmallVec<[Part; 1]>,
    /// Its value follows from constant inputs.
    pub folds: bool,
    /// The operand that is added to the register before it, which makes one input of them.
    pub displacement: Option<usize>,
    /// For a load or a store that has one: that operand, and the bytes.
    pub access: Option<(usize, u32)>,
    /// The inputs that an allocator may exchange.
    pub commuting: Option<[usize; 2]>,
    /// For a branch on whether its first input equals the second, or zero: so many bits, and for which outcome.
    pub equality: Option<(u32, bool)>,
    /// How many low bits of its result can be set.
    pub significant_bits: u32,
    /// It yields its only operand, a symbol, so an addend may be added afterwards.
    pub is_address: bool,
}

/// How many cells the registers of a class have, and their width. A flag is one bit.
pub fn layout(isa: &Isa, file: &RegisterFile, register: Register) -> (usize, u32) {
    let cells = file.cells(register);
    (cells.len(), if isa.registers.widest(register) == Ty::FLAG { 1 } else { file.bits[cells[0]] })
}

fn class_layout(isa: &Isa, file: &RegisterFile, class: ClassId) -> (usize, u32) {
    layout(isa, file, Register::new(isa.registers.classes[class].members.iter().next().unwrap_or(0)))
}

/// A record with what its inputs are.
pub struct Meaning<'a> {
    isa: &'a Isa,
    file: &'a RegisterFile,
    record: &'a Instruction,
    displacement: Option<usize>,
}

struct Application<'a> {
    terms: &'a Terms,
    operands: Vec<Cells>,
    effect: Option<Term>,
}

impl Environment for Application<'_> {
    type Stop = Infallible;

    fn operand(&mut self, index: usize, ty: Ty) -> Result<Lanes, Infallible> {
        Ok(RegisterFile::read(self.terms, &self.operands[index], ty))
    }

    fn effect(&mut self, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, Infallible> {
        let mut all = Vec::from_iter(args.iter().flatten().copied());
        all.extend([self.terms.variable(u64::MAX, 1), Term::constant(32, ty.bytes().into())]);
        let lane = |index: usize| {
            self.terms.apply(
                Kind::Function(op.name()),
                ty.bits().max(1),
                &[&all[..], &[Term::constant(8, index as u128)]].concat(),
            )
        };
        self.effect = Some(if op == Op::Branch { args[0][0] } else { lane(0) });
        Ok((0..ty.lanes()).map(lane).collect())
    }

    fn provided(&mut self, _: Term, value: Term) -> Term {
        value
    }
}

impl<'a> Meaning<'a> {
    pub fn new(isa: &'a Isa, file: &'a RegisterFile, record: &'a Instruction) -> Self {
        let takes_slots = record.immediates().find(|own| own.1.takes_slots).map(|own| own.0);
        Self { isa, file, record, displacement: takes_slots.or(displaced_access(record).map(|access| access.0)) }
    }

    /// For each operand, the widths of its inputs.
    fn widths(&self) -> impl Iterator<Item = SmallVec<[u32; 2]>> {
        self.record.operands.iter().map(|operand| match operand.role {
            Role::Use { class, .. } => {
                let (count, bits) = class_layout(self.isa, self.file, class);
                smallvec![bits; count]
            }
            Role::Def { .. } | Role::Label(_) => SmallVec::new(),
            _ => smallvec![64],
        })
    }

    /// Its parts, and whether it has had an effect.
    pub fn apply(&self, terms: &Terms, inputs: &[Term]) -> (Cells, bool) {
        let mut inputs = inputs.iter().copied();
        let operands = self.widths().map(|widths| inputs.by_ref().take(widths.len()).collect()).collect();
        let mut application = Application { terms, operands, effect: None };
        let Ok(value) = evaluate(terms, &self.record.meaning, &mut application);
        let parts = match self.record.operands.first().map(|operand| operand.role) {
            Some(Role::Def { class, .. }) => {
                let (count, bits) = class_layout(self.isa, self.file, class);
                let open = |bits| terms.apply(Kind::Function("open"), bits, &[terms.variable(u64::MAX, 1)]);
                RegisterFile::split(terms, &value, count, bits, open).into_iter().collect()
            }
            _ => application.effect.into_iter().collect(),
        };
        (parts, application.effect.is_some())
    }

    fn first_input(&self, operand: usize) -> usize {
        self.widths().take(operand).map(|widths| widths.len()).sum()
    }

    pub fn shape(&self) -> Shape {
        let (terms, record) = (Terms::default(), self.record);
        let mut inputs = Vec::from_iter(self.widths().flatten().zip(0..).map(|(bits, key)| terms.variable(key, bits)));
        let immediates = Vec::from_iter(record.immediates().map(|own| self.first_input(own.0)));
        let (parts, has_effect) = self.apply(&terms, &inputs);
        let narrowed = |index: usize, bits: u32| terms.trunc(inputs[index], bits.min(inputs[index].bits));
        let origin = |base: Term| {
            let pairs = (0..inputs.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let mut sums =
                pairs.filter(|&(first, second)| inputs[first].bits == base.bits && inputs[second].bits >= base.bits);
            let sum = sums.find(|&(first, second)| terms.add(inputs[first], narrowed(second, base.bits)) == base);
            let copied = inputs.iter().position(|&input| input == base).map(Origin::Input);
            let found = copied.or(sum.map(|(first, second)| Origin::Sum(first, second, immediates.contains(&second))));
            found.filter(|_| !record.is_patched() && record.effect.is_none()).unwrap_or(Origin::Opaque)
        };
        let part = |&term: &Term| Part {
            origin: origin(term.base()),
            fingerprint: fingerprint(&terms, term, &immediates),
            offset: term.offset,
            bits: term.bits,
        };
        let mut shape = Shape {
            parts: parts.iter().map(part).collect(),
            displacement: self.displacement,
            access: displaced_access(record),
            ..Shape::default()
        };
        shape.folds = (!has_effect || record.effect == Some(Op::Branch)) && !record.is_patched();
        shape.significant_bits = parts.first().map_or(0, |&first| terms.significant_bits(first, false));
        let tied = record.tied_operand();
        shape.commuting =
            tied.and_then(|tied| Some([tied, record.commutes_with(tied)?].map(|operand| self.first_input(operand))));
        if let (Some(Op::Branch), &[condition], [first, ..]) = (record.effect, &parts[..], &inputs[..]) {
            // A branch on a flag has that for its condition.
            shape.parts[0].origin = if *first == condition.base() { Origin::Input(0) } else { Origin::Opaque };
            let test = |bits: u32| {
                let other = if inputs.len() > 1 && inputs[1].bits >= bits {
                    narrowed(1, bits)
                } else {
                    Term::constant(bits, 0)
                };
                Some(terms.eq(narrowed(0, bits), other))
                    .filter(|own| own.node == condition.node)
                    .map(|own| (bits, own == condition))
            };
            shape.equality = [64, 32].into_iter().filter(|&bits| bits <= first.bits).find_map(test);
        }
        if inputs.len() == 1 && inputs[0].bits == 64 && !has_effect {
            let yields = |number: u128| {
                inputs[0] = Term::constant(64, number);
                self.apply(&terms, &inputs).0.first().is_some_and(|own| own.value() == Some(number))
            };
            shape.is_address = [0x7ff, 0x800, 0x1234_5fff].into_iter().all(yields);
        }
        shape
    }
}

fn displaced_access(record: &Instruction) -> Option<(usize, u32)> {
    let (last, mut found) = (record.immediates().last()?.0, None);
    let is_operand = |expr: &Expr, index: usize| {
        expr.args.first().filter(|_| expr.op() == Some(Op::Trunc)).unwrap_or(expr).kind == rules::Kind::Variable(index)
    };
    record.meaning.visit(&mut |expr| {
        if let (Some(Op::Load | Op::Store), [address, value @ ..]) = (expr.op(), &expr.args[..])
            && let (Some(Op::Add), [base, offset]) = (address.op(), &address.args[..])
            && is_operand(offset, last)
            && is_operand(base, last.wrapping_sub(1))
        {
            found = Some((last, value.first().unwrap_or(expr).ty.bytes()));
        }
    });
    found
}

fn fingerprint(terms: &Terms, term: Term, immediates: &[usize]) -> u64 {
    let (mut prints, hasher) =
        (Map::<NodeId, u64>::default(), std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default());
    for id in terms.cone([term], |_, _| false) {
        let node = terms.node(id);
        let args = Vec::from_iter(node.args.iter().map(|arg| (arg.node.map(|id| prints[&id]), arg.offset, arg.bits)));
        prints.insert(id, hasher.hash_one((node.kind, node.bits, args)));
    }
    hasher.hash_one((term.node.map(|id| prints[&id]), immediates))
}
