//! Facts about every value of a function, carried across block parameters by a fixed point.

use smallvec::SmallVec;

use super::function::{Definition, Function, Statement, Value};
use super::info::SlotId;
use crate::ops::{Anchored, Facts, Op, Ty};
use crate::support::Cfg;

/// Loops nested so deeply that this many passes do not settle them get no facts about their parameters.
const MOST_PASSES: usize = 8;

pub fn known_facts(function: &Function, cfg: &Cfg) -> Vec<Facts> {
    let mut facts: Vec<Facts> = (0..function.values.len()).map(|value| leaf(function, Value::new(value))).collect();
    let mut reached = vec![false; function.blocks.len()];
    if (0..MOST_PASSES).all(|pass| propagate(function, cfg, &mut facts, &mut reached, pass > 0)) {
        for &param in function.blocks.iter().flat_map(|block| &block.params) {
            facts[param] = Facts::unknown(function.ty(param));
        }
        reached.fill(true);
        propagate(function, cfg, &mut facts, &mut reached, false);
    }
    facts
}

fn leaf(function: &Function, value: Value) -> Facts {
    let &Definition { op, ty, immediate, .. } = &function.values[value];
    match op {
        Op::Const => Facts::exactly(ty, immediate),
        Op::Slot => {
            let Anchored { id, offset } = Anchored::unpack(immediate);
            let low = function.info.slots[SlotId(id)].align - 1;
            Facts::new(ty, low & !(offset as u64), low & offset as u64, 1)
        }
        Op::Opaque => function.promised.get(&value).copied().unwrap_or(Facts::unknown(ty)),
        _ => Facts::unknown(ty),
    }
}

/// One optimistic pass. Returns whether it weakened a parameter that it had already used.
fn propagate(function: &Function, cfg: &Cfg, facts: &mut [Facts], reached: &mut [bool], hurry: bool) -> bool {
    let mut unsettled = false;
    for &id in &cfg.order {
        let block = &function.blocks[id];
        for statement in &block.body {
            match *statement {
                Statement::Compute(value) => {
                    let Definition { op, ty, args, .. } = &function.values[value];
                    let args: SmallVec<[Facts; 3]> = args.iter().map(|&arg| facts[arg]).collect();
                    facts[value] = Facts::of(*op, *ty, &args);
                }
                Statement::Pin { value, result } => {
                    facts[result] = function.promised.get(&result).copied().unwrap_or(facts[value])
                }
                Statement::Effect(_) => {}
            }
        }
        for edge in &block.edges {
            let first = !std::mem::replace(&mut reached[edge.target], true);
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let (old, joined) = (facts[param], facts[param].either(facts[arg]));
                if first {
                    facts[param] = facts[arg];
                } else if joined != old {
                    let again = cfg.is_retreating(id, edge.target);
                    facts[param] = if again && hurry { widen(old, joined) } else { joined };
                    unsettled |= again;
                }
            }
        }
    }
    unsettled
}

/// A counter loses one known bit a pass. This keeps only its alignment, and the next extension that it fits.
fn widen(old: Facts, new: Facts) -> Facts {
    let low = !u64::MAX.unbounded_shl(new.zeros.trailing_ones());
    let upper_half = if new.ty == Ty::I64 { u64::MAX << 32 } else { 0 };
    let high = if new.zeros & upper_half == upper_half { upper_half } else { 0 };
    let sign_bits = match new.sign_bits {
        same if same == old.sign_bits => same,
        33.. => 33,
        _ => 1,
    };
    Facts::new(new.ty, low | high, 0, sign_bits.into())
}
