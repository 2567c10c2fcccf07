//! Where both sides have got to on one path.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::aliasing::Tag;
use crate::ir::{self, ParamAttributes, TypeId};
use crate::ops::Op;
use crate::rules::Register;
use crate::support::{BitSet, BlockId, Map};
use crate::symbolic::{Byte, Kind, Memory, NodeId, Term, Terms};
use crate::validate::source::{Object, Scalar, Stop, Value};

/// How many nodes are looked at for a value that the path's facts fix.
const FUEL: u32 = 48;

#[derive(Clone)]
pub struct State<'a> {
    pub path: Path,
    pub source: Activation,
    pub machine: Processor,
    pub memories: Memories,
    /// What the IR has come to, while the code catches up.
    pub pending: Option<Rc<Event<'a>>>,
    /// The value of `steps` when it came there.
    pub pending_since: u64,
}

impl State<'_> {
    /// About how many things a copy of it takes.
    pub fn size(&self) -> u64 {
        let Self { path, source, memories, .. } = self;
        (source.values.len() / 8 + path.facts.len() + path.assumptions.len() + 3 * memories.tags.len()) as u64
    }
}

#[derive(Clone, Default)]
pub struct Path {
    /// The conditions of the branches that it has taken.
    pub facts: Vec<Term>,
    /// What must hold for the IR to be defined on it.
    pub assumptions: Vec<Term>,
    /// The addresses that the IR has accessed, whose objects are not known.
    pub pointers: Vec<Term>,
    /// The pointers that the function has been passed.
    pub landmarks: Vec<Term>,
    values: Map<NodeId, u128>,
}

impl Path {
    pub fn assume(&mut self, terms: &Terms, condition: Term) {
        self.facts.push(condition);
        self.learn(terms, condition, 1);
    }

    pub fn learn(&mut self, terms: &Terms, term: Term, value: u128) {
        let Some(id) = term.node else { return };
        let (node, value) = (terms.node(id), term.like(value).minus(term.offset).offset);
        self.values.insert(id, value);
        match (node.kind, &node.args[..], value) {
            (Kind::Eq, &[base, constant], 1) if constant.node.is_none() => self.learn(terms, base, constant.offset),
            (Kind::Integer(Op::And), both, 1) if node.bits == 1 => {
                both.iter().for_each(|&own| self.learn(terms, own, 1))
            }
            _ => {}
        }
    }

    /// The value of a term, if the facts plainly fix it.
    pub fn known(&self, terms: &Terms, term: Term) -> Option<u128> {
        self.evaluate(terms, term, &mut { FUEL })
    }

    fn evaluate(&self, terms: &Terms, term: Term, fuel: &mut u32) -> Option<u128> {
        let Some(id) = term.node else { return Some(term.offset) };
        let value = self.values.get(&id).copied().or_else(|| {
            *fuel = fuel.checked_sub(1)?;
            let node = terms.node(id);
            let mut operand = |index: usize| self.evaluate(terms, node.args[index], fuel);
            match node.kind {
                Kind::Variable(_) | Kind::Byte(_) | Kind::Forwarded => None,
                Kind::Select => operand(0).and_then(|holds| operand(2 - holds as usize)),
                Kind::Integer(Op::And) if node.bits == 1 => match [operand(0), operand(1)] {
                    [Some(0), _] | [_, Some(0)] => Some(0),
                    [one, other] => one.and(other),
                },
                _ => {
                    terms.combine(&node, |id| self.evaluate(terms, Term { node: Some(id), offset: 0, bits: 128 }, fuel))
                }
            }
        })?;
        Some(term.like(value).plus(term.offset).offset)
    }

    pub fn decide(&self, terms: &Terms, condition: Term) -> Result<bool, Stop> {
        self.known(terms, condition).map(|holds| holds == 1).ok_or(Stop::Fork(condition))
    }

    pub fn choose(&self, terms: &Terms, term: Term) -> Result<u64, Stop> {
        self.known(terms, term).map(|value| value as u64).ok_or(Stop::Choose(term))
    }

    /// A constant in its place, if it is known.
    pub fn resolved(&self, terms: &Terms, term: Term) -> Term {
        self.known(terms, term).map_or(term, |value| term.like(value))
    }
}

