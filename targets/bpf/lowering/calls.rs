//! Intrinsics, atomic updates, and the arguments that a verifier checks.

use super::memory::memory_compare;
use crate::ir::IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use crate::ir::{Extension, LocalId};
use crate::translate::prelude::*;
use crate::translate::{CallSite, atomic_instruction, call_routine, int_compare, no_library};

/// LLVM numbers its predicates from 32, in this order.
const PREDICATES: [IntPredicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];

fn is_intrinsic(callee: &Global, name: &str) -> bool {
    callee.name.strip_prefix("llvm.bpf.").is_some_and(|rest| rest.split('.').next() == Some(name))
}

pub fn own_call(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let Some(callee) = t.cx.callee(inst) else { return Ok(None) };
    let misused = || Fault::nowhere("the types of this intrinsic do not fit it");
    match inst.operands[1..] {
        [_, value] if is_intrinsic(callee, "passthrough") && t.cx.type_of(value) == inst.ty => t.value(value).map(Some),
        [predicate, left, right]
            if is_intrinsic(callee, "compare")
                && t.cx.type_of(left) == t.cx.type_of(right)
                && inst.ty == Types::BOOL =>
        {
            let predicate =
                t.cx.module.integer(predicate).and_then(|number| PREDICATES.get(number.checked_sub(32)? as usize));
            let (left, right) = (t.scalar(left)?.int(), t.scalar(right)?.int());
            let (Some(&predicate), 1..) = (predicate, left.bits) else { return Err(misused()) };
            Ok(Some(one(int_compare(t.b, predicate, &left, &right))))
        }
        _ if is_intrinsic(callee, "passthrough") || is_intrinsic(callee, "compare") => Err(misused()),
        _ if callee.intrinsic == Some(Intrinsic::VaStart) => {
            Err(unsupported("`llvm.va_start` outside a variadic function"))
        }
        _ if ["memcmp", "bcmp"].contains(&&*callee.name) && !callee.is_defined() => memory_compare(t, inst),
        _ => Ok(None),
    }
}

/// There is no library, but the module may define the routine itself.
pub fn call_own_routine(t: &mut Translator, name: &str, arguments: &[&[Value]], results: &[Ty]) -> Result<Parts> {
    let is_it = |global: &Global| global.name == name && global.function().is_some() && global.is_defined();
    if !t.cx.module.globals.iter().any(is_it) || t.cx.module.globals[t.cx.id].name == name {
        return Err(no_library(
            name,
            "define it in the module, or give copies a constant length, and avoid floats and 128-bit division",
        ));
    }
    call_routine(t, name, arguments, results)
}

pub fn atomic_update(t: &mut Translator, inst: &ir::Inst, ordering: Option<Ordering>) -> Result<Parts> {
    let can_fetch = t.cx.isa.has(t.cx.features, "jmp32");
    let has_silent_form = matches!(&inst.opcode, Opcode::AtomicUpdate(operation, _) if &**operation != "xchg");
    // An update orders other accesses only in the form that yields the old value.
    let fetches = t.cx.uses.count(inst) > 0 || !has_silent_form || can_fetch && ordering != Some(Ordering::Relaxed);
    if fetches && !can_fetch {
        let warning = Fault::at(inst.offset, "this atomic update yields the old value, which the processor cannot");
        let help = "it needs `-mcpu=v3` and Linux 5.12; an update whose result is unused does not";
        t.b.function.info.warnings.push(warning.help(help));
    }
    atomic_instruction(t, inst, fetches)
}

pub fn adjust_call(cx: &Context, inst: &ir::Inst, site: &mut CallSite) {
    let callee = cx.callee(inst);
    (site.is_direct, site.yields_number) = (true, matches!(cx.module.types[inst.ty], Type::Int(_)));
    // The kernel's functions do not extend their results, and a verifier follows only local ones.
    if !callee.is_some_and(Global::is_local) {
        site.result.extension = None;
    }
    let checks_bounds = !callee.is_some_and(Global::is_defined) && cx.subtarget.narrowest_compared == Ty::I32;
    let is_single = |ty: TypeId| matches!(cx.module.types[ty], Type::Pointer(_) | Type::Int(..=64));
    for (index, (value, attributes)) in site.arguments.iter_mut().enumerate() {
        if attributes.extension.is_some() || attributes.by_value.is_some() {
            continue;
        }
        if let Some(ConstKind::Undefined) = cx.module.constant(*value) {
            // A verifier checks even an unused argument against its type, and mostly that is the caller's own context.
            let has_context = !cx.source.signature.params.is_empty() && is_single(cx.source.locals[0]);
            if index == 0 && has_context && is_single(cx.type_of(*value)) {
                *value = ir::Value::Local(LocalId(0));
            }
        } else if let Some(whole) = untested_whole(cx, *value) {
            *value = whole;
        } else if checks_bounds && cx.module.types[cx.type_of(*value)] == Type::Int(32) {
            // A verifier checks the bounds of the whole register, though the program tests only its low half.
            attributes.extension = Some(Extension::Zero);
        }
    }
}

/// The word that an argument is cut from, if nothing can have shown a verifier bounds of either.
fn untested_whole(cx: &Context, argument: ir::Value) -> Option<ir::Value> {
    let cut = cx.uses.sole_definition(argument).filter(|cut| matches!(cut.opcode, Opcode::Cast(CastOp::Trunc)))?;
    let mut whole = cx.uses.sole_definition(cut.operands[0])?;
    if cx.callee(whole).is_some_and(|callee| is_intrinsic(callee, "passthrough")) {
        whole = cx.uses.sole_definition(*whole.operands.get(2)?)?;
    }
    (matches!(whole.opcode, Opcode::Load(_)) && cx.module.types[whole.ty] == Type::Int(64)).then(|| cut.operands[0])
}
