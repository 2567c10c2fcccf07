//! Calls, parameters and returns, under the target's convention.

use super::memory::Address;
use super::{Location, Part, Parts, Place, Translator, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::{self, ConstKind, Extension, Intrinsic, Opcode, Signature, Signedness, Traits, Type, TypeId};
use crate::ops::{Facts, Op, Ty};
use crate::rules::Register;
use crate::scalar::{Effect, INCOMING, OUTGOING, Statement, Symbol, Value};

const LARGEST_OBJECT: u64 = 1 << 24;

/// One machine value of an argument or a result, with the extension that the convention promises for it.
#[derive(Clone, Copy)]
struct Passed {
    part: Part,
    /// The kind of extension, and the width that it starts from.
    extension: Option<(Signedness, u32)>,
    /// It is a half that travels as a float.
    is_boxed: bool,
}

fn parts(passed: &[Passed]) -> Vec<Part> {
    passed.iter().map(|passed| passed.part).collect()
}

fn plain(ty: Ty) -> Passed {
    Passed { part: Part::of(ty), extension: None, is_boxed: false }
}

fn call_parts(inst: &ir::Inst) -> Option<(TypeId, &Signature)> {
    if let Opcode::Call(ty, signature) = &inst.opcode { Some((*ty, signature)) } else { None }
}

impl<'m> Translator<'m> {
    fn describe(&self, ty: TypeId, attributes: ir::ParamAttributes, variadic: bool) -> Result<Vec<Passed>> {
        if let Some(object) = attributes.by_value.filter(|_| self.habits.copies_objects_to_stack) {
            let align = attributes.align_log2.map_or(self.layout.align(object), |log2| 1 << log2);
            let size = Some(self.layout.size(object))
                .filter(|&size| size.max(align) < LARGEST_OBJECT)
                .ok_or_else(|| unsupported("passing 16 MiB or more by value"))?;
            return Ok(vec![Passed {
                part: Part { by_value: Some((size as u32, align as u32)), ..Part::of(self.b.pointer) },
                ..plain(self.b.pointer)
            }]);
        }
        if let Some(bits) = self.packed_bits(ty) {
            return Ok(vec![plain(Ty::holding(bits)); bits.div_ceil(64) as usize]);
        }
        let (mut passed, extension) = (Vec::new(), attributes.extension);
        for scalar in self.scalar_types(ty)? {
            let ((ty, count), bits) = (self.container(scalar), self.layout.bits(scalar));
            let sign =
                extension.map(|kind| if kind == Extension::Sign { Signedness::Signed } else { Signedness::Unsigned });
            let extension = sign.filter(|_| ty.is_int() && bits < self.habits.word.bits()).map(|sign| (sign, bits));
            let is_boxed = self.habits.boxes_halves && self.is_half(scalar);
            let ty = if is_boxed { Ty::F32 } else { ty };
            passed.extend((0..count).map(|limb| Passed {
                part: Part { starts_pair: count == 2 && limb == 0, variadic, ..Part::of(ty) },
                extension,
                is_boxed,
            }));
        }
        Ok(passed)
    }

    /// The value in the form in which it travels.
    fn send(&mut self, value: Value, passed: Passed, place: Place) -> Value {
        let value = if passed.is_boxed { self.boxed(value) } else { value };
        match passed.extension {
            Some((sign, bits)) => {
                let int = super::integers::Int { bits, limbs: super::one(value) };
                self.resize(&int, self.habits.word.bits(), sign).top()
            }
            None if place.as_integer && passed.part.ty.is_float() => {
                self.b.bitcast(value, Ty::holding(passed.part.ty.bits()))
            }
            None => value,
        }
    }

    /// The opaque value that arrives in a register.
    fn arrival(&mut self, passed: Passed, place: Place) -> Value {
        let (ty, word) = (passed.part.ty, self.habits.extended_arrivals.unwrap_or(self.habits.word));
        let Some((sign, bits)) = passed.extension.filter(|extension| extension.1 < word.bits()) else {
            return self.b.opaque(if place.as_integer { Ty::holding(ty.bits()) } else { ty });
        };
        let value = self.b.opaque(word);
        let facts = match sign {
            Signedness::Signed => Facts::new(word, 0, 0, word.bits() - bits + 1),
            Signedness::Unsigned => Facts::new(word, u64::MAX << bits, 0, 1),
        };
        self.b.function.promised.insert(value, facts);
        value
    }

    /// Places `effect` with outputs for the values that arrive, and returns them at their own types.
    fn receive(&mut self, mut effect: Effect, passed: &[Passed], places: &[Place]) -> Parts {
        let mut arrivals = Vec::new();
        for (&passed, &place) in passed.iter().zip(places) {
            arrivals.push(match place.location {
                Location::Register(register) => {
                    let value = self.arrival(passed, place);
                    effect.outputs.push((value, register));
                    Ok(value)
                }
                Location::Stack(offset) => Err(offset),
            });
        }
        self.b.push(Statement::Effect(effect));
        let convert = |(arrival, passed): (Result<Value, u32>, &Passed)| match (arrival, passed.part.ty) {
            (Ok(value), ty) if ty.is_float() => self.b.bitcast(value, ty),
            (Ok(value), ty) => self.b.resize(Op::Zext, value, ty),
            (Err(offset), _) if passed.part.by_value.is_some() => self.b.slot(INCOMING, offset as i32),
            (Err(offset), ty) => {
                let address = self.b.slot(INCOMING, offset as i32);
                let value = self.b.compute(Op::Load, ty.max(Ty::I8), &[address]);
                self.b.resize(Op::Zext, value, ty)
            }
        };
        let values: Parts = arrivals.into_iter().zip(passed).map(convert).collect();
        values
            .into_iter()
            .zip(passed)
            .map(|(value, passed)| if passed.is_boxed { self.unboxed(value) } else { value })
            .collect()
    }

    fn send_all(&mut self, values: &[Value], passed: &[Passed], places: &[Place]) -> Vec<(Value, Register)> {
        let mut inputs = Vec::new();
        for ((&value, &passed), &place) in values.iter().zip(passed).zip(places) {
            let value = self.send(value, passed, place);
            match place.location {
                Location::Register(register) => inputs.push((value, register)),
                Location::Stack(offset) => {
                    let (address, ty) = (self.b.slot(OUTGOING, offset as i32), self.b.ty(value).max(Ty::I8));
                    let value = self.b.resize(Op::Zext, value, ty);
                    self.b.effect(Op::Store, &[address, value]);
                }
            }
        }
        inputs
    }

    fn own_type(&self) -> (TypeId, &'m [TypeId], bool) {
        match &self.module.types[self.module.globals[self.id].value_type] {
            Type::Function { result, params, variadic } => (*result, params, *variadic),
            _ => unreachable!("a function has a function's type"),
        }
    }

    fn own_results(&self) -> Result<Vec<Passed>> {
        self.describe(self.own_type().0, self.source.signature.result, false)
    }

    pub fn receive_parameters(&mut self) -> Result<()> {
        let (_, params, variadic) = self.own_type();
        let through_memory = self.cx.abi.locate_results(&parts(&self.own_results()?)).is_none();
        let mut passed = Vec::from_iter(through_memory.then_some(plain(self.b.pointer)));
        let mut ends = vec![passed.len()];
        for (&ty, attributes) in params.iter().zip(&self.source.signature.params) {
            passed.extend(self.describe(ty, *attributes, false)?);
            ends.push(passed.len());
        }
        let arguments = self.cx.abi.locate_arguments(&parts(&passed))?;
        let mut entry = Effect::default();
        let mut insts = self.source.blocks.iter().flat_map(|block| &block.insts);
        let reads_list = variadic && insts.any(|inst| self.called_intrinsic(inst) == Some(Intrinsic::VaStart));
        let spare = if reads_list { self.receive_variadic(&arguments, &mut entry) } else { Vec::new() };
        let values = self.receive(entry, &passed, &arguments.places);
        for (value, offset) in spare {
            let address = self.b.slot(INCOMING, offset);
            self.b.effect(Op::Store, &[address, value]);
        }
        self.frame.result_address = through_memory.then(|| values[0]);
        for (local, range) in ends.windows(2).enumerate() {
            self.locals[local] = self.unpacked(params[local], values[range[0]..range[1]].into())?;
        }
        Ok(())
    }

    pub fn return_value(&mut self, value: Option<ir::Value>) -> Result<()> {
        if self.habits.has_virtual_registers {
            return self.return_parcel(value);
        }
        let values = value.map(|value| self.value(value)).transpose()?.unwrap_or_default();
        let passed = self.own_results()?;
        let mut inputs = Vec::new();
        if let Some(address) = self.frame.result_address {
            let ty = self.own_type().0;
            self.store(ty, &values, Address::new(address, self.layout.align(ty).min(self.habits.stack_align)))?;
        } else if !value.is_some_and(|value| self.needs_no_bits(value, self.source.signature.result)) {
            let places = self.cx.abi.locate_results(&parts(&passed)).unwrap_or_default();
            let values = value
                .filter(|&value| self.packed_bits(self.type_of(value)).is_some())
                .map_or(Ok(values), |value| self.packed(value))?;
            inputs = self.send_all(&values, &passed, &places);
        }
        let action = self.b.action(Op::Return, &[]);
        self.b.leave(Some(Effect { inputs, ..Effect::of(action) }), Vec::new());
        Ok(())
    }

    /// Even an undefined value must be extended, since the other side relies on that.
    fn needs_no_bits(&self, value: ir::Value, attributes: ir::ParamAttributes) -> bool {
        attributes.extension.is_none() && matches!(self.module.constant(value), Some(ConstKind::Undefined))
    }

    pub fn called_intrinsic(&self, inst: &ir::Inst) -> Option<Intrinsic> {
        call_parts(inst).and_then(|_| self.module.globals[self.module.global(inst.operands[0])?].intrinsic)
    }

    pub fn call_instruction(&mut self, inst: &ir::Inst) -> Result<Parts> {
        if let Some(intrinsic) = self.called_intrinsic(inst) {
            return self.intrinsic(intrinsic, inst);
        }
        if let Some(ConstKind::Assembly(assembly)) = self.module.constant(inst.operands[0]) {
            return self.inline_assembly(assembly, inst);
        }
        if let Some(builtin) =
            self.module.global(inst.operands[0]).and_then(|id| self.cx.abi.builtin(&self.module.globals[id].name))
        {
            return self.builtin(builtin, inst);
        }
        if let Some(entry) =
            self.module.global(inst.operands[0]).and_then(|id| self.entry(&self.module.globals[id].name))
        {
            return self.inline_assembly(entry, inst);
        }
        if let Some(order) = self.memory_compare(inst)? {
            return Ok(order);
        }
        if self.habits.has_virtual_registers {
            return self.call_with_parcels(inst);
        }
        let results = self.call_results(inst)?;
        if let Some(places) = self.cx.abi.locate_results(&parts(&results)) {
            let yields_number = matches!(self.module.types[inst.ty], Type::Int(_));
            let call = Effect { yields_number, ..self.set_up_call(Op::Call, inst, None)? };
            let call = self.with_landing(call);
            let received = self.receive(call, &results, &places);
            return self.unpacked(inst.ty, received);
        }
        let align = self.layout.align(inst.ty);
        let buffer = self.stack_object(self.layout.size(inst.ty), align)?;
        let call = self.set_up_call(Op::Call, inst, Some(buffer))?;
        let call = self.with_landing(call);
        self.b.push(Statement::Effect(call));
        self.load(inst.ty, Address::new(buffer, align))
    }

    pub fn tail_call(&mut self, inst: &ir::Inst) -> Result<()> {
        let call = self.set_up_call(Op::TailCall, inst, None)?;
        self.b.leave(Some(call), Vec::new());
        Ok(())
    }

    fn call_results(&self, inst: &ir::Inst) -> Result<Vec<Passed>> {
        let mut attributes = self.attributes(inst, None);
        // The kernel's functions do not extend their results, and a verifier follows only local ones.
        let is_local = self.module.global(inst.operands[0]).is_some_and(|id| self.module.globals[id].is_local());
        if self.habits.verified && !is_local {
            attributes.extension = None;
        }
        self.describe(inst.ty, attributes, false)
    }

    /// The attributes of an argument or of the result. The callee's declaration adds to those of the call.
    pub fn attributes(&self, inst: &ir::Inst, argument: Option<usize>) -> ir::ParamAttributes {
        let pick = |signature: &Signature| {
            argument.map_or(Some(signature.result), |index| signature.params.get(index).copied())
        };
        let Some((ty, signature)) = call_parts(inst) else { return ir::ParamAttributes::default() };
        let callee = self.module.global(inst.operands[0]).map(|id| &self.module.globals[id]);
        let declared =
            callee.filter(|callee| callee.value_type == ty).and_then(|callee| pick(&callee.function()?.signature));
        let (own, declared) = (pick(signature).unwrap_or_default(), declared.unwrap_or_default());
        ir::ParamAttributes {
            extension: own.extension.or(declared.extension),
            by_value: own.by_value.or(declared.by_value),
            ..own
        }
    }

    fn describe_argument(&self, inst: &ir::Inst, index: usize) -> Result<Vec<Passed>> {
        let fixed = match call_parts(inst).map(|(ty, _)| &self.module.types[ty]) {
            Some(Type::Function { params, .. }) => params.len(),
            _ => 0,
        };
        self.describe(self.type_of(inst.operands[1 + index]), self.attributes(inst, Some(index)), index >= fixed)
    }

    /// Whether a call's arguments all travel in registers, and its result arrives as this function must return it.
    /// A `va_list` points into the frame, and `tail` promises nothing about that.
    pub fn can_reuse_frame(&self, inst: &ir::Inst) -> Result<bool> {
        if self.habits.has_virtual_registers {
            return Ok(false);
        }
        let mut passed = Vec::new();
        for index in 0..inst.operands.len() - 1 {
            if self.attributes(inst, Some(index)).by_value.is_some() {
                return Ok(false);
            }
            passed.extend(self.describe_argument(inst, index)?);
        }
        let promised = self.source.signature.result.extension;
        Ok(self.frame.variadic_start.is_none()
            && self.cx.abi.locate_arguments(&parts(&passed))?.stack_bytes == 0
            && self.cx.abi.locate_results(&parts(&self.call_results(inst)?)).is_some()
            && (promised.is_none() || promised == self.attributes(inst, None).extension))
    }

    fn set_up_call(&mut self, op: Op, inst: &ir::Inst, buffer: Option<Value>) -> Result<Effect> {
        let callee = match self.module.global(inst.operands[0]) {
            Some(id) if self.module.globals[id].name.starts_with("llvm.") => {
                return Err(unsupported(format!("the intrinsic `{}`", self.module.globals[id].name)));
            }
            Some(id) if !self.skips_linkage_table(id) => self.b.symbol(Op::Function, Symbol::Global(id)),
            _ => self.single(inst.operands[0])?,
        };
        self.b.function.surroundings.calls_returns_twice |=
            self.module.call_traits(inst).contains(Traits::RETURNS_TWICE);
        let (mut values, mut passed) =
            (Parts::from_iter(buffer), Vec::from_iter(buffer.map(|_| plain(self.b.pointer))));
        let mut undefined = Vec::new();
        for (index, &argument) in inst.operands[1..].iter().enumerate() {
            let attributes = self.attributes(inst, Some(index));
            let is_whole = self.habits.verified && attributes.extension.is_none();
            let mut parts = self.packed(self.untested_whole(argument).filter(|_| is_whole).unwrap_or(argument))?;
            if let (Some(ty), [pointer]) =
                (attributes.by_value.filter(|_| !self.habits.copies_objects_to_stack), &mut parts[..])
            {
                let align = attributes.align_log2.map_or(self.layout.align(ty), |log2| 1 << log2);
                let copy = self.stack_object(self.layout.size(ty), align)?;
                self.copy_object(Address::new(copy, align), Address::new(*pointer, align), self.layout.size(ty))?;
                *pointer = copy;
            }
            if attributes.by_value.is_none() && self.needs_no_bits(argument, attributes) {
                undefined.extend(values.len()..values.len() + parts.len());
            }
            values.extend(parts);
            passed.extend(self.describe_argument(inst, index)?);
        }
        self.pass_arguments(op, callee, &values, &passed, &undefined)
    }

    /// `-fno-plt` asks for a call through the address that the loader has written.
    fn skips_linkage_table(&self, callee: ir::GlobalId) -> bool {
        let callee = &self.module.globals[callee];
        let is_asked = callee.attributes().traits.contains(Traits::BIND_NOW);
        is_asked && self.cx.position_independent && !callee.binds_locally() && !self.habits.verified
    }

    /// The word that an argument is cut from, if nothing can have shown a verifier bounds of either.
    fn untested_whole(&self, argument: ir::Value) -> Option<ir::Value> {
        let is_used_once = |inst: &&ir::Inst| inst.result.is_some_and(|local| self.use_counts[local] == 1);
        let cut = self.definition(argument).filter(is_used_once)?;
        let mut whole = self.definition(*cut.operands.first()?).filter(is_used_once)?;
        let passed_on = |call: &ir::Inst| match self
            .cx
            .abi
            .builtin(&self.module.globals[self.module.global(*call.operands.first()?)?].name)?
        {
            super::Builtin::Operand(index) => self.definition(*call.operands.get(1 + index)?).filter(is_used_once),
            _ => None,
        };
        whole = passed_on(whole).unwrap_or(whole);
        let is_fresh = matches!(whole.opcode, Opcode::Load(_)) && self.module.types[whole.ty] == Type::Int(64);
        (is_fresh && matches!(cut.opcode, Opcode::Cast(ir::CastOp::Trunc))).then(|| cut.operands[0])
    }

    /// The values at the indices `undefined` keep their places, but nothing is put there.
    fn pass_arguments(
        &mut self,
        op: Op,
        callee: Value,
        values: &[Value],
        passed: &[Passed],
        undefined: &[usize],
    ) -> Result<Effect> {
        let arguments = self.cx.abi.locate_arguments(&parts(passed))?;
        self.reserve_outgoing(arguments.stack_bytes);
        let align = passed.iter().filter_map(|passed| passed.part.by_value).map(|object| u64::from(object.1)).max();
        // `va_arg` finds such an object by rounding its address up.
        if let Some(align) = align.filter(|&align| align > self.habits.stack_align) {
            let old = self.b.compute(Op::StackPointer, self.b.pointer, &[]);
            let aligned = self.b.with(Op::And, old, align.wrapping_neg());
            self.set_stack_pointer(aligned);
        }
        let is_own =
            matches!(self.b.function.symbol(callee), Some(&Symbol::Global(id)) if self.module.globals[id].is_defined());
        let is_checked = self.habits.verified && !is_own;
        let mut inputs = Vec::new();
        // A verifier checks even an unused argument against its type, and mostly that is the caller's own context.
        if let (true, Some(0), Some(&[own]), Some(Place { location: Location::Register(register), .. })) = (
            self.habits.verified,
            undefined.first(),
            self.locals.first().filter(|_| !self.source.signature.params.is_empty()).map(|parts| &parts[..]),
            arguments.places.first(),
        ) {
            inputs.push((own, *register));
        }
        for index in (0..values.len()).filter(|index| undefined.binary_search(index).is_err()) {
            let mut value = values[index];
            if let (Some((size, align)), Location::Stack(offset)) =
                (passed[index].part.by_value, arguments.places[index].location)
            {
                let place = self.b.slot(OUTGOING, offset as i32);
                self.copy_object(Address::new(place, align.into()), Address::new(value, align.into()), size.into())?;
                continue;
            }
            // A verifier checks the bounds of the whole register, though the program tests only its low half.
            if is_checked
                && self.habits.narrowest_compared == Ty::I32
                && self.b.ty(value) == Ty::I32
                && passed[index].extension.is_none()
            {
                value = self.b.resize(Op::Zext, value, self.habits.word);
            }
            inputs.extend(self.send_all(&[value], &passed[index..], &arguments.places[index..]));
        }
        Ok(Effect { inputs, ..Effect::of(self.b.action(op, &[callee])) })
    }

    /// Calls a routine of the C library or the runtime. Each argument is given as its machine values.
    pub fn library_call(&mut self, name: &str, arguments: &[&[Value]], results: &[Ty]) -> Result<Parts> {
        if self.habits.verified {
            return Err(Fault::because(format!("it needs `{name}`, and there is no library"))
                .help("give copies a constant length, and avoid floats and 128-bit division"));
        }
        if self.habits.has_virtual_registers {
            return Err(Fault::because(format!("it needs `{name}`, and there is no library"))
                .help("call a function of the device's own library, and link that into the module"));
        }
        let values = arguments.concat();
        let mut passed = Vec::new();
        for argument in arguments {
            for (index, &value) in argument.iter().enumerate() {
                let ty = self.b.ty(value);
                let extension = (ty < self.habits.word).then_some((Signedness::Signed, ty.bits()));
                passed.push(Passed {
                    part: Part { starts_pair: argument.len() == 2 && index == 0, ..Part::of(ty) },
                    extension,
                    is_boxed: false,
                });
            }
        }
        let callee = self.b.symbol(Op::Function, Symbol::Library(name.into()));
        let call = self.pass_arguments(Op::Call, callee, &values, &passed, &[])?;
        let results: Vec<Passed> = results.iter().map(|&ty| plain(ty)).collect();
        let places =
            self.cx.abi.locate_results(&parts(&results)).ok_or_else(|| unsupported(format!("calling `{name}`")))?;
        Ok(self.receive(call, &results, &places))
    }
}
