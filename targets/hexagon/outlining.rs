//! How outlined routines are entered and left.

use super::target::Hexagon;
use crate::code::Operand::Immediate;
use crate::machine::prelude::*;
use crate::rules::Features;
use crate::target::Outlining;

/// That of `allocframe(#0)`.
const FRAME_DEPTH: u64 = 8;

pub fn outlining(hexagon: &Hexagon, features: Features, is_far: bool) -> Option<Outlining> {
    let (isa, conventions) = (hexagon.isa, &hexagon.conventions);
    if is_far && hexagon.has_long_calls {
        return None;
    }
    let forms = [["call", "tail"], ["call.far", "tail.far"], ["callr", "tailr"]];
    let tail_forms = Vec::from(forms.map(|[call, jump]| (isa.built_in(call), isa.built_in(jump))));
    let (call, tail_call) = tail_forms[0];
    let (base, saved) = (Some((conventions.frame_pointer, FRAME_DEPTH)), vec![(conventions.preserved[0], FRAME_DEPTH)]);
    // The ABI lets a linker's stub take r28 too.
    let spoiled = isa.registers.list(if is_far { "r14 r15 r28" } else { "r14 r15" });
    Some(Outlining {
        features,
        link: hexagon.word(31),
        call,
        tail_call,
        entry_bytes: 4,
        spoiled: spoiled.into_iter().map(|register| isa.registers.units(register)).collect(),
        ret: isa.built_in("return"),
        holders: isa.registers.list("r28 r13 r12 r11 r10 r9 r8"),
        return_through: isa.built_in("tailr"),
        tail_forms,
        enter: vec![hexagon.inst("allocframe", [Immediate(0)]).unwinding(Unwind::Frame { base, saved })],
        leave: vec![hexagon.inst("deallocframe", []).private().unwinding(Unwind::Leave(0))],
        leave_and_return: vec![Inst::new(hexagon.names.dealloc_return, []).private()],
        frame_bytes: 8,
        frame_depth: FRAME_DEPTH,
    })
}
