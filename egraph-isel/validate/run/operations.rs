//! The IR's accesses and calls.

use smallvec::SmallVec;

use super::access::{Place, SourceMemory};
use super::assembly;
use super::convention::{self, hint, promise};
use super::input::Hint;
use super::routines::{self, Bulk, Routine};
use super::state::Outcome;
use super::state::{Argument, EventKind, Life, Processor};
use crate::ir::{
    self, Attachment, ConstKind, Flags, IntPredicate, Intrinsic, Meta, Opcode, ParamAttributes, Type, TypeId, Types,
};
use crate::ops::Op;
use crate::symbolic::{Byte, FALSE, Term, bytes_of, join_bytes, operations};
use crate::target::Builtin;
use crate::validate::source::{self, Object, Scalar, Stop, Value};

/// An offset, a type and a width.
type StoredPart = (u64, TypeId, u32);

pub type Operands = SmallVec<[(TypeId, Value); 3]>;

impl SourceMemory<'_> {
    pub fn read_scalar(&mut self, place: Place, offset: u64, bits: u32, hint: Hint) -> Scalar {
        let (cx, bytes) = (self.cx, self.read(place, offset, bits.div_ceil(8), hint));
        let place = |index: usize| 8 * if cx.big_endian() { bytes.len() - 1 - index } else { index };
        let undefined =
            bytes.iter().enumerate().fold(0, |all, (index, byte)| all | u128::from(byte.undefined) << place(index));
        let poison = bytes.iter().fold(FALSE, |any, byte| cx.s.either(any, byte.poison));
        let whole = join_bytes(cx.terms, &bytes, cx.big_endian());
        // Only a store of the same type may have written it, which leaves zeros in the rest of its last byte.
        let (term, is_filled) = (cx.terms.trunc(whole, bits), bits < whole.bits);
        let poison =
            if is_filled { cx.s.either(poison, cx.terms.ne(whole, cx.terms.zext(term, whole.bits))) } else { poison };
        Scalar { term, poison, undefined: undefined & crate::symbolic::mask(bits), origin: None }
    }

    /// What fills up the last byte is not defined.
    pub fn write_scalar(&mut self, place: Place, offset: u64, scalar: Scalar) {
        let (whole, undefined) = (
            self.cx.terms.zext(scalar.term, scalar.bits().next_multiple_of(8)),
            scalar.undefined | !crate::symbolic::mask(scalar.bits()),
        );
        let byte =
            |byte: Byte| Byte { undefined: (undefined >> (8 * byte.index)) as u8, poison: scalar.poison, ..byte };
        self.escape(&[scalar]);
        self.write(place, offset, &bytes_of(whole, self.cx.big_endian()).map(byte).collect::<SmallVec<[Byte; 8]>>());
    }

    /// The parts of a value in memory, and where they end.
    fn parts(&self, ty: TypeId) -> Result<(Vec<StoredPart>, u64), Stop> {
        let (layout, s) = (self.cx.program.layout, &self.cx.s);
        let parts = match layout.types.lanes(ty) {
            Some(_) if !s.lane_bits(ty)?.is_multiple_of(8) && layout.bits(ty) <= 128 => vec![(0, ty, layout.bits(ty))],
            Some(_) if !s.lane_bits(ty)?.is_multiple_of(8) => {
                return Err(Stop::unsupported(format!("`{}` in memory", layout.types.show(ty))));
            }
            _ => Vec::from_iter(s.leaves(ty)?.into_iter().map(|(offset, ty, _)| (offset, ty, layout.stored_bits(ty)))),
        };
        let end = parts.last().map_or(0, |last| last.0 + u64::from(last.2.div_ceil(8)));
        Ok((parts, end))
    }

    pub fn load(
        &mut self,
        pointer: &Scalar,
        ty: TypeId,
        align: u64,
        range: Option<[ir::Value; 2]>,
    ) -> Result<Value, Stop> {
        let ((parts, size), cx) = (self.parts(ty)?, self.cx);
        let place = self.locate(pointer, size, align, false)?;
        let mut scalars = Vec::new();
        for (offset, ty, bits) in parts {
            let (scalar, lane) = (self.read_scalar(place, offset, bits, hint(cx, ty, range)), cx.s.lane_bits(ty)?);
            scalars.extend(if lane < bits {
                cx.s.reinterpret(&[scalar], lane)
            } else {
                vec![Scalar { term: cx.terms.zext(scalar.term, lane), ..scalar }]
            });
        }
        Ok(scalars.into())
    }

    pub fn store(&mut self, pointer: &Scalar, ty: TypeId, align: u64, value: &[Scalar]) -> Result<(), Stop> {
        let ((parts, size), cx) = (self.parts(ty)?, self.cx);
        let place = self.locate(pointer, size, align, true)?;
        let scalars = if parts.len() < value.len() { cx.s.reinterpret(value, parts[0].2) } else { value.into() };
        for (scalar, (offset, _, bits)) in scalars.into_iter().zip(parts) {
            self.write_scalar(place, offset, Scalar { term: cx.terms.trunc(scalar.term, bits), ..scalar });
        }
        Ok(())
    }

    fn read_bytes(&mut self, pointer: &Scalar, length: u64) -> Result<Vec<Byte>, Stop> {
        let (place, word) = (self.locate(pointer, length, 1, false)?, u64::from(self.cx.program.pointer_bits() / 8));
        Ok((0..length)
            .step_by(word as usize)
            .flat_map(|offset| self.read(place, offset, word.min(length - offset) as u32, Hint::Pointer))
            .collect())
    }
}

