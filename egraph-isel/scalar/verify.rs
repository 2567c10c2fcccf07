//! Checks the scalar form between passes.

use super::function::{Block, Definition, Effect, Function, Statement, Value};
use crate::ops::{Op, Shape, Ty};
use crate::support::{BlockId, Dominators, ENTRY, Fault, Result};

struct Checker<'f> {
    function: &'f Function,
    dominators: Dominators,
    /// By value: the block that defines it, once that has been passed.
    homes: Vec<Option<BlockId>>,
    block: BlockId,
}

/// Each value is defined once and before its uses, has operands that suit its operation, and fits where it is passed.
pub fn verify(function: &Function) -> Result<()> {
    let cfg = function.cfg();
    let homes = vec![None; function.values.len()];
    let mut checker = Checker { function, dominators: Dominators::new(&cfg), homes, block: ENTRY };
    for &id in &cfg.order {
        checker.block = id;
        checker.check_block(&function.blocks[id])?;
    }
    Ok(())
}

fn broken(value: Value, what: &str) -> Result<()> {
    Err(Fault::internal(format!("v{} {what}", value.0)))
}

impl Checker<'_> {
    fn check_block(&mut self, block: &Block) -> Result<()> {
        let function = self.function;
        block.params.iter().try_for_each(|&param| self.arrive(param))?;
        for statement in &block.body {
            match *statement {
                Statement::Compute(value) => self.compute(value)?,
                Statement::Pin { value, result } if function.ty(value) != function.ty(result) => {
                    broken(result, "pins a value of another type")?
                }
                Statement::Pin { value, result } => self.read(value).and_then(|()| self.arrive(result))?,
                Statement::Effect(ref effect) => self.effect(effect)?,
            }
        }
        block.exit.iter().try_for_each(|exit| self.effect(exit))?;
        let action = block.exit.as_ref().and_then(|exit| exit.action).map(|action| function.values[action].op);
        let fits_edges = match action {
            Some(Op::Branch) => block.edges.len() == 2,
            Some(Op::Return | Op::TailCall) => block.edges.is_empty(),
            _ => block.exit.is_some() || block.edges.len() <= 1,
        };
        let types = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| function.ty(value)));
        if !fits_edges
            || block.edges.iter().any(|edge| types(&edge.args) != types(&function.blocks[edge.target].params))
        {
            return Err(Fault::internal(format!(
                "the edges of b{} fit neither its exit nor their targets",
                self.block.0
            )));
        }
        block.edges.iter().flat_map(|edge| &edge.args).try_for_each(|&arg| self.read(arg))
    }

    fn effect(&mut self, effect: &Effect) -> Result<()> {
        let inputs = effect.inputs.iter().map(|input| &input.0).chain(effect.assembly_inputs());
        inputs.copied().try_for_each(|input| self.read(input))?;
        effect.action.into_iter().try_for_each(|action| self.compute(action))?;
        effect.outputs.iter().try_for_each(|output| self.arrive(output.0))
    }

    fn compute(&mut self, value: Value) -> Result<()> {
        let Definition { op, ty, ref args, .. } = self.function.values[value];
        args.iter().try_for_each(|&arg| self.read(arg))?;
        let types = Vec::from_iter(args.iter().map(|&arg| self.function.ty(arg)));
        let suits = (args.len() == op.arity() || op.shape() == Shape::Instruction)
            && match op.shape() {
                Shape::Int(_) | Shape::Float(_) => types.iter().all(|&own| own == ty),
                Shape::IntCompare | Shape::FloatCompare => types[0] == types[1] && ty == Ty::I1,
                Shape::Overflow | Shape::Order => {
                    types[0] == types[1] && op.result_type(types[0], types[0]) == Some(ty)
                }
                Shape::Pair => types == [Ty::holding(ty.bits() / 2); 2] && (ty.is_pair() || ty == Ty::I64),
                Shape::Select => types == [Ty::I1, ty, ty],
                Shape::Convert => op.result_type(ty, types[0]).is_some(),
                _ => true,
            };
        if suits {
            self.define(value)
        } else {
            broken(value, &format!("has operands that `{}` does not take", op.name()))
        }
    }

    fn arrive(&mut self, value: Value) -> Result<()> {
        if self.function.values[value].op == Op::Opaque {
            self.define(value)
        } else {
            broken(value, "arrives, but is computed")
        }
    }

    fn define(&mut self, value: Value) -> Result<()> {
        self.homes[value].replace(self.block).map_or(Ok(()), |_| broken(value, "is defined twice"))
    }

    /// No statement computes a constant or an address.
    fn read(&self, value: Value) -> Result<()> {
        let op = self.function.values[value].op;
        let is_defined = self.homes[value].is_some_and(|home| self.dominators.dominates(home, self.block));
        if is_defined || op.shape() == Shape::Leaf && op != Op::Opaque {
            Ok(())
        } else {
            broken(value, "is used where it is not defined")
        }
    }
}
