//! Assembly on virtual registers: a program's own, the target's table of intrinsics, and transfers.

use super::assembly::mismatch;
use super::memory::Address;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::metadata::{Attachment, Meta};
use crate::ir::{self, Flags, FloatOp, InlineAssembly, Opcode, Ordering, Type, TypeId};
use crate::ops::{Facts, Op, Ty};
use crate::rules::Register;
use crate::scalar::{Assembly, AssemblyOperand, Effect, Statement, Transfer, Value, space};

/// The error, in units of the last place, that a table's `loose` entry may have.
const LOOSE_ERROR: f32 = 2.0;

/// The type of the register that a constraint asks for.
fn register_type(constraint: &str) -> Option<(char, Ty)> {
    let kinds =
        [('b', Ty::I1), ('h', Ty::I16), ('c', Ty::I16), ('r', Ty::I32), ('f', Ty::F32), ('l', Ty::I64), ('d', Ty::F64)];
    kinds.into_iter().find(|kind| constraint.trim_start_matches(['=', '&']) == kind.0.encode_utf8(&mut [0; 4]))
}

impl<'m> Translator<'m> {
    fn place_assembly(&mut self, assembly: Assembly, inputs: &[Value], outputs: &[Ty]) -> Parts {
        let results: Parts = outputs.iter().map(|&ty| self.b.opaque(ty)).collect();
        let outputs = results.iter().map(|&result| (result, Register::default())).collect();
        let assembly = Some((self.add_assembly(Assembly { source: self.b.source, ..assembly }), inputs.into()));
        self.b.push(Statement::Effect(Effect { assembly, outputs, ..Effect::default() }));
        results
    }

    pub fn transfer(&mut self, transfer: Transfer, inputs: &[Value], outputs: &[Ty], has_effects: bool) -> Parts {
        let assembly = Assembly { transfer: Some(transfer), is_removable: !has_effects, ..Assembly::default() };
        self.place_assembly(Assembly { takes_numbers: true, ..assembly }, inputs, outputs)
    }

    /// The same bits in another type, without those that it has no room for.
    fn recast(&mut self, value: Value, ty: Ty) -> Value {
        if self.b.ty(value) == ty {
            return value;
        }
        let bits = self.b.bitcast(value, Ty::holding(self.b.ty(value).bits()));
        let bits = self.b.resize(Op::Zext, bits, Ty::holding(ty.bits()));
        self.b.bitcast(bits, ty)
    }