pub fn access(memory: &mut SourceMemory, operands: &Operands) -> Result<Value, Stop> {
    let (cx, inst, module, layout) = (memory.cx, memory.inst, memory.cx.program.module, memory.cx.program.layout);
    let (terms, first) = (cx.terms, operands[0].1.first().copied().unwrap_or(Scalar::undefined(1)));
    match &inst.opcode {
        Opcode::Load(access) => {
            if let Some(Builtin::Number(number)) =
                module.global(inst.operands[0]).and_then(|id| (cx.program.platform.builtin)(&module.globals[id]))
            {
                let known = number.map(|number| Term::constant(layout.bits(inst.ty), number.into()).into());
                return Ok([
                    known.map_or_else(|| cx.s.unknown(layout.bits(inst.ty), "a number that the loader patches"), Ok)?
                ]
                .into());
            }
            let bounds =
                inst.attachments.get(Attachment::Range).into_iter().flat_map(|node| module.metadata[node].items());
            let bounds = Vec::from_iter(
                bounds
                    .filter_map(|item| if let Meta::Constant(id) = *item { Some(ir::Value::Const(id)) } else { None }),
            );
            let (ranges, is_non_null) = (bounds.as_chunks().0, inst.attachments.get(Attachment::NonNull).is_some());
            let value =
                memory.load(&first, inst.ty, access.align.unwrap_or(layout.align(inst.ty)), ranges.first().copied())?;
            Ok(if is_non_null || !ranges.is_empty() {
                value.iter().map(|&own| promise(cx, own, ranges, is_non_null)).collect()
            } else {
                value
            })
        }
        Opcode::Store(access) => {
            let (ty, value) = &operands[0];
            memory.store(&operands[1].1[0], *ty, access.align.unwrap_or(layout.align(*ty)), value).map(|()| [].into())
        }
        Opcode::VaArg => {
            let word = u64::from(cx.program.pointer_bits() / 8);
            let (next, align) =
                (memory.load(&first, Types::POINTER, word, None)?[0], layout.align(inst.ty).clamp(word, 2 * word));
            let here = Scalar {
                term: terms.and(next.term.plus((align - 1).into()), next.term.like(align.wrapping_neg().into())),
                ..next
            };
            let (value, size) = (memory.load(&here, inst.ty, 1, None)?, layout.size(inst.ty).next_multiple_of(word));
            memory
                .store(&first, Types::POINTER, word, &[Scalar { term: here.term.plus(size.into()), ..here }])
                .map(|()| value)
        }
        opcode => {
            let (ty, operand) = (operands[1].0, operands[1].1[0]);
            let old = memory.load(&first, ty, layout.size(ty), None)?[0];
            let is_equal = source::compare(&cx.s, IntPredicate::Eq, Flags::empty(), [old, operand]);
            let (new, result) = match opcode {
                Opcode::AtomicUpdate(name, _) if &**name == "xchg" => (operand, vec![old]),
                Opcode::AtomicUpdate(name, _) => {
                    (cx.s.derived(update(cx.terms, name, old.term, operand.term)?, &[old, operand], FALSE), vec![old])
                }
                _ => (source::select(&cx.s, is_equal, [operands[2].1[0], old]), vec![old, is_equal]),
            };
            memory.store(&first, ty, layout.size(ty), &[new])?;
            operands[1..].iter().for_each(|operand| memory.escape(&operand.1));
            Ok(result.into())
        }
    }
}

