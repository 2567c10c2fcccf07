//! How outlined routines are entered and left.

use super::target::LoongArch;
use crate::code::Operand::{Immediate, Register as Reg};
use crate::machine::prelude::*;
use crate::rules::Features;
use crate::target::Outlining;

const FRAME_DEPTH: i64 = 16;

pub fn outlining(target: &LoongArch, features: Features, is_far: bool) -> Option<Outlining> {
    let (isa, sp, link) = (target.isa, target.stack_pointer(), target.conventions.preserved[0]);
    if is_far && isa.has(features, "extreme") {
        return None;
    }
    let long = if target.is_32_bit() { ["call30", "tail30"] } else { ["call36", "tail36"] };
    let forms = [["bl", "tail"], long, ["call-register", "tail-register"]];
    let tail_forms = Vec::from(forms.map(|[call, jump]| (isa.built_in(call), isa.built_in(jump))));
    let is_long = is_far && isa.has(features, "medium");
    let ((call, tail_call), word) = (tail_forms[usize::from(is_long)], u64::from(isa.pointer().bytes()));
    let access = |name| target.on_words(name, [Reg(link), sp, Immediate(FRAME_DEPTH - word as i64)]).private();
    let step = |bytes| target.on_words("addi.d", [sp, sp, Immediate(bytes)]);
    let enter = vec![
        step(-FRAME_DEPTH).unwinding(Unwind::based(target.conventions.stack_pointer, FRAME_DEPTH as u64)),
        access("st.d").unwinding(Unwind::Frame { base: None, saved: vec![(link, word)] }),
    ];
    let leave = vec![access("ld.d"), step(FRAME_DEPTH).unwinding(Unwind::Leave(0))];
    Some(Outlining {
        features,
        link,
        call,
        tail_call,
        entry_bytes: target.likely_size(&Inst::new(call, []), features),
        // A long jump goes through it, whether it enters a routine or ends one.
        spoiled: isa.registers.units(target.conventions.scratch[0]),
        ret: isa.built_in("ret"),
        holders: isa.registers.list("a2 a3 a4 a5 a6 a7 t7 t6 t5 t4 t3 t2 t1 t0 a1"),
        return_through: isa.built_in("tail-register"),
        tail_forms,
        enter,
        leave_and_return: [&leave[..], &[target.inst("ret", [])]].concat(),
        leave,
        frame_bytes: 20,
        frame_depth: FRAME_DEPTH as u64,
    })
}
