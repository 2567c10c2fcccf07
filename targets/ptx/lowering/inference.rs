//! Infers the address space that each pointer is in.

use crate::ir::GlobalKind;
use crate::targets::ptx::kernels;
use crate::targets::ptx::processors::{named_features, require};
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
        let declared = declared_space(cx, cx.type_of(value)).unwrap_or(0);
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
        let Some(declared) = declared_space(cx, inst.ty) else {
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
        let types = source.insts().flat_map(|inst| &inst.operands).map(|&operand| cx.type_of(operand));
        types.chain(source.locals.iter().copied()).try_for_each(|ty| check_space(cx, ty))?;
        let has_cache = cx.isa.has(cx.features, "sm_32");
        let mut spaces = Self(vec![None; source.locals.len()]);
        for (index, attributes) in source.signature.params.iter().enumerate() {
            spaces.0[index] = Some(match declared_space(cx, source.locals[index]) {
                Some(0) if attributes.by_value.is_some() && is_kernel && is_only_read(cx, index, true) => {
                    space::PARAMETER
                }
                Some(0) if attributes.by_value.is_some() && kernels::is_grid_constant(cx.module, cx.id, index) => {
                    space::GENERIC
                }
                Some(0) if attributes.by_value.is_some() => space::LOCAL,
                Some(0 | 1) if is_kernel && has_cache && attributes.is_unaliased && attributes.is_read_only => {
                    space::READ_ONLY
                }
                Some(0) if is_kernel => space::GLOBAL,
                declared => declared.unwrap_or(0),
            });
        }
        let insts = || cfg.order.iter().flat_map(|&id| &source.blocks[id].insts);
        for round in 0..=MOST_ROUNDS {
            let mut changed = false;
            for (local, inst) in insts().filter_map(|inst| Some((inst.result?, inst))) {
                let gives_up = round == MOST_ROUNDS && matches!(inst.opcode, Opcode::Phi);
                let found =
                    if gives_up { Some(declared_space(cx, inst.ty).unwrap_or(0)) } else { spaces.derived(cx, inst) };
                changed |= std::mem::replace(&mut spaces.0[local], found) != found;
            }
            if !changed {
                break;
            }
        }
        Ok(spaces)
    }
}

pub fn declared_space(cx: &Context, ty: TypeId) -> Option<u8> {
    let Type::Pointer(number) = cx.module.types[ty] else { return None };
    Some(match number {
        space::IR_TENSOR => space::TENSOR,
        space::IR_CLUSTER => space::CLUSTER,
        space::IR_PARAMETER => space::PARAMETER,
        _ => number as u8,
    })
}

fn check_space(cx: &Context, ty: TypeId) -> Result<()> {
    match cx.module.types[ty] {
        Type::Pointer(space::IR_CLUSTER) => {
            require(cx.isa, cx.features, named_features(cx.isa, &["sm_90"]), "the shared memory of a cluster")
        }
        Type::Pointer(number @ (2 | 8..)) if number != space::IR_PARAMETER => {
            Err(unsupported(format!("the address space {number}")))
        }
        _ => Ok(()),
    }
}

/// Whether a parameter only serves to compute the addresses of loads, and with `may_be_copied` those of copies' sources.
pub fn is_only_read(cx: &Context, parameter: usize, may_be_copied: bool) -> bool {
    let mut readers = Map::<usize, Vec<&ir::Inst>>::default();
    for inst in cx.source.insts() {
        let locals = inst
            .operands
            .iter()
            .filter_map(|&own| if let ir::Value::Local(id) = own { Some(id.index()) } else { None });
        locals.for_each(|local| readers.entry(local).or_default().push(inst));
    }
    let (mut derived, mut pending, mut uses) = (Set::from_iter([parameter]), vec![parameter], Vec::new());
    while let Some(local) = pending.pop() {
        for &inst in readers.get(&local).into_iter().flatten() {
            let is_pointer = matches!(declared_space(cx, inst.ty), Some(space::GENERIC | space::PARAMETER));
            let is_step = !origins(inst).is_empty() || matches!(inst.opcode, Opcode::Cast(CastOp::AddressSpace));
            let result = inst.result.filter(|_| is_pointer && is_step).map(|result| result.index());
            pending.extend(result.filter(|&result| derived.insert(result)));
            uses.push((inst, result.is_some()));
        }
    }
    let is_derived = |own: &ir::Value| matches!(own, ir::Value::Local(local) if derived.contains(&local.index()));
    let only_copies = |inst: &ir::Inst| {
        let is_copy = matches!(cx.called_intrinsic(inst), Some(Intrinsic::MemoryCopy { .. }));
        let is_read = |index| if is_copy { index == 1 } else { cx.attributes(inst, Some(index)).by_value.is_some() };
        !is_derived(&inst.operands[0])
            && (0..).zip(&inst.operands[1..]).all(|(index, own)| !is_derived(own) || is_read(index))
    };
    uses.into_iter().all(|(inst, is_step)| match inst.opcode {
        Opcode::Load(access) => access.ordering.is_none(),
        Opcode::Call(..) => may_be_copied && only_copies(inst),
        _ => is_step && origins(inst).iter().all(is_derived),
    })
}
