//! The values of both sides. An instruction is an uninterpreted function, unless it copies, adds a number or has only
//! constant inputs. Knowing more would make the form of a term depend on how much of its history is in view.

use std::cell::RefCell;
use std::sync::OnceLock;

use indexmap::IndexSet;
use smallvec::{SmallVec, smallvec};

use super::shapes::{Cells, Meaning, Origin, Part, Shape, layout};
use crate::code::{Inst, Opcode, Operand, Virtual};
use crate::rules::{InstId, Isa, Register, Role};
use crate::scalar::Symbol;
use crate::support::Map;
use crate::symbolic::{Cell, FALSE, Kind, NodeId, RegisterFile, TRUE, Term, Terms};

pub type Inputs = SmallVec<[Term; 4]>;

/// Where finished code keeps a value. The stack counts from the stack pointer at the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Cell(Cell),
    Stack(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// At the start of a block: a cell of a virtual register, a place, memory, and the selected code's stack pointer.
    Live(Virtual, usize),
    Held(Place),
    Memory,
    Bottom,
    /// The stack pointer and a cell at the function's entry.
    Top,
    Initial(Cell),
    Symbol(Symbol),
    /// What an effect yields, and the memory after one of a block's effects.
    Made(Virtual, usize),
    After(usize),
    /// A value that no code may rely on, and one that the selected code leaves open.
    Junk,
    Any,
}

/// A target's records, each with its shape once that is needed.
pub struct Records<'a> {
    pub isa: &'a Isa,
    pub file: RegisterFile,
    shapes: Vec<OnceLock<Shape>>,
}

impl<'a> Records<'a> {
    pub fn new(isa: &'a Isa) -> Self {
        Self { isa, file: RegisterFile::new(isa), shapes: isa.instructions.iter().map(|_| OnceLock::new()).collect() }
    }

    fn meaning(&self, id: InstId) -> Meaning<'_> {
        Meaning::new(self.isa, &self.file, &self.isa[id])
    }

    pub fn shape(&self, id: InstId) -> &Shape {
        self.shapes[id].get_or_init(|| self.meaning(id).shape())
    }

    /// The displacement of a load or a store, and its bytes.
    pub fn access(&self, inst: &Inst) -> Option<(usize, u32)> {
        if let Opcode::Machine(id) = inst.opcode { self.shape(id).access } else { None }
    }

    pub fn layout(&self, register: Register) -> (usize, u32) {
        layout(self.isa, &self.file, register)
    }
}

pub struct Values<'a> {
    pub records: &'a Records<'a>,
    pub terms: Terms,
    pub pointer_bits: u32,
    pub top: Term,
    atoms: RefCell<IndexSet<Atom, fxhash::FxBuildHasher>>,
    /// For each fingerprint, a record that has it, with the index of the part.
    examples: RefCell<Map<u64, (InstId, usize)>>,
}

impl<'a> Values<'a> {
    pub fn new(records: &'a Records<'a>, pointer_bits: u32) -> Self {
        let (terms, atoms, examples) = Default::default();
        let values = Self { records, terms, pointer_bits, top: FALSE, atoms, examples };
        Self { top: values.atom(Atom::Top, pointer_bits), ..values }
    }

    pub fn atom(&self, atom: Atom, bits: u32) -> Term {
        self.terms.variable(self.atoms.borrow_mut().insert_full(atom).0 as u64, bits)
    }

    pub fn atom_of(&self, kind: Kind) -> Option<Atom> {
        if let Kind::Variable(key) = kind { Some(self.atoms.borrow()[key as usize].clone()) } else { None }
    }

    /// How far an address in the frame lies above the stack pointer of the entry.
    pub fn height(&self, address: Term) -> Option<i64> {
        (address.node == self.top.node).then(|| (address.offset as i64) << (64 - address.bits) >> (64 - address.bits))
    }

