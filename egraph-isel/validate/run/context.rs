//! One function with what has been learnt of its code, and one run of it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexSet;

use super::input::{Hint, Input, Name};
use super::routines::Routine;
use crate::ir::{self, ConstKind, Flags, GlobalId};
use crate::support::{Cfg, Map, Set};
use crate::symbolic::{Executor, FALSE, Kind, TRUE, Term, Terms};
use crate::target::{Packet, Subtarget, Undecoded};
use crate::validate::link::Program;
use crate::validate::source::{Object, Semantics, Stop};

const PERMISSIONS: [(&str, Flags); 4] = [
    ("unsafe-fp-math", Flags::APPROXIMATE),
    ("no-nans-fp-math", Flags::NO_NANS),
    ("no-infs-fp-math", Flags::NO_INFINITIES),
    ("no-signed-zeros-fp-math", Flags::NO_SIGNED_ZEROS),
];

pub struct Subject<'a> {
    pub program: &'a Program<'a>,
    pub id: GlobalId,
    pub function: &'a ir::Function,
    pub cfg: Cfg,
    pub subtarget: Subtarget,
    permitted: Flags,
    pub address: u64,
    pub constants: Rc<[u128]>,
    /// Where the code has turned out to keep objects.
    pub places: RefCell<Map<Object, u64>>,
    packets: RefCell<Map<u64, Rc<Packet>>>,
    /// The packets and the blocks that concrete runs have reached.
    pub reached: RefCell<Set<u64>>,
    pub reached_blocks: RefCell<Vec<bool>>,
}

impl<'a> Subject<'a> {
    pub fn new(program: &'a Program<'a>, id: GlobalId, function: &'a ir::Function) -> Self {
        let bits = |&operand: &ir::Value| match program.module.constant(operand)? {
            ConstKind::Bits(bits) => bits.try_into().ok(),
            _ => None,
        };
        let constants: IndexSet<u128> = function.insts().flat_map(|inst| &inst.operands).filter_map(bits).collect();
        let (places, packets, reached) = Default::default();
        let asked = PERMISSIONS.iter().filter(|own| function.signature.attributes.get(own.0) == Some("true"));
        Self {
            permitted: asked.fold(program.platform.permitted, |all, own| all | own.1),
            program,
            id,
            function,
            cfg: function.cfg(),
            subtarget: program.platform.abi.subtarget((program.platform.features)(id)),
            address: program.globals.addresses[&Object::Global(id)],
            constants: constants.into_iter().collect(),
            reached_blocks: vec![false; function.blocks.len()].into(),
            places,
            packets,
            reached,
        }
    }

    pub fn input(&self, seed: u64) -> Input {
        Input::new(seed, self.constants.clone(), self.program.regions.heap.clone())
    }

    pub fn packet(&self, address: u64) -> Result<Rc<Packet>, Undecoded> {
        if let Some(packet) = self.packets.borrow().get(&address) {
            return Ok(packet.clone());
        }
        let packet = Rc::new(self.program.platform.decoder.decode(self.program.image.bytes(address))?);
        self.packets.borrow_mut().insert(address, packet.clone());
        Ok(packet)
    }

    pub fn place(&self, object: Object) -> Option<u64> {
        self.places.borrow().get(&object).or(self.program.globals.addresses.get(&object)).copied()
    }

    /// A concrete run if there is an input. `shift` moves the objects whose places are not known.
    pub fn with_context<T>(&self, input: Option<Input>, shift: u64, work: impl FnOnce(&Context) -> T) -> T {
        let (terms, program) = (Terms::default(), self.program);
        let address = |object: Object| match object {
            // The distances between labels are as unknown as their addresses.
            Object::Label(_, block) => {
                let below = shift + (16 + shift) * u64::from(block.0);
                self.place(object).unwrap_or(program.regions.unplaced.end.wrapping_sub(below))
            }
            _ => self.place(object).unwrap_or(0),
        };
        let s = Semantics {
            is_concrete: input.is_some(),
            fuses: self.subtarget.has_fma,
            permitted: self.permitted,
            ..Semantics::new(program.module, program.layout, &terms, &address)
        };
        let (names, obligations, difference, doubt, steps, log) = Default::default();
        let input = input.map(RefCell::new);
        work(&Context {
            subject: self,
            program,
            terms: &terms,
            s,
            input,
            shift,
            names,
            obligations,
            difference,
            doubt,
            steps,
            log,
        })
    }
}

