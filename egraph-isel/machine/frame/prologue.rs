//! Lays out the stack frame, adds the prologue and the epilogues, and turns slots and copies into instructions.
//!
//! From the top down, a frame holds saved variadic registers, preserved registers, slots from the largest to the
//! smallest, and outgoing arguments.

use super::shared::{drop_copies, rename_saved};
use super::shrink_wrap::framed_region;
use crate::code::Frame;
use crate::machine::prelude::*;
use crate::scalar::{FunctionInfo, INCOMING, OUTGOING, Slot, SlotId};

pub fn build_frame(function: &mut MachineFunction, machine: &dyn Machine) -> Result<()> {
    let (isa, conventions) = (machine.isa(), machine.conventions());
    let frame = Frame::new(function, machine, false);
    if let Some(limit) = conventions.fixed_frame.filter(|&limit| frame.size > limit) {
        let message = format!("the stack frame takes {} bytes, but the target allows {limit}", frame.size);
        return Err(Fault::nowhere(message).help(machine.verifier().frame_advice()));
    }
    let framed = frame.saved.iter().map(|saved| saved.0).chain([conventions.stack_pointer]);
    let framed_units: BitSet = framed.map(|register| isa.registers.units(register)).collect();
    let needs_frame = |inst: &Inst| {
        (machine.reads(inst) | machine.writes(inst)).intersects(framed_units)
            || matches!(inst.effect(isa), Some(Op::StackPointer | Op::Call))
            || inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(..)))
    };
    let (start, inside) = framed_region(function, isa, |block| function.blocks[block].insts.iter().any(needs_frame));
    // The routines take registers that are free only at the entry.
    let FunctionInfo { frame_routines, has_frame_pointer, slots, handler_registers, .. } = &function.info;
    let is_plain = !has_frame_pointer && slots[INCOMING].size == 0 && handler_registers.is_empty();
    let mut frame = frame;
    if frame_routines.is_some() && is_plain && start == ENTRY && !frame.saved.is_empty() {
        let copies = rename_saved(function, machine);
        frame = Frame::new(function, machine, true);
        drop_copies(function, machine, &copies);
    }
    function.info.frame_bytes = frame.size;
    function.info.slot_heights = frame.offsets.iter().map(|&offset| Some(offset? as i64 - frame.size as i64)).collect();
    for block in &mut function.blocks {
        let mut base = Vec::new();
        for inst in std::mem::take(&mut block.insts) {
            let start = block.insts.len();
            frame.lower(inst, machine, &mut block.insts);
            reuse_base(&mut block.insts, start, &mut base, machine);
        }
    }
    if frame.size == 0 {
        return Ok(());
    }
    let (mut prologue, mut epilogue) = (Vec::new(), Vec::new());
    machine.prologue(&frame, &mut function.info, &mut prologue);
    let mut returning = frame.clone();
    returning.saved.truncate(frame.saved.len() - function.info.handler_registers.len());
    machine.epilogue(&returning, &mut function.info, None, &mut epilogue);
    let mut exits: Map<BlockId, BlockId> = Map::default();
    for id in function.cfg().order.into_iter().filter(|&id| inside[id]) {
        let insts = &mut function.blocks[id].insts;
        if let Some(exit) = insts.pop_if(|last| matches!(last.effect(isa), Some(Op::Return | Op::TailCall))) {
            let restored = if exit.effect(isa) == Some(Op::Return) { &returning } else { &frame };
            machine.epilogue(restored, &mut function.info, Some(exit), insts);
        }
        for index in 0..function.blocks[id].edges.len() {
            let edge = &function.blocks[id].edges[index];
            let (target, frequency) = (edge.target, function.blocks[id].frequency * edge.probability);
            if !inside[target] {
                let new_exit = || function.add_block(Block::jumping_to(target, epilogue.clone(), 0.0));
                let exit = *exits.entry(target).or_insert_with(new_exit);
                function.blocks[exit].frequency += frequency;
                function.blocks[id].edges[index].target = exit;
            }
        }
    }
    debug_assert!(start != ENTRY || function.cfg().predecessors[ENTRY].is_empty());
    function.blocks[start].insts.splice(..0, prologue);
    Ok(())
}

/// The instructions from `start` on are one access. If it is far, all but the last put a base into a scratch register,
/// which `base`, those of an earlier access, may have done already.
fn reuse_base(insts: &mut Vec<Inst>, start: usize, base: &mut Vec<Inst>, machine: &dyn Machine) {
    let Some((last, setup)) = insts[start..].split_last() else { return };
    let (isa, conventions) = (machine.isa(), machine.conventions());
    let units = |registers: &[Register]| registers.iter().map(|&register| isa.registers.units(register)).collect();
    let (scratch, anchors): (BitSet, BitSet) =
        (units(&conventions.scratch), units(&[conventions.stack_pointer, conventions.frame_pointer]));
    let mut known = anchors;
    let is_base = setup.iter().all(|inst| {
        let is_closed = machine.reads(inst).without(known) == BitSet::default();
        known |= machine.writes(inst);
        is_closed && inst.is_pure(isa) && machine.writes(inst).without(scratch) == BitSet::default()
    });
    let written = machine.writes(last) | last.own_writes(isa);
    let survives = is_base && !written.intersects(scratch | anchors) && last.record(isa).is_some();
    if setup == base {
        insts.drain(start..start + base.len());
    } else if !setup.is_empty() {
        *base = setup.into();
    }
    base.retain(|_| survives);
}