fn update(terms: &crate::symbolic::Terms, name: &str, old: Term, operand: Term) -> Result<Term, Stop> {
    let op = match name {
        "nand" => return Ok(terms.not(terms.and(old, operand))),
        "max" => Some(Op::SMax),
        "min" => Some(Op::SMin),
        "add" | "sub" | "and" | "or" | "xor" | "umax" | "umin" | "fadd" | "fsub" | "fmax" | "fmin" => Op::named(name),
        _ => None,
    };
    op.map(|op| operations::apply(terms, op, old.bits, &[old, operand]))
        .ok_or_else(|| Stop::unsupported(format!("an atomic `{name}`")))
}

/// A result that does not fit registers is stored.
pub fn return_value(memory: &mut SourceMemory, operand: Option<&(TypeId, Value)>) -> Result<Value, Stop> {
    let (cx, Some((ty, value))) = (memory.cx, operand) else { return Ok([].into()) };
    if convention::results(cx, &convention::describe(cx, *ty, ParamAttributes::default(), false)?).is_some() {
        return Ok(value.clone());
    }
    let address = cx.variable(super::input::Name::ResultAddress, cx.program.pointer_bits(), Hint::Pointer);
    memory
        .store(&address.into(), *ty, cx.program.layout.align(*ty).min(cx.subject.subtarget.stack_align), value)
        .map(|()| [].into())
}

