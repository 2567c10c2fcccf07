//! Values, blocks and effects.

use smallvec::SmallVec;

use super::info::{FunctionInfo, INCOMING, SlotId, Symbol, SymbolId};
use crate::ir::LocalId;
use crate::ops::{Anchored, Facts, Op, Ty};
use crate::rules::Register;
use crate::support::{BlockId, Cfg, Loops, Map, frequencies, index_type};

index_type!(Value);
#[derive(Default)]
pub struct Function {
    pub values: Vec<Definition>,
    pub blocks: Vec<Block>,
    /// What the calling convention promises about opaque values.
    pub promised: Map<Value, Facts>,
    /// The stores of scalars that are not volatile, with the alignment of each.
    pub plain_stores: Map<Value, u64>,
    /// The values of the source that debug records name, with their parts and their bits.
    pub named: Vec<(LocalId, SmallVec<[Value; 2]>, u32)>,
    pub info: FunctionInfo,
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
        Some(SlotId(Anchored::unpack(immediate).id)).filter(|&slot| op == Op::Slot && slot > INCOMING)
    }

    /// What a value is the address of, if it is a symbol's.
    pub fn symbol(&self, value: Value) -> Option<&Symbol> {
        let Definition { op, immediate, .. } = self.values[value];
        let id = SymbolId(Anchored::unpack(immediate).id);
        matches!(op, Op::Symbol | Op::GotSymbol | Op::CodeSymbol | Op::Function).then(|| &self.info.symbols[id])
    }

    /// Adds a value that no statement computes yet.
    pub fn add(&mut self, op: Op, ty: Ty, args: &[Value], source: u32) -> Value {
        self.values.push(Definition { op, ty, args: args.into(), immediate: 0, source });
        Value::new(self.values.len() - 1)
    }
}

impl Edge {
    /// An edge without arguments.
    pub fn to(target: BlockId, probability: f32) -> Self {
        Self { target, args: Vec::new(), probability }
    }
}
