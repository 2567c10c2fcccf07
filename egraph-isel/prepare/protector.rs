//! The stack protector: a copy of a secret above a function's objects, which is checked before it returns.

use super::memory::Address;
use super::{Translator, unsupported};
use crate::collections::Set;
use crate::diagnostic::Result;
use crate::ir::metadata::Meta;
use crate::ir::{self, Intrinsic, Opcode, Traits, Type, TypeId};
use crate::ops::Op;
use crate::scalar::{Edge, Symbol, Value};

/// Under `ssp`, a shorter array of bytes is no buffer unless the function says so.
const SHORTEST_BUFFER: u64 = 8;
const FAILS: f32 = 1.0 / 65536.0;

impl Translator<'_> {
    /// Whether a type holds an array: any, or else one of at least so many bytes.
    fn holds_array(&self, ty: TypeId, bytes: Option<u64>) -> bool {
        let (mut pending, mut seen) = (vec![ty], Set::default());
        while let Some(ty) = pending.pop() {
            match self.module.types[ty] {
                Type::Array(count, element)
                    if bytes.is_none_or(|least| count >= least && self.module.types[element] == Type::Int(8)) =>
                {
                    return true;
                }
                Type::Array(_, element) => pending.push(element),
                Type::Struct { ref fields, .. } if seen.insert(ty) => pending.extend(fields.iter()),
                _ => {}
            }
        }
        false
    }

    fn needs_guard(&self) -> bool {
        let attributes = &self.source.signature.attributes;
        let is_strong = attributes.traits.contains(Traits::PROTECT_OBJECTS);
        if !is_strong && !attributes.traits.contains(Traits::PROTECT_BUFFERS) {
            return attributes.traits.contains(Traits::PROTECT_ALWAYS);
        }
        let shortest = attributes.get("stack-protector-buffer-size").and_then(|size| size.parse().ok());
        let bytes = (!is_strong).then_some(shortest.unwrap_or(SHORTEST_BUFFER));
        let is_object =
            |&value: &ir::Value| self.definition(value).is_some_and(|own| matches!(own.opcode, Opcode::Alloca { .. }));
        let is_exposed = |inst: &ir::Inst| match inst.opcode {
            Opcode::Alloca { element, .. } => {
                inst.operands.iter().any(|&count| self.module.integer(count) != Some(1))
                    || self.holds_array(element, bytes)
            }
            Opcode::Load(_) => false,
            Opcode::Store(_) => is_strong && is_object(&inst.operands[0]),
            _ => {
                is_strong
                    && self.called_intrinsic(inst) != Some(Intrinsic::Ignored)
                    && inst.operands.iter().any(is_object)
            }
        };
        attributes.traits.contains(Traits::PROTECT_ALWAYS)
            || self.source.blocks.iter().flat_map(|block| &block.insts).any(is_exposed)
    }

    fn volatile(&self, base: Value) -> Address {
        Address { volatile: true, ..Address::new(base, self.b.pointer.bytes().into()) }
    }

    fn secret(&mut self) -> Value {
        let address = self.b.symbol(Op::GotSymbol, Symbol::Library("__stack_chk_guard".into()));
        self.load_piece(self.b.pointer, self.volatile(address))
    }

    pub fn set_guard(&mut self) -> Result<()> {
        if !self.needs_guard() || self.source.signature.attributes.traits.contains(Traits::NAKED) {
            return Ok(());
        }
        if self.habits.frame_record.is_none() {
            return Err(unsupported("on this target, a stack protector").help("compile with `-fno-stack-protector`"));
        }
        if matches!(self.module.flag("stack-protector-guard"), Some(Meta::Text(place)) if &**place != "global") {
            return Err(unsupported("a stack protector whose guard is not `__stack_chk_guard`"));
        }
        let bytes = self.b.pointer.bytes().into();
        let (slot, secret) = (self.stack_object(bytes, bytes)?, self.secret());
        self.b.function.surroundings.guard = self.b.function.object(slot);
        self.store_piece(secret, self.volatile(slot));
        self.protection = Some((slot, None));
        Ok(())
    }

    pub fn check_guard(&mut self) -> Result<()> {
        let Some((slot, known)) = self.protection else { return Ok(()) };
        let (copy, secret) = (self.load_piece(self.b.pointer, self.volatile(slot)), self.secret());
        let (intact, broken) = (self.b.new_block(), known.unwrap_or_else(|| self.b.new_block()));
        let is_intact = self.b.binary(Op::Eq, copy, secret);
        self.b.branch(is_intact, Edge::to(intact, 1.0), Edge::to(broken, FAILS));
        if known.is_none() {
            (self.b.block, self.protection) = (broken, Some((slot, Some(broken))));
            self.library_call("__stack_chk_fail", &[], &[])?;
        }
        self.b.block = intact;
        Ok(())
    }
}
