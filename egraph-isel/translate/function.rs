//! Translates a function, block by block.

use super::assembly::empty_assembly;
use super::calls::{check_guard, choose_record, choose_tail_calls, diagnose, set_guard, tail_call};
use super::control::{self, handler_number, lower_terminator, make_edge};
use super::debug::name_values;
use super::memory::{self, atomic_by_library, finish_frame};
use super::prelude::*;
use super::translator::Lowering;
use super::values::strict_instruction;
use super::vectors::{in_vectors, lift_reduction, vector_parameters};
use crate::scalar::{Function, Goal};
use crate::support::ENTRY;

fn translate_blocks(t: &mut Translator) -> Result<()> {
    let source = t.cx.source;
    t.b.function.info.has_addressed_blocks = source.blocks.iter().any(|block| block.address_taken);
    let cfg = source.cfg();
    (t.lowering.formal_arguments)(t)?;
    t.blocks.extend(source.blocks[1..].iter().map(|_| t.b.new_block()));
    for (index, block) in source.blocks.iter().enumerate() {
        block.insts.iter().try_for_each(|inst| survey(t, BlockId::new(index), inst))?;
    }
    choose_record(t);
    set_guard(t)?;

    t.frame.shared = memory::shared_objects(t.cx, &cfg);
    let odds = control::estimate(t.cx.module, source, &cfg, &t.cx.uses);
    let tail_calls = choose_tail_calls(t, &cfg)?;
    for &id in &cfg.order {
        (t.b.block, t.source_block) = (t.blocks[id], id);
        (t.lowering.begin_block)(t)?;
        let block = &source.blocks[id];
        let end = tail_calls[id].unwrap_or(block.insts.len() - 1);
        let start = block.phis().count() + usize::from(block.landing_pad().is_some());
        block.insts[start..end].iter().try_for_each(|inst| define(t, inst))?;
        t.b.source = block.insts[end].offset;
        if tail_calls[id].is_some() || matches!(block.terminator().opcode, Opcode::Return) {
            check_guard(t)?;
        }
        match &block.insts[end] {
            call if tail_calls[id].is_some() => tail_call(t, call)?,
            call if call.flags.contains(Flags::UNWINDS) => invoke(t, id, call)?,
            _ => lower_terminator(t, id, &odds[id])?,
        }
    }

    finish_frame(t);
    name_values(t);
    Ok(())
}

/// Makes the block parameters of a phi or a landing pad, before any edge needs them.
fn survey<'m>(t: &mut Translator<'m>, block: BlockId, inst: &'m ir::Inst) -> Result<()> {
    t.b.function.info.keeps_calls |= t.cx.module.call_traits(inst).contains(ir::Traits::KEEP_CALL);

    if matches!(inst.opcode, Opcode::LandingPad { .. }) {
        let parts = [t.b.pointer, Ty::I32].map(|ty| t.b.param(t.blocks[block], ty));
        inst.result.into_iter().for_each(|local| t.locals[local] = parts.into());
    }
    let Some(result) = inst.result else { return Ok(()) };

    if matches!(inst.opcode, Opcode::Phi) {
        t.b.source = inst.offset;
        let start = t.blocks[block];
        if let Some(vector) = vector_parameters(t, start, inst.ty) {
            t.vectors.insert(result, vector);
        } else {
            t.locals[result] = (t.lowering.phi_parameters)(t, start, inst.ty)?;
        }
        let mut seen = Set::default();
        for (&operand, &from) in inst.operands.iter().zip(&inst.blocks).filter(|&(_, &from)| seen.insert(from)) {
            t.incoming.entry((from, block)).or_default().push((inst, operand));
        }
    }
    Ok(())
}

pub fn define(t: &mut Translator, inst: &ir::Inst) -> Result<()> {
    t.b.source = inst.offset;
    let special = if inst.flags.contains(Flags::STRICT) {
        Some(strict_instruction(t, inst)?)
    } else {
        atomic_by_library(t, inst)?
    };
    if let Some(parts) = special {
        inst.result.into_iter().zip([parts]).for_each(|(local, parts)| t.locals[local] = parts);
        return Ok(());
    }
    let parts = match in_vectors(t, inst)? {
        Some(translated) => translated.define(t, inst),
        None => match (t.lowering.instruction)(t, inst)? {
            parts if parts.len() == 1 && t.cx.suggests_vectors => one(lift_reduction(t, parts[0])),
            parts => parts,
        },
    };
    inst.result.into_iter().zip([parts]).for_each(|(local, parts)| t.locals[local] = parts);
    Ok(())
}

pub fn invoke(t: &mut Translator, id: BlockId, inst: &ir::Inst) -> Result<()> {
    if t.cx.is_real_call(inst) {
        let handler = handler_number(t, inst.blocks[1])?;
        t.landing = Some((handler, [(); 2].map(|()| t.b.opaque(t.cx.subtarget.word))));
    }
    let mut thrown = t.landing.map(|landing| landing.1);
    define(t, inst)?;
    // No call has taken it if the callee turned out to be an instruction.
    if t.landing.take().is_some() {
        thrown = None;
    }
    let Some([exception, number]) = thrown else {
        let onward = make_edge(t, id, inst.blocks[0], 1.0)?;
        t.b.jump(onward);
        return Ok(());
    };
    let [returned, caught] = [(); 2].map(|()| t.b.new_block());
    let exit = empty_assembly(t.b);
    t.b.leave(Some(exit), vec![Edge::to(returned, 1.0 - THROWS), Edge::to(caught, THROWS)]);
    t.b.block = returned;
    let onward = make_edge(t, id, inst.blocks[0], 1.0)?;
    t.b.jump(onward);
    t.b.block = caught;
    let mut onward = make_edge(t, id, inst.blocks[1], 1.0)?;
    onward.args.extend([exception, t.b.resize(Op::Zext, number, Ty::I32)]);
    t.b.jump(onward);
    Ok(())
}

pub fn translate(cx: &Context, lowering: Lowering) -> Result<Function> {
    let mut builder =
        Builder::new(if cx.for_size() { Goal::Size } else { Goal::Speed }, Ty::holding(cx.layout.model.pointer_bits));
    builder.source = cx.module.globals[cx.id].offset;
    let (vectors, origins, gathered, wholes, scattered, hidden, incoming, frame, landing) = Default::default();
    let (b, locals, blocks) = (&mut builder, vec![Parts::new(); cx.source.locals.len()], vec![ENTRY]);
    let source_block = ENTRY;
    let t = &mut Translator {
        cx,
        b,
        lowering,
        locals,
        vectors,
        origins,
        gathered,
        wholes,
        scattered,
        hidden,
        blocks,
        source_block,
        incoming,
        frame,
        landing,
    };
    translate_blocks(t).map_err(|fault| fault.or_at(t.b.source))?;
    diagnose(cx.module, &mut builder.function)?;
    Ok(builder.function)
}
/// How likely a call is to throw.
pub const THROWS: f32 = 1.0 / 4096.0;