pub fn call(memory: &mut SourceMemory, operands: &Operands) -> Result<Outcome, Stop> {
    let (cx, inst, module, arguments) = (memory.cx, memory.inst, memory.cx.program.module, &operands[1..]);
    if let Some(ConstKind::Assembly(written)) = module.constant(inst.operands[0]) {
        return assembly::begin(memory, written);
    }
    let Some(callee) = module.global(inst.operands[0]).map(|id| &module.globals[id]) else {
        return real_call(memory, operands);
    };
    let scalars = || Vec::from_iter(arguments.iter().flat_map(|argument| argument.1.iter().copied()));
    let widths = || Vec::from_iter(arguments.iter().map(|argument| cx.program.layout.bits(argument.0)));
    let table = cx.program.platform.isa.intrinsics.get(&callee.name);
    match (callee.intrinsic, (cx.program.platform.builtin)(callee), cx.routine(&callee.name)) {
        (Some(intrinsic), ..) => call_intrinsic(memory, intrinsic, &callee.name, operands),
        (_, Some(Builtin::Argument(index)), _) if index < arguments.len() => {
            Ok(Outcome::Value(arguments[index].1.clone()))
        }
        (_, Some(Builtin::Number(None)), _) => {
            Ok(Outcome::Value([cx.s.unknown(cx.program.layout.bits(inst.ty), &format!("`{}`", callee.name))?].into()))
        }
        (_, Some(Builtin::Reading(register)), _) if let Opcode::Call(_, signature) = &inst.opcode => {
            let value =
                cx.terms.trunc(Processor::new(cx, 0).register(cx, 0, register), cx.program.layout.bits(inst.ty));
            let ranges = [signature.result.range, callee.function().and_then(|own| own.signature.result.range)]
                .into_iter()
                .flatten();
            Ok(Outcome::Value(
                [ranges.fold(value.into(), |value, range| promise(cx, value, &[range.map(ir::Value::Const)], false))]
                    .into(),
            ))
        }
        (_, Some(Builtin::Compare), _) if let [number, a, b] = scalars()[..] => {
            use IntPredicate::*;
            let predicate =
                [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get((number.term.offset as usize).wrapping_sub(32));
            Ok(Outcome::Value(
                [source::compare(&cx.s, *predicate.ok_or(Stop::Undefined)?, Flags::empty(), [a, b])].into(),
            ))
        }
        _ if cx.program.platform.isa.by_intrinsic.contains_key(&callee.name) => {
            let values = Vec::from_iter(arguments.iter().map(|argument| argument.1.clone()));
            let like =
                (cx.program.layout.bits(module.types.lane(inst.ty)), module.types.lanes(inst.ty).unwrap_or(1) as usize);
            source::target_intrinsic(&cx.s, cx.program.platform.isa, &callee.name, &values, like).map(Outcome::Value)
        }
        _ if let Some((written, _)) = table.filter(|_| cx.program.platform.machine.is_some()) => {
            assembly::begin(memory, written)
        }
        _ if callee.name.starts_with("llvm.") && table.is_none() => {
            Err(Stop::unsupported(format!("`{}`", callee.name)))
        }
        (.., Some(Routine::Bulk(bulk))) if let [first, second, length] = scalars()[..] => {
            in_bulk(memory, bulk, [first, second, length])?
                .map_or_else(|| real_call(memory, operands), |result| Ok(Outcome::Value([result].into())))
        }
        (.., Some(Routine::Math(name, count, bits)))
            if !callee.is_defined()
                && widths() == vec![bits; count]
                && matches!(module.types[inst.ty], Type::Float(own) if own.bits() == bits) =>
        {
            Ok(Outcome::Value([source::routine(&cx.s, name, cx.s.flags(inst), &scalars())].into()))
        }
        _ => real_call(memory, operands),
    }
}

/// `None` if it is too long, and has to be a call.
fn in_bulk(
    memory: &mut SourceMemory,
    bulk: Bulk,
    [first, second, length]: [Scalar; 3],
) -> Result<Option<Scalar>, Stop> {
    let cx = memory.cx;
    let result_bits = cx.program.layout.bits(memory.inst.ty).max(1);
    let length = match routines::short_length(memory.path.resolved(cx.terms, cx.s.defined(&length)?), cx.s.is_concrete)
    {
        Some(0) => return Ok(Some(if bulk == Bulk::Compare { Term::constant(result_bits, 0).into() } else { first })),
        Some(length) => length,
        None => return Ok(None),
    };
    cx.steps.set(cx.steps.get() + length / 4);
    let from = match bulk {
        Bulk::Fill => vec![
            Byte {
                undefined: second.undefined as u8,
                poison: second.poison,
                ..Byte::of(cx.terms.trunc(second.term, 8))
            };
            length as usize
        ],
        _ => memory.read_bytes(&second, length)?,
    };
    if bulk != Bulk::Compare {
        let to = memory.locate(&first, length, 1, true)?;
        if bulk == Bulk::Copy {
            cx.s.assume(routines::overlap(cx.terms, first.term, second.term, length).negated())?;
        }
        memory.write(to, 0, &from);
        return Ok(Some(first));
    }
    let left = memory.read_bytes(&first, length)?;
    let order = routines::compare_bytes(cx.terms, &left, &from, result_bits);
    // Only the sign is fixed, which is all that a comparison with zero sees.
    let result = memory.inst.result.map(ir::Value::Local);
    let mut users =
        cx.subject.function.insts().filter(|inst| inst.operands.iter().any(|&operand| Some(operand) == result));
    let is_test = |inst: &ir::Inst| {
        matches!(inst.opcode, Opcode::Compare(_)) && cx.program.module.integer(inst.operands[1]) == Some(0)
    };
    let is_open = left.iter().chain(&from).any(|byte| byte.undefined != 0)
        || cx.s.is_concrete && order.offset != 0 && !users.all(is_test);
    let poison = left.iter().chain(&from).fold(FALSE, |any, byte| cx.s.either(any, byte.poison));
    Ok(Some(if is_open { Scalar::undefined(result_bits) } else { Scalar { poison, ..order.into() } }))
}

fn call_intrinsic(
    memory: &mut SourceMemory,
    intrinsic: Intrinsic,
    name: &str,
    operands: &Operands,
) -> Result<Outcome, Stop> {
    let (cx, inst, arguments) = (memory.cx, memory.inst, &operands[1..]);
    let (argument, word) = (|index: usize| arguments[index].1[0], u64::from(cx.program.pointer_bits() / 8));
    match intrinsic {
        Intrinsic::Ignored if name == "llvm.assume" => cx.s.assume(cx.s.defined(&argument(0))?)?,
        Intrinsic::Ignored if name.starts_with("llvm.lifetime.") => {
            set_life(memory, argument(arguments.len() - 1), name.contains(".start"))
        }
        Intrinsic::Ignored | Intrinsic::StackSave if inst.result.is_some() => {
            return Ok(Outcome::Value([Scalar::undefined(8 * word as u32)].into()));
        }
        Intrinsic::Ignored | Intrinsic::Prefetch | Intrinsic::StackSave => {}
        // Which objects it frees is not followed, so all that are not fixed are forgotten.
        Intrinsic::StackRestore => {
            let dynamic = memory.activation.locals.iter().filter(|local| matches!(local.object, Object::Local(_, 1..)));
            Vec::from_iter(dynamic.map(|local| local.object)).into_iter().for_each(|object| retire(memory, object));
        }
        Intrinsic::Masked(_) | Intrinsic::PatternSet => return Err(Stop::unsupported(format!("`{name}`"))),
        Intrinsic::Trap | Intrinsic::DebugTrap => return Ok(Outcome::Event(EventKind::Trap)),
        Intrinsic::MemoryCopy { .. } | Intrinsic::MemorySet { .. } => {
            let copy = if name.starts_with("llvm.memmove") { Bulk::Move } else { Bulk::Copy };
            let bulk = if matches!(intrinsic, Intrinsic::MemorySet { .. }) { Bulk::Fill } else { copy };
            if in_bulk(memory, bulk, [0, 1, 2].map(argument))?.is_none() {
                return long_bulk_call(memory, &name["llvm.".len()..], arguments);
            }
        }
        Intrinsic::VaStart => {
            let pointers = super::entry::variadic_pointers(memory)?;
            let place = memory.locate(&argument(0), word * pointers.len() as u64, word, true)?;
            pointers
                .into_iter()
                .zip((0..).step_by(word as usize))
                .for_each(|(pointer, offset)| memory.write_scalar(place, offset, pointer));
        }
        Intrinsic::VaCopy => {
            let length = cx.pointer(word * cx.subject.subtarget.va_list_pointers as u64);
            in_bulk(memory, Bulk::Copy, [argument(0), argument(1), length.into()])?;
        }
        Intrinsic::LoadRelative => {
            let entry = Scalar {
                term: cx.terms.add(argument(0).term, cx.terms.resize(argument(1).term, 8 * word as u32, true)),
                ..argument(0)
            };
            let place = memory.locate(&entry, 4, 4, false)?;
            let distance = cx.terms.sext(memory.read_scalar(place, 0, 32, Hint::Integer).term, 8 * word as u32);
            return Ok(Outcome::Value([cx.terms.add(argument(0).term, distance).into()].into()));
        }
        Intrinsic::ReturnAddress if argument(0).term.offset == 0 => {
            return Ok(Outcome::Value([cx.pointer(cx.program.regions.return_address).into()].into()));
        }
        // They walk frames that no run has made.
        Intrinsic::ReturnAddress | Intrinsic::FrameAddress if argument(0).term.offset != 0 => {
            return Err(Stop::unsupported("a caller's frame"));
        }
        _ if intrinsic.has_no_result() => return Err(Stop::unsupported(format!("`{name}`"))),
        _ => {
            if intrinsic == Intrinsic::PointerMask && matches!(argument(0).origin, Some(Object::Local(..))) {
                cx.doubt.set(Some("a pointer is made from a local's address"));
            }
            return source::pure_intrinsic(&cx.s, intrinsic, inst, arguments).map(Outcome::Value);
        }
    }
    Ok(Outcome::Nothing)
}

fn set_life(memory: &mut SourceMemory, pointer: Scalar, starts: bool) {
    let Some(object @ Object::Local(..)) = pointer.origin else { return };
    if !starts {
        return retire(memory, object);
    }
    let dead = memory.activation.locals.iter_mut().filter(|local| local.object == object && local.life == Life::Dead);
    dead.for_each(|local| local.life = Life::Private);
}

pub fn retire(memory: &mut SourceMemory, object: Object) {
    for local in memory.activation.locals.iter_mut().filter(|local| local.object == object) {
        memory.memories.retired.extend((local.life == Life::Shared).then(|| (object, local.range.clone())));
        (local.life, local.bytes) = (Life::Dead, Default::default());
    }
}

/// The call that a copy or a fill becomes. A compiler that has made a loop of it cannot be followed.
fn long_bulk_call(memory: &mut SourceMemory, name: &str, arguments: &[(TypeId, Value)]) -> Result<Outcome, Stop> {
    let (cx, name) = (memory.cx, name.split('.').next().unwrap_or_default());
    let callee = cx.program.image.symbols.get(name).filter(|_| !cx.s.is_concrete);
    let callee = callee.ok_or_else(|| Stop::Inconclusive(format!("a `{name}` is too long to follow")))?;
    let argument = |(index, (ty, value)): (usize, &(TypeId, Value))| {
        let scalar = if index == 2 {
            Scalar { term: cx.terms.resize(value[0].term, cx.program.pointer_bits(), false), ..value[0] }
        } else {
            value[0]
        };
        memory.escape(&[scalar]);
        let ty = if index == 2 { Types::POINTER } else { *ty };
        Argument {
            ty,
            attributes: ParamAttributes::default(),
            is_variadic: false,
            value: [scalar].into(),
            contents: Vec::new(),
        }
    };
    let arguments = arguments[..3].iter().enumerate().map(argument).collect();
    Ok(Outcome::Event(EventKind::Call {
        callee: cx.pointer(callee.start),
        arguments,
        result: (Types::VOID, ParamAttributes::default()),
    }))
}

fn real_call(memory: &mut SourceMemory, operands: &Operands) -> Result<Outcome, Stop> {
    let (cx, inst, module) = (memory.cx, memory.inst, memory.cx.program.module);
    let Opcode::Call(ty, signature) = &inst.opcode else { unreachable!("it is a call") };
    let Type::Function { params, .. } = &module.types[*ty] else { unreachable!("a call has a function's type") };
    let global =
        module.global(inst.operands[0]).map(|id| &module.globals[id]).filter(|global| global.value_type == *ty);
    let declared = global.and_then(|global| global.function()).map(|function| &function.signature);
    let merged = |own: ParamAttributes, theirs: Option<&ParamAttributes>| {
        let theirs = theirs.copied().unwrap_or_default();
        ParamAttributes {
            extension: own.extension.or(theirs.extension),
            by_value: own.by_value.or(theirs.by_value),
            align_log2: own.align_log2.or(theirs.align_log2),
            range: own.range.or(theirs.range),
            is_unaliased: own.is_unaliased || theirs.is_unaliased,
            is_non_null: own.is_non_null || theirs.is_non_null,
            ..own
        }
    };
    let (callee, mut arguments) = (cx.s.defined(&operands[0].1[0])?, Vec::new());
    cx.s.assume(Term::truth(callee.value() != Some(0)))?;
    for (index, (ty, value)) in operands[1..].iter().enumerate() {
        let attributes = merged(
            signature.params.get(index).copied().unwrap_or_default(),
            declared.and_then(|own| own.params.get(index)),
        );
        let contents = attributes
            .by_value
            .map(|object| memory.read_bytes(&value[0], cx.program.layout.size(object)))
            .transpose()?;
        arguments.push(Argument {
            ty: *ty,
            attributes,
            is_variadic: index >= params.len(),
            value: value.clone(),
            contents: contents.unwrap_or_default(),
        });
    }
    arguments.iter().filter(|own| own.attributes.by_value.is_none()).for_each(|own| memory.escape(&own.value));
    let result = (inst.ty, merged(signature.result, declared.map(|own| &own.result)));
    Ok(Outcome::Event(EventKind::Call { callee, arguments, result }))
}
