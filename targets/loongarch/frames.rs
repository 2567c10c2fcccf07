//! The routines that save and restore registers for many functions.
//!
//! A function saves the first registers of one list at the top of its frame, in steps of 16 bytes. Each count of steps has
//! a label in both routines. To save, the function passes its return address in `t6`, and the routine keeps the frame's top in `t7`.

use std::sync::Arc;

use super::target::LoongArch;
use crate::code::Operand::{Immediate, Label, Register as Reg};
use crate::code::{Fixed, Frame, Row};
use crate::machine::prelude::*;
use crate::scalar::{FrameRoutine, FunctionInfo, Symbol};

const STEP: u64 = 16;
/// More than the list has.
const MOST_STEPS: u64 = 8;

/// The list, each with its depth below the top of the frame.
fn saves(target: &LoongArch) -> Vec<(Register, u64)> {
    let word = u64::from(target.isa.pointer().bytes());
    target.shared_saves.iter().copied().zip((1..).map(|count| count * word)).collect()
}

/// The largest frames come first.
fn label(depth: u64) -> BlockId {
    BlockId::new((MOST_STEPS - depth.div_ceil(STEP)) as usize)
}

/// Where an entry joins the stores.
fn stores(depth: u64) -> BlockId {
    BlockId::new(label(depth).index() + MOST_STEPS as usize)
}

/// Every frame but the smallest saves the registers that these go to.
pub fn argument_copies(target: &LoongArch) -> Vec<(Register, Register)> {
    target.shared_saves[1..=3].iter().copied().zip(target.integer_arguments.iter().copied()).collect()
}

pub fn shared_saves(target: &LoongArch, written: BitSet) -> Vec<Register> {
    let all = saves(target);
    let last = all.iter().rfind(|saved| target.isa.registers.units(saved.0).intersects(written)).unwrap_or(&all[0]);
    all.iter().filter(|saved| saved.1 <= last.1.next_multiple_of(STEP)).map(|saved| saved.0).collect()
}

/// How much of a frame the routines make.
pub fn shared_depth(frame: &Frame) -> i64 {
    frame.saved[..frame.shared].last().map_or(0, |last| last.1.next_multiple_of(STEP)) as i64
}

/// The call of a routine, or the jump to it.
fn enter(kind: FrameRoutine, frame: &Frame, info: &mut FunctionInfo) -> Inst {
    let routines = info.frame_routines.expect("the frame is a shared one");
    let symbol = info.symbol(Symbol::Block(routines.hosts[kind as usize], label(shared_depth(frame) as u64)));
    Inst::new(if kind == FrameRoutine::Restore { routines.jump } else { routines.call }, [Operand::Symbol(symbol, 0)])
}

pub fn call_save(target: &LoongArch, frame: &Frame, info: &mut FunctionInfo) -> Vec<Inst> {
    if frame.shared == 0 {
        return Vec::new();
    }
    let ([holder, _], link) = (target.frame_temporaries, target.conventions.preserved[0]);
    let entered = Unwind::Enter { depth: shared_depth(frame) as u64, saved: frame.saved[..frame.shared].into() };
    let copied = target.integer_arguments.iter().take(info.frame_routines.map_or(0, |routines| routines.copies));
    let inputs = copied.chain([&holder]).map(|&register| (Virtual::default(), register)).collect();
    let fixed = Some(Box::new(Fixed { inputs, ..Fixed::default() }));
    vec![
        target.inst("move", [Reg(holder), Reg(link)]).unwinding(Unwind::Link(Some(holder))),
        Inst { fixed, ..enter(FrameRoutine::Save, frame, info) }.unwinding(entered),
    ]
}

/// Ends with `exit`, or with what takes its place.
pub fn restore(target: &LoongArch, frame: &Frame, info: &mut FunctionInfo, exit: &Inst) -> Vec<Inst> {
    if exit.effect(target.isa) == Some(Op::Return) {
        return vec![Inst {
            fixed: exit.fixed.clone(),
            source: exit.source,
            ..enter(FrameRoutine::Restore, frame, info)
        }];
    }
    vec![enter(FrameRoutine::RestoreForTailCall, frame, info).unwinding(Unwind::Leave(0)), exit.clone()]
}

struct Builder<'a> {
    target: &'a LoongArch<'a>,
    code: Code,
    row: Arc<Row>,
}

impl<'a> Builder<'a> {
    fn new(target: &'a LoongArch<'a>) -> Self {
        let code = Code { labels: vec![None; 2 * MOST_STEPS as usize], ..Code::new(FunctionInfo::default()) };
        Self { target, code, row: Row::at_entry(target.conventions.stack_pointer) }
    }

    fn place(&mut self, label: BlockId, base: (Register, u64), saved: &[(Register, u64)]) {
        self.code.labels[label] = Some(self.code.insts.len());
        self.row = Arc::new(Row { base, saved: saved.into(), link: None });
    }

