//! Changes of shape: from LLVM's types and instructions to single machine values.
//!
//! Aggregates, vectors and wide integers are split, calls follow the target's convention, and switches become
//! branches. Which instructions compute the resulting values is left to the rules.

mod abi;
mod addresses;
mod assembly;
mod atomics;
mod branches;
mod calls;
mod estimates;
mod exceptions;
mod extension;
mod floats;
mod forbidden_calls;
mod halves;
mod integer_intrinsics;
mod integers;
mod intrinsics;
mod lanes;
mod lifetimes;
mod likelihood;
mod memory;
mod narrowing;
mod packed;
mod parcels;
mod protector;
mod records;
mod regions;
mod shortcuts;
mod spaces;
mod stack;
mod stores;
mod switch;
mod tail_calls;
mod templates;
mod threads;
mod values;
mod vectors;
mod wide;

use smallvec::SmallVec;

use crate::collections::Map;
use crate::diagnostic::{Fault, Result};
use crate::graph::{BlockId, ENTRY};
use crate::ir::{self, GlobalId, Layout, Module, Opcode};
use crate::ops::{Op, Ty};
use crate::scalar::{self, Builder, Edge, Goal, Value};
pub use abi::*;
pub use extension::extend_narrow_values;
pub use narrowing::narrow_parameters;
pub use parcels::parcel;

/// The machine values that make up one value of the source, lowest first.
type Parts = SmallVec<[Value; 2]>;

/// What a function is compiled in.
pub struct Context<'m> {
    pub module: &'m Module,
    pub layout: &'m Layout<'m>,
    pub abi: &'m dyn Abi,
    pub isa: &'m crate::rules::Isa,
    /// The registers of each bank that code may use.
    pub allocatable: &'m [Vec<crate::rules::Register>],
    pub features: crate::rules::Features,
    pub position_independent: bool,
    pub traps_unreachable: bool,
    /// Whether rules lower an operation, by the types of its last operand and of its result.
    pub knows: &'m dyn Fn(Op, Ty, Ty) -> bool,
    /// For the variables that are reached from another one: that one, and the distance.
    pub bases: &'m Map<GlobalId, (GlobalId, u64)>,
}

struct Translator<'m> {
    cx: &'m Context<'m>,
    module: &'m Module,
    layout: &'m Layout<'m>,
    habits: Habits,
    id: GlobalId,
    source: &'m ir::Function,
    b: Builder,
    locals: Vec<Parts>,
    use_counts: Vec<u32>,
    /// How many of those uses only ask whether it is zero.
    zero_tests: Vec<u32>,
    /// A phi or a return takes it.
    flows_out: Vec<bool>,
    definitions: Vec<Option<&'m ir::Inst>>,
    /// Where each block of the source begins.
    blocks: Vec<BlockId>,
    /// The phis of a block, with the operands that they take along each edge.
    incoming: Map<(BlockId, BlockId), Vec<(&'m ir::Inst, ir::Value)>>,
    /// The address space of each local pointer, where those are inferred.
    spaces: Vec<Option<u8>>,
    /// What the entry block has read from the machine, by its assembly and its limit.
    readings: Map<(String, Option<u64>), Parts>,
    /// Pointers are read as addresses within their spaces.
    keeps_spaces: bool,
    frame: stack::Frame,
    /// The block of the source that is being translated.
    source_block: BlockId,
    /// The pointers that have been moved to the space in which memory is accessed, with where that was done.
    casts: Map<Value, (BlockId, Value)>,
    dominators: Option<crate::graph::Dominators>,
    /// The stores that are not volatile, with the alignment of each.
    plain_stores: Map<Value, u64>,
    /// The integer that the lanes of a vector were cut from.
    wholes: Map<Parts, integers::Int>,
    /// The locals that lie in vector registers. Their entries of `locals` are empty.
    vectors: Map<ir::LocalId, vectors::Vector>,
    /// The `invoke` that is being translated: its handler, and the exception and the number that its pad gets.
    landing: Option<(u32, [Value; 2])>,
    /// The stack protector's slot, and the block that reports its failure.
    protection: Option<(Value, Option<BlockId>)>,
}