    /// `is_own` tells the target's assembly from a program's, which may need a register where it has a constant.
    fn fill_template(
        &mut self,
        assembly: &InlineAssembly,
        args: &[Value],
        results: &[Ty],
        is_own: bool,
    ) -> Result<Parts> {
        let (mut operands, mut inputs, mut outputs, mut args) = (Vec::new(), Vec::new(), Vec::new(), args.iter());
        for text in assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~')) {
            let (tied, kind) = (text.parse::<usize>().ok(), register_type(text));
            if let Some((_, ty)) = kind.filter(|_| text.starts_with('=')) {
                operands.push(AssemblyOperand::Output(outputs.len()));
                outputs.push(ty);
                continue;
            }
            let ty = tied.and_then(|output| outputs.get(output).copied()).or(kind.map(|kind| kind.1));
            if ty.is_none() && !["i", "n"].contains(&text) {
                return Err(unsupported(format!("the constraint `{text}`")));
            }
            let value = *args.next().ok_or_else(mismatch)?;
            operands.push(match (tied, kind, self.b.function.constant(value)) {
                (Some(output), ..) => AssemblyOperand::Tied { output, input: inputs.len() },
                (_, Some((letter, _)), _) => AssemblyOperand::Input(inputs.len(), letter),
                (_, _, Some(bits)) => AssemblyOperand::Text(self.b.ty(value).max(Ty::I8).signed(bits).to_string()),
                _ => return Err(unsupported(format!("the constraint `{text}` with this operand"))),
            });
            inputs.extend(ty.map(|ty| self.recast(value, ty)));
        }
        if args.next().is_some() || outputs.len() != results.len() {
            return Err(mismatch());
        }
        let is_removable = !assembly.has_effects && !assembly.constraints.contains("~{memory}");
        let (template, takes_numbers) = (assembly.template.clone(), is_own);
        let assembly = Assembly { template, operands, is_removable, takes_numbers, ..Assembly::default() };
        let made = self.place_assembly(assembly, &inputs, &outputs);
        Ok(made.into_iter().zip(results).map(|(value, &ty)| self.recast(value, ty)).collect())
    }

    pub fn virtual_assembly(&mut self, assembly: &InlineAssembly, inst: &ir::Inst, is_own: bool) -> Result<Parts> {
        let mut args = Vec::new();
        for &operand in &inst.operands[1..] {
            let lanes = self.scalars_of(operand)?;
            let parts = if lanes.len() > 1 { self.pack(&lanes)?.limbs } else { self.value(operand)? };
            let [value] = parts[..] else {
                return Err(unsupported("an operand of assembly that needs several registers"));
            };
            args.push(value);
        }
        let (is_vector, bits) = (self.module.types.lanes(inst.ty).is_some(), self.layout.bits(inst.ty));
        if is_vector && bits <= 64 {
            let limbs = self.fill_template(assembly, &args, &[Ty::holding(bits)], is_own)?;
            return self.unpack(&super::integers::Int { bits, limbs }, inst.ty);
        }
        let results = self.fill_template(assembly, &args, &self.part_types(inst.ty)?, is_own)?;
        if let (&[result], Some(limit)) = (&results[..], self.attributes(inst, None).below) {
            let zeros = !u64::MAX.unbounded_shr((limit - 1).leading_zeros());
            self.b.function.promised.insert(result, Facts::new(self.b.ty(result), zeros, 0, 1));
        }
        Ok(results)
    }

    /// The entry of the target's table for an operation, if the processor has it.
    pub fn entry(&self, name: &str) -> Option<&'m InlineAssembly> {
        let (assembly, requires) = self.cx.isa.intrinsics.get(name)?;
        self.cx.features.contains(*requires).then_some(assembly)
    }

    pub fn apply_entry(&mut self, name: &str, args: &[Value], results: &[Ty]) -> Result<Parts> {
        let entry = self.entry(name).ok_or_else(|| {
            Fault::because("the processor has no instruction for it")
                .note(format!("the table of intrinsics has no `{name}` for it"))
                .help("name a newer processor, or use a type of 32 or 64 bits")
        })?;
        self.fill_template(entry, args, results, true)
    }

    /// What never changes, such as the number of the thread, is read once for all paths.
    fn read_once(&mut self, entry: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
        let key = (entry.template.clone(), self.attributes(inst, None).below);
        if let Some(known) = self.readings.get(&key).filter(|known| {
            self.part_types(inst.ty).is_ok_and(|types| known.iter().map(|&part| self.b.ty(part)).eq(types))
        }) {
            return Ok(known.clone());
        }
        let here = std::mem::replace(&mut self.b.block, crate::graph::ENTRY);
        let reading = self.virtual_assembly(entry, inst, true)?;
        self.b.block = here;
        self.readings.insert(key, reading.clone());
        Ok(reading)
    }

    /// An operation that the table has, perhaps only as an approximation that the instruction allows.
    pub fn listed(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let (name, operands) =
            match (&inst.opcode, inst.operands.first().and_then(|&callee| self.module.global(callee))) {
                (Opcode::Call(..), Some(callee)) => (self.module.globals[callee].name.as_str(), &inst.operands[1..]),
                (Opcode::Float(FloatOp::Div), _) => ("fdiv", &inst.operands[..]),
                _ => return Ok(None),
            };
        if let Some(entry) = self.entry(name) {
            let is_reading = operands.is_empty() && !entry.has_effects;
            return if is_reading { self.read_once(entry, inst) } else { self.virtual_assembly(entry, inst, true) }
                .map(Some);
        }
        let allowed =
            inst.attachments.get(Attachment::Accuracy).and_then(|node| self.module.metadata[node].items().next());
        let error =
            if let Some(&Meta::Constant(id)) = allowed { self.module.integer(ir::Value::Const(id)) } else { None };
        let is_loose = error.is_some_and(|bits| f32::from_bits(bits as u32) >= LOOSE_ERROR);
        let stem = name.strip_prefix("llvm.").and_then(|name| name.split('.').next()).unwrap_or(name);
        let ways = match self.cx.abi.demanded_precision(stem) {
            Some(way) => vec![(way, true)],
            None => vec![("afn", inst.flags.contains(Flags::APPROXIMATE)), ("loose", is_loose), ("any", true)],
        };
        let lane = self.module.types.lane(inst.ty);
        let named = |way: &(&str, bool)| self.entry(&format!("{stem}.{}.{}", self.module.types.show(lane), way.0));
        let is_float = matches!(self.module.types[lane], Type::Float(_)) && name != stem || name == "fdiv";
        let Some(entry) = ways.iter().filter(|way| way.1 && is_float).find_map(named) else { return Ok(None) };
        let ty = self.container(lane).0;
        let apply = |this: &mut Self, args: &[super::values::Scalar]| {
            if let Some(product) =
                args.get(1).filter(|_| name == "fdiv").and_then(|by| this.by_reciprocal(args[0].parts[0], by.parts[0]))
            {
                return Ok(one(product));
            }
            let result =
                this.fill_template(entry, &args.iter().map(|arg| arg.parts[0]).collect::<Parts>(), &[ty], true)?;
            this.b.function.surroundings.assemblies.last_mut().expect("it has been added").is_float_operation = true;
            Ok(result)
        };
        self.by_lane(inst, operands, apply).map(Some)
    }

    /// An atomic update by the table, if that has it. It yields the old value.
    pub fn listed_update(
        &mut self,
        inst: &ir::Inst,
        operation: &str,
        ordering: Option<Ordering>,
    ) -> Result<Option<Value>> {
        let (pointer, ty) = (inst.operands[0], self.type_of(inst.operands[1]));
        let place = match super::spaces::plain(self.space_of(pointer)) {
            space::GLOBAL => "global",
            space::SHARED => "shared",
            _ => "generic",
        };
        let kind = match self.module.types[ty] {
            Type::Pointer(_) => format!("i{}", self.layout.stored_bits(ty)),
            _ => self.module.types.show(ty),
        };
        let order = if matches!(ordering, Some(Ordering::Relaxed | Ordering::Release)) { "relaxed" } else { "acquire" };
        let name = format!("{operation}.{kind}.{place}.{order}");
        if self.entry(&name).is_none() {
            return Ok(None);
        }
        let mut args = one(if place == "generic" { self.generic_address(pointer)? } else { self.kept(pointer)?[0] });
        for &operand in &inst.operands[1..] {
            args.extend(self.value(operand)?);
        }
        self.lead_with_fence(ordering)?;
        Ok(Some(self.apply_entry(&name, &args, &[self.container(ty).0])?[0]))
    }

    pub fn generic_address(&mut self, pointer: ir::Value) -> Result<Value> {
        let place = self.address_of(pointer, 1, 1, true)?;
        Ok(self.moved(Op::InSpace, place.base, super::spaces::plain(place.space)))
    }

    /// The table's updates only acquire, so any stronger ordering needs a fence before them.
    pub fn lead_with_fence(&mut self, ordering: Option<Ordering>) -> Result<()> {
        match ordering {
            Some(Ordering::Sequential) => self.b.effect(Op::Fence, &[]),
            Some(Ordering::Release | Ordering::AcquireRelease) => drop(self.apply_entry("fence.light", &[], &[])?),
            _ => {}
        }
        Ok(())
    }

    /// How many lanes of a vector one access takes, if that is several.
    pub fn lanes_at_once(&self, ty: TypeId, address: Address) -> Option<(usize, Ty)> {
        let Type::Vector(count, lane) = self.module.types[ty] else { return None };
        let container =
            Some(self.container(lane).0).filter(|ty| ty.bits() == self.layout.bits(lane) && ty.bits() >= 8)?;
        let fits = |&lanes: &u64| {
            u64::from(count) % lanes == 0 && lanes * u64::from(container.bytes()) <= address.alignment().min(16)
        };
        Some(([4, 2].into_iter().find(fits).filter(|_| self.habits.has_virtual_registers)? as usize, container))
    }

    /// Loads `loaded` lanes, or else stores `values`.
    pub fn access_lanes(&mut self, address: Address, ty: Ty, loaded: usize, values: &[Value]) -> Parts {
        let whole = self.b.with(Op::Add, address.base, address.offset);
        let (base, offset) = self.b.function.displaced(whole);
        let (base, offset) = if i32::try_from(offset).is_ok() { (base, offset) } else { (whole, 0) };
        let (base, space) = self.way_to(Address { base, ..address }, loaded == 0);
        let inputs: Vec<Value> = [base].into_iter().chain(values.iter().copied()).collect();
        self.transfer(
            Transfer::Lanes { space, offset, ty },
            &inputs,
            &vec![ty; loaded],
            loaded == 0 || address.volatile,
        )
    }

    /// Marks the loops that the source forbids to unroll.
    pub fn rolled_loops(&self, cfg: &crate::graph::Cfg) -> Vec<bool> {
        let mut is_rolled = vec![false; self.source.blocks.len()];
        let forbids = |hint: &Meta| {
            let Meta::Node(hint) = hint else { return false };
            let hint = &self.module.metadata[*hint];
            let is_once = |item: &Meta| matches!(item, &Meta::Constant(id) if self.module.integer(ir::Value::Const(id)) == Some(1));
            hint.texts() == ["llvm.loop.unroll.disable"]
                || hint.texts() == ["llvm.loop.unroll.count"] && hint.items().any(is_once)
        };
        for &id in cfg.order.iter().filter(|_| self.entry("rolled-loop").is_some()) {
            let exit = self.source.blocks[id].terminator();
            if exit
                .attachments
                .get(Attachment::Loop)
                .is_some_and(|hints| self.module.metadata[hints].items().any(forbids))
            {
                exit.blocks.iter().for_each(|&to| is_rolled[to] |= cfg.is_retreating(id, to));
            }
        }
        is_rolled
    }
}
