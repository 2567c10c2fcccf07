//! Atomic accesses, updates and fences, as NVIDIA's ABI for atomics maps them.
//!
//! From `sm_70` on, an instruction names its own ordering and scope. Before that, barriers stand around it.

use super::entries::{Entry, Words};
use super::inference::plain_space;
use super::spaces::{convert_address, space_of};
use super::state::{Order, State};
use super::templates::{apply_entry_with, register_arguments};
use crate::ir::SyncScope;
use crate::targets::ptx::transfer::{SCOPES, atomic_way, space, space_name};
use crate::translate::prelude::*;
use crate::translate::{
    COMPARE_EXCHANGE, Change, Retry, address_of, compare_exchange, composed_update, expand, int_compare, load,
    load_piece, part_parameters, part_types, retry_loop, store, store_piece, unpack, updated_scalar,
};

const RETRY: Retry = Retry {
    store: |t, args| {
        let (word, order) = (t.b.ty(args[1]), t.state::<State>().order.expect("the loop has been given one"));
        let found = order.apply(t, &format!("atomic.cmpxchg.{word}"), space::GENERIC, &args, &[word])?[0];
        Ok(t.b.binary(Op::Eq, found, args[1]))
    },
    ..COMPARE_EXCHANGE
};

fn has(cx: &Context, feature: &str) -> bool {
    cx.isa.has(cx.features, feature)
}

impl Order {
    pub fn of(inst: &ir::Inst, ordering: Option<Ordering>) -> Self {
        Self { ordering: ordering.unwrap_or(Ordering::Sequential), scope: inst.scope }
    }

    fn acquires(self) -> bool {
        !matches!(self.ordering, Ordering::Relaxed | Ordering::Release) && self.scope != SyncScope::Thread
    }

    fn releases(self) -> bool {
        !matches!(self.ordering, Ordering::Relaxed | Ordering::Acquire) && self.scope != SyncScope::Thread
    }

    /// Its index among the [`SCOPES`].
    fn scope_index(self, cx: &Context) -> usize {
        match self.scope {
            SyncScope::Thread | SyncScope::Block => 0,
            SyncScope::Cluster if has(cx, "sm_90") => 1,
            SyncScope::Cluster | SyncScope::Device => 2,
            SyncScope::System => 3,
        }
    }

    /// The modifiers of an update. A sequential one has a fence before it, which releases.
    fn semantics(self, cx: &Context) -> String {
        let scope = SCOPES[self.scope_index(cx)];
        let order = match (self.acquires(), self.releases() && self.ordering != Ordering::Sequential) {
            _ if !has(cx, "sm_60") => return String::new(),
            _ if !has(cx, "sm_70") => "",
            (false, false) => ".relaxed",
            (true, false) => ".acquire",
            (false, true) => ".release",
            (true, true) => ".acq_rel",
        };
        format!("{order}{scope}")
    }

    fn apply(self, t: &mut Translator, name: &str, space: u8, args: &[Value], results: &[Ty]) -> Result<Parts> {
        let (space, semantics) = (&space_name(space), &self.semantics(t.cx));
        apply_entry_with(t, name, args, results, Words { space, semantics })
    }

    pub fn fence(self, t: &mut Translator) -> Result<()> {
        let (index, is_sequential) = (self.scope_index(t.cx), self.ordering == Ordering::Sequential);
        let is_former = !has(t.cx, "sm_70");
        let (name, semantics) = match self.scope {
            SyncScope::Thread | SyncScope::System if self.scope == SyncScope::Thread || is_sequential || is_former => {
                t.b.effect(if self.scope == SyncScope::Thread { Op::Barrier } else { Op::Fence }, &[]);
                return Ok(());
            }
            _ if is_former => ("fence.former", if index == 0 { ".cta" } else { ".gl" }),
            _ => (if is_sequential { "fence.full" } else { "fence.light" }, SCOPES[index]),
        };
        apply_entry_with(t, name, &[], &[], Words { space: "", semantics }).map(drop)
    }

    /// Does `access` between the fences that its instruction cannot stand for, and keeps other accesses on their sides.
    fn around<T>(self, t: &mut Translator, access: impl FnOnce(&mut Translator) -> Result<T>) -> Result<T> {
        let (is_former, is_ordered) = (!has(t.cx, "sm_70"), self.ordering != Ordering::Relaxed);
        if self.ordering == Ordering::Sequential || is_former && self.releases() {
            self.fence(t)?;
        } else if is_ordered {
            t.b.effect(Op::Barrier, &[]);
        }
        let done = access(t)?;
        if is_former && self.acquires() {
            self.fence(t)?;
        } else if is_ordered {
            t.b.effect(Op::Barrier, &[]);
        }
        Ok(done)
    }
}

