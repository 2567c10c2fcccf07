//! Pointers into arenas, patched loads, `memcmp`, and loops for fills and copies.

use super::state::State;
use crate::ir::InlineAssembly;
use crate::scalar::Function;
use crate::support::{Dominators, Loops};
use crate::targets::bpf::relocation::Relocation;
use crate::translate::prelude::*;
use crate::translate::{
    LONGEST_INLINE, apply_assembly, constant_bytes, constant_piece, int_operand, length_operand, load_piece,
    reinterpret, resize_int,
};

/// A pointer as loads and stores take it.
pub fn make_accessible(t: &mut Translator, pointer: ir::Value) -> Result<Value> {
    let (address, ty) = (t.single(pointer)?, t.cx.type_of(pointer));
    if !matches!(t.cx.module.types[ty], Type::Pointer(1..)) {
        return Ok(address);
    }
    // Nearby accesses share the cast of their base, which stays valid in the blocks that it dominates.
    let (base, offset) =
        Some(t.b.function.displaced(address)).filter(|own| i16::try_from(own.1).is_ok()).unwrap_or((address, 0));
    let (source, here, state) = (t.cx.source, t.source_block, t.state::<State>());
    let dominators = state.dominators.get_or_insert_with(|| Dominators::new(&source.cfg()));
    let known = state.casts.get(&base).filter(|known| dominators.dominates(known.0, here));
    let cast = match known {
        Some(known) => known.1,
        None => {
            let cast = change_space(t, base, ty, ir::Types::POINTER)?;
            t.state::<State>().casts.insert(base, (here, cast));
            cast
        }
    };
    Ok(t.b.with(Op::Add, cast, offset as u64))
}

pub fn change_space(t: &mut Translator, address: Value, from: TypeId, to: TypeId) -> Result<Value> {
    match (&t.cx.module.types[from], &t.cx.module.types[to]) {
        (Type::Pointer(from), Type::Pointer(to)) if from != to => {
            let template = format!("$0 = addr_space_cast($1, {to}, {from})");
            apply_assembly(t, &InlineAssembly { template, constraints: "=r,r".into(), has_effects: true }, address)
        }
        _ => Ok(address),
    }
}

pub fn is_ordered(cx: &Context, access: ir::Access) -> bool {
    matches!(access.ordering, Some(Ordering::Acquire | Ordering::Release)) && cx.isa.has(cx.features, "v4")
}

/// A load that acquires, or a store that releases.
pub fn ordered_access(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let stored = (inst.operands.len() == 2).then(|| inst.operands[0]);
    let ty = stored.map_or(inst.ty, |value| t.cx.type_of(value));
    let (Opcode::Load(access) | Opcode::Store(access)) = inst.opcode else { unreachable!("it is an access") };
    let bits = t.cx.layout.bits(ty);
    let is_word = matches!(t.cx.module.types[ty], Type::Pointer(_) | Type::Int(8 | 16 | 32 | 64));
    if !is_word || access.align.is_some_and(|align| 8 * align < bits.into()) {
        return Err(unsupported("an atomic access that is misaligned or is not of an integer of up to 64 bits"));
    }
    let (address, offset) = (make_accessible(t, inst.operands[inst.operands.len() - 1])?, t.b.constant(Ty::I64, 0));
    t.b.function.info.has_ordered_accesses = true;
    t.b.effect(Op::Barrier, &[]);
    let Some(value) = stored else {
        let loaded = t.b.instruction(t.cx.isa.built_in(&format!("load-acquire{bits}")), Ty::I64, &[address, offset]);
        let loaded = t.b.pin(loaded);
        t.b.effect(Op::Barrier, &[]);
        return Ok(one(t.b.resize(Op::Zext, loaded, Ty::holding(bits))));
    };
    let value = t.single(value)?;
    t.b.effectful_instruction(t.cx.isa.built_in(&format!("store-release{bits}")), &[value, address, offset]);
    Ok(Parts::new())
}

