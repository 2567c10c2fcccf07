//! `invoke` and `resume`. A call that may throw ends its block, which then has an edge to the landing pad.

use super::{Parts, Translator, unsupported};
use crate::collections::index_of;
use crate::diagnostic::Result;
use crate::graph::BlockId;
use crate::ir::{self, GlobalId, Opcode};
use crate::ops::{Op, Ty};
use crate::scalar::{Assembly, Clause, Edge, Effect, Value};

/// How likely a call is to throw.
const THROWS: f32 = 1.0 / 4096.0;

impl Translator<'_> {
    pub fn invoke(&mut self, id: BlockId, inst: &ir::Inst) -> Result<()> {
        if self.is_real_call(inst) {
            let handler = self.handler(inst.blocks[1])?;
            self.landing = Some((handler, [(); 2].map(|()| self.b.opaque(self.habits.word))));
        }
        let thrown = self.landing.map(|landing| landing.1);
        self.define(inst)?;
        // No call has taken it if the callee turned out to be an instruction.
        let Some([exception, number]) = thrown.filter(|_| self.landing.take().is_none()) else {
            let onward = self.edge(id, inst.blocks[0], 1.0)?;
            self.b.jump(onward);
            return Ok(());
        };
        let [returned, caught] = [(); 2].map(|()| self.b.new_block());
        let exit = Effect { assembly: Some((self.add_assembly(Assembly::default()), Vec::new())), ..Effect::default() };
        self.b.leave(Some(exit), vec![Edge::to(returned, 1.0 - THROWS), Edge::to(caught, THROWS)]);
        self.b.block = returned;
        let onward = self.edge(id, inst.blocks[0], 1.0)?;
        self.b.jump(onward);
        self.b.block = caught;
        let mut onward = self.edge(id, inst.blocks[1], 1.0)?;
        onward.args.extend([exception, self.b.resize(Op::Zext, number, Ty::I32)]);
        self.b.jump(onward);
        Ok(())
    }

    /// Gives the call of an `invoke` its handler, and the registers that the pad reads.
    pub fn with_landing(&mut self, mut call: Effect) -> Effect {
        if let Some(((handler, thrown), record)) = self.landing.take().zip(self.habits.frame_record) {
            call.handler = Some(handler);
            call.outputs.extend(thrown.into_iter().zip(record.exception));
        }
        call
    }

    fn handler(&mut self, pad: BlockId) -> Result<u32> {
        self.habits.frame_record.ok_or_else(|| unsupported("on this target, exception handling"))?;
        let personality = self.source.personality.and_then(|constant| self.module.global(ir::Value::Const(constant)));
        let personality = personality.ok_or_else(|| unsupported("a personality that is no function"))?;
        let pad = self.source.blocks[pad].landing_pad().expect("the verifier checks that");
        let mut clauses = Vec::new();
        for &operand in &pad.operands {
            clauses.push(match (operand, self.module.types.member_count(self.type_of(operand))) {
                (ir::Value::Const(list), Some(_)) => Clause::Filter(
                    self.module.listed_globals(list).into_iter().map(|info| self.type_number(info)).collect(),
                ),
                _ => Clause::Catch(self.type_number(self.module.global(operand))),
            });
        }
        clauses.extend(matches!(pad.opcode, Opcode::LandingPad { cleanup: true }).then_some(Clause::Cleanup));
        let handlers = &mut self.b.function.surroundings.handlers;
        handlers.personality = Some(personality);
        Ok(index_of(&mut handlers.actions, clauses) as u32)
    }

    pub fn type_number(&mut self, info: Option<GlobalId>) -> usize {
        1 + index_of(&mut self.b.function.surroundings.handlers.types, info)
    }

    pub fn resume(&mut self, thrown: ir::Value) -> Result<Parts> {
        let exception: Value = self.single(thrown)?;
        self.library_call("_Unwind_Resume", &[&[exception]], &[])
    }
}
