//! The body of a function: its registers, and its blocks with the fewest branches.

use super::operands::{Speller, Subject};
use crate::code::{Block, Inst, MachineFunction, Opcode, Operand};
use crate::debug::Outline;
use crate::emit::Place;
use crate::ir::GlobalId;
use crate::machine;
use crate::ops::Op;
use crate::rules::Isa;
use crate::scalar::Goal;
use crate::support::{BlockId, Map, Result, Set};
use crate::target::Unverified;
use crate::targets::ptx::processors::Demands;
use crate::targets::ptx::transfer::{Transfer, space};

/// A side of a branch with at most so many instructions is predicated.
const LONGEST_SIDE: usize = 4;
/// ptxas expands a larger instruction, such as a division, into code that it cannot predicate well.
const DEAREST_GUARDED: u32 = 10;
const GENERIC_PARAMETERS: (&[&str], &str) = (&["sm_70", "ptx77"], "the generic address of a parameter");

struct Writer<'a> {
    function: &'a MachineFunction,
    isa: &'a Isa,
    speller: Speller<'a>,
    /// The lines of each block that is written.
    lines: Vec<(BlockId, Vec<String>)>,
    is_labelled: Vec<bool>,
    outlives_block: Vec<bool>,
    places: &'a Map<u32, Place>,
    /// For a debugger: the offset in the IR after each label that it may need.
    marks: Option<(GlobalId, Vec<u32>)>,
}

pub fn write(
    subject: Subject,
    mut function: MachineFunction,
    places: &Map<u32, Place>,
    mentioned: &mut [bool],
    demands: &mut Demands,
) -> Result<(String, Outline)> {
    let isa = subject.isa;
    note_demands(&function, isa, demands)?;
    number_tables(&mut function, isa);
    let constants = take_constants(&mut function, isa);
    shield_tables_of_bits(&mut function, &constants, isa);
    function.simplify(isa);
    // ptxas orders blocks anew, so only the number of branches matters.
    function.info.goal = Goal::Size;
    let cfg = function.cfg();
    let function = &function;
    let speller = Speller::new(subject, function, &constants);
    let (is_labelled, outlives_block) = (vec![false; function.blocks.len()], live_across_blocks(function, isa));
    let marks = subject.is_debugged.then(|| (subject.id, vec![0]));
    let mut writer = Writer { function, isa, speller, places, lines: Vec::new(), is_labelled, outlives_block, marks };
    let is_lone = |side: BlockId| cfg.predecessors[side].len() == 1;
    let sides: Vec<Option<usize>> =
        function.blocks.iter().map(|block| writer.predicated_side(block, is_lone)).collect();
    let mut is_absorbed = vec![false; sides.len()];
    for &id in &cfg.order {
        sides[id].into_iter().for_each(|edge| is_absorbed[function.blocks[id].edges[edge].target] = true);
    }
    let order: Vec<BlockId> =
        machine::chain(function, isa, &Unverified).into_iter().filter(|&id| !is_absorbed[id]).collect();
    for (place, &id) in order.iter().enumerate() {
        writer.block(id, sides[id], order.get(place + 1).copied())?;
    }
    let mut code = String::new();
    for (id, lines) in &writer.lines {
        code.extend(writer.is_labelled[*id].then(|| format!("{}:\n", label(*id))));
        lines.iter().for_each(|line| code += &format!("\t{}\n", line.replace('\n', "\n\t")));
    }
    let sources = writer.marks.map(|marks| marks.1).unwrap_or_default();
    if subject.is_debugged {
        code = format!("{}:\n{code}{}:\n", mark(subject.id, 0), mark(subject.id, sources.len()));
    }
    let outline = Outline { sources, offsets: writer.speller.offsets.clone(), notes: function.info.notes.clone() };
    Ok((format!("{{\n{}{code}}}\n", writer.speller.finish(mentioned)), outline))
}

/// Selection has seen to it that the processor has its instructions, but the module's version must cover them too.
fn note_demands(function: &MachineFunction, isa: &Isa, demands: &mut Demands) -> Result<()> {
    for inst in function.blocks.iter().flat_map(|block| &block.insts) {
        let assembly =
            if let Opcode::Assembly(index) = inst.opcode { function.info.assemblies.get(index as usize) } else { None };
        let names_parameter = inst.operands.last() == Some(&Operand::Immediate(space::PARAMETER.into()));
        match (inst.record(isa), assembly.and_then(Transfer::of)) {
            (_, Some(Transfer::Entry { needs, .. })) => demands.made = demands.made.with(*needs),
            (_, Some(Transfer::ParameterAddress { is_generic: true, .. })) => {
                demands.add(GENERIC_PARAMETERS.0, GENERIC_PARAMETERS.1)?
            }
            (Some(record), _) if names_parameter && record.name.starts_with("cvta") => {
                demands.add(GENERIC_PARAMETERS.0, GENERIC_PARAMETERS.1)?
            }
            (Some(record), _) => demands.made = demands.made.with(record.requires),
            _ => {}
        }
    }
    Ok(())
}