/// A CO-RE relocation, which clang passes as a load.
pub fn patched_load(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let Some(id) = t.cx.module.global(inst.operands[0]) else { return Ok(None) };
    let Some(relocation) = Relocation::of(&t.cx.module.globals[id]) else { return Ok(None) };
    let number = t.b.symbol(relocation.leaf(), Symbol::Global(id));
    let number = resize_int(t.b, &int_operand(t.b, number), t.cx.layout.bits(inst.ty).max(1), Signedness::Unsigned);
    Ok(Some(reinterpret(t, &number, inst.ty)))
}

/// `memcmp` or `bcmp` of a constant length, where there is no library to call.
pub fn memory_compare(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let &[_, left, right, length] = &inst.operands[..] else { return Ok(None) };
    let is_pointer = |side| matches!(t.cx.module.types[t.cx.type_of(side)], ir::Type::Pointer(_));
    let fits = is_pointer(left) && is_pointer(right) && t.cx.module.types[inst.ty] == ir::Type::Int(32);
    let Some(count) = t.cx.module.integer(length).filter(|&count| fits && count <= LONGEST_INLINE) else {
        return Ok(None);
    };
    let (length, mut sides) = (length_operand(t, inst)?, Vec::new());
    for side in [left, right] {
        sides.push((Address::new(make_accessible(t, side)?, 1), constant_bytes(t, side, length)));
    }
    let needs_order = inst.result.is_some_and(|local| t.cx.uses.count(inst) > t.state::<State>().zero_tests[local]);
    let mut result = t.b.constant(Ty::I32, 0);
    for offset in 0..count {
        let [left, right] = [&sides[0], &sides[1]].map(|(address, bytes)| {
            let byte = match bytes {
                Some(bytes) => constant_piece(t, bytes, offset, Ty::I8),
                None => load_piece(t, Ty::I8, address.plus(offset)),
            };
            t.b.resize(Op::Zext, byte, Ty::I32)
        });
        result = if needs_order {
            let (is_decided, difference) = (t.b.with(Op::Ne, result, 0), t.b.binary(Op::Sub, left, right));
            t.b.select(is_decided, result, difference)
        } else {
            let difference = t.b.binary(Op::Xor, left, right);
            t.b.binary(Op::Or, result, difference)
        };
    }
    Ok(Some(one(result)))
}

/// A verifier walks each round, so no loop goes inside another. It lets a pointer move only if that is not a context
/// or a socket, which is sure of the stack and of globals.
pub fn loops_over(t: &mut Translator, regions: &[Address], count: usize) -> bool {
    // A region takes an access, a step and its address. Then come the counter, the branch and the filling.
    let (looped, unrolled) = (4 * regions.len() + 3, count * regions.len());
    let function = &t.b.function;
    let is_object =
        |region: &Address| matches!(function.values[function.displaced(region.base).0].op, Op::Slot | Op::Symbol);
    if !t.cx.isa.has(t.cx.features, "loops") || unrolled <= looped + 1 || !regions.iter().all(is_object) {
        return false;
    }
    let (source, here) = (t.cx.source, t.source_block);
    let find_loops = || Loops::new(&source.cfg(), &Dominators::new(&source.cfg()));
    t.state::<State>().loops.get_or_insert_with(find_loops).innermost(here).is_none()
}

/// A pointer that was loaded as 32 bits is the start of a packet, and even the strictest verifier takes that to
/// lie two bytes past a word.
pub fn known_alignment(function: &Function, pointer: Value) -> (u64, u64) {
    let extension = &function.values[pointer];
    let is_word = |value: Value| function.ty(value) == Ty::I32 && function.values[value].op == Op::Load;
    let is_packet = extension.op == Op::Zext && is_word(extension.args[0]);
    if is_packet { (4, 2) } else { (1, 0) }
}
