//! A function reduced to single machine values: the form that selection reads.
//!
//! Control flow and effects form a fixed skeleton. Blocks take parameters where LLVM has phis.

mod build;
mod facts;
mod habits;
mod print;
mod transfer;

use smallvec::SmallVec;

use crate::collections::{Map, index_of, index_type};
use crate::graph::{BlockId, Cfg, Loops, frequencies};
use crate::ir::GlobalId;
use crate::ops::{Facts, Op, Ty};
use crate::rules::Register;
pub use build::Builder;
pub use facts::known_facts;
pub use habits::{FrameRecord, Habits};
pub use transfer::{Parcel, Transfer, space};

index_type!(Value);
index_type!(SymbolId);
index_type!(SlotId);

/// The bottom of the frame, where calls find their stack arguments.
pub const OUTGOING: SlotId = SlotId(0);
/// The top of the frame. Stack parameters lie above it, and a variadic function's saved registers below.
pub const INCOMING: SlotId = SlotId(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    Speed,
    Size,
}

#[derive(Default)]
pub struct Function {
    pub values: Vec<Definition>,
    pub blocks: Vec<Block>,
    /// What the calling convention promises about opaque values.
    pub promised: Map<Value, Facts>,
    pub surroundings: Surroundings,
}

/// What a function has besides code. It passes through selection unchanged.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub goal: Goal,
    pub habits: Habits,
    pub symbols: Vec<Symbol>,
    /// The first two are [`OUTGOING`] and [`INCOMING`].
    pub slots: Vec<Slot>,
    pub tables: Vec<Table>,
    pub assemblies: Vec<Assembly>,
    /// Each block of the source whose address is taken, with the block that stands at that address.
    pub labels: Vec<(BlockId, BlockId)>,
    /// The source takes the address of a block, even if nothing jumps there.
    pub has_addressed_blocks: bool,
    /// The stack pointer moves while the function runs, or something wants a record of the frame.
    pub has_frame_pointer: bool,
    /// An unwinder must be able to step out of it.
    pub unwinds: bool,
    pub handlers: Handlers,
    /// The stack protector's copy of its guard, which lies above the other objects.
    pub guard: Option<SlotId>,
    /// The constants that code loads.
    pub pool: Vec<Vec<u8>>,
    /// Some access is volatile or atomic.
    pub has_ordered_accesses: bool,
    /// It calls something like `setjmp`, so values that look dead may be read again.
    pub calls_returns_twice: bool,
    /// Some call may be neither merged with another nor copied.
    pub keeps_calls: bool,
    /// It allocates stack space while it runs, besides its frame.
    pub has_dynamic_stack: bool,
    /// Known once the frame is built.
    pub frame_bytes: u64,
    pub warnings: Vec<crate::diagnostic::Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// A routine of the C library or the runtime, or whatever inline assembly names.
    Library(String),
    /// One of this function's jump tables.
    Table(usize),
    /// One of its pool's constants.
    Pool(usize),
    Label(GlobalId, BlockId),
    /// A label of finished code.
    Block(GlobalId, BlockId),
}

/// What a function's landing pads do with exceptions.
#[derive(Clone, Default)]
pub struct Handlers {
    pub personality: Option<GlobalId>,
    /// The types that clauses name, numbered from 1. `None` matches any exception.
    pub types: Vec<Option<GlobalId>>,
    /// The clauses of each different pad.
    pub actions: Vec<Vec<Clause>>,
}

#[derive(Clone, PartialEq)]
pub enum Clause {
    Catch(usize),
    /// It takes an exception that has none of these types.
    Filter(Vec<usize>),
    Cleanup,
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone)]
pub struct Table {
    pub targets: Vec<BlockId>,
    /// Entries are 32-bit distances from the table, not addresses.
    pub relative: bool,
}

#[derive(Clone, Default)]
pub struct Assembly {
    pub template: String,
    pub operands: Vec<AssemblyOperand>,
    pub clobbers: crate::rules::BitSet,
    pub source: u32,
    /// The rest is for virtual registers. With a transfer, the target writes the text.
    pub transfer: Option<Transfer>,
    /// It does nothing but compute its outputs.
    pub is_removable: bool,
    /// A constant may stand where it has an input.
    pub takes_numbers: bool,
    /// It stands for an operation of the IR, and so follows the function's mode for denormals.
    pub is_float_operation: bool,
}

