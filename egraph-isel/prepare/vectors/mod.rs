//! Vectors in vector registers. What the rules cannot do to whole registers is left to the code for lanes.
//!
//! A short vector is widened, with junk in the lanes that it lacks, and a long one is split. A vector of `i1` is a
//! *mask*: each lane, of whatever width, is all ones or all zeros.

mod access;
mod arithmetic;
mod casts;
mod gather;

use smallvec::SmallVec;

use super::{Parts, Translator};
use crate::collections::index_of;
use crate::diagnostic::Result;
use crate::graph::BlockId;
use crate::ir::{self, ConstKind, Intrinsic, Opcode, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::{Builder, Symbol, Value};

/// Longer vectors are split into lanes, which stays linear.
const MOST_LANES: u32 = 256;
/// Lanes cross only within so many bytes.
const SHORT: u32 = 16;

#[derive(Clone)]
pub struct Vector {
    /// All of one type.
    pub registers: SmallVec<[Value; 2]>,
    count: usize,
}

pub enum Made {
    Vector(Vector),
    Parts(Parts),
}

impl Vector {
    fn ty(&self, b: &Builder) -> Ty {
        b.ty(self.registers[0])
    }

    pub fn lane(&self, b: &Builder) -> Ty {
        self.ty(b).lane()
    }
}

fn integer(ty: Ty) -> Ty {
    Ty::holding(ty.bits())
}

impl Translator<'_> {
    pub fn has_vectors(&self, ty: Ty) -> bool {
        (self.cx.knows)(Op::Splat, ty.lane(), ty)
    }

    fn is_mask(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Vector(_, ir::Types::BOOL))
    }

    /// The number and the type of the lanes, if registers can hold them. A mask is given lanes that fill one.
    fn shape(&self, ty: TypeId) -> Option<(usize, Ty)> {
        let Type::Vector(count @ 2..=MOST_LANES, lane) = self.module.types[ty] else { return None };
        let own =
            Some(self.container(lane).0).filter(|own| own.bits() == self.layout.bits(lane) && !self.is_half(lane))?;
        let own = if own == Ty::I1 { Ty::holding((8 * SHORT / count.next_power_of_two()).max(8)) } else { own };
        self.has_vectors(Ty::V16I8).then_some((count as usize, own))
    }

    /// The type and the number of the registers that hold so many lanes.
    fn registers_for(&self, count: usize, lane: Ty) -> (Ty, usize) {
        let (bytes, long) = (count as u32 * lane.bytes(), lane.filling(2 * SHORT));
        let ty = if bytes.is_multiple_of(long.bytes()) && self.has_vectors(long) { long } else { lane.filling(SHORT) };
        (ty, bytes.div_ceil(ty.bytes()) as usize)
    }

    pub fn vector_parameters(&mut self, block: BlockId, ty: TypeId) -> Option<Vector> {
        let (count, lane) = self.shape(ty)?;
        let (ty, length) = self.registers_for(count, lane);
        Some(Vector { registers: (0..length).map(|_| self.b.param(block, ty)).collect(), count })
    }

    /// Translates an instruction on whole registers, if that can be done.
    pub fn in_vectors(&mut self, inst: &ir::Inst) -> Result<Option<Made>> {
        let is_vector = |ty: TypeId| self.module.types.lanes(ty).is_some();
        let mut types = inst
            .operands
            .iter()
            .map(|&operand| self.type_of(operand))
            .chain([inst.ty])
            .filter(|&ty| is_vector(ty))
            .peekable();
        if types.peek().is_none() || !types.all(|ty| self.shape(ty).is_some()) {
            return Ok(None);
        }
        let vector = match (&inst.opcode, self.called_intrinsic(inst)) {
            (Opcode::Store(access), _) => return self.store_vector(inst, *access),
            (Opcode::ExtractElement, _) => return self.pick_lane(inst).map(Some),
            (Opcode::Cast(ir::CastOp::Bitcast), _) => return self.recast_vector(inst),
            (_, Some(Intrinsic::Reduce(reduction))) => return self.reduce_vector(reduction, inst),
            _ if !is_vector(inst.ty) => None,
            (Opcode::Load(access), _) => self.load_vector(inst, *access)?,
            (Opcode::InsertElement, _) => self.replace_lane(inst)?,
            (Opcode::Shuffle, _) => Some(self.shuffle_vectors(inst)?),
            (&Opcode::Cast(cast), _) => self.cast_vector(cast, inst)?,
            _ => self.lanewise(inst)?,
        };
        Ok(vector.map(Made::Vector))
    }

    fn vector(&mut self, value: ir::Value) -> Result<Vector> {
        match self.held(value) {
            Some(vector) => Ok(vector),
            None => self.vector_as(value, self.shape(self.type_of(value)).expect("operands have shapes").1),
        }
    }

    fn held(&self, value: ir::Value) -> Option<Vector> {
        if let ir::Value::Local(local) = value { self.vectors.get(&local).cloned() } else { None }
    }

    /// `lane` is the type of its lanes, or for a mask any integer.
    pub fn vector_as(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        if let Some(vector) = self.held(value) {
            return Ok(self.resized(vector, lane, casts::Fill::Same));
        }
        let mut lanes = self.value(value)?;
        if self.is_mask(self.type_of(value)) {
            lanes.iter_mut().for_each(|bit| *bit = self.b.resize(Op::Sext, *bit, lane));
        }
        let is_defined = |index: usize| match self.module.constant(value) {
            Some(ConstKind::Aggregate(members)) => {
                !matches!(self.module.constants[members[index]].kind, ConstKind::Undefined)
            }
            _ => true,
        };
        let lanes = Vec::from_iter(lanes.iter().enumerate().map(|(index, &lane)| is_defined(index).then_some(lane)));
        Ok(self.built(&lanes, lane))
    }

    /// A vector of scalars, where `None` is junk.
    fn built(&mut self, lanes: &[Option<Value>], lane: Ty) -> Vector {
        let ty = self.registers_for(lanes.len(), lane).0;
        Vector {
            registers: lanes.chunks(ty.lanes()).map(|own| self.built_register(own, ty)).collect(),
            count: lanes.len(),
        }
    }

    /// Starts from the constants or from the most frequent scalar, and inserts the others.
    fn built_register(&mut self, lanes: &[Option<Value>], ty: Ty) -> Value {
        let numbers = Vec::from_iter(lanes.iter().map(|lane| self.b.function.constant((*lane)?)));
        let copies = |lane: &Value| lanes.iter().filter(|&&other| other == Some(*lane)).count();
        let Some(common) = lanes.iter().flatten().copied().rev().max_by_key(copies) else { return self.uniform(ty, 0) };
        let is_pooled =
            numbers.iter().flatten().count() > copies(&common) + usize::from(numbers.contains(&None) && ty.lanes() > 2);
        let mut whole = if is_pooled { self.constant_register(&numbers, ty) } else { self.splat(common, ty) };
        for (index, (&lane, number)) in lanes.iter().zip(numbers).enumerate() {
            if let Some(lane) = lane.filter(|&lane| if is_pooled { number.is_none() } else { lane != common }) {
                whole = self.with_lane(whole, lane, index);
            }
        }
        whole
    }

    fn constant_register(&mut self, numbers: &[Option<u64>], ty: Ty) -> Value {
        let bytes = |index: usize| {
            numbers
                .get(index)
                .copied()
                .flatten()
                .unwrap_or(0)
                .to_le_bytes()
                .into_iter()
                .take(ty.lane().bytes() as usize)
        };
        let bytes = Vec::from_iter((0..ty.lanes()).flat_map(bytes));
        let whole = if bytes.chunks(8).all(|word| *word == bytes[..8]) {
            self.uniform(Ty::I64.filling(ty.bytes()), self.layout.model.number_in(&bytes[..8]))
        } else {
            let index = index_of(&mut self.b.function.surroundings.pool, bytes);
            let address = self.b.symbol(Op::Symbol, Symbol::Pool(index));
            self.b.compute(Op::FromPool, Ty::I64.filling(ty.bytes()), &[address])
        };
        self.regroup(whole, ty)
    }

    /// The same bits in every lane.
    fn uniform(&mut self, ty: Ty, bits: u64) -> Value {
        let whole = self.b.constant(integer(ty).filling(ty.bytes()), bits);
        self.regroup(whole, ty)
    }

    pub fn splat(&mut self, scalar: Value, ty: Ty) -> Value {
        match self.b.function.constant(scalar) {
            Some(bits) => self.uniform(ty, bits),
            None => self.b.compute(Op::Splat, ty, &[scalar]),
        }
    }

    /// The value that this one is made from by `op`, with its other operands.
    fn operands_of(&self, op: Op, value: Value) -> Option<SmallVec<[Value; 3]>> {
        Some(&self.b.function.values[value]).filter(|own| own.op == op).map(|own| own.args.clone())
    }

    fn ungrouped(&self, value: Value) -> Value {
        self.operands_of(Op::Regroup, value).map_or(value, |args| args[0])
    }

    fn regroup(&mut self, value: Value, ty: Ty) -> Value {
        let value = self.ungrouped(value);
        let from = self.b.ty(value);
        // A constant stays one if its bytes repeat in the new lanes.
        let word = self.b.function.constant(value).map(|bits| bits * (u64::MAX / from.mask()));
        match word.filter(|word| word.rotate_left(ty.bits()) == *word && ty.lane().is_int()) {
            Some(word) => self.b.constant(ty, word),
            None if from == ty => value,
            None => self.b.compute(Op::Regroup, ty, &[value]),
        }
    }

    fn with_number(&mut self, op: Op, ty: Ty, args: &[Value], number: u64) -> Value {
        let number = self.b.constant(Ty::I64, number);
        self.b.compute(op, ty, &[args, &[number]].concat())
    }

    fn half(&mut self, long: Value, index: usize) -> Value {
        let (ty, own) = (self.b.ty(long).filling(SHORT), self.ungrouped(long));
        let half = if let Some(bits) = self.b.function.constant(own) {
            self.b.constant(self.b.ty(own).filling(SHORT), bits)
        } else if let Some(halves) = self.operands_of(Op::Halves, own) {
            halves[index]
        } else if let Some(scalar) = self.operands_of(Op::Splat, own) {
            self.splat(scalar[0], self.b.ty(own).filling(SHORT))
        } else {
            let words = self.regroup(long, Ty::V4I64);
            self.with_number(Op::HalfOf, Ty::V2I64, &[words], index as u64)
        };
        self.regroup(half, ty)
    }

    /// The registers as short ones.
    fn short_registers(&mut self, vector: &Vector) -> Vec<Value> {
        let split = |&whole: &Value| match self.b.ty(whole).bytes() {
            SHORT => vec![whole],
            _ => vec![self.half(whole, 0), self.half(whole, 1)],
        };
        vector.registers.iter().flat_map(split).collect()
    }

    fn joined(&mut self, halves: [Value; 2], ty: Ty) -> Value {
        let halves = halves.map(|half| self.regroup(half, Ty::V2I64));
        let whole = match halves.map(|half| self.operands_of(Op::HalfOf, half)) {
            [Some(low), Some(high)]
                if low[0] == high[0]
                    && [low[1], high[1]].map(|own| self.b.function.constant(own)) == [Some(0), Some(1)] =>
            {
                low[0]
            }
            _ => self.b.compute(Op::Halves, Ty::V4I64, &halves),
        };
        self.regroup(whole, ty)
    }

    fn assembled(&mut self, pieces: &[Value], count: usize, lane: Ty) -> Vector {
        let (ty, length) = self.registers_for(count, lane);
        let register = |own: &[Value]| match *own {
            [low, high] => self.joined([low, high], ty),
            _ => self.regroup(own[0], ty),
        };
        Vector { registers: pieces.chunks((ty.bytes() / SHORT) as usize).take(length).map(register).collect(), count }
    }

    fn lane(&mut self, whole: Value, index: usize) -> Value {
        let (ty, short) = (self.b.ty(whole), self.b.ty(whole).filling(SHORT).lanes());
        if let Some(bits) = self.b.function.constant(whole) {
            return self.b.constant(ty.lane(), bits);
        }
        let whole = if ty.bytes() > SHORT { self.half(whole, index / short) } else { whole };
        self.with_number(Op::Lane, ty.lane(), &[whole], (index % short) as u64)
    }

    fn with_lane(&mut self, whole: Value, scalar: Value, index: usize) -> Value {
        let (ty, short) = (self.b.ty(whole), self.b.ty(whole).filling(SHORT).lanes());
        if ty.bytes() == SHORT {
            return self.with_number(Op::WithLane, ty, &[whole, scalar], index as u64);
        }
        let mut halves = [0, 1].map(|half| self.half(whole, half));
        halves[index / short] = self.with_lane(halves[index / short], scalar, index % short);
        self.joined(halves, ty)
    }

    /// One scalar of a vector whose type in the source is `ty`.
    fn scalar_at(&mut self, vector: &Vector, index: usize, ty: TypeId) -> Value {
        let each = vector.ty(&self.b).lanes();
        let lane = self.lane(vector.registers[index / each], index % each);
        if self.is_mask(ty) { self.b.resize(Op::Zext, lane, Ty::I1) } else { lane }
    }

    pub fn lanes_of(&mut self, vector: &Vector, ty: TypeId) -> Parts {
        (0..vector.count).map(|index| self.scalar_at(vector, index, ty)).collect()
    }

    /// Applies `work` to the first registers of all operands, then to the second, and so on.
    fn each_register<const N: usize>(
        &mut self,
        args: [&Vector; N],
        mut work: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Vector {
        let registers = (0..args[0].registers.len()).map(|index| work(self, args.map(|arg| arg.registers[index])));
        Vector { registers: registers.collect(), count: args[0].count }
    }

    fn regrouped(&mut self, vector: &Vector, lane: Ty) -> Vector {
        let (ty, bytes) =
            (lane.filling(vector.ty(&self.b).bytes()), vector.count * vector.lane(&self.b).bytes() as usize);
        Vector {
            count: bytes.div_ceil(lane.bytes() as usize),
            ..self.each_register([vector], |this, [own]| this.regroup(own, ty))
        }
    }
}
