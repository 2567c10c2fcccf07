//! The stack protector: a copy of a secret above a function's objects, which is checked before it returns.

use crate::ir::Meta;
use crate::translate::memory::{load_piece, stack_object, store_piece};
use crate::translate::prelude::*;

/// Under `ssp`, a shorter array of bytes is no buffer unless the function says so.
const SHORTEST_BUFFER: u64 = 8;
const FAILS: f32 = 1.0 / 65536.0;

/// Whether a type holds an array: any, or else one of at least so many bytes.
fn holds_array(cx: &Context, ty: TypeId, bytes: Option<u64>) -> bool {
    let (mut pending, mut seen) = (vec![ty], Set::default());
    while let Some(ty) = pending.pop() {
        match cx.module.types[ty] {
            Type::Array(count, element)
                if bytes.is_none_or(|least| count >= least && cx.module.types[element] == Type::Int(8)) =>
            {
                return true;
            }
            Type::Array(_, element) => pending.push(element),
            Type::Struct { ref fields, .. } if seen.insert(ty) => pending.extend(fields.iter()),
            _ => {}
        }
    }
    false
}

fn needs_guard(cx: &Context) -> bool {
    let attributes = &cx.source.signature.attributes;
    let is_strong = attributes.traits.contains(Traits::PROTECT_OBJECTS);
    if !is_strong && !attributes.traits.contains(Traits::PROTECT_BUFFERS) {
        return attributes.traits.contains(Traits::PROTECT_ALWAYS);
    }
    let shortest = attributes.get("stack-protector-buffer-size").and_then(|size| size.parse().ok());
    let bytes = (!is_strong).then_some(shortest.unwrap_or(SHORTEST_BUFFER));
    let is_object =
        |&value: &ir::Value| cx.uses.definition(value).is_some_and(|own| matches!(own.opcode, Opcode::Alloca { .. }));
    let is_exposed = |inst: &ir::Inst| match inst.opcode {
        Opcode::Alloca { element, .. } => {
            inst.operands.iter().any(|&count| cx.module.integer(count) != Some(1)) || holds_array(cx, element, bytes)
        }
        Opcode::Load(_) => false,
        Opcode::Store(_) => is_strong && is_object(&inst.operands[0]),
        _ => is_strong && cx.called_intrinsic(inst) != Some(Intrinsic::Ignored) && inst.operands.iter().any(is_object),
    };
    attributes.traits.contains(Traits::PROTECT_ALWAYS)
        || cx.source.blocks.iter().flat_map(|block| &block.insts).any(is_exposed)
}

fn volatile_address(b: &Builder, base: Value) -> Address {
    Address { volatile: true, ..Address::new(base, b.pointer.bytes().into()) }
}

fn guard_value(t: &mut Translator) -> Value {
    let address = t.b.symbol(Op::GotSymbol, Symbol::Library("__stack_chk_guard".into()));
    load_piece(t, t.b.pointer, volatile_address(t.b, address))
}

pub fn set_guard(t: &mut Translator) -> Result<()> {
    if !needs_guard(t.cx) || t.cx.source.signature.attributes.traits.contains(Traits::NAKED) {
        return Ok(());
    }
    if t.cx.frame_record().is_none() {
        return Err(unsupported("on this target, a stack protector").help("compile with `-fno-stack-protector`"));
    }
    if matches!(t.cx.module.flag("stack-protector-guard"), Some(Meta::Text(place)) if &**place != "global") {
        return Err(unsupported("a stack protector whose guard is not `__stack_chk_guard`"));
    }
    let bytes = t.b.pointer.bytes().into();
    let (slot, secret) = (stack_object(t, bytes, bytes)?, guard_value(t));
    t.b.function.info.guard = t.b.function.object(slot);
    store_piece(t, secret, volatile_address(t.b, slot));
    t.frame.guard = Some((slot, None));
    Ok(())
}

pub fn check_guard(t: &mut Translator) -> Result<()> {
    let Some((slot, known)) = t.frame.guard else { return Ok(()) };
    let (copy, secret) = (load_piece(t, t.b.pointer, volatile_address(t.b, slot)), guard_value(t));
    let (intact, broken) = (t.b.new_block(), known.unwrap_or_else(|| t.b.new_block()));
    let is_intact = t.b.binary(Op::Eq, copy, secret);
    t.b.branch(is_intact, Edge::to(intact, 1.0), Edge::to(broken, FAILS));
    if known.is_none() {
        (t.b.block, t.frame.guard) = (broken, Some((slot, Some(broken))));
        t.library_call("__stack_chk_fail", &[], &[])?;
    }
    t.b.block = intact;
    Ok(())
}