    fn is_closed(&self, term: Term) -> bool {
        term.node.is_none() || term.node == self.top.node
    }

    /// `read` gives the cells of a register, or the address of a slot.
    pub fn inputs(&self, inst: &Inst, symbols: &[Symbol], mut read: impl FnMut(Operand) -> Cells) -> Inputs {
        let (isa, mut inputs) = (self.records.isa, Inputs::new());
        let displacement =
            if let Opcode::Machine(id) = inst.opcode { self.records.shape(id).displacement } else { None };
        for (index, &operand) in inst.operands.iter().enumerate().skip(inst.result(isa).iter().count()) {
            match (operand, inputs.last_mut()) {
                _ if matches!(inst.role(isa, index), Some(Role::Label(_))) => {}
                (Operand::Immediate(amount), Some(base)) if displacement == Some(index) => {
                    *base = base.plus(amount as u128);
                    inputs.push(Term::constant(64, 0));
                }
                (Operand::Slot(..), Some(base)) => {
                    *base = read(operand)[0];
                    inputs.push(Term::constant(64, 0));
                }
                (Operand::Immediate(number), _) => inputs.push(Term::constant(64, number as u128)),
                (Operand::Symbol(id, addend), _) => {
                    inputs.push(self.atom(Atom::Symbol(symbols[id].clone()), 64).plus(addend as u128))
                }
                _ => inputs.extend(read(operand)),
            }
        }
        inputs
    }

    /// The cells of a result, or a branch's condition, or the whole of an effect.
    pub fn apply(&self, inst: &Inst, inputs: &[Term]) -> Cells {
        let Opcode::Machine(id) = inst.opcode else { return inputs.into() };
        let shape = self.records.shape(id);
        if !inst.operands.iter().any(|operand| matches!(operand, Operand::Symbol(..))) {
            return (0..shape.parts.len()).map(|index| self.part(id, index, inputs)).collect();
        }
        // A relocation makes something else of a symbol for each record.
        let (addend, mut inputs) = (if shape.is_address { inputs[0].offset } else { 0 }, Inputs::from(inputs));
        inputs[0] = inputs[0].minus(addend);
        inputs.push(Term::constant(32, id.0.into()));
        shape
            .parts
            .iter()
            .map(|part| {
                self.terms
                    .apply(Kind::Instruction(!part.fingerprint), part.bits, &inputs)
                    .plus(part.offset)
                    .plus(addend)
            })
            .collect()
    }

    fn part(&self, id: InstId, index: usize, inputs: &[Term]) -> Term {
        let shape = self.records.shape(id);
        let Part { origin, fingerprint, offset, bits } = shape.parts[index];
        let is_number = |first: usize, second: usize| inputs[second].node.is_none() && self.is_closed(inputs[first]);
        match origin {
            Origin::Input(input) => return inputs[input].plus(offset),
            Origin::Sum(first, second, is_immediate) if is_immediate || is_number(first, second) => {
                return inputs[first].plus(inputs[second].offset).plus(offset);
            }
            Origin::Sum(first, second, _) if is_number(second, first) => {
                return inputs[second].plus(inputs[first].offset).plus(offset);
            }
            _ if shape.folds && inputs.iter().all(|input| input.node.is_none()) => {
                let folded = self.records.meaning(id).apply(&self.terms, inputs).0[index];
                if folded.node.is_none() {
                    return folded;
                }
            }
            _ => {}
        }
        self.examples.borrow_mut().entry(fingerprint).or_insert((id, index));
        let whole = self.terms.apply(Kind::Instruction(fingerprint), bits, inputs).plus(offset);
        if bits == 1 && shape.folds { self.as_copy_of_flag(whole, inputs).unwrap_or(whole) } else { whole }
    }

