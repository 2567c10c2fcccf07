//! Appends code to a function, one block at a time.

use smallvec::SmallVec;

use super::function::{Block, Edge, Effect, Function, Statement, Value};
use super::info::{FunctionInfo, Goal, Slot, SlotId, Symbol, SymbolId};
use crate::ops::{Anchored, Facts, Op, Shape, Ty};
use crate::rules::InstId;
use crate::support::{BlockId, Map};

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    /// The source offset that new values get.
    pub source: u32,
    pub pointer: Ty,
    leaves: Map<(Op, Ty, u64), Value>,
    symbols: Map<Symbol, SymbolId>,
}

impl Builder {
    pub fn new(goal: Goal, pointer: Ty) -> Self {
        let info = FunctionInfo { goal, slots: vec![Slot { size: 0, align: 1 }; 2], ..FunctionInfo::default() };
        Self::extending(Function { blocks: vec![Block::default()], info, ..Function::default() }, pointer)
    }

    pub fn extending(function: Function, pointer: Ty) -> Self {
        let symbols = function.info.symbols.iter().cloned().zip((0..).map(SymbolId)).collect();
        Self { function, block: BlockId(0), source: 0, pointer, leaves: Map::default(), symbols }
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function.ty(value)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.function.blocks.push(Block::default());
        BlockId::new(self.function.blocks.len() - 1)
    }

    pub fn param(&mut self, block: BlockId, ty: Ty) -> Value {
        let param = self.opaque(ty);
        self.function.blocks[block].params.push(param);
        param
    }

    pub fn opaque(&mut self, ty: Ty) -> Value {
        self.function.add(Op::Opaque, ty, &[], self.source)
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.leaf(Op::Const, ty, bits & ty.mask())
    }

    /// A constant of the same type as `like`.
    pub fn constant_like(&mut self, like: Value, bits: u64) -> Value {
        self.constant(self.ty(like), bits)
    }

    pub fn symbol(&mut self, op: Op, symbol: Symbol) -> Value {
        let symbols = &mut self.function.info.symbols;
        let id = *self.symbols.entry(symbol).or_insert_with_key(|symbol| {
            symbols.push(symbol.clone());
            SymbolId::new(symbols.len() - 1)
        });
        self.leaf(op, self.pointer, Anchored { id: id.0, offset: 0 }.pack())
    }

    pub fn new_slot(&mut self, size: u64, align: u64) -> Value {
        self.function.info.slots.push(Slot { size, align });
        self.slot(SlotId::new(self.function.info.slots.len() - 1), 0)
    }

    pub fn slot(&mut self, slot: SlotId, offset: i32) -> Value {
        self.leaf(Op::Slot, self.pointer, Anchored { id: slot.0, offset }.pack())
    }

    /// Computes a value. Constants fold here already, so that branches on them drop their dead side.
    pub fn compute(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let constant = |&arg: &Value| Some(Facts::exactly(self.ty(arg), self.function.constant(arg)?));
        let constants: Option<SmallVec<[Facts; 3]>> = args.iter().map(constant).collect();
        if let Some(bits) = constants.and_then(|constants| Facts::of(op, ty, &constants).constant()) {
            return self.constant(ty, bits);
        }
        let value = self.function.add(op, ty, args, self.source);
        self.push(Statement::Compute(value));
        value
    }

    /// An instruction of the target's, whose immediates are constants among the inputs.
    pub fn instruction(&mut self, id: InstId, ty: Ty, inputs: &[Value]) -> Value {
        let value = self.function.add(Op::Intrinsic, ty, inputs, self.source);
        self.function.values[value].immediate = id.0.into();
        self.push(Statement::Compute(value));
        value
    }

    /// The same for one that stores.
    pub fn effectful_instruction(&mut self, id: InstId, inputs: &[Value]) {
        let action = self.action(Op::Intrinsic, inputs);
        self.function.values[action].immediate = id.0.into();
        self.push(Statement::Effect(Effect::of(action)));
    }