pub fn prepare(
    cx: &Context<'_>,
    id: GlobalId,
    source: &ir::Function,
    goal: Goal,
    habits: Habits,
) -> Result<scalar::Function> {
    let offset = cx.module.globals[id].offset;
    let mut translator = Translator {
        cx,
        module: cx.module,
        layout: cx.layout,
        habits,
        id,
        source,
        b: Builder::new(goal, habits, Ty::holding(cx.layout.model.pointer_bits)),
        locals: vec![Parts::new(); source.locals.len()],
        use_counts: vec![0; source.locals.len()],
        zero_tests: vec![0; source.locals.len()],
        flows_out: vec![false; source.locals.len()],
        definitions: vec![None; source.locals.len()],
        blocks: vec![ENTRY],
        incoming: Map::default(),
        frame: stack::Frame::default(),
        plain_stores: Map::default(),
        wholes: Map::default(),
        vectors: Map::default(),
        landing: None,
        protection: None,
        spaces: Vec::new(),
        readings: Map::default(),
        keeps_spaces: false,
        source_block: ENTRY,
        casts: Map::default(),
        dominators: None,
    };
    translator.b.source = offset;
    translator.function().map_err(|fault| fault.or_at(translator.b.source))?;
    forbidden_calls::diagnose(cx.module, &mut translator.b.function)?;
    Ok(translator.b.function)
}

impl<'m> Translator<'m> {
    fn function(&mut self) -> Result<()> {
        let source = self.source;
        self.b.function.surroundings.has_addressed_blocks = source.blocks.iter().any(|block| block.address_taken);
        let cfg = source.cfg();
        if self.habits.has_virtual_registers {
            self.infer_spaces(&cfg)?;
            self.receive_parcels()?;
        } else {
            self.receive_parameters()?;
        }
        self.blocks.extend(source.blocks[1..].iter().map(|_| self.b.new_block()));
        for (index, block) in source.blocks.iter().enumerate() {
            block.insts.iter().try_for_each(|inst| self.survey(BlockId::new(index), inst))?;
        }
        self.choose_record();
        self.set_guard()?;
        let is_rolled = self.rolled_loops(&cfg);
        self.frame.shared = lifetimes::shared_objects(self.module, self.layout, source, &cfg);
        let odds = likelihood::estimate(self.module, source, &cfg, &self.definitions);
        let tail_calls = self.choose_tail_calls(&cfg)?;
        for &id in &cfg.order {
            (self.b.block, self.source_block) = (self.blocks[id], id);
            if is_rolled[id] {
                self.apply_entry("rolled-loop", &[], &[])?;
            }
            let block = &source.blocks[id];
            let end = tail_calls[id].unwrap_or(block.insts.len() - 1);
            let start = block.phis().count() + usize::from(block.landing_pad().is_some());
            block.insts[start..end].iter().try_for_each(|inst| self.define(inst))?;
            self.b.source = block.insts[end].offset;
            if tail_calls[id].is_some() || matches!(block.terminator().opcode, Opcode::Return) {
                self.check_guard()?;
            }
            if tail_calls[id].is_some() {
                self.tail_call(&block.insts[end])?;
            } else {
                self.terminator(id, &odds[id])?;
            }
        }
        self.merge_stores();
        self.finish_frame();
        Ok(())
    }