/// The first thing that the code does differently.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    pub what: String,
    pub expected: String,
    pub found: String,
    /// The offset of the IR's instruction, and the address of the code's.
    pub source: u32,
    pub address: u64,
}

pub struct Context<'a> {
    pub subject: &'a Subject<'a>,
    pub program: &'a Program<'a>,
    pub terms: &'a Terms,
    pub s: Semantics<'a>,
    pub input: Option<RefCell<Input>>,
    pub shift: u64,
    /// What each variable of a symbolic run stands for.
    pub names: RefCell<IndexSet<(Name, u32, Hint), fxhash::FxBuildHasher>>,
    /// The conditions under which a symbolic run has differed.
    pub obligations: RefCell<Vec<Term>>,
    pub difference: RefCell<Option<Difference>>,
    /// Why a difference would show nothing: the IR has left open something that the run had to decide.
    pub doubt: Cell<Option<&'static str>>,
    pub steps: Cell<u64>,
    /// The inputs as they are read, if they are wanted.
    pub log: RefCell<Option<Vec<(String, String)>>>,
}

impl Context<'_> {
    pub fn executor(&self) -> Executor<'_> {
        Executor { terms: self.terms, isa: self.program.platform.isa, file: &self.program.file }
    }

    /// What a routine does, if it is one that a compiler knows.
    pub fn routine(&self, name: &str) -> Option<Routine> {
        Routine::named(&self.program.platform.decoder.usual_name(name), self.subject.subtarget.long_double_bits)
    }

    pub fn pointer(&self, address: u64) -> Term {
        Term::constant(self.program.pointer_bits(), address.into())
    }

    pub fn big_endian(&self) -> bool {
        self.program.layout.model.big_endian
    }

    pub fn variable(&self, name: Name, bits: u32, hint: Hint) -> Term {
        match &self.input {
            Some(input) => Term::constant(bits, input.borrow_mut().value(name, bits, hint)),
            None => self.terms.variable(self.names.borrow_mut().insert_full((name, bits, hint)).0 as u64, bits),
        }
    }

    /// A byte of memory that no store has reached since the last call.
    pub fn initial_byte(&self, calls: u32, address: Term) -> Term {
        let known = address.value().map(|address| address as u64);
        let calls = if known.is_some_and(|address| self.program.is_read_only(address)) { 0 } else { calls };
        match (known.and_then(|address| self.program.constant_byte(address)), &self.input) {
            (Some(byte), _) => Term::constant(8, byte.into()),
            (_, Some(input)) => {
                let (mut input, address) = (input.borrow_mut(), address.offset as u64);
                input.touch(calls, address, 1, Hint::Integer, false);
                Term::constant(8, input.memory[&(calls, address)].into())
            }
            _ => self.terms.apply(Kind::Byte(calls), 8, &[address]),
        }
    }

    /// Lets a concrete run make up the whole of a value that is about to be read.
    pub fn touch(&self, calls: u32, address: Term, bytes: u32, hint: Hint) {
        if let Some(input) = &self.input {
            let (mut input, start) = (input.borrow_mut(), address.offset as u64);
            let calls = if self.program.is_read_only(start) { 0 } else { calls };
            if input.keeps_variables() && self.program.image.contents(start).is_some() {
                (start..start + u64::from(bytes))
                    .for_each(|at| _ = input.memory.entry((calls, at)).or_insert(self.program.image.byte(at)));
            }
            input.touch(calls, start, bytes, hint, self.big_endian());
        }
    }

    pub fn note(&self, entry: impl FnOnce() -> (String, String)) {
        if let Some(log) = &mut *self.log.borrow_mut() {
            log.push(entry());
        }
    }

    /// Requires that `differs` does not hold.
    pub fn require(&self, differs: Term, difference: impl FnOnce() -> Difference) -> Result<(), Stop> {
        match differs {
            FALSE => return Ok(()),
            _ if self.s.is_concrete => *self.difference.borrow_mut() = Some(difference()),
            _ => self.obligations.borrow_mut().push(differs),
        }
        if differs == TRUE { Err(Stop::Differs) } else { Ok(()) }
    }
}