/// A load or a store.
pub fn atomic_access(t: &mut Translator, inst: &ir::Inst, ordering: Ordering) -> Result<Parts> {
    let (mut order, is_load) = (Order::of(inst, Some(ordering)), matches!(inst.opcode, Opcode::Load(_)));
    let (pointer, ty) =
        if is_load { (inst.operands[0], inst.ty) } else { (inst.operands[1], t.cx.type_of(inst.operands[0])) };
    // Whatever else watches volatile memory lies outside any narrower scope.
    if inst.flags.contains(Flags::VOLATILE) {
        order.scope = SyncScope::System;
    }
    let kind = match (is_load, ordering) {
        (true, _) if order.acquires() => 1,
        (false, Ordering::Release) if order.releases() => 2,
        _ => 0,
    };
    let is_volatile = !has(t.cx, "sm_70") || kind == 0 && inst.flags.contains(Flags::VOLATILE);
    let way = if is_volatile { space::VOLATILE } else { atomic_way(kind, order.scope_index(t.cx)) };
    order.around(t, |t| {
        if t.cx.layout.bits(ty) == 128 {
            return wide_access(t, inst, pointer, ty, way);
        }
        t.state::<State>().way = way;
        let parts = expand(t, inst, &[]);
        t.state::<State>().way = 0;
        parts
    })
}

fn wide_access(t: &mut Translator, inst: &ir::Inst, pointer: ir::Value, ty: TypeId, way: u8) -> Result<Parts> {
    let (Opcode::Load(access) | Opcode::Store(access)) = inst.opcode else { unreachable!("it is an access") };
    if access.align.is_some_and(|align| align < 16) || t.cx.module.types.lanes(ty).is_some() {
        return Err(unsupported("an atomic access of 128 bits that is misaligned or to a vector"));
    }
    let (place, is_load) = (Address { align: 16, ..t.address(pointer)? }, matches!(inst.opcode, Opcode::Load(_)));
    let stored = if is_load { Parts::new() } else { t.value(inst.operands[0])? };
    match (plain_space(place.space), is_load) {
        (known @ ..=space::SHARED, _) => {
            let (name, results): (_, &[Ty]) =
                if is_load { ("atomic.load.i128", &[Ty::I64; 2]) } else { ("atomic.store.i128", &[]) };
            let words = Words { space: &space_name(known + way), semantics: "" };
            apply_entry_with(t, name, &[&[place.base], &stored[..]].concat(), results, words)
        }
        (_, true) => load(t, ty, place),
        (_, false) => store(t, ty, &stored, place).map(|()| Parts::new()),
    }
}

pub fn atomic_update(t: &mut Translator, inst: &ir::Inst, op: &str, order: Order) -> Result<Parts> {
    let pointer = inst.operands[0];
    // No other thread sees such memory, and no atomic instruction takes it.
    if space_of(t, pointer) == space::LOCAL {
        return composed_update(t, inst, op, &|t, ty, change| update_plainly(t, pointer, ty, change));
    }
    order.around(t, |t| match listed_update(t, inst, op, order)? {
        Some(old) => Ok(old),
        None if t.cx.layout.bits(inst.ty) == 128 && t.cx.module.types.lanes(inst.ty).is_none() => {
            wide_loop(t, inst, op, order)
        }
        None => {
            let address = loop_address(t, pointer, order)?;
            composed_update(t, inst, op, &|t, ty, change| retry_loop(t, &RETRY, address, ty, None, change))
        }
    })
}

pub fn atomic_exchange(t: &mut Translator, inst: &ir::Inst, order: Order) -> Result<Parts> {
    let pointer = inst.operands[0];
    if t.cx.layout.bits(t.cx.type_of(inst.operands[1])) == 128 {
        let (address, expected, new) =
            (generic_address(t, pointer)?, t.scalar(inst.operands[1])?, t.value(inst.operands[2])?);
        let (mut old, is_stored) = order.around(t, |t| wide_exchange(t, address, &expected.int(), &new, order))?;
        old.push(is_stored);
        return Ok(old);
    }
    compare_exchange(t, inst, &|t, [_, expected, new]| {
        let ty = t.b.ty(new);
        if space_of(t, pointer) == space::LOCAL {
            return update_plainly(t, pointer, ty, &|t, old| {
                let is_expected = t.b.binary(Op::Eq, old, expected);
                Ok(t.b.select(is_expected, new, old))
            });
        }
        order.around(t, |t| {
            if let Some(old) = listed_update(t, inst, "cmpxchg", order)? {
                return Ok(old[0]);
            }
            let address = loop_address(t, pointer, order)?;
            let old = retry_loop(t, &RETRY, address, ty, Some(expected), &|_, _| Ok(new))?;
            // One that fails has only loaded.
            if order.acquires() {
                Order { ordering: Ordering::Acquire, ..order }.fence(t)?;
            }
            Ok(old)
        })
    })
}

