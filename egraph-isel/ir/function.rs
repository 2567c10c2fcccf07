//! Functions and their instructions.

use smallvec::SmallVec;

use super::metadata::{Attachments, MetaId};
use super::types::{self, ConstId, TypeId};
use crate::support::{Blocks, Cfg, index_type};

index_type!(LocalId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Local(LocalId),
    Const(ConstId),
}

#[derive(Default)]
pub struct Function {
    pub signature: Signature,
    /// The type of each local value. The parameters come first.
    pub locals: Vec<TypeId>,
    /// Empty for a declaration.
    pub blocks: Vec<Block>,
    /// Its labels are numbers, and each indirect branch is a switch.
    pub numbers_labels: bool,
    /// Some instruction has [`Flags::STRICT`].
    pub is_strict: bool,
    /// Its one kind of tail call is an `eh.return`.
    pub returns_to_handler: bool,
    pub personality: Option<ConstId>,
    /// Data that stands just before the code.
    pub prefix: Option<ConstId>,
    pub debug_records: Vec<DebugRecord>,
}

/// A `#dbg_` record, or a call of the older intrinsic. It is no use of its values.
pub struct DebugRecord {
    pub kind: DebugKind,
    /// The operands of the expression. `None` is one that has been optimised away.
    pub values: SmallVec<[Option<Value>; 1]>,
    pub variable: MetaId,
    pub expression: MetaId,
    pub location: MetaId,
    /// Where it stands in the source, which is before the instruction that it precedes.
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub enum DebugKind {
    /// The variable lies at an address wherever it is in scope.
    Declare,
    Value,
    /// The variable gets a value, which the instructions marked with `id` store at an address.
    Assign {
        id: MetaId,
        address: Option<Value>,
        address_expression: MetaId,
    },
}

impl Function {
    pub fn insts(&self) -> impl Iterator<Item = &Inst> + Clone {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// The instruction at an offset of the source.
    pub fn inst_at(&self, offset: u32) -> Option<&Inst> {
        let block = self.blocks[..self.blocks.partition_point(|block| block.insts[0].offset <= offset)].last()?;
        block.insts.binary_search_by_key(&offset, |inst| inst.offset).ok().map(|index| &block.insts[index])
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.iter().map(|block| block.terminator().blocks.clone()))
    }
}

/// The attributes of a function or of one call.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub result: ParamAttributes,
    pub params: Vec<ParamAttributes>,
    pub attributes: Attributes,
    /// The `#N` groups, until the reader has merged them into `attributes`.
    pub groups: SmallVec<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Sign,
    Zero,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ParamAttributes {
    pub extension: Option<Extension>,
    pub by_value: Option<TypeId>,
    pub align_log2: Option<u8>,
    pub is_unaliased: bool,
    pub is_read_only: bool,
    /// What the value is less than, as an unsigned number.
    pub below: Option<u64>,
    /// The first value that it may have, and the first after that which it may not.
    pub range: Option<[ConstId; 2]>,
    pub is_non_null: bool,
    /// The calling convention, which stands with the attributes of the result.
    pub is_kernel: bool,
    pub preserves_most: bool,
    /// A kernel's parameter that may be addressed where it lies.
    pub is_grid_constant: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub traits: Traits,
    /// The others, as pairs such as `"target-cpu"="la464"`.
    pub strings: Option<std::sync::Arc<Vec<(String, String)>>>,
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.as_ref()?.iter().rev().find(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }

    /// The count of one of the attributes of `-fpatchable-function-entry`.
    pub fn nops(&self, key: &str) -> u32 {
        self.get(key).and_then(|count| count.parse::<u16>().ok()).map_or(0, u32::from)
    }

    pub fn add(&mut self, key: String, value: String) {
        std::sync::Arc::make_mut(self.strings.get_or_insert_default()).push((key, value));
    }

    pub fn remove(&mut self, keys: &[&str]) {
        if let Some(strings) = &mut self.strings {
            std::sync::Arc::make_mut(strings).retain(|entry| !keys.contains(&&*entry.0));
        }
    }
}

bitflags::bitflags! {
    /// The function attributes that change code.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        const OPTIMISE_SIZE = 1;
        const MINIMISE_SIZE = 2;
        const NO_RETURN = 4;
        const COLD = 8;
        const RETURNS_TWICE = 16;
        const NAKED = 32;
        /// `ssp`, `sspstrong` and `sspreq`.
        const PROTECT_BUFFERS = 64;
        const PROTECT_OBJECTS = 128;
        const PROTECT_ALWAYS = 256;
        const NO_UNWIND = 512;
        const UNWIND_TABLE = 1024;
        const NO_IMPLICIT_FLOAT = 2048;
        const HOT = 1 << 12;
        /// `nomerge` or `noduplicate`: each call stays one call.
        const KEEP_CALL = 1 << 13;
        const NO_OUTLINE = 1 << 14;
        const BIND_NOW = 1 << 15;
    }

    /// The flags of an instruction. To ignore one only makes a program more defined.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 2;
        const EXACT = 4;
        const DISJOINT = 8;
        const NON_NEGATIVE = 16;
        const VOLATILE = 32;
        const TAIL = 64;
        const MUST_TAIL = 128;
        const CONTRACT = 256;
        const APPROXIMATE = 512;
        const RECIPROCAL = 1024;
        /// The call is an `invoke`.
        const UNWINDS = 2048;
        const NO_INFINITIES = 4096;
        const REASSOCIATE = 8192;
        const IN_BOUNDS = 1 << 14;
        const SAME_SIGN = 1 << 15;
        const NO_NANS = 1 << 16;
        const NO_SIGNED_ZEROS = 1 << 17;
        /// It reads the rounding mode and raises exceptions, where it stands.
        const STRICT = 1 << 18;
    }
}