    /// Leaves the choice between two equal values to selection.
    pub fn either(&mut self, one: Value, other: Value) -> Value {
        match [one, other].into_iter().find(|&own| one == other || self.function.constant(own).is_some()) {
            Some(plain) => plain,
            None => self.compute(Op::Either, self.ty(one), &[one, other]),
        }
    }

    pub fn unary(&mut self, op: Op, value: Value) -> Value {
        self.compute(op, self.ty(value), &[value])
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = match op.shape() {
            Shape::IntCompare | Shape::FloatCompare | Shape::Overflow => Ty::I1,
            Shape::Order => Ty::I32,
            _ => self.ty(left),
        };
        self.compute(op, ty, &[left, right])
    }

    /// One value of type `ty` from its one or two parts.
    pub fn join(&mut self, ty: Ty, parts: &[Value]) -> Value {
        if ty.is_pair() { self.compute(Op::BuildPair, ty, parts) } else { parts[0] }
    }

    pub fn split(&mut self, value: Value) -> SmallVec<[Value; 2]> {
        if !self.ty(value).is_pair() {
            return [value][..].into();
        }
        [Op::LowPart, Op::HighPart].map(|part| self.compute(part, Ty::I64, &[value])).into()
    }

    /// The two words of an `i64`, where no register holds that.
    pub fn words(&mut self, value: Value) -> [Value; 2] {
        [Op::LowPart, Op::HighPart].map(|part| self.compute(part, Ty::I32, &[value]))
    }

    /// A binary operation whose right operand is a constant.
    pub fn with(&mut self, op: Op, left: Value, right: u64) -> Value {
        if right == 0 && matches!(op, Op::Add | Op::Shl | Op::LShr | Op::AShr) {
            return left;
        }
        let right = self.constant_like(left, right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with(Op::Xor, value, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// Truncates an integer, or widens it by `extension`.
    pub fn resize(&mut self, extension: Op, value: Value, ty: Ty) -> Value {
        match self.ty(value).cmp(&ty) {
            std::cmp::Ordering::Less => self.compute(extension, ty, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.compute(Op::Trunc, ty, &[value]),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.compute(Op::Bitcast, ty, &[value]) }
    }

    pub fn pin(&mut self, value: Value) -> Value {
        let result = self.opaque(self.ty(value));
        self.push(Statement::Pin { value, result });
        result
    }

    /// A pin that not even facts pass through.
    pub fn hide(&mut self, value: Value) -> Value {
        let hidden = self.pin(value);
        self.function.promised.insert(hidden, Facts::unknown(self.ty(value)));
        hidden
    }

    /// The node of an effect, which the caller places.
    pub fn action(&mut self, op: Op, args: &[Value]) -> Value {
        self.function.add(op, Ty::EFFECT, args, self.source)
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        let action = self.action(op, args);
        self.push(Statement::Effect(Effect::of(action)));
    }

    pub fn push(&mut self, statement: Statement) {
        self.function.blocks[self.block].body.push(statement);
    }

    pub fn leave(&mut self, exit: Option<Effect>, edges: Vec<Edge>) {
        let block = &mut self.function.blocks[self.block];
        (block.exit, block.edges) = (exit, edges);
    }

    pub fn jump(&mut self, edge: Edge) {
        self.leave(None, vec![Edge { probability: 1.0, ..edge }]);
    }

    /// The probabilities of the edges need only be in proportion.
    pub fn branch(&mut self, condition: Value, mut then: Edge, mut otherwise: Edge) {
        if let Some(holds) = self.function.constant(condition) {
            return self.jump(if holds != 0 { then } else { otherwise });
        }
        let total = then.probability + otherwise.probability;
        then.probability = if total > 0.0 { then.probability / total } else { 0.5 };
        otherwise.probability = 1.0 - then.probability;
        let action = self.action(Op::Branch, &[condition]);
        self.leave(Some(Effect::of(action)), vec![then, otherwise]);
    }

    fn leaf(&mut self, op: Op, ty: Ty, immediate: u64) -> Value {
        *self.leaves.entry((op, ty, immediate)).or_insert_with(|| {
            let value = self.function.add(op, ty, &[], self.source);
            self.function.values[value].immediate = immediate;
            value
        })
    }
}
