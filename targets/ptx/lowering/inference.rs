//! Infers the address space that each pointer is in.

use crate::ir::GlobalKind;
use crate::targets::ptx::kernels;
use crate::targets::ptx::transfer::space;
use crate::translate::prelude::*;

/// A pointer that is still changing after so many rounds is taken for generic.
const MOST_ROUNDS: usize = 16;

fn either(one: u8, other: u8) -> u8 {
    if one == other {
        one
    } else {
        Some(plain_space(one)).filter(|&one| one == plain_space(other)).unwrap_or(space::GENERIC)
    }
}

pub fn plain_space(known: u8) -> u8 {
    if known == space::READ_ONLY { space::GLOBAL } else { known }
}

/// The operands that a pointer is derived from.
pub fn origins(inst: &ir::Inst) -> &[ir::Value] {
    match inst.opcode {
        Opcode::ElementPointer(_) | Opcode::Freeze | Opcode::Cast(CastOp::Bitcast) => &inst.operands[..1],
        Opcode::Select => &inst.operands[1..],
        Opcode::Phi => &inst.operands,
        _ => &[],
    }
}

/// By local: the space that it points into, once that is known.
pub struct Spaces(pub Vec<Option<u8>>);

impl Spaces {
    /// `None` while nothing is known of it, and for an undefined pointer.
    pub fn inferred(&self, cx: &Context, value: ir::Value) -> Option<u8> {
        let declared = declared_space(cx, cx.type_of(value)).unwrap_or(0) as u8;
        match (value, cx.module.constant(value)) {
            (ir::Value::Local(local), _) => self.0[local],
            (_, Some(ConstKind::Undefined)) if declared == space::GENERIC => None,
            (_, Some(ConstKind::Expression(inst))) => self.derived(cx, inst),
            (_, Some(&ConstKind::Global(id))) => Some(match cx.module.globals[id].kind {
                GlobalKind::Variable { .. } => declared.max(space::GLOBAL),
                _ => declared,
            }),
            _ => Some(declared),
        }
    }

    pub fn derived(&self, cx: &Context, inst: &ir::Inst) -> Option<u8> {
        let Some(declared) = declared_space(cx, inst.ty).map(|number| number as u8) else {
            return Some(space::GENERIC);
        };
        let found = match inst.opcode {
            Opcode::Alloca { .. } => space::LOCAL,
            Opcode::Cast(CastOp::AddressSpace) => self.inferred(cx, inst.operands[0]).unwrap_or(declared),
            _ if origins(inst).is_empty() => declared,
            _ => origins(inst).iter().filter_map(|&origin| self.inferred(cx, origin)).reduce(either)?,
        };
        Some(if declared == space::GENERIC || plain_space(found) == declared { found } else { declared })
    }

    pub fn infer(cx: &Context, cfg: &Cfg) -> Result<Self> {
        let (source, is_kernel) = (cx.source, kernels::is_kernel(cx.module, cx.id));
        let odd =
            source.locals.iter().filter_map(|&ty| declared_space(cx, ty)).find(|&number| number == 2 || number > 5);
        odd.map_or(Ok(()), |number| Err(unsupported(format!("the address space {number}"))))?;
        let mut spaces = Self(vec![None; source.locals.len()]);
        for (index, attributes) in source.signature.params.iter().enumerate() {
            spaces.0[index] = Some(match declared_space(cx, source.locals[index]) {
                Some(0) if attributes.by_value.is_some() && is_kernel && is_only_read(cx, index, cfg) => {
                    space::PARAMETER
                }
                Some(0) if attributes.by_value.is_some() && kernels::is_grid_constant(cx.module, cx.id, index) => {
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
                let found = if gives_up {
                    Some(declared_space(cx, inst.ty).unwrap_or(0) as u8)
                } else {
                    spaces.derived(cx, inst)
                };
                changed |= std::mem::replace(&mut spaces.0[local], found) != found;
            }
            if !changed {
                break;
            }
        }
        Ok(spaces)
    }
}

pub fn declared_space(cx: &Context, ty: TypeId) -> Option<u32> {
    if let Type::Pointer(number) = cx.module.types[ty] { Some(number) } else { None }
}

/// Whether a parameter only serves to compute the addresses of loads.
fn is_only_read(cx: &Context, parameter: usize, cfg: &Cfg) -> bool {
    let mut is_derived = vec![false; cx.source.locals.len()];
    is_derived[parameter] = true;
    let insts = || cfg.order.iter().flat_map(|&id| &cx.source.blocks[id].insts);
    let uses = |is_derived: &[bool], inst: &ir::Inst| {
        inst.operands.iter().any(|operand| matches!(operand, ir::Value::Local(local) if is_derived[local.index()]))
    };
    let is_step = |inst: &ir::Inst| matches!(inst.opcode, Opcode::ElementPointer(_)) && inst.ty == ir::Types::POINTER;
    for inst in insts().filter(|inst| is_step(inst)) {
        inst.result.into_iter().for_each(|local| is_derived[local] = uses(&is_derived, inst));
    }
    insts().all(|inst| is_step(inst) || matches!(inst.opcode, Opcode::Load(_)) || !uses(&is_derived, inst))
}