    /// Notes what translating other instructions needs to know about this one, and makes the parameters of a phi.
    fn survey(&mut self, block: BlockId, inst: &'m ir::Inst) -> Result<()> {
        self.b.function.surroundings.keeps_calls |= self.module.call_traits(inst).contains(ir::Traits::KEEP_CALL);
        for operand in &inst.operands {
            if let ir::Value::Local(local) = *operand {
                self.use_counts[local] += 1;
                self.flows_out[local] |= matches!(inst.opcode, Opcode::Phi | Opcode::Return);
            }
        }
        if let (Opcode::Compare(ir::IntPredicate::Eq | ir::IntPredicate::Ne), &[ir::Value::Local(local), other]) =
            (&inst.opcode, &inst.operands[..])
        {
            self.zero_tests[local] += u32::from(self.module.integer(other) == Some(0));
        }
        if matches!(inst.opcode, Opcode::LandingPad { .. }) {
            let parts = [self.b.pointer, Ty::I32].map(|ty| self.b.param(self.blocks[block], ty));
            inst.result.into_iter().for_each(|local| self.locals[local] = parts.into());
        }
        let Some(result) = inst.result else { return Ok(()) };
        self.definitions[result] = Some(inst);
        if matches!(inst.opcode, Opcode::Phi) {
            self.b.source = inst.offset;
            let start = self.blocks[block];
            if let Some(vector) = self.vector_parameters(start, inst.ty) {
                self.vectors.insert(result, vector);
            } else {
                self.locals[result] = self.part_types(inst.ty)?.into_iter().map(|ty| self.b.param(start, ty)).collect();
            }
            let mut seen = crate::collections::Set::default();
            for (&operand, &from) in inst.operands.iter().zip(&inst.blocks).filter(|&(_, &from)| seen.insert(from)) {
                self.incoming.entry((from, block)).or_default().push((inst, operand));
            }
        }
        Ok(())
    }

    fn define(&mut self, inst: &ir::Inst) -> Result<()> {
        self.b.source = inst.offset;
        let parts = match self.in_vectors(inst)? {
            Some(vectors::Made::Vector(vector)) => {
                self.vectors.extend(inst.result.map(|local| (local, vector)));
                return Ok(());
            }
            Some(vectors::Made::Parts(parts)) => parts,
            None => self.instruction(inst)?,
        };
        inst.result.into_iter().zip([parts]).for_each(|(local, parts)| self.locals[local] = parts);
        Ok(())
    }

    fn instruction(&mut self, inst: &ir::Inst) -> Result<Parts> {
        self.on_behalf_of(inst, |this| this.habitual(inst)?.map_or_else(|| this.plain(inst), Ok))
    }

    /// Does `work` with pointers read as `inst` wants them.
    fn on_behalf_of<T>(&mut self, inst: &ir::Inst, work: impl FnOnce(&mut Self) -> T) -> T {
        let stays = self.stays_in_space(inst);
        let outer = std::mem::replace(&mut self.keeps_spaces, stays);
        let done = work(self);
        self.keeps_spaces = outer;
        done
    }

