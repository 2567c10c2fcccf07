//! Strings the blocks together, and lengthens the branches that cannot reach their targets.

use super::assembler::{Assembler, Output};
use super::{Block, Function, Inst, Machine, Opcode, Operand, template};
use crate::diagnostic::{Fault, Result};
use crate::graph::BlockId;
use crate::ops::Op;
use crate::rules::{Features, InstId, Isa};
use crate::scalar::{Surroundings, Symbol};

/// A verifier patches instructions in, and refuses the program if a jump across them then falls short.
const VERIFIED_SHARE: i64 = 2;

/// A finished function: only the target's instructions, with every label in range.
pub struct Code {
    pub insts: Vec<Inst>,
    /// The index of the instruction that each label stands before, if it is placed.
    pub labels: Vec<Option<usize>>,
    pub surroundings: Surroundings,
    /// The labels of the sequences that other functions call.
    pub shared: Vec<BlockId>,
    /// On a target with bundles.
    pub encoded: Option<super::Encoded>,
    /// The state of the frame before each instruction, where an unwinder needs it.
    pub rows: Vec<Option<std::sync::Arc<super::Row>>>,
}

impl Code {
    /// The offset of each instruction, and then the size of the whole.
    pub fn offsets(&self, isa: &Isa) -> Vec<u64> {
        if let Some(encoded) = &self.encoded {
            return encoded.offsets.clone();
        }
        let ends = self.insts.iter().scan(0, |end, inst| {
            *end += inst.record(isa).map_or(0, |record| u64::from(record.size));
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect()
    }

    pub fn size(&self, isa: &Isa) -> u64 {
        self.offsets(isa).pop().unwrap_or(0)
    }

    /// The labels whose addresses data may hold.
    pub fn addressed_labels(&self) -> impl Iterator<Item = BlockId> {
        let Surroundings { tables, labels, has_addressed_blocks, .. } = &self.surroundings;
        let start = has_addressed_blocks.then_some(crate::graph::ENTRY);
        tables
            .iter()
            .flat_map(|table| table.targets.iter().copied())
            .chain(labels.iter().map(|label| label.1))
            .chain(start)
            .chain(self.shared.iter().copied())
            .chain(self.insts.iter().filter_map(|inst| Some(inst.landing()?.1)))
    }

    /// The constants of the pool that selection has left a use for, with their indices.
    pub fn loaded_constants(&self) -> impl Iterator<Item = (usize, &Vec<u8>)> {
        let Surroundings { pool, symbols, .. } = &self.surroundings;
        let mut is_loaded = vec![false; pool.len()];
        for operand in self.insts.iter().filter(|_| !pool.is_empty()).flat_map(|inst| &inst.operands) {
            if let Operand::Symbol(symbol, _) = *operand
                && let Symbol::Pool(index) = symbols[symbol]
            {
                is_loaded[index] = true;
            }
        }
        pool.iter().enumerate().filter(move |constant| is_loaded[constant.0])
    }

    /// How many instructions come before the shared sequences.
    pub fn own_length(&self) -> usize {
        self.shared.first().map_or(self.insts.len(), |&first| self.label_index(first))
    }

    /// Whether anything jumps to each instruction.
    pub fn labelled(&self) -> Vec<bool> {
        let mut is_labelled = vec![false; self.insts.len() + 1];
        let targets = self.insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.as_label());
        targets.chain(self.addressed_labels()).for_each(|label| is_labelled[self.label_index(label)] = true);
        is_labelled
    }

    /// A label that nothing jumps to stands at the start.
    pub fn label_index(&self, label: BlockId) -> usize {
        self.labels.get(label.index()).copied().flatten().unwrap_or(0)
    }

    fn new_label(&mut self, index: usize) -> BlockId {
        self.labels.push(Some(index));
        BlockId::new(self.labels.len() - 1)
    }
}

struct Jumps<'a> {
    isa: &'a Isa,
    features: Features,
    /// The unconditional jumps that may be used, the shortest first.
    kinds: Vec<InstId>,
    /// The compiler's own branches use one part in so many of their range.
    share: i64,
}

