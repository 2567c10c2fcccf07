//! Scalar accesses of a block that lie side by side, and are aligned enough to be one vector access.

use crate::ir::Attachment;
use crate::translate::prelude::*;

/// The bytes of the longest access.
const LONGEST: u64 = 16;

#[derive(Clone, Copy)]
pub struct Member {
    pub base: ir::Value,
    pub offset: i64,
    pub ty: TypeId,
    align: u64,
    /// The index of the instruction in its block.
    pub position: usize,
}

/// By ascending address, with what a load of them has given.
pub struct Group {
    pub members: Vec<Member>,
    pub loaded: Parts,
}

/// The groups of the block at hand, and the group and the lane of each access, by where its instruction is stored.
#[derive(Default)]
pub struct Neighbours {
    pub groups: Vec<Group>,
    pub lanes: Map<*const ir::Inst, (usize, usize)>,
}

fn member(cx: &Context, inst: &ir::Inst, position: usize) -> Option<Member> {
    let (access, mut base, ty) = match inst.opcode {
        Opcode::Load(access) => (access, inst.operands[0], inst.ty),
        Opcode::Store(access) => (access, inst.operands[1], cx.type_of(inst.operands[0])),
        _ => return None,
    };
    let is_word = matches!(cx.module.types[ty], Type::Int(_) | Type::Float(_)) && matches!(cx.layout.bits(ty), 32 | 64);
    let is_special = access.ordering.is_some()
        || inst.flags.contains(Flags::VOLATILE)
        || inst.attachments.get(Attachment::Invariant).is_some();
    let mut offset = 0;
    if let Some(step) = cx.uses.definition(base)
        && let (Opcode::ElementPointer(element), &[from, index]) = (&step.opcode, &step.operands[..])
        && let Some(index) = cx.module.integer(index).filter(|&index| index < 1 << 30)
        && cx.layout.bits(cx.type_of(step.operands[1])) >= 32
        && let Ok(stride) = i32::try_from(cx.layout.size(*element))
    {
        (base, offset) = (from, index as i64 * i64::from(stride));
    }
    let align = access.align.unwrap_or(cx.layout.align(ty));
    (is_word && !is_special).then_some(Member { base, offset, ty, align, position })
}

/// Whether a load may move up across it. Only a store must not move down across a load too.
fn only_reads(cx: &Context, inst: &ir::Inst) -> bool {
    match inst.opcode {
        Opcode::Load(access) => access.ordering.is_none() && !inst.flags.contains(Flags::VOLATILE),
        Opcode::Call(..) => {
            matches!(
                cx.called_intrinsic(inst),
                Some(Intrinsic::Integer(_) | Intrinsic::MultiplyAdd | Intrinsic::Math(..))
            )
        }
        Opcode::Store(_) | Opcode::Fence(_) | Opcode::AtomicUpdate(..) | Opcode::CompareExchange(_) | Opcode::VaArg => {
            false
        }
        _ => true,
    }
}

impl Neighbours {
    pub fn of(cx: &Context, insts: &[ir::Inst]) -> Self {
        let (mut found, mut loads, mut stores) = (Self::default(), Vec::new(), Vec::<Member>::new());
        for (position, inst) in insts.iter().enumerate() {
            let (own, is_load) = (member(cx, inst, position), matches!(inst.opcode, Opcode::Load(_)));
            if !only_reads(cx, inst) {
                found.gather(cx, insts, &mut loads);
            }
            // Stores that ascend from one base cannot overlap.
            let follows = |(last, own): (&Member, Member)| {
                last.base == own.base && own.offset >= last.offset + cx.layout.size(last.ty) as i64
            };
            if is_load || !only_reads(cx, inst) && !stores.last().zip(own).is_some_and(follows) {
                found.gather(cx, insts, &mut stores);
            }
            if is_load { &mut loads } else { &mut stores }.extend(own);
        }
        found.gather(cx, insts, &mut loads);
        found.gather(cx, insts, &mut stores);
        found
    }

    /// Empties a list of accesses that may happen in any order.
    fn gather(&mut self, cx: &Context, insts: &[ir::Inst], run: &mut Vec<Member>) {
        run.sort_by_key(|own| (own.base.as_local(), own.offset));
        let mut rest = &run[..];
        while let [first, ..] = *rest {
            let size = cx.layout.size(first.ty);
            let is_lane = |(lane, own): (usize, &Member)| {
                (own.base, own.ty, own.offset) == (first.base, first.ty, first.offset + lane as i64 * size as i64)
            };
            let fits = |&count: &usize| {
                count as u64 * size <= first.align.min(LONGEST)
                    && rest.get(..count).is_some_and(|lanes| lanes.iter().enumerate().all(is_lane))
            };
            let members;
            (members, rest) = rest.split_at([4, 2].into_iter().find(fits).unwrap_or(1));
            if members.len() > 1 {
                let place = |(lane, own): (usize, &Member)| (&raw const insts[own.position], (self.groups.len(), lane));
                self.lanes.extend(members.iter().enumerate().map(place));
                self.groups.push(Group { members: members.into(), loaded: Parts::new() });
            }
        }
        run.clear();
    }
}