    /// An instruction that this target has its own way with.
    fn habitual(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        type Way<'m> = fn(&mut Translator<'m>, &ir::Inst) -> Result<Option<Parts>>;
        let ways: &[Way<'m>] = match self.habits.has_virtual_registers {
            true => &[Self::listed, Self::half_arithmetic, Self::contracted],
            false => &[
                Self::select_by_branch,
                Self::packed_arithmetic,
                Self::half_arithmetic,
                Self::contracted,
                Self::estimated,
            ],
        };
        ways.iter().find_map(|way| way(self, inst).transpose()).transpose()
    }

    fn plain(&mut self, inst: &ir::Inst) -> Result<Parts> {
        match &inst.opcode {
            Opcode::Binary(op) => self.by_lane(inst, &inst.operands, |this, args| {
                Ok(this.arithmetic(*op, inst.flags, &args[0].int(), &args[1].int())?.limbs)
            }),
            Opcode::Compare(predicate) => self.by_lane(inst, &inst.operands, |this, args| {
                Ok(one(this.compare(*predicate, &args[0].int(), &args[1].int())))
            }),
            Opcode::Float(op) => {
                self.by_lane(inst, &inst.operands, |this, args| this.float_arithmetic(*op, &args[0], &args[1]))
            }
            Opcode::FloatNegate => self.by_lane(inst, &inst.operands, |this, args| Ok(this.float_negate(&args[0]))),
            Opcode::FloatCompare(predicate) => self.by_lane(inst, &inst.operands, |this, args| {
                this.float_compare(*predicate, &args[0], &args[1]).map(one)
            }),
            Opcode::Cast(cast) => self.cast(*cast, inst),
            Opcode::Select => self.by_lane_or_whole_select(inst),
            Opcode::Freeze => Ok(self.value(inst.operands[0])?.into_iter().map(|part| self.freeze(part)).collect()),
            Opcode::ElementPointer(element) => self.element_pointer(*element, inst),
            Opcode::ExtractValue(path) => self.extract_value(inst, path),
            Opcode::InsertValue(path) => self.insert_value(inst, path),
            Opcode::ExtractElement => self.extract_element(inst),
            Opcode::InsertElement => self.insert_element(inst),
            Opcode::Shuffle => self.shuffle(inst),
            Opcode::Alloca { element, align } => self.alloca(inst, *element, *align).map(one),
            Opcode::Load(access) => self.load_instruction(inst, *access),
            Opcode::Store(access) => self.store_instruction(inst, *access).map(|()| Parts::new()),
            Opcode::Fence { single_thread } => {
                self.b.effect(if *single_thread { Op::Barrier } else { Op::Fence }, &[]);
                Ok(Parts::new())
            }
            Opcode::VaArg => self.va_arg(inst),
            Opcode::Call(..) => self.call_instruction(inst),
            Opcode::AtomicUpdate(operation, ordering) => self.atomic_update(inst, operation, *ordering),
            Opcode::CompareExchange(ordering) => self.compare_exchange(inst, *ordering),
            _ => unreachable!("phis and terminators are translated with their blocks"),
        }
    }

    /// What is simply there, or is loaded, has one value already.
    fn freeze(&mut self, part: Value) -> Value {
        let definition = &self.b.function.values[part];
        match (definition.op, definition.ty, definition.args.first().copied()) {
            (Op::Const, ..) => part,
            _ if self.habits.verified => self.b.pin(part),
            (Op::Opaque | Op::Load, ..) => part,
            (Op::Zext | Op::ZextNonneg, ty, Some(narrow)) => {
                let frozen = self.freeze(narrow);
                self.b.resize(Op::Zext, frozen, ty)
            }
            _ => self.b.pin(part),
        }
    }

    /// An edge of the source, with the arguments of its target's phis.
    fn edge(&mut self, from: BlockId, to: BlockId, probability: f32) -> Result<Edge> {
        let mut args = Vec::new();
        for (phi, operand) in self.incoming.get(&(from, to)).cloned().unwrap_or_default() {
            match phi.result.and_then(|local| self.vectors.get(&local)).map(|own| own.lane(&self.b)) {
                Some(lane) => args.extend(self.vector_as(operand, lane)?.registers),
                None => args.extend(self.on_behalf_of(phi, |this| this.value(operand))?),
            }
        }
        Ok(Edge { target: self.blocks[to], args, probability })
    }

    fn type_of(&self, value: ir::Value) -> ir::TypeId {
        self.source.type_of(value, self.module)
    }

    fn definition(&self, value: ir::Value) -> Option<&'m ir::Inst> {
        if let ir::Value::Local(local) = value { self.definitions[local] } else { None }
    }

    fn for_size(&self) -> bool {
        self.b.function.surroundings.goal == Goal::Size
    }
}

fn one(value: Value) -> Parts {
    smallvec::smallvec![value]
}

fn unsupported(what: impl std::fmt::Display) -> Fault {
    Fault::nowhere(format!("{what} is not supported"))
}