/// The old value, and whether it was the expected one.
fn wide_exchange(
    t: &mut Translator,
    address: Value,
    expected: &Int,
    new: &[Value],
    order: Order,
) -> Result<(Parts, Value)> {
    let args = [&[address], &expected.limbs[..], new].concat();
    let limbs = order.apply(t, "atomic.cmpxchg.i128", space::GENERIC, &args, &[Ty::I64; 2])?;
    let is_stored = int_compare(t.b, IntPredicate::Eq, &Int { bits: 128, limbs: limbs.clone() }, expected);
    Ok((limbs, is_stored))
}

/// It starts from a guess, which the first exchange corrects.
fn wide_loop(t: &mut Translator, inst: &ir::Inst, op: &str, order: Order) -> Result<Parts> {
    let (address, operand) = (generic_address(t, inst.operands[0])?, t.scalar(inst.operands[1])?);
    let [again, done] = [(); 2].map(|()| t.b.new_block());
    let (parts, guess) = (part_parameters(t, again, inst.ty)?, vec![t.b.constant(Ty::I64, 0); 2]);
    let old = t.cx.typed(inst.ty, parts);
    t.b.jump(Edge { args: guess, ..Edge::to(again, 1.0) });
    t.b.block = again;
    let new = if op == "xchg" { operand.parts } else { updated_scalar(t, op, [old.clone(), operand])? };
    let (found, is_stored) = wide_exchange(t, address, &old.int(), &new, order)?;
    t.b.branch(is_stored, Edge::to(done, 0.9), Edge { args: found.into_vec(), ..Edge::to(again, 0.1) });
    t.b.block = done;
    Ok(old.parts)
}

fn update_plainly(t: &mut Translator, pointer: ir::Value, ty: Ty, change: Change) -> Result<Value> {
    let place = address_of(t, pointer, ty.bytes().into(), 1, false)?;
    let old = load_piece(t, ty, place);
    let new = change(t, old)?;
    store_piece(t, new, place);
    Ok(old)
}

/// An atomic update by the table, if that has it. An entry for one space and one order comes before the general one.
fn listed_update(t: &mut Translator, inst: &ir::Inst, op: &str, order: Order) -> Result<Option<Parts>> {
    let (cx, pointer, ty) = (t.cx, inst.operands[0], t.cx.type_of(inst.operands[1]));
    let (types, known) = (&cx.module.types, plain_space(space_of(t, pointer)));
    let kind = match types[ty] {
        Type::Pointer(_) => format!("i{}", cx.layout.stored_bits(ty)),
        Type::Vector(lanes, lane) => format!("{}{lanes}", types.show(lane)),
        _ => types.show(ty),
    };
    let place = ["generic", "global", "cluster", "shared"].get(usize::from(known)).unwrap_or(&"generic");
    let special = format!("{op}.{kind}.{place}.{}", if order.acquires() { "acquire" } else { "relaxed" });
    let general = format!("atomic.{}.{kind}", if op == "sub" { "add" } else { op });
    let Some(name) = [&special, &general].into_iter().find(|name| Entry::available(cx, name).is_some()) else {
        return Ok(None);
    };
    let known = if known <= space::SHARED { known } else { space::GENERIC };
    let address = if known == space::GENERIC { generic_address(t, pointer)? } else { t.address(pointer)?.base };
    let mut args = [vec![address], register_arguments(t, &inst.operands[1..], 32)?].concat();
    if name == &special && order.releases() && order.ordering != Ordering::Sequential {
        order.fence(t)?;
    } else if name == &general && op == "sub" {
        let zero = t.b.constant_like(args[1], 0);
        args[1] = t.b.binary(Op::Sub, zero, args[1]);
    }
    if types.lanes(ty).is_some() && cx.layout.bits(ty) == 32 {
        let limbs = order.apply(t, name, known, &args, &[Ty::I32])?;
        return unpack(t, &Int { bits: 32, limbs }, ty).map(Some);
    }
    order.apply(t, name, known, &args, &part_types(cx, ty)?).map(Some)
}

fn generic_address(t: &mut Translator, pointer: ir::Value) -> Result<Value> {
    let place = t.address(pointer)?;
    Ok(convert_address(t.b, Op::InSpace, place.base, plain_space(place.space)))
}

fn loop_address(t: &mut Translator, pointer: ir::Value, order: Order) -> Result<Value> {
    t.state::<State>().order = Some(order);
    generic_address(t, pointer)
}
