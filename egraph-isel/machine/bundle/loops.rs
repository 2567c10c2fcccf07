//! Hands loops without inner labels to the processor's loop counter, where that saves a bundle in each round.

use super::dependences::WINDOW;
use super::for_speed;
use crate::machine::prelude::*;
use crate::target::HardwareLoop;

pub fn count_in_hardware(code: &mut Code, is_labelled: &[bool], isa: &Isa, bundler: &dyn Bundler) {
    let old = std::mem::take(&mut code.insts);
    // Where the last straight run starts, in the old code and in the new.
    let (mut run, mut moved_to, mut starts) = ((0, 0), Vec::new(), Vec::new());
    for (index, inst) in old.iter().enumerate() {
        run = if is_labelled[index] { (index, code.insts.len()) } else { run };
        moved_to.push(code.insts.len());
        let (mut inst, start) = (inst.clone(), BlockId::new(code.labels.len() + starts.len()));
        let closes_run = inst.operands.last().and_then(|operand| operand.as_label()).is_some_and(|label| {
            code.label_index(label) == run.0 && inst.flags.is_likely && index - run.0 < WINDOW / 2
        });
        let body = &old[run.0..index];
        if closes_run
            && body.iter().all(|inst| is_plain(inst, isa))
            && let Some(HardwareLoop { setup, end }) = bundler.hardware_loop(body, &inst, start)
            && bundles(body, &end, isa, bundler) < bundles(body, &inst, isa, bundler)
        {
            starts.push(run.1 + setup.len());
            code.insts.splice(run.1..run.1, setup);
            inst.operands.last_mut().into_iter().for_each(|label| *label = Operand::Label(start));
            inst.flags.is_likely = false;
            code.insts.push(end);
            run = (index + 1, code.insts.len() + 1);
        }
        code.insts.push(inst);
    }
    moved_to.push(code.insts.len());
    code.labels.iter_mut().flatten().for_each(|label| *label = moved_to[*label]);
    code.labels.extend(starts.into_iter().map(Some));
}

/// A callee or inline assembly may use the counter too. A branch can only leave the loop.
fn is_plain(inst: &Inst, isa: &Isa) -> bool {
    !inst.flags.is_written && matches!(inst.effect(isa), None | Some(Op::Load | Op::Store | Op::Branch))
}

/// How many bundles the last region of a loop takes with this ending.
fn bundles(body: &[Inst], ending: &Inst, isa: &Isa, bundler: &dyn Bundler) -> usize {
    let last = body.rsplit(|inst| inst.effect(isa) == Some(Op::Branch)).next().unwrap_or_default();
    let mut insts = Vec::new();
    for inst in last.iter().chain([ending]).filter(|inst| inst.record(isa).is_some()) {
        bundler.expand(inst.clone(), &mut Default::default(), &mut insts);
    }
    if insts.len() > WINDOW { 0 } else { for_speed::pack(&insts, isa, bundler).len() }
}
