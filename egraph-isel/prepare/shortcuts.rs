//! Faster ways that the source allows: fused products, and division in 32 bits.

use super::{Parts, Translator, one};
use crate::diagnostic::Result;
use crate::ir::{self, Flags, FloatOp, Opcode};
use crate::ops::{Facts, Op, Ty};
use crate::scalar::{Edge, Value};

/// How many operations deep a value's known bits are looked for.
const DEEPEST_FACT: u32 = 4;

impl<'m> Translator<'m> {
    /// The side of a sum or a difference that is a product, if both may be contracted.
    pub fn fusible_product(&self, inst: &ir::Inst) -> Option<(usize, &'m ir::Inst)> {
        let is_sum = matches!(inst.opcode, Opcode::Float(FloatOp::Add | FloatOp::Sub));
        let is_allowed = is_sum && inst.flags.contains(Flags::CONTRACT) && self.habits.fused_multiply_add;
        let product = |side: usize| {
            let product = self.definition(inst.operands[side])?;
            let is_fusible =
                matches!(product.opcode, Opcode::Float(FloatOp::Mul)) && product.flags.contains(Flags::CONTRACT);
            is_fusible.then_some((self.use_counts[product.result?], side, product))
        };
        let fewest_uses = (0..2).filter(|_| is_allowed).filter_map(product).min_by_key(|found| found.0)?;
        self.container(self.module.types.lane(inst.ty)).0.is_float().then_some((fewest_uses.1, fewest_uses.2))
    }

    /// Takes the factors, and then the other side.
    pub fn fuse(&mut self, op: FloatOp, side: usize, mut values: [Value; 3]) -> Value {
        if op == FloatOp::Sub {
            values[2 - side] = self.b.unary(Op::FNeg, values[2 - side]);
        }
        self.b.compute(Op::Fma, self.b.ty(values[0]), &values)
    }

    pub fn contracted(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let (&Opcode::Float(op), Some((side, product))) = (&inst.opcode, self.fusible_product(inst)) else {
            return Ok(None);
        };
        let operands = [product.operands[0], product.operands[1], inst.operands[1 - side]];
        self.by_lane(inst, &operands, |this, args| {
            Ok(one(this.fuse(op, side, [0, 1, 2].map(|index| args[index].parts[0]))))
        })
        .map(Some)
    }

    /// A quotient by a constant, to within one and a half units of the last place.
    pub fn by_reciprocal(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let bits = self.b.function.constant(divisor).filter(|_| self.b.ty(divisor) == Ty::F32)?;
        let reciprocal = Some(f32::from_bits(bits as u32).recip()).filter(|reciprocal| reciprocal.is_normal())?;
        Some(self.b.with(Op::FMul, dividend, reciprocal.to_bits().into()))
    }

    fn facts(&self, value: Value, depth: u32) -> Facts {
        let function = &self.b.function;
        let (definition, unknown) = (&function.values[value], Facts::unknown(function.ty(value)));
        match definition.op {
            Op::Const => Facts::exactly(definition.ty, definition.immediate),
            Op::Opaque => function.promised.get(&value).copied().unwrap_or(unknown),
            _ if depth == DEEPEST_FACT => unknown,
            op => Facts::of(
                op,
                definition.ty,
                &definition.args.iter().map(|&arg| self.facts(arg, depth + 1)).collect::<Vec<_>>(),
            ),
        }
    }

    /// Where 64-bit division is slow, operands that turn out to be small take the 32-bit one. The rules need no test
    /// for an unsigned dividend that is known to be small.
    pub fn divide(&mut self, op: Op, left: Value, right: Value) -> Value {
        let is_small = |value| self.facts(value, 0).zeros >> 32 == u64::from(u32::MAX);
        let is_decided = is_small(left) && (matches!(op, Op::UDiv | Op::URem) || is_small(right));
        let is_slow = self.habits.has_slow_long_division && self.b.ty(left) == Ty::I64 && !self.for_size();
        if is_decided && self.habits.has_slow_long_division {
            // Nothing is known of a quotient as such, since it may be unspecified.
            let result = self.b.binary(op, left, right);
            let word = self.b.resize(Op::Zext, result, Ty::I32);
            return self.b.resize(Op::Zext, word, Ty::I64);
        }
        if !is_slow || self.b.function.constant(right).is_some() {
            return self.b.binary(op, left, right);
        }
        let [short, long, join] = [(); 3].map(|()| self.b.new_block());
        let either = self.b.binary(Op::Or, left, right);
        let are_small = self.b.with(Op::Ule, either, u32::MAX.into());
        self.b.branch(are_small, Edge::to(short, 0.5), Edge::to(long, 0.5));
        self.b.block = short;
        let [dividend, divisor] = [left, right].map(|value| self.b.resize(Op::Zext, value, Ty::I32));
        let result =
            self.b.binary(if matches!(op, Op::URem | Op::SRem) { Op::URem } else { Op::UDiv }, dividend, divisor);
        let result = self.b.resize(Op::Zext, result, Ty::I64);
        self.b.jump(Edge { target: join, args: vec![result], probability: 1.0 });
        self.b.block = long;
        let result = self.b.binary(op, left, right);
        self.b.jump(Edge { target: join, args: vec![result], probability: 1.0 });
        self.b.block = join;
        self.b.param(join, Ty::I64)
    }
}
