//! What nearly every step of translation names.

pub(crate) use super::context::Context;
pub(crate) use super::parts::{Address, Int, Parts, Scalar, Vector, one};
pub(crate) use super::translator::Translator;
pub(crate) use crate::ir::{
    self, BinaryOp, CastOp, ConstKind, Flags, FloatOp, Global, GlobalId, IntPredicate, Intrinsic, Opcode, Ordering,
    Signedness, Traits, Type, TypeId, Types,
};
pub(crate) use crate::ops::{Op, Ty};
pub(crate) use crate::scalar::{Builder, Edge, Effect, Statement, Symbol, Value};
pub(crate) use crate::support::{BlockId, Cfg, Fault, Map, Result, Set, unsupported};
