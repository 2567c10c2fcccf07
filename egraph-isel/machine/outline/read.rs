//! Turns a function's code into items.

use super::liveness::liveness;
use super::program::{Body, BodyId, Item, Kind, Label, Program, Role};
use crate::ir::GlobalId;
use crate::machine::prelude::*;
use crate::scalar::{FunctionInfo, OUTGOING};

/// More branches than can lie in one sequence.
const ADDRESSED: u32 = 1 << 16;

/// The code gives up its instructions.
pub fn add_function(program: &mut Program, id: GlobalId, code: &mut Code) {
    let (body, start) = (BodyId::new(program.bodies.len()), program.items.len());
    let label_at =
        Vec::from_iter(code.labelled().into_iter().map(|is_labelled| is_labelled.then(|| program.new_label(0))));
    let labels = Vec::from_iter(code.labels.iter().map(|&index| label_at[index?]));
    let addressed = Vec::from_iter(code.addressed_labels().filter_map(|label| label_at[code.label_index(label)]));
    addressed.iter().for_each(|&label| program.label_uses[label] = ADDRESSED);
    let symbols = Vec::from_iter(code.info.symbols.iter().map(|symbol| program.symbol(symbol)));
    let (mut rows, mut row) = (std::mem::take(&mut code.rows).into_iter().flatten(), 0);
    let insts = std::mem::take(&mut code.insts).into_iter().chain([Inst::pseudo(Opcode::Jump)]);
    for (mut inst, &label) in insts.zip(&label_at) {
        let (source, mut target) = (std::mem::take(&mut inst.source), None::<Label>);
        for operand in &mut inst.operands {
            match operand {
                Operand::Symbol(symbol, _) => *symbol = symbols[*symbol],
                Operand::Label(block) => target = label_at[code.label_index(std::mem::take(block))],
                _ => {}
            }
        }
        target.into_iter().for_each(|target| program.label_uses[target] += 1);
        inst.flags.is_ordered = code.info.has_ordered_accesses && is_public_access(&inst, program);
        if let Some(own) = rows.next().filter(|own| *own != program.rows[row]) {
            row = program.rows.insert_full(own).0;
        }
        let (shape, live, row) = (program.shape(inst), BitSet::default(), row as u32);
        let (needs_link, uses_stack, is_pinned) = Default::default();
        program.items.push(Item { shape, body, source, label, target, live, row, needs_link, uses_stack, is_pinned });
    }
    let items = start..program.items.len();
    let holder = link_holder(program, &program.items[items.clone()]);
    let live = liveness(program, items.clone(), &addressed);
    items.clone().zip(live).for_each(|(index, live)| describe(program, index, live, holder, &code.info));
    let FunctionInfo { unwinds, has_ordered_accesses, .. } = code.info;
    let isa = program.setting.machine.isa();
    let unpaid_moves =
        1 + items.clone().filter(|&index| program.shape_at(index).inst.effect(isa) == Some(Op::TailCall)).count()
            as i32;
    let role = Role::Function { labels, holder, unpaid_moves };
    program.bodies.push(Body { items, role, user: id, unwinds, has_ordered_accesses });
}

fn is_public_access(inst: &Inst, program: &Program) -> bool {
    !inst.flags.is_private && matches!(inst.effect(program.setting.machine.isa()), Some(Op::Load | Op::Store))
}

/// A register that can keep the return address throughout, if nothing overwrites that.
fn link_holder(program: &Program, items: &[Item]) -> Option<Register> {
    let (machine, how) = (program.setting.machine, program.setting.shared);
    let units = |register| machine.isa().registers.units(register);
    let shapes = || items.iter().map(|item| &program.shapes[item.shape]);
    let is_leaf = |inst: &Inst| !inst.is(how.ret) || inst.flags.guard.is_none() && !inst.flags.is_hot;
    if !shapes().all(|shape| is_leaf(&shape.inst) && !shape.writes.intersects(units(how.link))) {
        return None;
    }
    let reads_link = |inst: &Inst| machine.reads(inst).intersects(units(how.link));
    let has_frame = |item: &Item| program.rows[item.row as usize].saves(units(how.link), machine.isa());
    if shapes().any(|shape| reads_link(&shape.inst)) || items.iter().any(has_frame) {
        return None;
    }
    let taken: BitSet = shapes().map(|shape| shape.reads | shape.writes).collect();
    let free = program.temporaries.without(taken | how.spoiled);
    how.holders.iter().copied().find(|&register| free.includes(units(register)))
}

fn describe(program: &mut Program, index: usize, live: [BitSet; 2], holder: Option<Register>, info: &FunctionInfo) {
    let (machine, how, [before, after]) = (program.setting.machine, program.setting.shared, live);
    let (isa, conventions, shape) = (machine.isa(), machine.conventions(), program.shape_at(index));
    let units = |register| isa.registers.units(register);
    let (link, touched) = (units(how.link), shape.reads | shape.inst.own_writes(isa));
    let is_link_saved = program.rows[program.items[index].row as usize].saves(link, isa);
    let needs_link = match shape.kind {
        Kind::Call => before.intersects(link),
        _ => (before | after | touched).intersects(link),
    };
    let has_record = conventions.frame_record.is_some_and(|record| record.is_implied);
    let frame = units(conventions.stack_pointer)
        | if has_record { units(conventions.frame_pointer) } else { BitSet::default() };
    let uses_stack = touched.intersects(frame)
        || info.has_dynamic_stack
        || shape.kind == Kind::Call && info.slots[OUTGOING].size > 0
        || shape.inst.effect(isa) == Some(Op::StackPointer);
    let passed = match shape.kind {
        // The target of an indirect call may have any name.
        Kind::Call | Kind::Exit => {
            let arguments: BitSet = shape.inst.inputs().iter().map(|input| units(input.1)).collect();
            before.without(shape.reads) | arguments | after
        }
        _ => after,
    };
    let is_pinned = shape.token.is_none() || (before | after).intersects(how.spoiled);
    let live = passed | holder.map(units).unwrap_or_default();
    let needs_link = needs_link || info.unwinds && !is_link_saved;
    program.items[index] = Item { live, needs_link, uses_stack, is_pinned, ..program.items[index] };
}