/// The registers whose value some block reads without having written it.
fn live_across_blocks(function: &MachineFunction, isa: &Isa) -> Vec<bool> {
    let (mut is_live, mut written_in) = (vec![false; function.banks.len()], vec![None; function.banks.len()]);
    for (id, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            inst.virtual_uses(isa).for_each(|own| is_live[own] |= written_in[own] != Some(id));
            inst.virtual_defs(isa).for_each(|own| written_in[own] = Some(id));
        }
    }
    is_live
}

pub fn mark(function: GlobalId, number: usize) -> String {
    format!("$M{}_{number}", function.0)
}

fn label(block: BlockId) -> String {
    format!("$L{}", block.0)
}

/// Gives each jump the number of its table, while the blocks that it lands on are still its own.
fn number_tables(function: &mut MachineFunction, isa: &Isa) {
    let tables = function.info.tables.iter().enumerate();
    let owners: Map<BlockId, usize> =
        tables.flat_map(|(number, table)| table.targets.iter().map(move |&to| (to, number))).collect();
    for block in &mut function.blocks {
        if let Some(jump) = block.insts.last_mut().filter(|last| last.effect(isa) == Some(Op::Jump)) {
            let number = block.edges.iter().find_map(|edge| owners.get(&edge.target));
            jump.operands.extend(number.map(|&number| Operand::Immediate(number as i64)));
        }
    }
}

/// Removes the instructions that only name a number or a symbol, and returns that for each register. A symbol
/// that several instructions need in a register is moved there once.
fn take_constants(function: &mut MachineFunction, isa: &Isa) -> Vec<Option<Operand>> {
    let (mut constants, mut readers) = (vec![None; function.banks.len()], vec![0; function.banks.len()]);
    let computes = |inst: &&Inst| inst.record(isa).is_some_and(|record| record.effect.is_none());
    for inst in function.blocks.iter().flat_map(|block| &block.insts).filter(computes) {
        inst.virtual_uses(isa).for_each(|own| readers[own] += 1);
    }
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| match (inst.record(isa), &inst.operands[..]) {
            (Some(record), &[Operand::Virtual(result), value]) if record.name.starts_with("const.") => {
                let is_shared = matches!(value, Operand::Symbol(..)) && readers[result] > 1;
                (inst.opcode, constants[result]) = (Opcode::Copy, (!is_shared).then_some(value));
                is_shared
            }
            (record, _) => record.is_none_or(|record| !record.syntax.is_empty()),
        });
    }
    constants
}

/// ptxas 12.9 can crash where the result of a `lop3` is tested for being zero, but not for being below one.
fn shield_tables_of_bits(function: &mut MachineFunction, constants: &[Option<Operand>], isa: &Isa) {
    let is_named = |inst: &Inst, stem: &str| inst.record(isa).is_some_and(|record| record.name.starts_with(stem));
    let all = function.blocks.iter().flat_map(|block| &block.insts);
    let results: Set<Operand> = all.filter(|inst| is_named(inst, "lop3")).map(|inst| inst.operands[0]).collect();
    let is_zero =
        |operand: Operand| operand.as_virtual().is_some_and(|own| constants[own] == Some(Operand::Immediate(0)));
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let tests = [("setp.eq.i32", "setp.ult.i32", 2), ("setp.ne.i32", "setp.ule.i32", 1)];
        if let Some((old, new, one)) = tests.into_iter().find(|test| is_named(inst, test.0))
            && let Some(side) =
                (1..3).find(|&side| results.contains(&inst.operands[side]) && is_zero(inst.operands[3 - side]))
            && let Some(record) = inst.record(isa)
        {
            inst.opcode = Opcode::Machine(isa.built_in(&record.name.replace(old, new)));
            (inst.operands[3 - one], inst.operands[one]) = (inst.operands[side], Operand::Immediate(1));
        }
    }
}

