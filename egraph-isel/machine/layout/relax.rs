//! Strings the blocks together, and lengthens the branches that cannot reach their targets.

use crate::assembler::{self, Assembler, Destination};
use crate::code::{History, Verbatim};
use crate::machine::bundle::bundle;
use crate::machine::frame::{self, entry_rows};
use crate::machine::prelude::*;
use crate::rules::Features;

/// Stepping stones push other branches out of range, and among very many branches that never ends.
const MOST_GROWTH: usize = 3;
const SHORTEST_REFUSED: usize = 1024;

struct Jumps<'a> {
    isa: &'a Isa,
    features: Features,
    /// The unconditional jumps that may be used, the shortest first.
    kinds: Vec<InstId>,
    /// The compiler's own branches use one part in so many of their range.
    share: i64,
}

pub fn relax(
    function: MachineFunction,
    order: &[BlockId],
    features: Features,
    machine: &dyn Machine,
    optimises: bool,
    selected: Option<MachineFunction>,
) -> Result<Code> {
    let isa = machine.isa();
    let entries = (function.info.needs_rows() || function.info.is_outlined).then(|| entry_rows(&function, machine));
    let (needs_jump, jumps) = (machine.verifier().needs_jump(&function), Jumps::new(features, machine));
    let MachineFunction { mut blocks, info, .. } = function;
    let history = selected.map(|selected| Box::new(History { selected, statements: Vec::new() }));
    let mut code = Code { labels: vec![None; blocks.len()], history, ..Code::new(info) };
    code.insts.reserve_exact(order.iter().map(|&id| blocks[id].insts.len() + 1).sum());
    let (mut assembler, mut statements) = (Assembler::new(isa), Vec::new());
    for (place, &id) in order.iter().enumerate() {
        code.labels[id] = Some(code.insts.len());
        if place == 0 {
            let mut nop = machine.filler().0;
            nop.flags.is_written = true;
            code.insts.resize(code.info.patchable_entry as usize, nop);
        }
        let block = &mut blocks[id];
        let may_fall_through = needs_jump.get(id.index()) != Some(&true);
        jumps.finish_block(block, if may_fall_through { order.get(place + 1).copied() } else { None });
        let is_hot = code.info.hot_frequency.is_some_and(|least| block.frequency >= least);
        for mut inst in std::mem::take(&mut block.insts) {
            inst.flags.is_hot = is_hot;
            if let Some(Unwind::Landing { pad, .. }) = inst.unwind.as_deref_mut() {
                *pad = Some(block.edges[1].target);
            }
            let Opcode::Assembly(index) = inst.opcode else {
                code.insts.push(inst);
                continue;
            };
            let assembly = &code.info.assemblies[index as usize];
            let text = assembler::fill(assembly, &inst, &block.edges, code.insts.len(), machine)?;
            let (targets, source) = (Vec::from_iter(block.edges.iter().map(|edge| edge.target)), inst.source.0);
            let (is_verbatim, jumps) = (assembly.verbatim_in.is_some(), assembly.jumps());
            code.insts.push(Inst::pseudo(Opcode::Assembly(statements.len() as u32)));
            let first = code.insts.len();
            if is_verbatim {
                let targets = if jumps { targets.clone() } else { Vec::new() };
                let start = code.new_label(code.insts.len());
                code.insts.extend(fillers(&text, source, machine));
                code.verbatim.push(Verbatim { start, text, targets, source });
            } else {
                let Code { insts, labels, info, .. } = &mut code;
                assembler.assemble(&text, source, &mut Destination { insts, labels, symbols: &mut info.symbols })?;
            }
            code.insts[first..].iter_mut().for_each(|own| own.source.1 = inst.source.1);
            code.insts.push(Inst::pseudo(Opcode::Jump));
            statements.push((inst, targets));
        }
    }
    assembler.finish(&mut code.insts, code.labels.len())?;
    if !code.info.is_outlined {
        let keeps_draft = code.history.is_some();
        jumps.settle(&mut code, machine, optimises, keeps_draft)?;
    }
    if machine.bundler().is_none() && !statements.is_empty() {
        code.history.is_some().then(|| code.keep_draft());
        remove_marks(&mut code, isa);
    }
    code.history.iter_mut().for_each(|history| history.statements = std::mem::take(&mut statements));
    code.rows = entries.map(|entries| frame::rows(&code, entries, machine)).unwrap_or_default();
    Ok(code)
}

