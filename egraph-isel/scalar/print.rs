//! The scalar form as text, for `--print-after`.

use std::fmt::{self, Display, Formatter};

use super::function::{Definition, Effect, Function, Statement, Value};
use crate::ops::{Anchored, Op, Shape, Ty};
use crate::rules::Register;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for id in self.cfg().order {
            let block = &self.blocks[id];
            let params: Vec<String> =
                block.params.iter().map(|&param| format!("v{}: {}", param.0, self.ty(param))).collect();
            writeln!(f, "b{}({}):", id.0, params.join(", "))?;
            for statement in &block.body {
                match statement {
                    Statement::Compute(value) => writeln!(f, "  v{} = {}", value.0, self.operation(*value))?,
                    Statement::Pin { value, result } => writeln!(f, "  v{} = pin {}", result.0, self.operand(*value))?,
                    Statement::Effect(effect) => writeln!(f, "  {}", self.effect(effect))?,
                }
            }
            if let Some(exit) = &block.exit {
                writeln!(f, "  {}", self.effect(exit))?;
            }
            for edge in &block.edges {
                writeln!(f, "  -> b{}({})", edge.target.0, self.operands(&edge.args))?;
            }
        }
        Ok(())
    }
}

impl Function {
    fn operand(&self, value: Value) -> String {
        let &Definition { op, ty, immediate, .. } = &self.values[value];
        let Anchored { id, offset } = Anchored::unpack(immediate);
        match op {
            Op::Const => ty.signed(immediate).to_string(),
            _ if op != Op::Opaque && op.shape() == Shape::Leaf => format!("{}{id}{offset:+}", op.name()),
            _ => format!("v{}", value.0),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn operation(&self, value: Value) -> String {
        let Definition { op, ty, args, .. } = &self.values[value];
        let ty = if *ty == Ty::EFFECT { String::new() } else { format!(" {ty}") };
        format!("{}{ty} {}", op.name(), self.operands(args))
    }

    fn effect(&self, effect: &Effect) -> String {
        let list = |bound: &[(Value, Register)]| self.operands(&bound.iter().map(|pair| pair.0).collect::<Vec<_>>());
        let action = match (effect.action, &effect.assembly) {
            (Some(action), _) => self.operation(action),
            (_, Some((index, operands))) => format!("assembly{index} {}", self.operands(operands)),
            _ => "entry".into(),
        };
        let outputs = if effect.outputs.is_empty() { String::new() } else { format!("{} = ", list(&effect.outputs)) };
        let inputs = if effect.inputs.is_empty() { String::new() } else { format!(" ({})", list(&effect.inputs)) };
        format!("{outputs}{}{inputs}", action.trim_end())
    }
}
