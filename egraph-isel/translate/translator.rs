//! The state of a translation.

use std::any::Any;

use super::context::Context;
use super::parts::{Address, Byte, Int, Parts, Scalar, Vector};
use crate::ir::{self, Global, LocalId, Ordering, ParamAttributes, Signedness, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::{Builder, Edge, Function, Symbol, Value};
use crate::support::{BlockId, Map, Result};

pub struct Translator<'m> {
    pub cx: &'m Context<'m>,
    pub b: &'m mut Builder,
    pub lowering: Lowering,
    pub locals: Vec<Parts>,
    /// The vectors that are single values. Their entries of `locals` are empty.
    pub vectors: Map<LocalId, Vector>,
    /// The vector and the lane that a scalar was taken from.
    pub origins: Map<Value, (Value, usize)>,
    /// Where the bytes of a shuffle's result first lay.
    pub gathered: Map<Value, Vec<Byte>>,
    /// The integer that the lanes of a vector were cut from.
    pub wholes: Map<Parts, Int>,
    /// The vector that these are all the lanes of.
    pub scattered: Map<Parts, Value>,
    /// The operands of the strict instruction that is being translated.
    pub hidden: Map<ir::Value, Parts>,
    /// Where each block of the source begins, and the one that is being translated.
    pub blocks: Vec<BlockId>,
    pub source_block: BlockId,
    /// The phis of a block, with the operands that they take along each edge.
    pub incoming: Map<(BlockId, BlockId), Vec<(&'m ir::Inst, ir::Value)>>,
    pub frame: Frame,
    /// The `invoke` that is being translated: its handler, and the exception and the number that its pad gets.
    pub landing: Option<(u32, [Value; 2])>,
}

#[derive(Default)]
pub struct Frame {
    pub bytes: u64,
    /// The objects that share a slot, as `shared_objects` finds them, and the slots made for them so far.
    pub shared: Map<LocalId, (LocalId, u64, u64)>,
    pub slots: Map<LocalId, Value>,
    /// The vectors that lie in the frame too, each with the block that has put it there.
    pub copies: Map<Value, (BlockId, Address)>,
    /// Where the first variadic argument lies, from the top of the frame.
    pub variadic_start: Option<i32>,
    /// Where the first one that came on the stack lies.
    pub variadic_overflow: i32,
    /// The stack protector's slot, and the block that reports its failure.
    pub guard: Option<(Value, Option<BlockId>)>,
    /// Where a result that fits no registers is written.
    pub result_address: Option<Value>,
    /// The size of the outgoing arguments, which is known only at the end.
    pub outgoing_bytes: Option<Value>,
}

/// A call as it is going to be made.
pub struct CallSite {
    pub callee: ir::Value,
    /// The callee is named, and its address is not loaded.
    pub is_direct: bool,
    pub arguments: Vec<(ir::Value, ParamAttributes)>,
    pub result: ParamAttributes,
    pub yields_number: bool,
}

/// Translates an instruction, if it is of the kind that this knows.
pub type Expansion = fn(&mut Translator, &ir::Inst) -> Result<Option<Parts>>;
pub type Branch = fn(&mut Translator, ir::Value, Edge, Edge) -> Result<()>;
pub type RangeBranch = fn(&mut Builder, Value, (u64, u64), Edge, Edge);
pub type HalfOperation = fn(&mut Translator, &str, &[Scalar]) -> Result<Option<Parts>>;
pub type PartialLoad = fn(&mut Translator, Ty, Address, Option<Value>) -> Result<Value>;
pub type PartialStore = fn(&mut Translator, Value, Address, Option<Value>) -> Result<()>;
pub type LibraryCall = fn(&mut Translator, &str, &[&[Value]], &[Ty]) -> Result<Parts>;

/// The steps of translation that a target may replace, as with LLVM's `TargetLowering`.
///
/// Constants contain instructions, and arithmetic calls routines. Such recursion goes through here too.
pub struct Lowering {
    /// Whatever the target keeps for its own steps.
    pub state: Box<dyn Any>,
    pub formal_arguments: fn(&mut Translator) -> Result<()>,
    pub begin_block: fn(&mut Translator) -> Result<()>,
    pub instruction: fn(&mut Translator, &ir::Inst) -> Result<Parts>,
    pub operand: fn(&mut Translator, ir::Value) -> Result<Parts>,
    /// The parts of a phi, from new parameters of its block, and what an edge passes to those.
    pub phi_parameters: fn(&mut Translator, BlockId, TypeId) -> Result<Parts>,
    pub phi_operand: fn(&mut Translator, &ir::Inst, ir::Value) -> Result<Parts>,
    /// Arithmetic on integers that fill their machine type.
    pub binary: fn(&mut Translator, Op, Value, Value) -> Value,

    pub extend_half: fn(&mut Translator, &Scalar) -> Result<Parts>,
    pub truncate_to_half: fn(&mut Translator, &Scalar, TypeId) -> Result<Parts>,
    /// For an integer with more digits than a `float` has.
    pub int_to_half: fn(&mut Translator, &Int, TypeId, Signedness) -> Result<Parts>,
    /// An operation on halves by its name, if it need not be done in `float`.
    pub half_operation: HalfOperation,

    /// Whether a global's address is read from the global offset table.
    pub needs_got: fn(&Context, &Global) -> bool,
    pub dynamic_thread_local: fn(&mut Translator, Symbol) -> Result<Value>,
    pub dynamic_alloca: fn(&mut Translator, Value, u64, u64) -> Result<Value>,
    /// A pointer as loads and stores take it.
    pub address: fn(&mut Translator, ir::Value) -> Result<Address>,
    /// An index as a variable of a pointer's width and a constant, if the target gains by that.
    pub split_index: fn(&mut Translator, ir::Value) -> Option<(Value, u64)>,
    /// A multiple, and how far past it a pointer may be taken to lie.
    pub known_alignment: fn(&Function, Value) -> (u64, u64),
    /// The operand of one access, which may be a write.
    pub effective_address: fn(&mut Builder, Address, bool) -> Value,
    /// Whether an atomic access, which may be a write, needs a fence before it and one after it.
    pub fences: fn(Ordering, bool) -> (bool, bool),
    /// Accesses to several lanes at once, of a vector that lies in scalar registers.
    pub load_lanes: fn(&mut Translator, TypeId, Address) -> Option<Parts>,
    pub store_lanes: fn(&mut Translator, TypeId, &[Value], Address) -> bool,
    /// Accesses to a part of a vector register, for a target that loads only whole ones. A mask of bytes tells which.
    pub load_part: Option<PartialLoad>,
    pub store_part: Option<PartialStore>,
    /// The most accesses that stand in for `memcpy` and for `memset`, and the most constant bytes that are not loaded.
    pub copy_limit: usize,
    pub fill_limit: usize,
    pub constant_limit: u64,
    /// Whether so many equal accesses to each of these regions become a loop.
    pub loops_over: fn(&mut Translator, &[Address], usize) -> bool,
    /// What does the work beyond those limits. The regions of a copy may overlap.
    pub long_copy: fn(&mut Translator, [Address; 2], Value, bool) -> Result<()>,
    pub long_fill: fn(&mut Translator, Address, Value, Value) -> Result<()>,

    pub adjust_call: fn(&Context, &ir::Inst, &mut CallSite),
    pub may_tail_call: fn(&Translator, &ir::Inst) -> Result<bool>,
    pub library_call: LibraryCall,
    pub return_value: fn(&mut Translator, Option<ir::Value>) -> Result<()>,

    pub branch: Branch,
    /// Tests a value against the ends of an unsigned range, where it may not be offset first. A switch then has only
    /// such tests, since tables and masks are indexed by that offset.
    pub branch_on_range: Option<RangeBranch>,
    /// What a jump takes for an entry of the function's next table.
    pub table_entry: fn(&mut Translator, Value, crate::scalar::TableEntry) -> Value,
}

impl Translator<'_> {
    pub fn value(&mut self, value: ir::Value) -> Result<Parts> {
        (self.lowering.operand)(self, value)
    }

    pub fn vector(&self, value: ir::Value) -> Option<Vector> {
        if let ir::Value::Local(local) = value { self.vectors.get(&local).copied() } else { None }
    }

    /// A value that is one machine value, such as a pointer or a condition.
    pub fn single(&mut self, value: ir::Value) -> Result<Value> {
        Ok(self.value(value)?[0])
    }

    pub fn scalar(&mut self, value: ir::Value) -> Result<Scalar> {
        Ok(self.cx.typed(self.cx.type_of(value), self.value(value)?))
    }

    pub fn address(&mut self, pointer: ir::Value) -> Result<Address> {
        (self.lowering.address)(self, pointer)
    }

    /// Calls a routine of the C library or the runtime. Each argument is given as its machine values.
    pub fn library_call(&mut self, name: &str, arguments: &[&[Value]], results: &[Ty]) -> Result<Parts> {
        (self.lowering.library_call)(self, name, arguments, results)
    }

    pub fn state<T: Any>(&mut self) -> &mut T {
        self.lowering.state.downcast_mut().expect("a target knows its own state")
    }
}