/// What `$n` stands for. A register comes with the letter of its constraint.
#[derive(Clone)]
pub enum AssemblyOperand {
    Input(usize, char),
    Fixed(Register, char),
    /// Among virtual registers: an output, and an input that arrives in one.
    Output(usize),
    Tied {
        output: usize,
        input: usize,
    },
    Text(String),
    /// An edge of the block.
    Label(usize),
}

#[derive(Clone)]
pub struct Definition {
    pub op: Op,
    pub ty: Ty,
    pub args: SmallVec<[Value; 3]>,
    /// The payload of a leaf.
    pub immediate: u64,
    /// Where the instruction that it came from stands in the source.
    pub source: u32,
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub body: Vec<Statement>,
    /// The branch, jump or return that ends the block. Without one, it follows its only edge or is never left.
    pub exit: Option<Effect>,
    pub edges: Vec<Edge>,
}

#[derive(Clone)]
pub struct Edge {
    pub target: BlockId,
    pub args: Vec<Value>,
    pub probability: f32,
}

pub enum Statement {
    /// Where the source computes a value. A load stays here; for a pure value this is only a hint.
    Compute(Value),
    /// Computes `value` exactly once, here, and names it by the opaque `result`.
    Pin {
        value: Value,
        result: Value,
    },
    Effect(Effect),
}

#[derive(Default)]
pub struct Effect {
    /// The store, call or the like. The entry into the function has none.
    pub action: Option<Value>,
    /// Or else inline assembly, with its inputs that may be in any register.
    pub assembly: Option<(u32, Vec<Value>)>,
    pub inputs: Vec<(Value, Register)>,
    pub outputs: Vec<(Value, Register)>,
    /// It is a call that is declared to return an integer.
    pub yields_number: bool,
    /// The call may throw to its block's second edge, by this one of the [`Handlers::actions`].
    pub handler: Option<u32>,
}

impl Surroundings {
    pub fn symbol(&mut self, symbol: Symbol) -> SymbolId {
        SymbolId::new(index_of(&mut self.symbols, symbol))
    }
}

impl Effect {
    pub fn assembly_inputs(&self) -> &[Value] {
        self.assembly.as_ref().map_or(&[], |assembly| &assembly.1)
    }

    pub fn of(action: Value) -> Self {
        Self { action: Some(action), ..Self::default() }
    }
}

impl Function {
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.iter().map(|block| block.edges.iter().map(|edge| edge.target).collect()))
    }

    pub fn frequencies(&self, cfg: &Cfg, loops: &Loops) -> Vec<f32> {
        frequencies(cfg, loops, |block, edge| self.blocks[block].edges[edge].probability)
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        Some(&self.values[value]).filter(|definition| definition.op == Op::Const).map(|constant| constant.immediate)
    }

    /// An address as a base and a number.
    pub fn displaced(&self, mut address: Value) -> (Value, i64) {
        let mut offset = 0i64;
        // The bound keeps a long chain of sums from being walked at each of its links.
        for _ in 0..8 {
            let (Op::Add, &[base, number]) = (self.values[address].op, &self.values[address].args[..]) else { break };
            let Some(number) = self.constant(number).and_then(|bits| i32::try_from(self.ty(number).signed(bits)).ok())
            else {
                break;
            };
            (address, offset) = (base, offset + i64::from(number));
        }
        (address, offset)
    }

    /// The stack object that a value is the address of. The areas for arguments are none.
    pub fn object(&self, value: Value) -> Option<SlotId> {
        let Definition { op, immediate, .. } = self.values[value];
        Some(SlotId(crate::ops::Anchored::unpack(immediate).id)).filter(|&slot| op == Op::Slot && slot > INCOMING)
    }

    /// What a value is the address of, if it is a symbol's.
    pub fn symbol(&self, value: Value) -> Option<&Symbol> {
        let Definition { op, immediate, .. } = self.values[value];
        let id = SymbolId(crate::ops::Anchored::unpack(immediate).id);
        matches!(op, Op::Symbol | Op::GotSymbol | Op::Function).then(|| &self.surroundings.symbols[id])
    }

    /// Adds a value that no statement computes yet.
    pub fn add(&mut self, op: Op, ty: Ty, args: &[Value], source: u32) -> Value {
        self.values.push(Definition { op, ty, args: args.into(), immediate: 0, source });
        Value::new(self.values.len() - 1)
    }
}
