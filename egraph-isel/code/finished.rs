//! A function as one list of instructions.

use super::frame::Row;
use super::function::MachineFunction;
use super::inst::{Inst, Operand};
use crate::ir::GlobalId;
use crate::rules::Isa;
use crate::scalar::{FunctionInfo, Symbol, SymbolId, TableEntry};
use crate::support::{BlockId, ENTRY};

/// A finished function: only the target's instructions, with every label in range.
#[derive(Clone)]
pub struct Code {
    pub insts: Vec<Inst>,
    /// The index of the instruction that each label stands before, if it is placed.
    pub labels: Vec<Option<usize>>,
    pub info: FunctionInfo,
    /// The labels of the routines that follow its own instructions. They rise, as their places do.
    pub shared: Vec<BlockId>,
    /// If it has nothing but those, and is no function: one of the functions that they run for.
    pub serves: Option<GlobalId>,
    /// It has no instructions, since this function has the same.
    pub folded_into: Option<GlobalId>,
    pub verbatim: Vec<Verbatim>,
    /// On a target with bundles.
    pub encoded: Option<Encoded>,
    /// The state of the frame before each instruction, where an unwinder needs it.
    pub rows: Vec<Option<std::sync::Arc<Row>>>,
    pub history: Option<Box<History>>,
    /// For `--verify`, if it differs from the finished code.
    pub draft: Option<Box<Draft>>,
}

/// A statement of inline assembly that passes through unread. Fillers stand for it among the instructions.
#[derive(Clone)]
pub struct Verbatim {
    pub start: BlockId,
    pub text: String,
    /// The blocks that it may jump to.
    pub targets: Vec<BlockId>,
    pub source: u32,
}

/// What `--verify` compares finished code with.
#[derive(Clone)]
pub struct History {
    pub selected: MachineFunction,
    /// Each statement of inline assembly as it was allocated, with the targets of its block's edges.
    pub statements: Vec<(Inst, Vec<BlockId>)>,
}

/// The instructions before bundles are formed. A statement lies between an `Assembly` with its number and a `Jump`.
#[derive(Clone, Default)]
pub struct Draft {
    pub insts: Vec<Inst>,
    pub labels: Vec<Option<usize>>,
    /// For each instruction and for the end: whether it shares its run of bundles with the one before, and where that is.
    pub is_inner: Vec<bool>,
    pub offsets: Vec<u64>,
}

impl Code {
    pub fn new(info: FunctionInfo) -> Self {
        let (insts, labels, shared, serves, folded_into, verbatim, encoded, rows, history, draft) = Default::default();
        Self { insts, labels, info, shared, serves, folded_into, verbatim, encoded, rows, history, draft }
    }

    /// The offset of each instruction, and then the size of the whole.
    pub fn offsets(&self, isa: &Isa) -> Vec<u64> {
        if let Some(encoded) = &self.encoded {
            return encoded.offsets.clone();
        }
        let ends = self.insts.iter().scan(0, |end, inst| {
            *end += inst.record(isa).map_or(0, |record| u64::from(record.size));
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect()
    }

    pub fn size(&self, isa: &Isa) -> u64 {
        self.offsets(isa).pop().unwrap_or(0)
    }

    /// The labels whose addresses data may hold.
    pub fn addressed_labels(&self) -> impl Iterator<Item = BlockId> {
        let FunctionInfo { tables, labels, has_addressed_blocks, .. } = &self.info;
        let start = has_addressed_blocks.then_some(ENTRY);
        let in_tables = tables.iter().flat_map(|table| table.targets.iter().copied());
        let pads = self.insts.iter().filter_map(|inst| Some(inst.landing()?.1));
        let in_text = self.verbatim.iter().flat_map(|own| own.targets.iter().copied().chain([own.start]));
        let others = self.shared.iter().copied().chain(pads).chain(in_text);
        in_tables.chain(labels.iter().map(|label| label.1)).chain(start).chain(others)
    }

    pub fn table_base(&self, table: usize) -> BlockId {
        self.info.tables[table].targets.iter().copied().min_by_key(|&target| self.label_index(target)).unwrap_or(ENTRY)
    }

    /// Whether the entries of each narrow table reach its targets. `offsets` has one for each instruction.
    pub fn tables_reach(&self, offsets: &[u64]) -> bool {
        /// The code takes the address of a table's base by a short instruction.
        const LONGEST: u64 = 1 << 20;
        self.info.tables.iter().all(|table| {
            let TableEntry::Narrow { bytes, shift } = table.entry else { return true };
            let places = || table.targets.iter().map(|&target| offsets[self.label_index(target)]);
            let span = places().max().unwrap_or(0) - places().min().unwrap_or(0);
            // An assembler that is given the text may form other bundles.
            let margin = if self.encoded.is_some() { span / 8 } else { 0 };
            (span + margin) >> shift < 1 << (8 * bytes) && offsets.last() < Some(&LONGEST)
        })
    }

    /// The constants of the pool that selection has left a use for, with their indices.
    pub fn loaded_constants(&self) -> impl Iterator<Item = (usize, &Vec<u8>)> {
        let FunctionInfo { pool, symbols, .. } = &self.info;
        let mut is_loaded = vec![false; pool.len()];
        for operand in self.insts.iter().flat_map(|inst| &inst.operands) {
            if let Operand::Symbol(symbol, _) = *operand
                && let Symbol::Pool(index) = symbols[symbol]
            {
                is_loaded[index] = true;
            }
        }
        pool.iter().enumerate().filter(move |constant| is_loaded[constant.0])
    }

    /// How many instructions come before the shared sequences.
    pub fn own_length(&self) -> usize {
        self.shared.first().map_or(self.insts.len(), |&first| self.label_index(first))
    }

    /// Whether anything jumps to each instruction.
    pub fn labelled(&self) -> Vec<bool> {
        let mut is_labelled = vec![false; self.insts.len() + 1];
        let targets = self.insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.as_label());
        targets.chain(self.addressed_labels()).for_each(|label| is_labelled[self.label_index(label)] = true);
        is_labelled
    }

    /// A label that nothing jumps to stands at the start.
    pub fn label_index(&self, label: BlockId) -> usize {
        self.labels.get(label.index()).copied().flatten().unwrap_or(0)
    }

    pub fn keep_draft(&mut self) {
        self.draft =
            Some(Box::new(Draft { insts: self.insts.clone(), labels: self.labels.clone(), ..Draft::default() }));
    }

    pub fn new_label(&mut self, index: usize) -> BlockId {
        self.labels.push(Some(index));
        BlockId::new(self.labels.len() - 1)
    }
}

/// A function's bundles as bytes.
#[derive(Clone, Default)]
pub struct Encoded {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// For each instruction the offset of its bundle, and then the size of the whole.
    pub offsets: Vec<u64>,
}

#[derive(Clone)]
pub struct Fixup {
    pub at: u64,
    pub kind: u32,
    pub symbol: SymbolId,
    pub addend: i32,
}
