//! The chain of frames that a program or an unwinder may follow.

use crate::scalar::INCOMING;
use crate::translate::prelude::*;

/// Decides what others can learn of this function's frame.
pub fn choose_record(t: &mut Translator) {
    let (Some(record), attributes) = (t.cx.frame_record(), &t.cx.source.signature.attributes) else { return };
    t.b.function.info.patchable_entry = attributes.nops("patchable-function-entry");
    let may_throw = !attributes.traits.contains(Traits::NO_UNWIND) || t.cx.source.personality.is_some();
    t.b.function.info.unwinds = may_throw || attributes.traits.contains(Traits::UNWIND_TABLE);
    // Assembly may add to the function's entry in the unwind table, or write one of its own.
    let texts = t.cx.source.insts().filter_map(|inst| match t.cx.module.constant(*inst.operands.first()?)? {
        ConstKind::Assembly(assembly) if t.cx.is_verbatim => Some(&assembly.template),
        _ => None,
    });
    let has = |directive| texts.clone().any(|text| text.contains(directive));
    let is_naked = attributes.traits.contains(Traits::NAKED);
    if has(".cfi_") || is_naked {
        t.b.function.info.unwinds = has(".cfi_") && !has(".cfi_startproc");
    }
    if is_naked {
        return;
    }
    let mut insts = t.cx.source.blocks.iter().flat_map(|block| &block.insts);
    let is_needed = match attributes.get("frame-pointer") {
        _ if record.is_implied => false,
        Some("all") => true,
        // Reserving the register is a part of keeping the pointer in it.
        Some("reserved" | "non-leaf" | "non-leaf-no-reserve") => insts.any(|inst| t.cx.is_real_call(inst)),
        _ => false,
    };
    let info = &mut t.b.function.info;
    if t.cx.source.returns_to_handler {
        info.handler_registers = t.cx.abi.handler_registers();
    }
    info.has_frame_pointer |= is_needed;
}

/// The frame pointer so many calls up, or the return address that is kept there.
pub fn frame_address(t: &mut Translator, depth: ir::Value, wants_return: bool) -> Result<Value> {
    let record = t.cx.frame_record().ok_or_else(|| unsupported("on this target, the address of a frame"))?;
    let depth = t.cx.module.integer(depth).filter(|&depth| depth <= DEEPEST_FRAME);
    let depth = depth.ok_or_else(|| unsupported(format!("a depth that is no constant up to {DEEPEST_FRAME}")))?;
    let info = &mut t.b.function.info;
    info.has_frame_pointer = true;
    let saved_arguments = info.slots[INCOMING].size.next_multiple_of(8) as i32;
    let frame = t.b.slot(INCOMING, -saved_arguments - record.depth);
    let steps = std::iter::repeat_n(record.link, depth as usize).chain(wants_return.then_some(record.return_address));
    Ok(steps.fold(frame, |frame, offset| {
        let place = t.b.with(Op::Add, frame, offset as u64);
        t.b.compute(Op::Load, t.b.pointer, &[place])
    }))
}

const DEEPEST_FRAME: u64 = 1024;
