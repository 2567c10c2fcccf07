//! Writes locations as DWARF's expressions.

use gimli::constants::*;
use gimli::write::Expression;

use super::bytes::Anchors;
use crate::debug::{Formula, Location, Place};
use crate::emit::prelude::*;
use crate::ops::Op;

pub struct Encoder<'a> {
    pub module: &'a ir::Module,
    pub model: &'a ir::DataModel,
    pub anchors: &'a mut Anchors,
    /// What stands for the frame, where no register points to it.
    pub frame: Option<Anchor<'static>>,
}

impl Encoder<'_> {
    pub fn location(&mut self, location: &Location) -> Expression {
        let (mut expression, model) = (Expression::new(), self.model);
        for (place, bytes) in location {
            match place {
                Place::Unavailable => {}
                Place::Memory(address) => self.push(address, &mut expression),
                &Place::Value(Formula::Register(unit)) => expression.op_reg(gimli::Register(unit)),
                Place::Value(Formula::Load(address, loaded))
                    if u64::from(*loaded) == *bytes || u64::from(*loaded) > *bytes && !model.big_endian =>
                {
                    self.push(address, &mut expression)
                }
                &Place::Value(Formula::Constant(number)) if 8 * bytes > model.pointer_bits.into() => {
                    expression.op_implicit_value(model.bytes_of(&number.into(), *bytes as usize).into())
                }
                Place::Value(formula) => {
                    self.push(formula, &mut expression);
                    expression.op(DW_OP_stack_value);
                }
            }
            if location.len() > 1 {
                expression.op_piece(*bytes);
            }
        }
        expression
    }

    fn push(&mut self, formula: &Formula, expression: &mut Expression) {
        match *formula {
            Formula::Constant(number) if (number as i64) < 0 => expression.op_consts(number as i64),
            Formula::Constant(number) => expression.op_constu(number),
            Formula::Register(unit) => expression.op_breg(gimli::Register(unit), 0),
            Formula::Frame(offset) if let Some(frame) = self.frame => {
                expression.op_addr(self.anchors.address(frame));
                expression.op_plus_uconst(offset as u64);
            }
            Formula::Frame(height) => expression.op_fbreg(height),
            Formula::Global(id, offset) => {
                expression.op_addr(self.anchors.displaced(Anchor::Global(id), offset));
                if self.module.globals[id].thread_local.is_some() {
                    expression.op(DW_OP_GNU_push_tls_address);
                }
            }
            Formula::Load(ref address, bytes) => {
                self.push(address, expression);
                match u32::from(bytes) * 8 == self.model.pointer_bits {
                    true => expression.op_deref(),
                    false => expression.op_deref_size(bytes),
                }
            }
            Formula::Binary(op, ref operands) => match **operands {
                [Formula::Register(unit), Formula::Constant(offset)] if op == Op::Add => {
                    expression.op_breg(gimli::Register(unit), offset as i64)
                }
                _ => {
                    operands.iter().for_each(|operand| self.push(operand, expression));
                    expression.op(operation(op));
                }
            },
        }
    }
}

fn operation(op: Op) -> DwOp {
    match op {
        Op::Add => DW_OP_plus,
        Op::Sub => DW_OP_minus,
        Op::Mul => DW_OP_mul,
        Op::SDiv => DW_OP_div,
        Op::And => DW_OP_and,
        Op::Or => DW_OP_or,
        Op::Xor => DW_OP_xor,
        Op::Shl => DW_OP_shl,
        Op::LShr => DW_OP_shr,
        Op::Eq => DW_OP_eq,
        Op::Ne => DW_OP_ne,
        _ => unreachable!("no formula has another operation"),
    }
}

/// A thread-local variable's number is an offset, which no debugger may move as it does an address. `gimli` relocates only
/// the operand of `DW_OP_addr`.
pub fn mend_thread_offsets(unit: &Unit, chunks: &mut [Chunk]) {
    for index in 1..chunks.len() {
        if let [Chunk::Bytes(before), Chunk::Address { bytes, value }] = &mut chunks[index - 1..=index]
            && matches!(value.plus, Some(Anchor::Global(id)) if unit.module.globals[id].thread_local.is_some())
            && let Some(op) = before.last_mut()
        {
            *op = if *bytes == 8 { DW_OP_const8u.0 } else { DW_OP_const4u.0 };
        }
    }
}
