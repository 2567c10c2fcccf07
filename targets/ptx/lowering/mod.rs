//! What PTX translates in its own way.

mod atomics;
mod division;
mod entries;
mod indices;
mod inference;
mod intrinsics;
mod memory;
mod neighbours;
mod packed;
mod parameters;
mod routines;
mod spaces;
mod state;
mod templates;
mod variadic;

use crate::ir::{self, Attachment, BinaryOp, CastOp, ConstKind, Flags, FloatOp, Global, Intrinsic, Opcode};
use crate::ops::{Op, Ty};
use crate::rules::Kind;
use crate::support::{Map, Result, unsupported};
use crate::translate::{Context, Lowering, Parts, Translator, branch_on_bit, expand, needs_got_only_if_relocated, one};
use atomics::{atomic_access, atomic_exchange, atomic_update};
use division::{divide_carried_word, divide_in_words};
use indices::split_index;
use inference::Spaces;
use intrinsics::{
    convert_to_half, int_to_half, reflect, rolled_loops, table_half_operation, table_operation, unflushed,
};
use memory::{copy_in_loop, effective_address, fill_in_loop, grouped_access, invariant_load, load_lanes, store_lanes};
use neighbours::Neighbours;
use packed::{packed_operation, word_arguments, word_parameters};
use parameters::{call_by_name, read_parameter, receive_by_name, return_by_name};
use routines::{fraction_and_exponent, rough_remainder, routine_in_place};
use spaces::{address_in_space, cast_space, declared_operand, within_space_of};
use state::{Order, State};
use templates::{apply_entry, inline_ptx};
use variadic::{next_argument, start_arguments};

pub use parameters::param_layout;

/// The most accesses that stand in for a loop that copies or fills.
const LOOP_LIMIT: usize = 16;

/// `division` and `exact_root` are as llc's flags have them.
pub fn lowering(cx: &Context, division: Option<u32>, exact_root: Option<bool>) -> Result<Lowering> {
    let cfg = cx.source.cfg();
    let state = State {
        spaces: Spaces::infer(cx, &cfg)?,
        keeps_spaces: false,
        neighbours: Neighbours::default(),
        readings: Map::default(),
        way: 0,
        order: None,
        named_parameters: Map::default(),
        further_arguments: None,
        is_rolled: rolled_loops(cx, &cfg),
        division: division.map(|level| ["afn", "loose"].get(level as usize).copied().unwrap_or("exact")),
        root: exact_root.map(|is_exact| if is_exact { "exact" } else { "afn" }),
    };
    Ok(Lowering {
        state: Box::new(state),
        formal_arguments: receive_by_name,
        begin_block,
        instruction: |t, inst| {
            within_space_of(t, inst, |t| expand(t, inst, &[packed_operation, table_operation, own_instruction]))
        },
        operand: declared_operand,
        phi_parameters: word_parameters,
        phi_operand: |t, phi, operand| within_space_of(t, phi, |t| word_arguments(t, operand)),
        binary: divide_in_words,
        extend_half: |t, half| {
            apply_entry(t, &format!("{}.to.float", t.cx.module.types.show(half.ty)), &half.parts, &[Ty::F32])
        },
        truncate_to_half: |t, from, to| convert_to_half(t, &t.cx.module.types.show(from.ty), &from.parts, to),
        int_to_half,
        half_operation: table_half_operation,
        needs_got: needs_got_only_if_relocated,
        dynamic_alloca: |t, count, size, align| {
            t.b.function.info.has_dynamic_stack = true;
            let args = [t.b.with(Op::Mul, count, size), t.b.constant(Ty::I32, align.max(8))];
            Ok(apply_entry(t, "dynamic-alloca", &args, &[t.b.pointer])?[0])
        },
        address: address_in_space,
        split_index,
        effective_address,
        // `atomic_access` has placed them.
        fences: |_, _| (false, false),
        load_lanes: |t, ty, from| match read_parameter(t, ty, from) {
            Some(named) => named,
            None => load_lanes(t, ty, from),
        },
        store_lanes,
        copy_limit: LOOP_LIMIT,
        fill_limit: LOOP_LIMIT,
        long_copy: copy_in_loop,
        long_fill: fill_in_loop,
        may_tail_call: |_, _| Ok(false),
        library_call: routine_in_place,
        return_value: return_by_name,
        // ptxas joins conditions in predicates, for less than a branch costs.
        branch: branch_on_bit,
        table_entry: |_, index, _| index,
        ..Lowering::standard(cx)
    })
}

