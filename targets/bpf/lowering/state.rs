//! What translation remembers for eBPF.

use crate::support::{Dominators, Loops};
use crate::translate::prelude::*;

pub struct State {
    /// By local: how many of its uses only ask whether it is zero, and whether a phi or a return takes it.
    pub zero_tests: Vec<u32>,
    pub flows_out: Vec<bool>,
    /// The pointers that have been moved out of an arena, with where that was done.
    pub casts: Map<Value, (BlockId, Value)>,
    pub dominators: Option<Dominators>,
    pub loops: Option<Loops>,
}

impl State {
    pub fn new(cx: &Context) -> Self {
        let (mut zero_tests, mut flows_out) = (vec![0; cx.source.locals.len()], vec![false; cx.source.locals.len()]);
        for inst in cx.source.insts() {
            match (&inst.opcode, &inst.operands[..]) {
                (Opcode::Phi | Opcode::Return, operands) => {
                    operands.iter().filter_map(|operand| operand.as_local()).for_each(|local| flows_out[local] = true)
                }
                (Opcode::Compare(IntPredicate::Eq | IntPredicate::Ne), &[ir::Value::Local(local), other]) => {
                    zero_tests[local] += u32::from(cx.module.integer(other) == Some(0))
                }
                _ => {}
            }
        }
        Self { zero_tests, flows_out, casts: Map::default(), dominators: None, loops: None }
    }
}