    fn push(&mut self, inst: Inst) {
        let after = self.row.clone().after(&inst, self.target.conventions.stack_pointer);
        self.code.rows.push(Some(std::mem::replace(&mut self.row, after)));
        self.code.insts.push(inst);
    }

    /// Saves the registers down to `depth`, copies the arguments and returns.
    fn store_all(&mut self, depth: u64, base: (Register, u64), copies: usize) {
        let (target, all) = (self.target, saves(self.target));
        let own = &all[..all.partition_point(|saved| saved.1 <= depth)];
        let copied = &own[1..own.len().min(1 + copies)];
        for (index, &(register, depth)) in own.iter().enumerate().rev() {
            if depth % STEP == 0 && base.1 == 0 {
                self.place(stores(depth), base, &[]);
            }
            let value = if index == 0 { target.frame_temporaries[0] } else { register };
            let store =
                target.on_words("st.d", [Reg(value), Reg(base.0), Immediate(base.1 as i64 - depth as i64)]).private();
            self.push(if index == 0 {
                store.unwinding(Unwind::Frame { base: None, saved: copied.into() })
            } else {
                store
            });
        }
        for (saved, &argument) in copied.iter().zip(&target.integer_arguments) {
            self.push(target.inst("move", [Reg(saved.0), Reg(argument)]));
        }
        self.push(target.inst("ret", []));
    }

    fn move_stack(&self, bytes: i64) -> Inst {
        let sp = self.target.stack_pointer();
        self.target.on_words("addi.d", [sp, sp, Immediate(bytes)])
    }
}

/// The depths that are asked for, the greatest first.
fn depths(target: &LoongArch, is_named: &dyn Fn(BlockId) -> bool) -> Vec<u64> {
    let deepest = saves(target).last().map_or(0, |last| last.1.div_ceil(STEP));
    (1..=deepest).rev().map(|steps| steps * STEP).filter(|&depth| is_named(label(depth))).collect()
}

/// Each entry makes its frame and joins one run of stores, after which the first `copies` saved registers get the
/// arguments. The smallest frame has its own run, since it saves too few for that.
pub fn save_routines(target: &LoongArch, is_named: &dyn Fn(BlockId) -> bool, copies: usize) -> Option<Code> {
    let (depths, mut b) = (depths(target, is_named), Builder::new(target));
    let ([_, top], sp) = (target.frame_temporaries, target.conventions.stack_pointer);
    let deepest = *depths.first()?;
    for &depth in &depths {
        b.place(label(depth), (sp, 0), &[]);
        b.code.shared.push(label(depth));
        if depth == STEP || depths.iter().filter(|&&other| other > STEP).count() == 1 {
            b.push(b.move_stack(-(depth as i64)).unwinding(Unwind::based(sp, depth)));
            b.store_all(depth, (sp, depth), copies);
            continue;
        }
        b.push(target.inst("move", [Reg(top), Reg(sp)]).unwinding(Unwind::based(top, 0)));
        b.push(b.move_stack(-(depth as i64)));
        if depth == deepest {
            b.store_all(depth, (top, 0), copies);
        } else {
            b.push(target.inst("b", [Label(stores(depth))]));
        }
    }
    Some(b.code)
}

/// Each entry takes down one step, and falls into the next. An unwinder takes them for the function itself.
pub fn restore_routines(target: &LoongArch, is_named: &dyn Fn(BlockId) -> bool, kind: FrameRoutine) -> Option<Code> {
    let (depths, all, mut b) = (depths(target, is_named), saves(target), Builder::new(target));
    let (sp, way_back) = (target.conventions.stack_pointer, target.scratch());
    let within = |depth: u64| &all[..all.partition_point(|saved| saved.1 <= depth)];
    for (index, &depth) in depths.iter().enumerate() {
        let next = depths.get(index + 1).copied().unwrap_or(0);
        b.place(label(depth), (sp, depth), within(depth));
        b.code.shared.push(label(depth));
        if next == 0 && kind == FrameRoutine::RestoreForTailCall {
            b.push(target.inst("move", [way_back, Reg(all[0].0)]));
        }
        for &(register, own) in within(depth)[within(next).len()..].iter().rev() {
            b.push(target.on_words("ld.d", [Reg(register), Reg(sp), Immediate((depth - own) as i64)]).private());
        }
        b.push(
            b.move_stack((depth - next) as i64).unwinding(Unwind::Enter { depth: next, saved: within(next).into() }),
        );
    }
    b.push(match kind {
        FrameRoutine::RestoreForTailCall => target.inst("tail-register", [way_back]).private(),
        _ => target.inst("ret", []),
    });
    (!depths.is_empty()).then_some(b.code)
}