fn begin_block(t: &mut Translator) -> Result<()> {
    let (id, exit) = (t.source_block, t.cx.source.blocks[t.source_block].terminator());
    t.state::<State>().neighbours = Neighbours::of(t.cx, &t.cx.source.blocks[id].insts);
    match exit.opcode {
        Opcode::IndirectBranch if !exit.blocks.is_empty() => Err(unsupported("computed goto").or_at(exit.offset)),
        Opcode::Call(..) if !exit.flags.contains(Flags::UNWINDS) => Err(unsupported("`asm goto`").or_at(exit.offset)),
        _ if t.state::<State>().is_rolled[id] => apply_entry(t, "rolled-loop", &[], &[]).map(drop),
        _ => Ok(()),
    }
}

fn own_instruction(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    match inst.opcode {
        Opcode::Float(FloatOp::Rem) if inst.flags.contains(Flags::APPROXIMATE) => rough_remainder(t, inst),
        Opcode::Float(FloatOp::Rem) if t.cx.is_half(inst.ty) => Err(unsupported("`frem`")),
        Opcode::Binary(BinaryOp::UDiv) => return divide_carried_word(t, inst, Op::UDiv),
        Opcode::Binary(BinaryOp::URem) => return divide_carried_word(t, inst, Op::URem),
        Opcode::Cast(CastOp::AddressSpace) => cast_space(t, inst),
        Opcode::Load(access) | Opcode::Store(access) if let Some(ordering) = access.ordering => {
            atomic_access(t, inst, ordering)
        }
        Opcode::Load(access)
            if inst.attachments.get(Attachment::Invariant).is_some() && !inst.flags.contains(Flags::VOLATILE) =>
        {
            invariant_load(t, inst.operands[0], inst.ty, access.align)
        }
        Opcode::Load(_) | Opcode::Store(_) => return grouped_access(t, inst),
        Opcode::Fence(ordering) => Order::of(inst, Some(ordering)).fence(t).map(|()| Parts::new()),
        Opcode::AtomicUpdate(ref operation, ordering) => atomic_update(t, inst, operation, Order::of(inst, ordering)),
        Opcode::CompareExchange(ordering) => atomic_exchange(t, inst, Order::of(inst, ordering)),
        Opcode::VaArg => next_argument(t, inst),
        Opcode::Call(..) => return own_call(t, inst),
        _ => return Ok(None),
    }
    .map(Some)
}

fn own_call(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let is_reflect =
        |callee: &Global| ["__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"].contains(&&*callee.name);
    let is_named = |stem| t.cx.callee(inst).is_some_and(|callee| callee.name.starts_with(stem));
    match (t.cx.called_intrinsic(inst), t.cx.called_term(inst), t.cx.module.constant(inst.operands[0])) {
        (_, Some(term), _) if let Kind::Inst(id) = term.terms[0].kind => return unflushed(t, id, inst),
        (Some(Intrinsic::VaStart), ..) => start_arguments(t, inst.operands[1]),
        (Some(Intrinsic::MathPair("frexp", _)), ..) => fraction_and_exponent(t, inst),
        // As with llc: a call leaves no frame in memory, and nothing unwinds.
        (Some(Intrinsic::CallFrame), ..) => Ok(one(t.b.constant(t.b.pointer, 0))),
        (Some(_), ..) | (_, Some(_), _) => return Ok(None),
        (.., Some(ConstKind::Assembly(assembly))) => inline_ptx(t, assembly, inst),
        _ if t.cx.callee(inst).is_some_and(is_reflect) => reflect(t, inst),
        _ if let (true, &[_, pointer, align]) = (is_named("llvm.nvvm.ldg.global."), &inst.operands[..]) => {
            let align = t.cx.module.integer(align).filter(|align| align.is_power_of_two());
            invariant_load(t, pointer, inst.ty, align)
        }
        _ => call_by_name(t, inst),
    }
    .map(Some)
}