/// What [`relax`] has left undone for the outliner's sake.
pub fn relax_outlined(code: &mut Code, features: Features, machine: &dyn Machine, keeps_draft: bool) -> Result<()> {
    let (rows, is_labelled) = (std::mem::take(&mut code.rows), code.labelled());
    let row_at = |&index: &Option<usize>| rows.get(index.filter(|&index| is_labelled[index])?).cloned().flatten();
    let entries = code.labels.iter().map(row_at).collect();
    Jumps::new(features, machine).settle(code, machine, true, keeps_draft)?;
    if code.info.needs_rows() {
        code.rows = frame::rows(code, entries, machine);
    }
    Ok(())
}

/// At least one, so that each text has a place of its own.
fn fillers(text: &str, source: u32, machine: &dyn Machine) -> impl Iterator<Item = Inst> + use<> {
    let (mut filler, longest_statement) = machine.filler();
    (filler.flags.is_written, filler.flags.is_filler) = (true, true);
    let bytes = filler.record(machine.isa()).map_or(1, |record| record.size.into());
    let count = assembler::greatest_length(text, longest_statement).div_ceil(bytes).max(1);
    std::iter::repeat_n(filler.from_source(source), count as usize)
}

/// Drops the pseudo-instructions that stand around each statement of inline assembly.
fn remove_marks(code: &mut Code, isa: &Isa) {
    let mut moved_to = vec![0];
    code.insts.iter().for_each(|inst| moved_to.push(moved_to[moved_to.len() - 1] + inst.record(isa).iter().count()));
    code.insts.retain(|inst| inst.record(isa).is_some());
    code.labels.iter_mut().flatten().for_each(|label| *label = moved_to[*label]);
}

impl<'a> Jumps<'a> {
    fn new(features: Features, machine: &'a dyn Machine) -> Self {
        let (isa, all) = (machine.isa(), machine.conventions().jumps.iter().copied());
        let kinds = all.filter(|&kind| features.contains(isa[kind].requires)).collect();
        Self { isa, features, kinds, share: machine.verifier().branch_share() }
    }

    /// Gives each instruction its final place.
    fn settle(&self, code: &mut Code, machine: &dyn Machine, optimises: bool, keeps_draft: bool) -> Result<()> {
        if let Some(bundler) = machine.bundler() {
            return bundle(code, self.isa, bundler, self.features, optimises, keeps_draft);
        }
        let most = MOST_GROWTH * code.insts.len().max(SHORTEST_REFUSED);
        while self.lengthen(code)? {
            if code.insts.len() > most {
                let fault =
                    Fault::nowhere("this function has too many branches beyond the reach of the processor's jumps");
                return Err(fault.help("split it; on eBPF, `-mcpu=v4` has a longer jump"));
            }
        }
        Ok(())
    }

    fn jump(&self, target: BlockId) -> Inst {
        Inst::new(self.kinds[0], [Operand::Label(target)])
    }

    fn never_falls_through(&self, inst: &Inst) -> bool {
        inst.effect(self.isa) == Some(Op::Return) || self.kinds.iter().any(|&kind| inst.is(kind))
    }

    fn aim(&self, mut branch: Inst, target: BlockId) -> Inst {
        if let Some((operand, _)) = branch.record(self.isa).and_then(|record| record.label()) {
            branch.operands[operand] = Operand::Label(target);
        }
        branch
    }

    fn invert(&self, branch: &Inst) -> Option<Inst> {
        let mut inverses = branch.record(self.isa)?.inverses.iter().filter_map(|name| self.isa.find(name));
        let inverse = inverses.find(|&inverse| self.features.contains(self.isa[inverse].requires))?;
        Some(Inst { opcode: Opcode::Machine(inverse), ..branch.clone() })
    }