pub fn relax(
    function: Function,
    order: &[BlockId],
    features: Features,
    machine: &dyn Machine,
    optimises: bool,
) -> Result<Code> {
    let isa = machine.isa();
    let kinds =
        machine.conventions().jumps.iter().copied().filter(|&kind| features.contains(isa[kind].requires)).collect();
    let entries = function.surroundings.unwinds.then(|| super::unwind::entry_rows(&function, machine));
    let is_verified = function.surroundings.habits.verified;
    let needs_jump = is_verified.then(|| super::layout::may_close_loop(&function));
    let share = if is_verified { VERIFIED_SHARE } else { 1 };
    let (jumps, Function { mut blocks, surroundings, .. }) = (Jumps { isa, features, kinds, share }, function);
    let (insts, shared, encoded, rows) = Default::default();
    let mut code = Code { insts, labels: vec![None; blocks.len()], surroundings, shared, encoded, rows };
    let mut assembler = Assembler::new(isa);
    for (place, &id) in order.iter().enumerate() {
        code.labels[id] = Some(code.insts.len());
        let block = &mut blocks[id];
        let may_fall_through = needs_jump.as_ref().is_none_or(|needs_jump| !needs_jump[id]);
        jumps.finish_block(block, order.get(place + 1).copied().filter(|_| may_fall_through));
        for mut inst in std::mem::take(&mut block.insts) {
            if let Some(super::Unwind::Landing { pad, .. }) = inst.unwind.as_deref_mut() {
                *pad = Some(block.edges[1].target);
            }
            let Opcode::Assembly(index) = inst.opcode else {
                code.insts.push(inst);
                continue;
            };
            let Code { insts, labels, surroundings, .. } = &mut code;
            let text =
                template::fill(&surroundings.assemblies[index as usize], &inst, &block.edges, insts.len(), machine)?;
            assembler.assemble(
                &text,
                inst.source.0,
                &mut Output { insts, labels, symbols: &mut surroundings.symbols },
            )?;
        }
    }
    assembler.finish(&mut code.insts, code.labels.len())?;
    match machine.bundler() {
        Some(bundler) => super::bundle::bundle(&mut code, isa, bundler, optimises)?,
        None => while jumps.lengthen(&mut code)? {},
    }
    code.rows = entries.map(|entries| super::unwind::rows(&code, entries, machine)).unwrap_or_default();
    Ok(code)
}

impl Jumps<'_> {
    fn jump(&self, target: BlockId) -> Inst {
        Inst::new(self.kinds[0], [Operand::Label(target)])
    }

    fn never_falls_through(&self, inst: &Inst) -> bool {
        inst.effect(self.isa) == Some(Op::Return) || self.kinds.iter().any(|&kind| inst.opcode == Opcode::Target(kind))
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
        Some(Inst { opcode: Opcode::Target(inverse), ..branch.clone() })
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
            branch.marks.is_likely = block.edges[taken].probability > 0.5;
            block.insts.push(self.aim(branch, block.edges[taken].target));
            onward = Some(block.edges[1 - taken].target);
        } else if last.opcode != Opcode::Jump {
            onward = onward.filter(|_| matches!(last.opcode, Opcode::Assembly(_)));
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
            let share = if inst.marks.is_written { 1 } else { self.share };
            if range.admits(distance) && range.admits(distance * share) {
                continue;
            }
            changed = true;
            let kind = self.kinds.iter().position(|&kind| inst.opcode == Opcode::Target(kind));
            if let Some(&longer) = kind.and_then(|kind| self.kinds.get(kind + 1)) {
                code.insts[index].opcode = Opcode::Target(longer);
            } else if let Some(inverse) = self.invert(inst).filter(|_| kind.is_none()) {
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
        insertions.sort_by_key(|insertion| insertion.0);
        let (mut insertions, mut moved_to, mut stones) = (insertions.into_iter().peekable(), Vec::new(), Vec::new());
        let old = std::mem::take(&mut code.insts);
        for (index, inst) in old.into_iter().map(Some).chain([None]).enumerate() {
            while let Some((_, insts, stone)) = insertions.next_if(|insertion| insertion.0 == index) {
                // Where no code falls through, nothing need jump over a stone, and a verifier refuses a jump that never runs.
                let is_dead = stone.is_some() && code.insts.last().is_some_and(|last| self.never_falls_through(last));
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
