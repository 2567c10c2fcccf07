//! The addresses of globals, of thread-local variables and of elements.

use crate::ir::{Attachment, ThreadModel};
use crate::translate::prelude::*;
use crate::translate::values::{by_lane, resize_int};

pub fn global_address(t: &mut Translator, id: GlobalId) -> Result<Value> {
    let global = &t.cx.module.globals[id];
    if global.emulates_thread_local {
        let control = fixed_address(t, id);
        return Ok(t.library_call("__emutls_get_address", &[&[control]], &[t.b.pointer])?[0]);
    }
    if let Some(model) = global.thread_local {
        return thread_address(t, id, model);
    }
    if global.name.starts_with("llvm.") {
        return Err(unsupported(format!("taking the address of `@{}`", global.name)));
    }
    Ok(fixed_address(t, id))
}

fn fixed_address(t: &mut Translator, id: GlobalId) -> Value {
    let global = &t.cx.module.globals[id];
    if let Some(shared) = t.cx.bases.get(&id) {
        let base = t.b.symbol(Op::Symbol, Symbol::Global(shared.global));
        return t.b.with(Op::Add, base, shared.distance);
    }
    t.b.symbol(if (t.lowering.needs_got)(t.cx, global) { Op::GotSymbol } else { Op::Symbol }, Symbol::Global(id))
}

pub fn element_pointer(t: &mut Translator, element: TypeId, inst: &ir::Inst) -> Result<Parts> {
    by_lane(t, inst, &inst.operands, &mut |t, args| Ok(one(offset_address(t, element, inst, args))))
}

/// The constant part is added last, where an access can absorb it.
fn offset_address(t: &mut Translator, mut ty: TypeId, inst: &ir::Inst, args: &[Scalar]) -> Value {
    let (mut address, mut offset) = (args[0].parts[0], 0u64);
    for (position, index) in args.iter().enumerate().skip(1) {
        let stride = match t.cx.module.types[ty] {
            _ if position == 1 => t.cx.layout.size(ty),
            Type::Array(_, element) | Type::Vector(_, element) => {
                let stride = t.cx.layout.offset(ty, 1);
                ty = element;
                stride
            }
            _ => {
                let field = t.cx.module.field_index(inst.operands[position]).unwrap_or(0);
                offset = offset.wrapping_add(t.cx.layout.offset(ty, field));
                ty = t.cx.module.types.member(ty, field).unwrap_or(ty);
                continue;
            }
        };
        let (index, constant) = (t.lowering.split_index)(t, inst.operands[position])
            .unwrap_or_else(|| (resize_int(t.b, &index.int(), t.b.pointer.bits(), Signedness::Signed).top(), 0));
        offset = offset.wrapping_add(constant.wrapping_mul(stride));
        if let Some(index) = t.b.function.constant(index) {
            offset = offset.wrapping_add(index.wrapping_mul(stride));
        } else {
            let scaled = if stride.is_power_of_two() {
                t.b.with(Op::Shl, index, stride.ilog2().into())
            } else {
                t.b.with(Op::Mul, index, stride)
            };
            address = t.b.binary(Op::Add, address, scaled);
        }
    }
    t.b.with(Op::Add, address, offset)
}

/// Whether a global lies at a fixed distance from the code, which an absolute symbol does not.
pub fn is_near(global: &Global) -> bool {
    global.binds_locally() && global.attachments.get(Attachment::Absolute).is_none()
}

/// For a target on which any address is an immediate, outside position-independent code.
pub fn needs_got_only_if_relocated(cx: &Context, global: &Global) -> bool {
    cx.position_independent && !is_near(global)
}

/// By the quicker of the model that the source asks for and the one that the kind of output allows.
pub fn thread_address(t: &mut Translator, id: GlobalId, asked: ThreadModel) -> Result<Value> {
    let global = &t.cx.module.globals[id];
    t.cx.frame_record().ok_or_else(|| unsupported(format!("the thread-local variable `@{}`", global.name)))?;
    let allowed = if t.cx.position_independent && t.cx.module.flag("PIE Level").is_none() {
        ThreadModel::Dynamic
    } else if global.is_defined() || global.binds_locally() {
        ThreadModel::LocalExec
    } else {
        ThreadModel::InitialExec
    };
    let symbol = Symbol::Global(id);
    Ok(match asked.max(allowed) {
        ThreadModel::LocalExec => t.b.symbol(Op::ThreadSymbol, symbol),
        ThreadModel::InitialExec => t.b.symbol(Op::GotThreadSymbol, symbol),
        ThreadModel::Dynamic => (t.lowering.dynamic_thread_local)(t, symbol)?,
    })
}

pub fn call_tls_get_addr(t: &mut Translator, symbol: Symbol) -> Result<Value> {
    let index = t.b.symbol(Op::ThreadIndex, symbol);
    Ok(t.library_call("__tls_get_addr", &[&[index]], &[t.b.pointer])?[0])
}
