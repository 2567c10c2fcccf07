//! What PTX translates in its own way.

mod atomics;
mod division;
mod inference;
mod memory;
mod parameters;
mod spaces;
mod state;
mod templates;

use crate::ir::{self, CastOp, ConstKind, Flags, FloatOp, Global, Opcode, Ordering, Type};
use crate::ops::Ty;
use crate::support::{Fault, Map, Result, unsupported};
use crate::targets::ptx::processors::PROCESSORS;
use crate::translate::{
    Context, Lowering, Parts, Translator, branch_on_bit, expand, int_constant, needs_got_only_if_relocated, no_library,
};
use atomics::{exchange_by_table, update_by_table};
use division::divide_in_words;
use inference::Spaces;
use memory::{copy_in_loop, effective_address, fill_in_loop, load_lanes, store_lanes};
use parameters::{call_by_name, receive_by_name, return_by_name};
use spaces::{address_in_space, cast_space, declared_operand, within_space_of};
use state::State;
use templates::{
    apply_entry, convert_to_half, int_to_half, rolled_loops, table_half_operation, table_operation, use_template,
};

pub use parameters::param_layout;

/// The most accesses that stand in for a loop that copies or fills.
const LOOP_LIMIT: usize = 16;

/// `division` and `exact_root` are as llc's flags have them.
pub fn lowering(cx: &Context, division: Option<u32>, exact_root: Option<bool>) -> Result<Lowering> {
    let cfg = cx.source.cfg();
    let state = State {
        spaces: Spaces::infer(cx, &cfg)?,
        keeps_spaces: false,
        readings: Map::default(),
        is_rolled: rolled_loops(cx, &cfg),
        division: division.map(|level| ["afn", "loose"].get(level as usize).copied().unwrap_or("exact")),
        root: exact_root.map(|is_exact| if is_exact { "exact" } else { "afn" }),
    };
    Ok(Lowering {
        state: Box::new(state),
        formal_arguments: receive_by_name,
        begin_block,
        instruction: |t, inst| within_space_of(t, inst, |t| expand(t, inst, &[table_operation, own_instruction])),
        operand: declared_operand,
        phi_operand: |t, phi, operand| within_space_of(t, phi, |t| t.value(operand)),
        binary: divide_in_words,
        extend_half: |t, half| {
            apply_entry(t, &format!("{}.to.float", t.cx.module.types.show(half.ty)), &half.parts, &[Ty::F32])
        },
        truncate_to_half: |t, from, to| convert_to_half(t, &t.cx.module.types.show(from.ty), &from.parts, to),
        int_to_half,
        half_operation: table_half_operation,
        needs_got: needs_got_only_if_relocated,
        dynamic_alloca: |_, _, _, _| {
            Err(unsupported("an `alloca` of variable size").help("allocate a constant upper bound"))
        },
        address: address_in_space,
        effective_address,
        // The fence that makes accesses sequentially consistent comes before each, not after each store.
        fences: |ordering, writes| match writes {
            true => (ordering != Ordering::Relaxed, false),
            false => (ordering == Ordering::Sequential, ordering != Ordering::Relaxed),
        },
        load_lanes,
        store_lanes,
        copy_limit: LOOP_LIMIT,
        fill_limit: LOOP_LIMIT,
        long_copy: copy_in_loop,
        long_fill: fill_in_loop,
        may_tail_call: |_, _| Ok(false),
        library_call: |_, name, _, _| {
            Err(no_library(name, "call a function of the device's own library, and link that into the module"))
        },
        return_value: return_by_name,
        // ptxas joins conditions in predicates, for less than a branch costs.
        branch: branch_on_bit,
        table_entry: |_, index, _| index,
        ..Lowering::standard(cx)
    })
}

fn begin_block(t: &mut Translator) -> Result<()> {
    let (id, exit) = (t.source_block, t.cx.source.blocks[t.source_block].terminator());
    match exit.opcode {
        Opcode::IndirectBranch if !exit.blocks.is_empty() => Err(unsupported("computed goto").or_at(exit.offset)),
        Opcode::Call(..) if !exit.flags.contains(Flags::UNWINDS) => Err(unsupported("`asm goto`").or_at(exit.offset)),
        _ if t.state::<State>().is_rolled[id] => apply_entry(t, "rolled-loop", &[], &[]).map(drop),
        _ => Ok(()),
    }
}

fn own_instruction(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let is_reflect =
        |callee: &Global| ["__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"].contains(&&*callee.name);
    match &inst.opcode {
        Opcode::Float(FloatOp::Rem) if t.cx.is_half(inst.ty) => Err(unsupported("`frem`")),
        Opcode::Cast(CastOp::AddressSpace) => cast_space(t, inst),
        Opcode::AtomicUpdate(operation, ordering) => update_by_table(t, inst, operation, *ordering),
        &Opcode::CompareExchange(ordering) => exchange_by_table(t, inst, ordering),
        Opcode::Call(..)
            if let Some(crate::rules::Kind::Inst(id)) = t.cx.called_term(inst).map(|own| own.terms[0].kind) =>
        {
            return templates::unflushed(t, id, inst);
        }
        Opcode::Call(..) if t.cx.called_intrinsic(inst).is_none() => match t.cx.module.constant(inst.operands[0]) {
            Some(ConstKind::Assembly(assembly)) => use_template(t, assembly, inst, None),
            _ if t.cx.callee(inst).is_some_and(is_reflect) => reflect(t, inst),
            _ => call_by_name(t, inst),
        },
        _ => return Ok(None),
    }
    .map(Some)
}

/// A number that depends on how the program is compiled, by the name in the call's argument.
fn reflect(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let Context { module, layout, isa, features, .. } = *t.cx;
    let (&[_, mut name], Type::Int(bits)) = (&inst.operands[..], &module.types[inst.ty]) else {
        return Err(Fault::nowhere("the types of this intrinsic do not fit it"));
    };
    while let Some(ConstKind::Expression(cast)) = module.constant(name) {
        name = cast.operands[0];
    }
    let bytes = module.global(name).and_then(|id| module.fixed_bytes(layout, id, 256));
    let bytes = bytes.ok_or_else(|| unsupported("asking for a setting whose name is no constant"))?;
    let flag = |name| module.flag(name).and_then(|value| module.number(value)).unwrap_or(0);
    let processor = PROCESSORS.iter().rfind(|known| isa.has(features, &format!("sm_{}", known.0)));
    let value = match bytes.split(|&byte| byte == 0).next().unwrap_or_default() {
        b"__CUDA_ARCH" => processor.map_or(0, |known| 10 * u64::from(known.0)),
        b"__CUDA_FTZ" => flag("nvvm-reflect-ftz"),
        b"__CUDA_PREC_SQRT" => flag("nvvm-reflect-prec-sqrt"),
        _ => 0,
    };
    Ok(int_constant(t.b, *bits, value as i64).limbs)
}
