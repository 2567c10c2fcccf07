//! Terminators.

use super::switch::Case;
use super::{Parts, Translator};
use crate::collections::Map;
use crate::diagnostic::Result;
use crate::graph::BlockId;
use crate::ir::{self, BinaryOp, IntPredicate, Opcode};
use crate::ops::{Op, Ty};
use crate::scalar::{Edge, Effect, Value};

/// A condition is split into at most this many levels of branches.
const DEEPEST_CONDITION: u32 = 40;

impl Translator<'_> {
    pub fn terminator(&mut self, id: BlockId, odds: &[f32]) -> Result<()> {
        let inst = self.source.blocks[id].terminator();
        if matches!(inst.opcode, Opcode::Return) {
            return self.return_value(inst.operands.first().copied());
        }
        if matches!(inst.opcode, Opcode::Resume) {
            return self.resume(inst.operands[0]).map(drop);
        }
        if inst.flags.contains(ir::Flags::UNWINDS) {
            return self.invoke(id, inst);
        }
        if matches!(inst.opcode, Opcode::Call(..)) {
            let exit = self.assembly_exit(inst)?;
            let edges = inst
                .blocks
                .iter()
                .zip(odds)
                .map(|(&to, &probability)| self.edge(id, to, probability))
                .collect::<Result<_>>()?;
            self.leave_through_landings(exit, edges);
            return Ok(());
        }
        // Successors that are named several times share one edge.
        let (mut edges, mut indices, mut known) = (Vec::<Edge>::new(), Vec::new(), Map::default());
        for (&to, &probability) in inst.blocks.iter().zip(odds) {
            let index = *known.entry(to).or_insert(edges.len());
            if index == edges.len() {
                edges.push(self.edge(id, to, 0.0)?);
            }
            edges[index].probability += probability;
            indices.push(index);
        }
        match (&inst.opcode, &edges[..]) {
            (_, []) if self.cx.traps_unreachable => self.b.effect(Op::Trap, &[]),
            (_, []) => {}
            (Opcode::IndirectBranch, _) if self.habits.has_virtual_registers => {
                return Err(super::unsupported("computed goto"));
            }
            (Opcode::IndirectBranch, _) if self.source.indirect_branches == 1 => {
                let address = self.single(inst.operands[0])?;
                let landings = self.jump_through(address, edges);
                let mut labels: Vec<_> =
                    inst.blocks.iter().zip(indices).map(|(&to, index)| (to, landings[index])).collect();
                labels.sort();
                labels.dedup();
                self.b.function.surroundings.labels = labels;
            }
            (_, [only]) => self.b.jump(only.clone()),
            (Opcode::Branch, [then, otherwise]) => {
                self.condition(inst.operands[0], then.clone(), otherwise.clone(), 0)?
            }
            (Opcode::IndirectBranch, _) => {
                let cases =
                    inst.blocks.iter().zip(indices).map(|(to, edge)| Case::single(to.0.into(), edge, 1.0)).collect();
                let number = self.single(inst.operands[0])?;
                self.switch(number, cases, &edges, None);
            }
            _ => self.switch_instruction(inst, &edges, &indices, odds)?,
        }
        Ok(())
    }

    pub fn jump_through(&mut self, address: Value, edges: Vec<Edge>) -> Vec<BlockId> {
        let exit = Effect::of(self.b.action(Op::Jump, &[address]));
        self.leave_through_landings(exit, edges)
    }

    /// Gives each edge a block of its own to land on, where its moves can go, and returns them.
    fn leave_through_landings(&mut self, exit: Effect, edges: Vec<Edge>) -> Vec<BlockId> {
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        let landings: Vec<BlockId> = edges.iter().map(|_| self.b.new_block()).collect();
        let exits = landings
            .iter()
            .zip(&edges)
            .map(|(&landing, edge)| Edge::to(landing, edge.probability / total.max(f32::MIN_POSITIVE)));
        let exits = exits.collect();
        self.b.leave(Some(exit), exits);
        for (&landing, edge) in landings.iter().zip(edges) {
            self.b.block = landing;
            self.b.jump(edge);
        }
        landings
    }

    /// Branches on each half of a conjunction or disjunction in turn: a compare and a branch are often one instruction.
    fn condition(&mut self, condition: ir::Value, then: Edge, otherwise: Edge, depth: u32) -> Result<()> {
        let Some((both, first, second)) =
            self.halves(condition).filter(|_| depth < DEEPEST_CONDITION && !self.habits.has_virtual_registers)
        else {
            if let Some((value, range, inside)) = self.range_test(condition) {
                let (value, (hit, miss)) =
                    (self.single(value)?, if inside { (then, otherwise) } else { (otherwise, then) });
                self.branch_on_range(value, range, hit, miss);
                return Ok(());
            }
            let condition = self.tested_bit(condition)?;
            self.b.branch(condition, then, otherwise);
            return Ok(());
        };
        let middle = self.b.new_block();
        let (mut then, mut otherwise) = (then, otherwise);
        let early = if both { &mut otherwise } else { &mut then };
        early.probability /= 2.0;
        let early = early.clone();
        let onward = Edge::to(middle, then.probability + otherwise.probability);
        let (if_first, unless_first) = if both { (onward, early) } else { (early, onward) };
        self.condition(first, if_first, unless_first, depth + 1)?;
        self.b.block = middle;
        self.condition(second, then, otherwise, depth + 1)
    }

    /// As control flow, a select shares the blocks of other paths, and each side computes only its own value. The
    /// extension of a comparison is a select too, if it ends a path.
    pub fn select_by_branch(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let is_bit = |value: Option<&ir::Value>| value.is_some_and(|&value| self.type_of(value) == ir::Types::BOOL);
        if !self.habits.selects_by_branch || inst.ty == ir::Types::BOOL || !is_bit(inst.operands.first()) {
            return Ok(None);
        }
        let flows_out = inst.result.is_some_and(|local| self.flows_out[local]);
        let is_fresh_test = flows_out
            && self.definition(inst.operands[0]).is_some_and(|test| {
                matches!(test.opcode, Opcode::Compare(_))
                    && test.result.is_some_and(|local| self.use_counts[local] == 1)
            })
            || self.halves(inst.operands[0]).is_some();
        let (then, otherwise) = match inst.opcode {
            Opcode::Select => (self.value(inst.operands[1])?, self.value(inst.operands[2])?),
            Opcode::Cast(cast @ (ir::CastOp::ZExt | ir::CastOp::SExt)) if is_fresh_test => {
                let [then, otherwise] = [if cast == ir::CastOp::ZExt { 1 } else { -1 }, 0]
                    .map(|value| self.int_constant(self.layout.bits(inst.ty), value).limbs);
                (then, otherwise)
            }
            _ => return Ok(None),
        };
        let [first, second, join] = [(); 3].map(|()| self.b.new_block());
        self.condition(inst.operands[0], Edge::to(first, 0.5), Edge::to(second, 0.5), 0)?;
        let results = then.iter().map(|&part| self.b.param(join, self.b.ty(part))).collect();
        for (side, args) in [(first, then), (second, otherwise)] {
            self.b.block = side;
            self.b.jump(Edge { target: join, args: args.into_vec(), probability: 1.0 });
        }
        self.b.block = join;
        Ok(Some(results))
    }

    /// A `bool` that is known to be 0 or 1 needs no mask, since to branch on any other is undefined.
    fn tested_bit(&mut self, condition: ir::Value) -> Result<Value> {
        let is_exact = |inst: &&ir::Inst| {
            matches!(inst.opcode, Opcode::Cast(ir::CastOp::Trunc)) && inst.flags.contains(ir::Flags::NO_UNSIGNED_WRAP)
        };
        let Some(truncation) = self.definition(condition).filter(is_exact) else { return self.single(condition) };
        let whole = self.scalar(truncation.operands[0])?.int();
        Ok(self.compare_with(IntPredicate::Ne, &whole, 0))
    }

    /// clang tests `low <= x <= high` as `x - low < count`, from which a verifier learns nothing about `x`. This finds
    /// `x`, the range, and whether the condition holds inside it.
    fn range_test(&self, condition: ir::Value) -> Option<(ir::Value, (u64, u64), bool)> {
        let compare = self.definition(condition).filter(|_| self.habits.verified)?;
        let (Opcode::Compare(predicate), &[shifted, limit]) = (&compare.opcode, &compare.operands[..]) else {
            return None;
        };
        let sum = self.definition(shifted).filter(|sum| matches!(sum.opcode, Opcode::Binary(BinaryOp::Add)))?;
        let bits = self.layout.bits(sum.ty);
        let is_only_tested = sum.result.is_some_and(|local| self.use_counts[local] == 1);
        let ty = Some(Ty::holding(bits)).filter(|ty| ty.bits() == bits && bits > 1 && is_only_tested)?;
        let (low, limit) =
            (self.module.integer(sum.operands[1])?.wrapping_neg() & ty.mask(), self.module.integer(limit)?);
        let (last, inside) = match predicate {
            IntPredicate::Ult => (limit.checked_sub(1)?, true),
            IntPredicate::Ugt => (limit, false),
            _ => return None,
        };
        let high = low.wrapping_add(last) & ty.mask();
        // A range that wraps as unsigned numbers is the outside of one that does not.
        Some(if low <= high {
            (sum.operands[0], (low, high), inside)
        } else {
            (sum.operands[0], (high + 1, low.checked_sub(1).filter(|&top| top > high)?), !inside)
        })
    }

    /// Tests both ends of an unsigned range.
    pub fn branch_on_range(&mut self, value: Value, (low, high): (u64, u64), inside: Edge, outside: Edge) {
        let (middle, low) = (self.b.new_block(), self.b.constant_like(value, low));
        let is_below = self.b.binary(Op::Ult, value, low);
        self.b.branch(is_below, outside.clone(), Edge::to(middle, inside.probability + outside.probability));
        self.b.block = middle;
        let high = self.b.constant_like(value, high);
        let is_above = self.b.binary(Op::Ult, high, value);
        self.b.branch(is_above, outside, inside);
    }

    /// The operands of a condition that only its branch uses, and whether both must hold.
    fn halves(&self, condition: ir::Value) -> Option<(bool, ir::Value, ir::Value)> {
        let inst =
            self.definition(condition).filter(|inst| inst.result.is_some_and(|local| self.use_counts[local] == 1))?;
        match (&inst.opcode, &inst.operands[..]) {
            (Opcode::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[first, second]) => {
                Some((*op == BinaryOp::And, first, second))
            }
            (Opcode::Select, &[first, second, other]) if self.module.integer(other) == Some(0) => {
                Some((true, first, second))
            }
            (Opcode::Select, &[first, other, second]) if self.module.integer(other) == Some(1) => {
                Some((false, first, second))
            }
            _ => None,
        }
    }
}
