//! The addresses of globals and of elements.

use super::values::Scalar;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::graph::Dominators;
use crate::ir::{self, GlobalId, Signedness, Type, TypeId};
use crate::ops::Op;
use crate::scalar::{Symbol, Value};

impl Translator<'_> {
    pub fn global_address(&mut self, id: GlobalId) -> Result<Value> {
        let global = &self.module.globals[id];
        if global.emulates_thread_local {
            let control = self.fixed_address(id);
            return Ok(self.library_call("__emutls_get_address", &[&[control]], &[self.b.pointer])?[0]);
        }
        if let Some(model) = global.thread_local {
            return self.thread_address(id, model);
        }
        if global.name.starts_with("llvm.") {
            return Err(unsupported(format!("taking the address of `@{}`", global.name)));
        }
        Ok(self.fixed_address(id))
    }

    fn fixed_address(&mut self, id: GlobalId) -> Value {
        let global = &self.module.globals[id];
        if let Some(&(base, distance)) = self.cx.bases.get(&id) {
            let base = self.b.symbol(Op::Symbol, Symbol::Global(base));
            return self.b.with(Op::Add, base, distance);
        }
        // An absolute symbol is at no fixed distance from the code.
        let is_near = global.binds_locally() && global.attachments.get(ir::metadata::Attachment::Absolute).is_none();
        let direct =
            is_near || !self.cx.position_independent && (global.is_defined() || self.habits.has_absolute_addresses);
        // A loader that replaces the address of a map or an extern drops any offset, as a table would.
        self.b.symbol(if direct && !self.habits.verified { Op::Symbol } else { Op::GotSymbol }, Symbol::Global(id))
    }

    /// A pointer as loads and stores take it.
    pub fn accessible(&mut self, pointer: ir::Value) -> Result<Value> {
        let (address, ty) = (self.single(pointer)?, self.type_of(pointer));
        if !matches!(self.module.types[ty], Type::Pointer(space @ 1..) if self.cx.abi.space_cast(space, 0).is_some()) {
            return Ok(address);
        }
        // Nearby accesses share the cast of their base, which stays valid in the blocks that it dominates.
        let (base, offset) =
            Some(self.b.function.displaced(address)).filter(|own| i16::try_from(own.1).is_ok()).unwrap_or((address, 0));
        let dominators = self.dominators.get_or_insert_with(|| Dominators::new(&self.source.cfg()));
        let known = self.casts.get(&base).filter(|known| dominators.dominates(known.0, self.source_block));
        let cast = match known {
            Some(known) => known.1,
            None => {
                let cast = self.change_space(base, ty, ir::Types::POINTER)?;
                self.casts.insert(base, (self.source_block, cast));
                cast
            }
        };
        Ok(self.b.with(Op::Add, cast, offset as u64))
    }

    pub fn change_space(&mut self, address: Value, from: TypeId, to: TypeId) -> Result<Value> {
        let cast = match (&self.module.types[from], &self.module.types[to]) {
            (&Type::Pointer(from), &Type::Pointer(to)) if from != to => self.cx.abi.space_cast(from, to),
            _ => None,
        };
        cast.map_or(Ok(address), |cast| self.apply_assembly(&cast, address))
    }

    pub fn element_pointer(&mut self, element: TypeId, inst: &ir::Inst) -> Result<Parts> {
        self.by_lane(inst, &inst.operands, |this, args| Ok(one(this.offset_address(element, inst, args))))
    }

    /// The constant part is added last, where an access can absorb it.
    fn offset_address(&mut self, mut ty: TypeId, inst: &ir::Inst, args: &[Scalar]) -> Value {
        let (mut address, mut offset) = (args[0].parts[0], 0u64);
        for (position, index) in args.iter().enumerate().skip(1) {
            let stride = match self.module.types[ty] {
                _ if position == 1 => self.layout.size(ty),
                Type::Array(_, element) | Type::Vector(_, element) => {
                    let stride = self.layout.offset(ty, 1);
                    ty = element;
                    stride
                }
                _ => {
                    let field = self.module.field_index(inst.operands[position]).unwrap_or(0);
                    offset = offset.wrapping_add(self.layout.offset(ty, field));
                    ty = self.module.types.member(ty, field).unwrap_or(ty);
                    continue;
                }
            };
            let index = self.resize(&index.int(), self.b.pointer.bits(), Signedness::Signed).top();
            if let Some(index) = self.b.function.constant(index) {
                offset = offset.wrapping_add(index.wrapping_mul(stride));
            } else {
                let scaled = if stride.is_power_of_two() {
                    self.b.with(Op::Shl, index, stride.ilog2().into())
                } else {
                    self.b.with(Op::Mul, index, stride)
                };
                address = self.b.binary(Op::Add, address, scaled);
            }
        }
        self.b.with(Op::Add, address, offset)
    }
}