    /// A flag is copied or negated by logic on itself, or by way of another register.
    fn as_copy_of_flag(&self, whole: Term, inputs: &[Term]) -> Option<Term> {
        let flag = match *inputs {
            [one, other] if one == other => one,
            [only] if let [inner] = self.terms.bare(only.base())?.args[..] => inner,
            _ => return None,
        };
        if flag.bits != 1 || flag.node.is_none() {
            return None;
        }
        let outcomes = [FALSE, TRUE].map(|truth| self.with_input(whole, flag, truth));
        [([FALSE, TRUE], flag), ([TRUE, FALSE], flag.negated())]
            .into_iter()
            .find(|own| own.0 == outcomes)
            .map(|own| own.1)
    }

    /// The same as [`Self::replace`] for a term that is made from one value alone, whose own history it leaves unread.
    pub fn with_input(&self, term: Term, input: Term, new: Term) -> Term {
        match self.terms.bare(term.base()) {
            Some(node) if term.node != input.node => {
                let args: Inputs = node.args.iter().map(|&arg| self.with_input(arg, input, new)).collect();
                self.rebuild(node.kind, node.bits, &args).plus(term.offset)
            }
            Some(_) => new.minus(input.offset).plus(term.offset),
            None => term,
        }
    }

    /// The inputs of an opaque node that may have changed places.
    pub fn commuting(&self, kind: Kind) -> Option<[usize; 2]> {
        let Kind::Instruction(fingerprint) = kind else { return None };
        self.records.shape(self.examples.borrow().get(&fingerprint)?.0).commuting
    }

    /// What a term is if a value in it is a certain other.
    pub fn replace(&self, term: Term, old: Term, new: Term) -> Term {
        let replaced = self.rewrite(term, |own, _| (own.node == old.node).then(|| Some(new.minus(old.offset))));
        replaced.expect("every node has a value")
    }

    /// `value_of` gives `None` for an atom that stands for nothing there.
    pub fn substitute(&self, term: Term, mut value_of: impl FnMut(Atom, Term) -> Option<Term>) -> Option<Term> {
        self.rewrite(term, |own, kind| self.atom_of(kind).map(|atom| value_of(atom, own)))
    }

    /// Rebuilds a term around the nodes for which `given` has an answer.
    fn rewrite(&self, term: Term, mut given: impl FnMut(Term, Kind) -> Option<Option<Term>>) -> Option<Term> {
        let Some(root) = self.terms.bare(term.base()) else { return Some(term) };
        if root.args.is_empty() {
            return given(term.base(), root.kind).map_or(Some(term), |new| Some(new?.plus(term.offset)));
        }
        let mut done: Map<NodeId, Term> = Map::default();
        for id in self.terms.cone([term], |_, _| false) {
            let node = self.terms.node(id);
            let args: Inputs =
                node.args.iter().map(|&arg| arg.node.map_or(arg, |id| done[&id].plus(arg.offset))).collect();
            let own = Term { node: Some(id), offset: 0, bits: node.bits };
            let new = match given(own, node.kind) {
                Some(new) => new?,
                None if args[..] == node.args[..] => own,
                None => self.rebuild(node.kind, node.bits, &args),
            };
            done.insert(id, new);
        }
        Some(done[&term.node?].plus(term.offset))
    }

    fn rebuild(&self, kind: Kind, bits: u32, args: &[Term]) -> Term {
        let example = if let Kind::Instruction(fingerprint) = kind {
            self.examples.borrow().get(&fingerprint).copied()
        } else {
            None
        };
        match example {
            Some((id, index)) => self.part(id, index, args).minus(self.records.shape(id).parts[index].offset),
            None => self.terms.apply(kind, bits, args),
        }
    }

    pub fn filled(&self, register: Register, atom: impl Fn(usize) -> Atom) -> Cells {
        let (count, bits) = self.records.layout(register);
        if count == 1 {
            smallvec![self.atom(atom(0), bits)]
        } else {
            (0..count).map(|index| self.atom(atom(index), bits)).collect()
        }
    }
}
