//! The lowering that a target starts from, which sends each instruction to the code for its kind.

use super::assembly::inline_assembly;
use super::calls::{call_function, call_routine, can_reuse_frame, receive_parameters, return_value, va_arg};
use super::control::{branch_on_bit, split_condition, table_entry};
use super::intrinsics::lower_intrinsic;
use super::memory::{
    alloca, atomic_instruction, call_tls_get_addr, dynamic_alloca, element_pointer, is_near, load_instruction,
    store_instruction,
};
use super::operands::translate_operand;
use super::prelude::*;
use super::target_intrinsics::target_intrinsic;
use super::translator::{Expansion, Lowering};
use super::values::{
    by_lane, by_lane_or_whole_select, contracted, convert, estimated, extend_half, extract_element, extract_value,
    float_arithmetic, float_compare, float_negate, freeze, half_arithmetic, insert_element, insert_value,
    int_arithmetic, int_compare, int_to_half_by_double, part_parameters, shuffle_lanes, truncate_to_half,
};

/// Translates an instruction by the first expansion that knows it: the target's `own`, and then the generic ones.
pub fn expand(t: &mut Translator, inst: &ir::Inst, own: &[Expansion]) -> Result<Parts> {
    for expansion in own.iter().chain(&[half_arithmetic, contracted, estimated]) {
        if let Some(parts) = expansion(t, inst)? {
            return Ok(parts);
        }
    }
    by_opcode(t, inst)
}

fn by_opcode(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    match &inst.opcode {
        Opcode::Binary(op) => by_lane(t, inst, &inst.operands, &mut |t, args| {
            Ok(int_arithmetic(t, *op, inst.flags, &args[0].int(), &args[1].int())?.limbs)
        }),
        Opcode::Compare(predicate) => by_lane(t, inst, &inst.operands, &mut |t, args| {
            Ok(one(int_compare(t.b, *predicate, &args[0].int(), &args[1].int())))
        }),
        Opcode::Float(op) => {
            by_lane(t, inst, &inst.operands, &mut |t, args| float_arithmetic(t, *op, &args[0], &args[1]))
        }
        Opcode::FloatNegate => by_lane(t, inst, &inst.operands, &mut |t, args| Ok(float_negate(t.b, &args[0]))),
        Opcode::FloatCompare(predicate) => {
            by_lane(t, inst, &inst.operands, &mut |t, args| float_compare(t, *predicate, &args[0], &args[1]).map(one))
        }
        Opcode::Cast(cast) => convert(t, *cast, inst),
        Opcode::Select => by_lane_or_whole_select(t, inst),
        Opcode::Freeze => Ok(t.value(inst.operands[0])?.into_iter().map(|part| freeze(t, part)).collect()),
        Opcode::ElementPointer(element) => element_pointer(t, *element, inst),
        Opcode::ExtractValue(path) => extract_value(t, inst, path),
        Opcode::InsertValue(path) => insert_value(t, inst, path),
        Opcode::ExtractElement => extract_element(t, inst),
        Opcode::InsertElement => insert_element(t, inst),
        Opcode::Shuffle => shuffle_lanes(t, inst),
        Opcode::Alloca { element, align } => alloca(t, inst, *element, *align).map(one),
        Opcode::Load(access) => load_instruction(t, inst, *access),
        Opcode::Store(access) => store_instruction(t, inst, *access).map(|()| Parts::new()),
        Opcode::Fence(_) => {
            t.b.effect(if inst.scope == ir::SyncScope::Thread { Op::Barrier } else { Op::Fence }, &[]);
            Ok(Parts::new())
        }
        Opcode::VaArg => va_arg(t, inst),
        Opcode::Call(..) => call_instruction(t, inst),
        Opcode::AtomicUpdate(..) | Opcode::CompareExchange(_) => atomic_instruction(t, inst, t.cx.uses.count(inst) > 0),
        _ => unreachable!("phis and terminators are translated with their blocks"),
    }
}

fn call_instruction(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    match (t.cx.called_intrinsic(inst), t.cx.module.constant(inst.operands[0])) {
        (Some(intrinsic), _) => lower_intrinsic(t, intrinsic, inst),
        (_, Some(ConstKind::Assembly(assembly))) => inline_assembly(t, assembly, inst),
        _ if let Some(intrinsic) = t.cx.called_term(inst) => Ok(target_intrinsic(t, intrinsic, inst)?.define(t, inst)),
        _ => match t.cx.callee(inst).and_then(|callee| t.cx.entry(&callee.name)) {
            Some(entry) => inline_assembly(t, entry, inst),
            None => call_function(t, inst),
        },
    }
}

impl Lowering {
    pub fn standard(cx: &Context) -> Self {
        Self {
            state: Box::new(()),
            formal_arguments: receive_parameters,
            begin_block: |_| Ok(()),
            instruction: |t, inst| expand(t, inst, &[]),
            operand: translate_operand,
            phi_parameters: part_parameters,
            phi_operand: |t, _, operand| t.value(operand),
            binary: |t, op, left, right| t.b.binary(op, left, right),
            extend_half,
            truncate_to_half,
            int_to_half: int_to_half_by_double,
            half_operation: |_, _, _| Ok(None),
            needs_got: |cx, global| !is_near(global) && (cx.position_independent || !global.is_defined()),
            dynamic_thread_local: call_tls_get_addr,
            dynamic_alloca,
            address: |t, pointer| Ok(Address::new(t.single(pointer)?, 1)),
            split_index: |_, _| None,
            known_alignment: |_, _| (1, 0),
            effective_address: |b, address, _| b.with(Op::Add, address.base, address.offset),
            fences: |ordering, writes| match writes {
                true => (ordering != Ordering::Relaxed, ordering == Ordering::Sequential),
                false => (false, ordering != Ordering::Relaxed),
            },
            load_lanes: |_, _, _| None,
            store_lanes: |_, _, _, _| false,
            load_part: None,
            store_part: None,
            copy_limit: if cx.for_size() { 2 } else { 8 },
            fill_limit: if cx.for_size() { 4 } else { 12 },
            constant_limit: 7,
            loops_over: |_, _, _| false,
            long_copy: |t, [to, from], length, overlapping| {
                let routine = if overlapping { "memmove" } else { "memcpy" };
                t.library_call(routine, &[&[to.base], &[from.base], &[length]], &[]).map(drop)
            },
            long_fill: |t, to, byte, length| {
                let byte = t.b.resize(Op::Zext, byte, Ty::I32);
                t.library_call("memset", &[&[to.base], &[byte], &[length]], &[]).map(drop)
            },
            adjust_call: |_, _, _| {},
            may_tail_call: can_reuse_frame,
            library_call: call_routine,
            return_value,
            branch: |t, condition, then, otherwise| split_condition(t, condition, [then, otherwise], branch_on_bit, 0),
            branch_on_range: None,
            table_entry,
        }
    }
}
