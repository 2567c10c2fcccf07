//! The addresses of thread-local variables.

use super::{Translator, unsupported};
use crate::diagnostic::Result;
use crate::ir::{GlobalId, ThreadModel};
use crate::ops::Op;
use crate::scalar::{Effect, Statement, Symbol, Value};

impl Translator<'_> {
    /// By the quicker of the model that the source asks for and the one that the kind of output allows.
    pub fn thread_address(&mut self, id: GlobalId, asked: ThreadModel) -> Result<Value> {
        let global = &self.module.globals[id];
        let record = self.habits.frame_record;
        let record = record.ok_or_else(|| unsupported(format!("the thread-local variable `@{}`", global.name)))?;
        let allowed = if self.cx.position_independent && self.module.flag("PIE Level").is_none() {
            ThreadModel::Dynamic
        } else if global.is_defined() || global.binds_locally() {
            ThreadModel::LocalExec
        } else {
            ThreadModel::InitialExec
        };
        let symbol = Symbol::Global(id);
        Ok(match asked.max(allowed) {
            ThreadModel::LocalExec => self.b.symbol(Op::ThreadSymbol, symbol),
            ThreadModel::InitialExec => self.b.symbol(Op::GotThreadSymbol, symbol),
            ThreadModel::Dynamic if self.habits.has_thread_descriptors => {
                let (descriptor, address) =
                    (self.b.symbol(Op::ThreadDescriptor, symbol), self.b.opaque(self.b.pointer));
                let call = Effect::of(self.b.action(Op::Call, &[descriptor]));
                self.b.push(Statement::Effect(Effect { outputs: vec![(address, record.exception[0])], ..call }));
                address
            }
            ThreadModel::Dynamic => {
                let index = self.b.symbol(Op::ThreadIndex, symbol);
                self.library_call("__tls_get_addr", &[&[index]], &[self.b.pointer])?[0]
            }
        })
    }
}