#[derive(Default)]
pub struct Block {
    /// Never empty; the last instruction alone is a terminator.
    pub insts: Vec<Inst>,
    pub address_taken: bool,
}

impl Block {
    pub fn terminator(&self) -> &Inst {
        &self.insts[self.insts.len() - 1]
    }

    pub fn landing_pad(&self) -> Option<&Inst> {
        self.insts.get(self.phis().count()).filter(|inst| matches!(inst.opcode, Opcode::LandingPad { .. }))
    }

    pub fn phis(&self) -> impl Iterator<Item = &Inst> {
        self.insts.iter().take_while(|inst| matches!(inst.opcode, Opcode::Phi))
    }
}

pub struct Inst {
    pub opcode: Opcode,
    pub flags: Flags,
    /// The threads that it synchronises with, if it is atomic.
    pub scope: SyncScope,
    pub ty: TypeId,
    pub result: Option<LocalId>,
    pub operands: SmallVec<[Value; 2]>,
    /// A terminator's successors, or the predecessor of each of a phi's operands.
    pub blocks: Blocks,
    pub attachments: Attachments,
    /// Where it stands in the source.
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub enum Opcode {
    Binary(BinaryOp),
    Float(FloatOp),
    FloatNegate,
    Compare(IntPredicate),
    FloatCompare(FloatPredicate),
    Cast(CastOp),
    Select,
    Freeze,
    /// `getelementptr`, with the type that the first index steps over.
    ElementPointer(TypeId),
    ExtractValue(Box<[u32]>),
    InsertValue(Box<[u32]>),
    ExtractElement,
    InsertElement,
    Shuffle,
    /// The operand, if there is one, counts the elements.
    Alloca {
        element: TypeId,
        align: Option<u64>,
    },
    Load(Access),
    /// The operands are the value and the address.
    Store(Access),
    AtomicUpdate(Box<str>, Option<Ordering>),
    CompareExchange(Option<Ordering>),
    Fence(Ordering),
    VaArg,
    /// The operands are the callee and the arguments; the type is the callee's. With successors, it is `callbr` or
    /// `invoke`.
    Call(TypeId, Box<Signature>),
    Phi,
    /// Each operand is a type to catch, or an array of those that may pass.
    LandingPad {
        cleanup: bool,
    },
    Resume,
    Return,
    /// One successor, or a condition and two.
    Branch,
    /// The operands are the value and the cases; the successors are the default and one for each case.
    Switch,
    IndirectBranch,
    Unreachable,
}

impl Inst {
    pub fn new(opcode: Opcode, offset: u32) -> Self {
        let (flags, scope, result, operands, blocks, attachments) = Default::default();
        Self { opcode, flags, scope, ty: types::Types::VOID, result, operands, blocks, attachments, offset }
    }

    pub fn is_terminator(&self) -> bool {
        matches!(self.opcode, Opcode::Return | Opcode::Resume | Opcode::Unreachable | Opcode::IndirectBranch)
            || !self.blocks.is_empty() && !matches!(self.opcode, Opcode::Phi)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub align: Option<u64>,
    pub ordering: Option<Ordering>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// What holds for some threads holds for any fewer, so a target may take a wider scope for a narrower one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SyncScope {
    Thread,
    Block,
    Cluster,
    Device,
    #[default]
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

/// The set of outcomes for which a comparison of floats holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatPredicate(pub u8);

impl FloatPredicate {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    pub const UNORDERED: u8 = 8;
    /// Indexed by the set.
    pub const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FloatTrunc,
    FloatExt,
    FloatToUnsigned,
    FloatToSigned,
    UnsignedToFloat,
    SignedToFloat,
    PointerToInt,
    IntToPointer,
    Bitcast,
    AddressSpace,
}

impl Value {
    pub fn as_local(self) -> Option<LocalId> {
        if let Self::Local(local) = self { Some(local) } else { None }
    }
}

pub struct DefUse<'f> {
    definitions: Vec<Option<&'f Inst>>,
    counts: Vec<u32>,
}

impl<'f> DefUse<'f> {
    pub fn new(function: &'f Function) -> Self {
        let (mut definitions, mut counts) = (vec![None; function.locals.len()], vec![0; function.locals.len()]);
        for inst in function.insts() {
            inst.result.into_iter().for_each(|local| definitions[local] = Some(inst));
            inst.operands.iter().filter_map(|operand| operand.as_local()).for_each(|local| counts[local] += 1);
        }
        Self { definitions, counts }
    }

    pub fn definition(&self, value: Value) -> Option<&'f Inst> {
        self.definitions[value.as_local()?.index()]
    }

    /// The definition of a value that has one use.
    pub fn sole_definition(&self, value: Value) -> Option<&'f Inst> {
        self.definition(value).filter(|inst| self.count(inst) == 1)
    }

    /// How often an instruction's result is used.
    pub fn count(&self, inst: &Inst) -> u32 {
        inst.result.map_or(0, |local| self.counts[local])
    }
}