impl Writer<'_> {
    /// Whether it may run on both sides of a branch. Under a guard, ptxas would keep its register's former value.
    fn is_harmless(&self, inst: &Inst) -> bool {
        inst.is_pure(self.isa) && inst.virtual_defs(self.isa).all(|own| !self.outlives_block[own])
    }

    /// The edge whose short block can run under the branch's predicate.
    fn predicated_side(&self, block: &Block, is_lone: impl Fn(BlockId) -> bool) -> Option<usize> {
        let branch = block.insts.last().filter(|last| last.effect(self.isa) == Some(Op::Branch))?;
        let can_guard = |inst: &Inst| {
            let is_cheap = inst.record(self.isa).is_none_or(|record| record.size <= DEAREST_GUARDED);
            is_cheap && !matches!(inst.opcode, Opcode::Assembly(_)) && inst.result(self.isa) != Some(branch.operands[0])
        };
        let is_fit = |&edge: &usize| {
            let side = &self.function.blocks[block.edges[edge].target];
            let rejoins = side.jump_target() == Some(block.edges[1 - edge].target);
            let only_copies =
                side.jump_target().is_some() && side.body().iter().all(|inst| inst.opcode == Opcode::Copy);
            let is_short = only_copies || rejoins && side.body().len() <= LONGEST_SIDE;
            is_lone(block.edges[edge].target) && is_short && side.body().iter().all(can_guard)
        };
        (0..2).find(is_fit)
    }

    fn block(&mut self, id: BlockId, predicated: Option<usize>, next: Option<BlockId>) -> Result<()> {
        let (block, mut lines) = (&self.function.blocks[id], Vec::new());
        let (places, marks, mut last) = (self.places, &mut self.marks.take(), None);
        let mut locate = |inst: &Inst, lines: &mut Vec<String>| {
            let place = places.get(&inst.source.0).filter(|&place| last.replace(place) != Some(place));
            lines.extend(place.map(|(file, line, column)| format!(".loc {file} {line} {column}")));
            if let (Some((function, sources)), Some(_)) = (&mut *marks, place) {
                lines.push(format!("{}:", mark(*function, sources.len())));
                sources.push(inst.source.0);
            }
        };
        for inst in block.body() {
            locate(inst, &mut lines);
            self.speller.statement(inst, "", &mut lines)?;
        }
        let exit = block.terminator();
        locate(exit, &mut lines);
        self.marks = marks.take();
        let mut targets: Vec<BlockId> = block.edges.iter().map(|edge| edge.target).collect();
        match exit.effect(self.isa) {
            Some(Op::Branch) => {
                let predicate = self.speller.register(exit.operands[0], &mut lines);
                let is_negated = exit.record(self.isa).is_some_and(|record| record.name == "bra.unless");
                let guard = |edge: usize| format!("@{}{predicate} ", if is_negated == (edge == 0) { "!" } else { "" });
                if let Some(edge) = predicated {
                    let side = &self.function.blocks[targets[edge]];
                    // A side that leads to the next block needs no guard, as the other can branch first.
                    if side.jump_target() == next && Some(targets[1 - edge]) != next {
                        lines.push(guard(1 - edge) + &self.jump("bra", targets[1 - edge]));
                        side.body().iter().try_for_each(|inst| self.speller.statement(inst, "", &mut lines))?;
                        self.lines.push((id, lines));
                        return Ok(());
                    }
                    for inst in side.body() {
                        let guard = if self.is_harmless(inst) { String::new() } else { guard(edge) };
                        self.speller.statement(inst, &guard, &mut lines)?;
                    }
                    targets[edge] = side.edges[0].target;
                }
                let taken = usize::from(Some(targets[0]) == next);
                lines.extend((targets[0] != targets[1]).then(|| guard(taken) + &self.jump("bra", targets[taken])));
                lines.extend((Some(targets[1 - taken]) != next).then(|| self.jump("bra.uni", targets[1 - taken])));
            }
            Some(Op::Jump) => {
                let index = self.speller.register(exit.operands[0], &mut lines);
                let table = &self.function.info.tables[exit.operands[1].as_immediate().unwrap_or(0) as usize];
                table.targets.iter().for_each(|&target| self.is_labelled[target] = true);
                let labels: Vec<String> = table.targets.iter().map(|&target| label(target)).collect();
                lines.push(format!("$T{0}: .branchtargets {1};\nbrx.idx {index}, $T{0};", id.0, labels.join(", ")));
            }
            Some(_) => self.speller.statement(exit, "", &mut lines)?,
            // ptxas must not take what cannot be reached to fall through.
            None if targets.is_empty() => lines.push("exit;".into()),
            None => lines.extend((Some(targets[0]) != next).then(|| self.jump("bra.uni", targets[0]))),
        }
        self.lines.push((id, lines));
        Ok(())
    }

    fn jump(&mut self, how: &str, target: BlockId) -> String {
        let block = &self.function.blocks[target];
        if how == "bra.uni" && block.body().is_empty() && block.terminator().effect(self.isa) == Some(Op::Return) {
            return "ret;".into();
        }
        self.is_labelled[target] = true;
        format!("{how} {};", label(target))
    }
}