/// The IR's side.
#[derive(Clone)]
pub struct Activation {
    pub block: BlockId,
    pub index: usize,
    pub values: Vec<Option<Value>>,
    pub locals: Vec<Local>,
    /// Where the next object goes whose place in the code is not known.
    pub unplaced: u64,
    /// For the head of each loop: how it has gone round since it was entered.
    pub trips: Map<BlockId, Trips>,
    /// The address of a local object has become a number.
    pub is_exposed: bool,
    pub inline: Option<Box<Inline>>,
    pub choices: u32,
    /// How many facts the path had when it last waited for its turn.
    pub explored: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Trips {
    pub all: u32,
    /// Those in which the path was not bound to go as it did, and how many facts there were at the last.
    pub chosen: u32,
    pub facts: usize,
}

/// An object in the frame.
#[derive(Clone)]
pub struct Local {
    pub object: Object,
    pub range: Range<u64>,
    pub align: u64,
    pub is_placed: bool,
    pub life: Life,
    /// Until it is shared.
    pub bytes: Rc<BTreeMap<u64, Byte>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
    Dead,
    Private,
    /// Its address has been stored or passed, and no call has seen it yet.
    Escaped,
    /// It is a part of the memory that both sides are compared on.
    Shared,
}

/// Inline assembly that is running, on registers of its own.
#[derive(Clone)]
pub struct Inline {
    pub processor: Processor,
    pub bytes: Rc<[u8]>,
    /// Each output's register, and its address if it is in memory.
    pub outputs: Vec<(Register, Option<(Scalar, TypeId)>)>,
    /// The units that it may write, and those that it has.
    pub allowed: BitSet,
    pub written: BitSet,
}

#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Jump(Term),
    Call(Term),
    Return,
    Trap,
}

/// The code's side.
#[derive(Clone, Default)]
pub struct Processor {
    /// The packet that ran last, and the one after it.
    pub last: u64,
    pub next: u64,
    /// The first of these whose condition holds is taken in place of that.
    pub exits: SmallVec<[(Term, Exit); 1]>,
    pub cells: Vec<Option<Term>>,
    /// In a concrete run: the packet that has last written each cell.
    pub writers: Vec<u64>,
    pub choices: u32,
}

#[derive(Clone, Default)]
pub struct Memories {
    /// How many calls have been made. Each leaves a new memory.
    pub calls: u32,
    /// What each side has stored since, where others can see it.
    pub source: Memory,
    pub machine: Memory,
    /// What the IR has accessed since, byte by byte.
    pub tags: Map<Term, Tag>,
    /// Of those addresses, enough for each to be near one.
    pub landmarks: Vec<Term>,
    /// The code's frame, but for the ranges that it shares.
    pub stack: Rc<BTreeMap<u64, Byte>>,
    pub shared: Vec<Range<u64>>,
    /// The shared objects whose lives have ended since the last call.
    pub retired: Vec<(Object, Range<u64>)>,
    /// Where the arguments on the stack end.
    pub frame_end: u64,
    /// In a concrete run: the packet that has last written each byte.
    pub writers: Map<u64, u64>,
}

pub struct Event<'a> {
    pub inst: &'a ir::Inst,
    pub kind: EventKind,
}

pub enum EventKind {
    Call {
        callee: Term,
        arguments: Vec<Argument>,
        result: (TypeId, ParamAttributes),
    },
    /// Inline assembly calls, with what it has put into registers.
    WrittenCall {
        callee: Term,
        registers: Vec<(Register, Term)>,
    },
    Return(Value),
    Trap,
}

pub struct Argument {
    pub ty: TypeId,
    pub attributes: ParamAttributes,
    pub is_variadic: bool,
    pub value: Value,
    /// The bytes of an object that is passed by value.
    pub contents: Vec<Byte>,
}

impl Event<'_> {
    pub fn callee(&self) -> Option<Term> {
        match self.kind {
            EventKind::Call { callee, .. } | EventKind::WrittenCall { callee, .. } => Some(callee),
            _ => None,
        }
    }
}

/// What has come of one instruction of the IR.
pub enum Outcome {
    Value(Value),
    Nothing,
    Jump(BlockId),
    Event(EventKind),
    /// Inline assembly has made a step, and is not done.
    Running,
}
