//! What a function has besides code: symbols, stack slots, tables, inline assembly and handlers.

use std::any::Any;
use std::sync::Arc;

use super::notes::DebugNotes;
use crate::ir::GlobalId;
use crate::rules::{InstId, Register};
use crate::support::{BitSet, BlockId, Fault, index_of, index_type};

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

/// What a function has besides code. It passes through selection unchanged.
#[derive(Clone, Default)]
pub struct FunctionInfo {
    pub goal: Goal,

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
    /// What its calling convention has it preserve besides the usual registers.
    pub also_preserved: Vec<Register>,
    /// The registers of an exception, which it saves for an unwinder to overwrite, and restores only before a tail call.
    pub handler_registers: Vec<Register>,
    /// The instructions that do nothing at its start, for a tracer to overwrite.
    pub patchable_entry: u32,
    /// An unwinder must be able to step out of it.
    pub unwinds: bool,
    /// A debugger must be able to, which changes no code.
    pub is_debugged: bool,
    /// If it has variables.
    pub notes: Option<Box<DebugNotes>>,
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
    /// The outliner gets it before it is bundled and relaxed.
    pub is_outlined: bool,
    /// By a profile, a block of this frequency is hot.
    pub hot_frequency: Option<f32>,
    pub frame_routines: Option<FrameRoutines>,
    /// The most that its outlined routines add to its frame.
    pub routine_bytes: u64,
    /// Known once the frame is built.
    pub frame_bytes: u64,
    /// Then also, for each slot in use, how far it lies above the stack pointer of the entry.
    pub slot_heights: Vec<Option<i64>>,
    pub warnings: Vec<Fault>,
}

/// What holds the routines that save and restore registers for many functions, and the instructions that enter them.
#[derive(Clone, Copy)]
pub struct FrameRoutines {
    /// By [`FrameRoutine`].
    pub hosts: [GlobalId; 3],
    pub call: InstId,
    pub jump: InstId,
    /// The function expects the routine that saves to copy so many of its arguments to saved registers.
    pub copies: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FrameRoutine {
    Save,
    /// It returns from the function, or else to it, for a tail call.
    Restore,
    RestoreForTailCall,
}

impl FrameRoutine {
    pub const ALL: [Self; 3] = [Self::Save, Self::Restore, Self::RestoreForTailCall];
}

impl FunctionInfo {
    /// Without what it allocates while it runs.
    pub fn stack_bytes(&self) -> u64 {
        self.frame_bytes + self.routine_bytes
    }

    pub fn needs_rows(&self) -> bool {
        self.unwinds || self.is_debugged
    }

    pub fn symbol(&mut self, symbol: Symbol) -> SymbolId {
        SymbolId::new(index_of(&mut self.symbols, symbol))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// A routine of the C library or the runtime, or whatever inline assembly names.
    Library(String),
    /// One of this function's jump tables.
    Table(usize),
    /// The first of the targets of such a table, once the code is laid out.
    TableBase(usize),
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
    pub entry: TableEntry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableEntry {
    Address,
    /// 32 bits: the distance from the table.
    FromTable,
    /// The distance from the first of the targets, without its low bits.
    Narrow {
        bytes: u8,
        shift: u8,
    },
}

#[derive(Clone, Default)]
pub struct Assembly {
    pub template: String,
    pub operands: Vec<AssemblyOperand>,
    pub clobbers: BitSet,
    pub source: u32,
    /// It passes through unread, as a part of this function.
    pub verbatim_in: Option<GlobalId>,
    /// What a target that has made it wants to know when it writes it.
    pub pseudo: Option<Arc<dyn Any + Send + Sync>>,
    /// The function that it calls.
    pub callee: Option<GlobalId>,
    /// It does nothing but compute its outputs.
    pub is_removable: bool,
}

impl Assembly {
    /// Whether it is an `asm goto`.
    pub fn jumps(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand, AssemblyOperand::Label(_)))
    }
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
