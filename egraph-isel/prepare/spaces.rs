//! Infers the address space that each pointer is in. Such a pointer is kept as an address within that space, and
//! becomes a generic one only where something needs that.

use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::graph::Cfg;
use crate::ir::{self, CastOp, ConstKind, GlobalKind, Opcode, Type, TypeId};
use crate::ops::Op;
use crate::scalar::{Value, space};

/// A pointer that is still changing after so many rounds is taken for generic.
const MOST_ROUNDS: usize = 16;

fn either(one: u8, other: u8) -> u8 {
    if one == other { one } else { Some(plain(one)).filter(|&one| one == plain(other)).unwrap_or(space::GENERIC) }
}

pub fn plain(known: u8) -> u8 {
    if known == space::READ_ONLY { space::GLOBAL } else { known }
}

/// The operands that a pointer is derived from.
fn origins(inst: &ir::Inst) -> &[ir::Value] {
    match inst.opcode {
        Opcode::ElementPointer(_) | Opcode::Freeze | Opcode::Cast(CastOp::Bitcast) => &inst.operands[..1],
        Opcode::Select => &inst.operands[1..],
        Opcode::Phi => &inst.operands,
        _ => &[],
    }
}

impl Translator<'_> {
    fn declared_space(&self, ty: TypeId) -> Option<u32> {
        if let Type::Pointer(number) = self.module.types[ty] { Some(number) } else { None }
    }

    /// `None` while nothing is known of it, and for an undefined pointer.
    fn inferred(&self, value: ir::Value) -> Option<u8> {
        let declared = self.declared_space(self.type_of(value)).unwrap_or(0) as u8;
        match (value, self.module.constant(value)) {
            (ir::Value::Local(local), _) => self.spaces[local],
            (_, Some(ConstKind::Undefined)) if declared == space::GENERIC => None,
            (_, Some(ConstKind::Expression(inst))) => self.derived(inst),
            (_, Some(&ConstKind::Global(id))) => Some(match self.module.globals[id].kind {
                GlobalKind::Variable { .. } => declared.max(space::GLOBAL),
                _ => declared,
            }),
            _ => Some(declared),
        }
    }

    fn derived(&self, inst: &ir::Inst) -> Option<u8> {
        let Some(declared) = self.declared_space(inst.ty).map(|number| number as u8) else {
            return Some(space::GENERIC);
        };
        let found = match inst.opcode {
            Opcode::Alloca { .. } => space::LOCAL,
            Opcode::Cast(CastOp::AddressSpace) => self.inferred(inst.operands[0]).unwrap_or(declared),
            _ if origins(inst).is_empty() => declared,
            _ => origins(inst).iter().filter_map(|&origin| self.inferred(origin)).reduce(either)?,
        };
        Some(if declared == space::GENERIC || plain(found) == declared { found } else { declared })
    }

    pub fn space_of(&self, pointer: ir::Value) -> u8 {
        let declared = || self.declared_space(self.type_of(pointer)).unwrap_or(0) as u8;
        if self.habits.has_virtual_registers { self.inferred(pointer).unwrap_or_else(declared) } else { space::GENERIC }
    }

    pub fn infer_spaces(&mut self, cfg: &Cfg) -> Result<()> {
        let (source, is_kernel) = (self.source, self.cx.abi.is_kernel(self.module, self.id));
        let odd =
            source.locals.iter().filter_map(|&ty| self.declared_space(ty)).find(|&number| number == 2 || number > 5);
        odd.map_or(Ok(()), |number| Err(unsupported(format!("the address space {number}"))))?;
        self.spaces = vec![None; source.locals.len()];
        for (index, attributes) in source.signature.params.iter().enumerate() {
            self.spaces[index] = Some(match self.declared_space(source.locals[index]) {
                Some(0) if attributes.by_value.is_some() && is_kernel && self.is_only_read(index, cfg) => {
                    space::PARAMETER
                }
                Some(0)
                    if attributes.by_value.is_some() && self.cx.abi.is_grid_constant(self.module, self.id, index) =>
                {
                    space::GENERIC
                }
                Some(0) if attributes.by_value.is_some() => space::LOCAL,
                Some(0 | 1) if is_kernel && attributes.is_unaliased && attributes.is_read_only => space::READ_ONLY,
                Some(0) if is_kernel => space::GLOBAL,
                declared => declared.unwrap_or(0) as u8,
            });
        }
        let insts = || cfg.order.iter().flat_map(|&id| &source.blocks[id].insts);
        for round in 0..=MOST_ROUNDS {
            let mut changed = false;
            for (local, inst) in insts().filter_map(|inst| Some((inst.result?, inst))) {
                let gives_up = round == MOST_ROUNDS && matches!(inst.opcode, Opcode::Phi);
                let found =
                    if gives_up { Some(self.declared_space(inst.ty).unwrap_or(0) as u8) } else { self.derived(inst) };
                changed |= std::mem::replace(&mut self.spaces[local], found) != found;
            }
            if !changed {
                break;
            }
        }
        Ok(())
    }

    /// Whether a parameter only serves to compute the addresses of loads.
    fn is_only_read(&self, parameter: usize, cfg: &Cfg) -> bool {
        let mut is_derived = vec![false; self.source.locals.len()];
        is_derived[parameter] = true;
        let insts = || cfg.order.iter().flat_map(|&id| &self.source.blocks[id].insts);
        let uses = |is_derived: &[bool], inst: &ir::Inst| {
            inst.operands.iter().any(|operand| matches!(operand, ir::Value::Local(local) if is_derived[local.index()]))
        };
        let is_step =
            |inst: &ir::Inst| matches!(inst.opcode, Opcode::ElementPointer(_)) && inst.ty == ir::Types::POINTER;
        for inst in insts().filter(|inst| is_step(inst)) {
            inst.result.into_iter().for_each(|local| is_derived[local] = uses(&is_derived, inst));
        }
        insts().all(|inst| is_step(inst) || matches!(inst.opcode, Opcode::Load(_)) || !uses(&is_derived, inst))
    }

    /// Whether an instruction computes within the space of its operands.
    pub fn stays_in_space(&self, inst: &ir::Inst) -> bool {
        let known = || inst.result.map_or_else(|| self.derived(inst), |local| self.spaces[local]);
        self.habits.has_virtual_registers
            && !origins(inst).is_empty()
            && known().is_some_and(|known| known != space::GENERIC)
    }

    /// A value as its type says it is, given it as it is kept.
    pub fn as_declared(&mut self, value: ir::Value, kept: Parts) -> Parts {
        let is_generic = !self.keeps_spaces && self.type_of(value) == ir::Types::POINTER;
        if is_generic { one(self.moved(Op::InSpace, kept[0], plain(self.space_of(value)))) } else { kept }
    }

    /// `op` is `InSpace` or `ToSpace`.
    pub fn moved(&mut self, op: Op, address: Value, known: u8) -> Value {
        if known == space::GENERIC { address } else { self.b.with(op, address, known.into()) }
    }

    pub fn cast_space(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let to = self.declared_space(inst.ty).ok_or_else(|| unsupported("`addrspacecast` of a vector"))? as u8;
        let (from, address) = (plain(self.space_of(inst.operands[0])), self.kept(inst.operands[0])?[0]);
        if to == space::GENERIC || to == from {
            return Ok(one(address));
        }
        let generic = self.moved(Op::InSpace, address, from);
        Ok(one(self.moved(Op::ToSpace, generic, to)))
    }
}