    /// Turns the terminator into the shortest instructions that follow the edges, given the block that comes next.
    fn finish_block(&self, block: &mut Block, next: Option<BlockId>) {
        let Some(last) = block.insts.pop() else { return };
        let mut onward = block.edges.first().map(|edge| edge.target);
        if last.effect(self.isa) == Some(Op::Branch) {
            let cost = |branch: &Inst, other: usize| {
                branch.length(self.isa) + usize::from(Some(block.edges[other].target) != next)
            };
            let is_better = |inverse: &Inst| {
                (cost(inverse, 0), block.edges[0].probability) < (cost(&last, 1), block.edges[1].probability)
            };
            let (mut branch, taken) =
                self.invert(&last).filter(is_better).map_or((last.clone(), 0), |inverse| (inverse, 1));
            branch.flags.is_likely = block.edges[taken].probability > 0.5;
            block.insts.push(self.aim(branch, block.edges[taken].target));
            onward = Some(block.edges[1 - taken].target);
        } else if last.opcode != Opcode::Jump {
            onward = if matches!(last.opcode, Opcode::Assembly(_)) { onward } else { None };
            block.insts.push(last);
        }
        block.insts.extend(onward.filter(|&target| Some(target) != next).map(|target| self.jump(target)));
    }

    /// Mends each branch that falls short, which may put others out of range. Returns whether there was one.
    fn lengthen(&self, code: &mut Code) -> Result<bool> {
        let offsets = code.offsets(self.isa);
        // Each entry goes before the instruction at its index. A label in it, if any, stands before its last jump.
        let mut insertions: Vec<(usize, Vec<Inst>, Option<BlockId>)> = Vec::new();
        let mut changed = false;
        for index in 0..code.insts.len() {
            let inst = &code.insts[index];
            let Some((operand, range)) = inst.record(self.isa).and_then(|record| record.label()) else { continue };
            let Operand::Label(target) = inst.operands[operand] else { continue };
            let distance = offsets[code.label_index(target)] as i64 - offsets[index] as i64;
            let share = if inst.flags.is_written { 1 } else { self.share };
            if range.admits(distance) && range.admits(distance * share) {
                continue;
            }
            changed = true;
            let kind = self.kinds.iter().position(|&kind| inst.is(kind));
            if let Some(&longer) = kind.and_then(|kind| self.kinds.get(kind + 1)) {
                code.insts[index].opcode = Opcode::Machine(longer);
            } else if let (None, Some(inverse)) = (kind, self.invert(inst)) {
                let after = code.new_label(index + 1);
                code.insts[index] = self.aim(inverse, after);
                insertions.push((index + 1, vec![self.jump(target)], None));
            } else if distance % range.step == 0 {
                // A stepping stone, half the range away, that straight-line code jumps over.
                let halfway = offsets[index].saturating_add_signed(distance.signum() * range.max / self.share / 2);
                let place = offsets.partition_point(|&offset| offset < halfway);
                let (after, stone) = (code.new_label(place), code.new_label(place));
                code.insts[index].operands[operand] = Operand::Label(stone);
                insertions.push((place, vec![self.jump(after), self.jump(target)], Some(stone)));
            } else {
                return Err(Fault::nowhere("a label in inline assembly lies inside an instruction"));
            }
        }
        // No stone may come between an inverted branch and the jump that it falls into.
        insertions.sort_by_key(|insertion| (insertion.0, insertion.2.is_some()));
        let (mut insertions, mut moved_to, mut stones) = (insertions.into_iter().peekable(), Vec::new(), Vec::new());
        let old = std::mem::take(&mut code.insts);
        for (index, inst) in old.into_iter().map(Some).chain([None]).enumerate() {
            while let Some((_, insts, stone)) = insertions.next_if(|insertion| insertion.0 == index) {
                // Where no code falls through, nothing need jump over a stone, and a verifier refuses a jump that never runs.
                let is_dead = stone.is_some()
                    && code
                        .insts
                        .iter()
                        .rfind(|own| own.record(self.isa).is_some())
                        .is_some_and(|last| self.never_falls_through(last));
                code.insts.extend(insts.into_iter().skip(is_dead.into()));
                stones.extend(stone.map(|stone| (stone, code.insts.len() - 1)));
            }
            moved_to.push(code.insts.len());
            code.insts.extend(inst);
        }
        code.labels.iter_mut().flatten().for_each(|label| *label = moved_to[*label]);
        stones.into_iter().for_each(|(stone, index)| code.labels[stone] = Some(index));
        Ok(changed)
    }
}