impl Frame {
    fn new(function: &MachineFunction, machine: &dyn Machine, is_shared: bool) -> Self {
        let (registers, conventions) = (&machine.isa().registers, machine.conventions());
        let (slots, has_frame_pointer) = (&function.info.slots, function.info.has_frame_pointer);
        // The first preserved register holds the return address, which is a part of the frame's record.
        let recorded = conventions.preserved.first().into_iter().chain([&conventions.frame_pointer]);
        let recorded: BitSet = recorded.map(|&own| registers.units(own)).collect();
        let mut written = if has_frame_pointer { recorded } else { BitSet::default() };
        let mut used = vec![false; slots.len()];
        let record = machine.conventions().frame_record;
        // A call that never returns may overwrite the return address, unless something is to find its way back.
        let may_lose_link = record.is_some_and(|record| !record.is_implied)
            && !function.info.unwinds
            && !function.info.calls_returns_twice;
        for (block, inst) in function.blocks.iter().flat_map(|block| block.insts.iter().map(move |inst| (block, inst)))
        {
            let is_last = block.edges.is_empty() && block.terminator().opcode == Opcode::Jump;
            let loses_link = may_lose_link && is_last && inst.effect(machine.isa()) == Some(Op::Call);
            let lost = if loses_link { registers.units(conventions.preserved[0]) } else { BitSet::default() };
            written |= machine.writes(inst).without(lost);
            for operand in &inst.operands {
                if let Operand::Slot(slot, _) = *operand {
                    used[slot] = true;
                }
            }
        }
        let mut top = slots[INCOMING].size.next_multiple_of(8);
        let pointer_depth = record.map_or(0, |record| top + record.depth as u64);
        let save = |register: Register| {
            let bytes = u64::from(registers.widest(register).bytes().max(machine.isa().pointer().bytes()));
            top = top.next_multiple_of(bytes) + bytes;
            (register, top)
        };
        let has_slots = used.contains(&true) || slots[OUTGOING].size > 0;
        let is_written = |register: &&Register| registers.units(**register).intersects(written);
        let further = function.info.also_preserved.iter().filter(is_written).chain(&function.info.handler_registers);
        let shared = if is_shared { machine.shared_saves(written) } else { Vec::new() };
        let own =
            machine.saved(written, has_slots, function.for_size()).into_iter().filter(|own| !shared.contains(own));
        let saved = shared.iter().copied().chain(own).chain(further.copied()).map(save).collect();
        let mut order: Vec<SlotId> = (2..slots.len()).map(SlotId::new).filter(|&slot| used[slot]).collect();
        // Slots that are reached by rounding down lie together, so one gap below them serves all.
        let slack = |slot: SlotId| slots[slot].align.saturating_sub(conventions.stack_align);
        let rank = |slot: SlotId| if slack(slot) > 0 { (slots[slot].align, 1) } else { (slots[slot].size, 0) };
        order.sort_by_key(|&slot| (Some(slot) == function.info.guard, rank(slot)));
        let first_rounded = order.iter().copied().find(|&slot| slack(slot) > 0);
        let (mut offsets, mut bottom) = (vec![0; slots.len()], slots[OUTGOING].size);
        let is_fixed = conventions.fixed_frame.is_some();
        if is_fixed {
            // Slots are aligned from the top, where the pointer is. The strictest come first, which leaves the fewest gaps.
            order.reverse();
            order.sort_by_key(|&slot| std::cmp::Reverse(slots[slot].align));
        }
        for &slot in &order {
            let Slot { size, align } = slots[slot];
            bottom += if Some(slot) == first_rounded { slack(slot) } else { 0 };
            offsets[slot] = (bottom + if is_fixed { size } else { 0 }).next_multiple_of(align);
            bottom = offsets[slot] + if is_fixed { 0 } else { size };
        }
        let size = (bottom + top).next_multiple_of(conventions.stack_align);
        if is_fixed {
            order.into_iter().for_each(|slot| offsets[slot] = size - offsets[slot]);
        }
        (offsets[INCOMING], used[INCOMING], used[OUTGOING]) = (size, true, true);
        let offsets = offsets.into_iter().zip(used).map(|(offset, is_used)| is_used.then_some(offset)).collect();
        Self { size, saved, shared: shared.len(), has_frame_pointer, pointer_depth, offsets }
    }

    fn lower(&self, mut inst: Inst, machine: &dyn Machine, out: &mut Vec<Inst>) {
        if inst.opcode == Opcode::Copy {
            let mut steps = Vec::new();
            match (inst.operands[0], inst.operands[1]) {
                (Operand::Register(to), Operand::Register(from)) => machine.copy(to, from, &mut steps),
                (Operand::Register(to), slot) => machine.reload(to, slot, &mut steps),
                (slot, Operand::Register(from)) => machine.spill(from, slot, &mut steps),
                _ => unreachable!("a copy has a register on one side"),
            }
            return steps.into_iter().for_each(|step| self.lower(step, machine, out));
        }
        let slot = inst.operands.iter().enumerate().find_map(|(index, operand)| match *operand {
            Operand::Slot(slot, offset) => Some((index, slot, self.offsets[slot]? as i64 + i64::from(offset))),
            _ => None,
        });
        let Some((index, slot, mut offset)) = slot else { return out.push(inst) };
        if self.has_frame_pointer && slot != OUTGOING || machine.conventions().fixed_frame.is_some() {
            inst.operands[index - 1] = Operand::Register(machine.conventions().frame_pointer);
            offset += self.pointer_depth as i64 - self.size as i64;
        }
        inst.operands[index] = Operand::Immediate(offset);
        match inst.role(machine.isa(), index) {
            Some(Role::Immediate(range)) if range.admits(offset) => out.push(inst),
            _ => machine.reach(inst, index, out),
        }
    }
}
