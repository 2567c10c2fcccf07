//! Guesses how likely each edge is, from profile weights or else from the shape of the code.

use smallvec::SmallVec;

use crate::ir::{Attachment, DefUse, Function, Inst, Meta, Module, Value};
use crate::support::{Dominators, Loops};
use crate::translate::prelude::*;

const COLD_WEIGHT: f32 = 1.0 / 2048.0;
/// Most loops end soon. A longer guess saves registers for invariants that are then used once.
const LOOP_EXIT_WEIGHT: f32 = 1.0 / 5.0;
/// Pointers are seldom equal, and numbers seldom zero or negative.
const UNUSUAL_WEIGHT: f32 = 0.6;

pub type Odds = SmallVec<[f32; 2]>;

/// For each block, the probability of each of its terminator's successors.
pub fn estimate(module: &Module, function: &Function, cfg: &Cfg, uses: &DefUse) -> Vec<Odds> {
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    let mut cold = vec![false; cfg.block_count()];
    for &id in cfg.order.iter().rev() {
        let (block, successors) = (&function.blocks[id], &cfg.successors[id]);
        cold[id] = matches!(block.terminator().opcode, Opcode::Unreachable)
            || block.landing_pad().is_some()
            || block.insts.iter().any(|inst| module.call_traits(inst).intersects(Traits::COLD | Traits::NO_RETURN))
            || !successors.is_empty() && successors.iter().all(|&next| cold[next]);
    }
    let odds = |(index, block): (usize, &ir::Block)| {
        let exit = block.terminator();
        let leaves_loop =
            |next| loops.innermost(BlockId::new(index)).is_some_and(|header| !loops.contains(header, next));
        let weight = |&next: &BlockId| match (cold[next], leaves_loop(next)) {
            (true, _) => COLD_WEIGHT,
            (false, true) => LOOP_EXIT_WEIGHT,
            (false, false) => 1.0,
        };
        let mut weights = profile(module, exit).unwrap_or_else(|| exit.blocks.iter().map(weight).collect());
        if let (Opcode::Branch, [then, otherwise], &[condition]) = (&exit.opcode, &mut weights[..], &exit.operands[..])
            && then == otherwise
            && let Some(likely) = uses.definition(condition).and_then(|inst| is_likely(module, function, inst))
        {
            *(if likely { otherwise } else { then }) *= UNUSUAL_WEIGHT;
        }
        let total: f32 = weights.iter().sum();
        weights.into_iter().map(|weight| weight / total).collect()
    };
    function.blocks.iter().enumerate().map(odds).collect()
}

fn profile(module: &Module, exit: &Inst) -> Option<Odds> {
    let weight = |item: &Meta| if let Meta::Constant(id) = item { module.integer(Value::Const(*id)) } else { None };
    let items = module.metadata[exit.attachments.get(Attachment::Profile)?].items();
    let weights: Odds = items.filter_map(weight).map(|weight| weight.max(1) as f32).collect();
    (weights.len() == exit.blocks.len()).then_some(weights)
}

fn is_likely(module: &Module, function: &Function, condition: &Inst) -> Option<bool> {
    let Opcode::Compare(predicate) = condition.opcode else { return None };
    let right = condition.operands[1];
    let (is_zero, is_minus_one) = match (module.constant(right), &module.types[function.type_of(right, module)]) {
        (_, Type::Pointer(_)) => (matches!(predicate, IntPredicate::Eq | IntPredicate::Ne), false),
        (Some(ConstKind::Bits(bits)), &Type::Int(width)) => (bits.bits() == 0, bits.count_ones() == u64::from(width)),
        _ => return None,
    };
    match predicate {
        IntPredicate::Eq | IntPredicate::Ne | IntPredicate::Sgt if is_zero || is_minus_one => {
            Some(predicate != IntPredicate::Eq)
        }
        IntPredicate::Slt if is_zero => Some(false),
        _ => None,
    }
}
