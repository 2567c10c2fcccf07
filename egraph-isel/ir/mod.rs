//! A module in SSA form, with LLVM's types and operations.

mod contents;
mod describe;
mod function;
mod intrinsic;
mod layout;
mod metadata;
mod module;
mod profile;
mod request;
mod types;
mod vectors;
mod verify;

pub use function::{
    Access, Attributes, BinaryOp, Block, CastOp, DebugKind, DebugRecord, DefUse, Extension, Flags, FloatOp,
    FloatPredicate, Function, Inst, IntPredicate, LocalId, Opcode, Ordering, ParamAttributes, Signature, SyncScope,
    Traits, Value,
};
pub use intrinsic::{FixedPoint, IntegerIntrinsic, Intrinsic, Masked, Rearrangement, Reduction, Signedness, Spread};
pub use layout::{DataModel, Layout};
pub use metadata::{Attachment, Attachments, Meta, MetaId, MetaNode};
pub use module::{ConstKind, Global, GlobalId, GlobalKind, InlineAssembly, Linkage, Module, ThreadModel, Visibility};
pub use request::{Request, RequestKind};
pub use types::{ConstId, FloatKind, Type, TypeId, Types};
pub use verify::verify;

#[cfg(test)]
pub mod interpret;
pub use profile::Profile;
