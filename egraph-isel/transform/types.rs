//! Gives the values that no register holds the types that one does, wherever they must be in registers or pass
//! through memory: floats as integers, and on a 32-bit processor `i64` as two words.
//!
//! The operations between those places keep their types. Rules take them apart.

use smallvec::{SmallVec, smallvec};

use crate::ops::{Op, Ty};
use crate::scalar::{Builder, Effect, Function, Statement, Value};
use crate::support::{BlockId, Set};
use crate::target::ScalarPass;

pub const LEGALISE_TYPES: ScalarPass = ("legalise-types", |function, subtarget| {
    let is_held = |ty| !subtarget.is_soft(ty) && (ty != Ty::I64 || !subtarget.splits_longs);
    legalise_types(function, Ty::holding(subtarget.model.pointer_bits), &is_held)
});

type Parts = SmallVec<[Value; 2]>;

struct Legaliser<'a> {
    b: Builder,
    is_held: &'a dyn Fn(Ty) -> bool,
}

pub fn legalise_types(function: &mut Function, pointer: Ty, is_held: &dyn Fn(Ty) -> bool) {
    if is_held(Ty::I64) && is_held(Ty::F64) {
        return;
    }
    let b = Builder::extending(std::mem::take(function), pointer);
    let mut legaliser = Legaliser { b, is_held };
    (0..legaliser.b.function.blocks.len()).for_each(|block| legaliser.block(BlockId::new(block)));
    *function = legaliser.b.function;
}

impl Legaliser<'_> {
    /// The types that stand for a value, unless a register holds it.
    fn part_types(&self, value: Value) -> Option<SmallVec<[Ty; 2]>> {
        let own = self.b.ty(value);
        match if matches!(own, Ty::F32 | Ty::F64) && !(self.is_held)(own) { Ty::holding(own.bits()) } else { own } {
            Ty::I64 if !(self.is_held)(Ty::I64) => Some(smallvec![Ty::I32; 2]),
            held => (held != own).then(|| smallvec![held]),
        }
    }

    fn split(&mut self, value: Value) -> Parts {
        let Some(types) = self.part_types(value) else { return smallvec![value] };
        let bits = self.b.bitcast(value, Ty::holding(self.b.ty(value).bits()));
        if types.len() == 1 { smallvec![bits] } else { self.b.words(bits).into() }
    }

    /// Defines a value anew, so that its users stay as they are.
    fn join(&mut self, value: Value, parts: &[Value]) {
        let (op, args) = match *parts {
            [bits] => (Op::Bitcast, smallvec![bits]),
            _ if self.b.ty(value) == Ty::I64 => (Op::BuildPair, parts.into()),
            _ => (Op::Bitcast, smallvec![self.b.compute(Op::BuildPair, Ty::I64, parts)]),
        };
        let definition = &mut self.b.function.values[value];
        (definition.op, definition.args) = (op, args);
        self.b.push(Statement::Compute(value));
    }

    fn block(&mut self, id: BlockId) {
        self.b.block = id;
        let block = &mut self.b.function.blocks[id];
        let (params, body) = (std::mem::take(&mut block.params), std::mem::take(&mut block.body));
        for param in params {
            let Some(types) = self.part_types(param) else {
                self.b.function.blocks[id].params.push(param);
                continue;
            };
            self.b.source = self.b.function.values[param].source;
            let parts = Parts::from_iter(types.into_iter().map(|ty| self.b.param(id, ty)));
            self.join(param, &parts);
        }
        let pinned =
            body.iter().filter_map(|own| if let Statement::Pin { value, .. } = own { Some(*value) } else { None });
        let pinned: Set<Value> = pinned.collect();
        let mut loaded = None;
        for statement in body {
            match statement {
                Statement::Compute(value) if self.b.function.values[value].op == Op::Load => {
                    loaded = self.load(value, pinned.contains(&value)).map(|parts| (value, parts));
                }
                Statement::Pin { value, result } if self.part_types(value).is_some() => {
                    let known = loaded.take().filter(|loaded| loaded.0 == value);
                    let parts = known.map_or_else(|| self.pin(value, result), |loaded| loaded.1);
                    self.join(result, &parts);
                }
                Statement::Effect(Effect { action: Some(action), .. }) if self.store(action) => {}
                _ => self.b.push(statement),
            }
        }
        let mut edges = std::mem::take(&mut self.b.function.blocks[id].edges);
        for edge in &mut edges {
            edge.args = edge.args.iter().flat_map(|&arg| self.split(arg)).collect();
        }
        self.b.function.blocks[id].edges = edges;
    }

    fn pin(&mut self, value: Value, result: Value) -> Parts {
        let is_hidden = self.b.function.promised.remove(&result).is_some();
        self.split(value).into_iter().map(|part| if is_hidden { self.b.hide(part) } else { self.b.pin(part) }).collect()
    }

    /// Returns the parts, if it has any. A volatile load has each of them pinned as it is loaded.
    fn load(&mut self, value: Value, is_pinned: bool) -> Option<Parts> {
        let Some(types) = self.part_types(value) else {
            self.b.push(Statement::Compute(value));
            return None;
        };
        let definition = &self.b.function.values[value];
        let base = definition.args[0];
        self.b.source = definition.source;
        let load = |(ty, index): (Ty, u64)| {
            let address = self.b.with(Op::Add, base, 4 * index);
            let part = self.b.compute(Op::Load, ty, &[address]);
            if is_pinned { self.b.pin(part) } else { part }
        };
        let parts = Parts::from_iter(types.into_iter().zip(0..).map(load));
        self.join(value, &parts);
        Some(parts)
    }

    /// Returns whether the action is a store that has been replaced.
    fn store(&mut self, action: Value) -> bool {
        let definition = &self.b.function.values[action];
        let (Op::Store, &[base, value]) = (definition.op, &definition.args[..]) else { return false };
        if self.part_types(value).is_none() {
            return false;
        }
        self.b.source = definition.source;
        let align = self.b.function.plain_stores.remove(&action);
        for (part, index) in self.split(value).into_iter().zip(0..) {
            let address = self.b.with(Op::Add, base, 4 * index);
            let store = self.b.action(Op::Store, &[address, part]);
            self.b.push(Statement::Effect(Effect::of(store)));
            self.b.function.plain_stores.extend(align.map(|align| (store, align.min(4))));
        }
        true
    }
}
