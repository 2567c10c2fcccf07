//! The passes, in order.

use std::fmt::{Display, Write};

use clap::ValueEnum;
use rayon::prelude::*;

use crate::collections::Map;
use crate::diagnostic::{Fault, Result};
use crate::ir::metadata::{Attachment, Meta};
use crate::ir::{self, GlobalId, Layout, Module, Traits};
use crate::machine::{self, Code, Listing};
use crate::options::{FileType, FpContract, Options, Pass, RelocationModel, Selector};
use crate::prepare::{self, Context};
use crate::rules::{Features, Register, RuleSet};
use crate::scalar::{Goal, Surroundings, Symbol};
use crate::select::{self, RuleIndex, Strategy};
use crate::target::{BackEnd, Native, Processor, Program, Target};
use crate::{Output, emit};

/// Threads get the stack that the main one usually has.
const STACK_BYTES: usize = 8 << 20;
/// The lengths of the functions that are allocated in several ways. Shorter ones have no choice; in longer ones, the
/// gains and losses of an order cancel.
const RETRIED_LENGTHS: std::ops::Range<usize> = 5..600;

/// A module that has been read and judged.
pub struct Input<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    pub module: &'a Module,
    pub triple: &'a str,
    pub model: ir::DataModel,
    pub warnings: Vec<Fault>,
}

/// A module, with the target and the rules that it is compiled by.
pub struct Compilation<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: &'a dyn Target,
    pub triple: &'a str,
    pub layout: Layout<'a>,
    /// The functions that are defined, in source order.
    pub functions: Vec<Job<'a>>,
    pub rules: &'a RuleSet,
    indices: Map<Features, RuleIndex<'a>>,
    bases: Map<GlobalId, (GlobalId, u64)>,
    input: Input<'a>,
}

pub struct Job<'a> {
    pub id: GlobalId,
    source: &'a ir::Function,
    pub features: Features,
    /// How long its passes took, once they have run.
    pub time: std::sync::OnceLock<std::time::Duration>,
}

impl<'a> Compilation<'a> {
    pub fn new(input: Input<'a>, options: &'a Options, rules: &'a RuleSet, target: &'a dyn Target) -> Result<Self> {
        let Input { module, triple, .. } = input;
        let has_far_globals = module.globals.iter().any(|global| global.is_far);
        let features = |function: &ir::Function| {
            let attributes = &function.signature.attributes;
            let mut processor = processor(module, options, attributes);
            if has_far_globals && module.mentions(function, &|global| global.is_far) {
                processor.code_model = "large";
            }
            let goal =
                if attributes.traits.contains(Traits::OPTIMISE_SIZE) { Features::SIZE } else { Features::default() };
            target.features(&processor).map(|features| features.with(goal))
        };
        features(&ir::Function::default())?;
        let (mut functions, mut indices) = (Vec::new(), Map::default());
        for (id, global) in module.source_order().into_iter().map(|id| (id, &module.globals[id])) {
            let Some(function) = global.function().filter(|_| global.is_defined()) else { continue };
            let features = features(function).map_err(|fault| fault.or_at(global.offset).in_function(&global.name))?;
            indices.entry(features).or_insert_with(|| RuleIndex::new(rules, features));
            functions.push(Job { id, source: function, features, time: Default::default() });
        }
        let layout = Layout::new(&module.types, input.model);
        let is_short =
            |&ty: &ir::TypeId| layout.stored_bits(module.types.lane(ty)) < layout.bits(module.types.lane(ty));
        if let Some(ty) = module.types.ids().filter(|&ty| module.types.lanes(ty).is_some()).find(is_short) {
            return Err(Fault::at(0, format!("`{}` is not supported with short pointers", module.types.show(ty))));
        }
        let mut compilation =
            Self { module, options, target, triple, layout, functions, rules, indices, bases: Map::default(), input };
        compilation.bases = compilation.shared_bases()?;
        Ok(compilation)
    }

    /// Data is laid out before code, so that one address can serve the variables that lie within reach of it.
    fn shared_bases(&self) -> Result<Map<GlobalId, (GlobalId, u64)>> {
        const REACH: u64 = 1 << 14;
        let mut bases = Map::default();
        let Some(native) = self.target.back_end().native().filter(|native| native.shares_base(".data")) else {
            return Ok(bases);
        };
        let no_code = Vec::from_iter(self.module.globals.iter().map(|_| None));
        let unit =
            emit::arrange(self.module, &self.layout, native.isa(), native.format(), &no_code, self.arrangement())?;
        let places = unit.places();
        for section in unit
            .sections
            .iter()
            .filter(|section| section.kind != emit::SectionKind::Strings && self.target.shares_base(&section.name))
        {
            let mut base = None;
            for name in section.items.iter().filter_map(|item| item.name) {
                let emit::Anchor::Global(id) = name else { continue };
                if self.module.globals[id].linkage != ir::Linkage::Weak
                    && self.layout.size(self.module.globals[id].value_type) > 0
                {
                    let offset = places[&name].1;
                    let (first, start) =
                        *base.insert(base.filter(|&(_, start)| offset - start < REACH).unwrap_or((id, offset)));
                    bases.insert(id, (first, offset - start));
                }
            }
        }
        Ok(bases)
    }

    pub fn run(&self) -> Result<Output> {
        let native = match self.target.back_end() {
            BackEnd::Native(native) => native,
            _ if self.options.file_type == FileType::Object => {
                return Err(Fault::nowhere("this target has no object files").help("use `-filetype=asm`"));
            }
            BackEnd::Portable(portable) => {
                let ((code, log), none) = (self.portable_code()?, ir::Attributes::default());
                let attributes =
                    [&none].into_iter().chain(self.functions.iter().map(|job| &job.source.signature.attributes));
                let processors = attributes.map(|own| processor(self.module, self.options, own)).collect();
                let output = self.output(log, |id| code[id].as_ref().map(|function| &function.surroundings));
                let text = portable.write(Program { module: self.module, layout: &self.layout, processors, code })?;
                let is_wanted = self.options.file_type != FileType::Null;
                return Ok(Output { bytes: if is_wanted { crate::text::encode(&text) } else { Vec::new() }, ..output });
            }
        };
        let (code, log) = self.native_code(native)?;
        for job in &self.functions {
            code[job.id]
                .iter()
                .try_for_each(|code| needs_no_probes(&self.module.globals[job.id], &code.surroundings))?;
        }
        let unit = self.arrange(native, &code)?;
        let bytes = match self.options.file_type {
            FileType::Object => emit::write_object(&unit)?,
            FileType::Assembly => emit::write_assembly(&unit)?,
            FileType::Null => Vec::new(),
        };
        Ok(Output { bytes, ..self.output(log, |id| code[id].as_ref().map(|code| &code.surroundings)) })
    }

    /// All but the bytes, given what the passes have noted about each function.
    fn output<'c>(&self, log: String, noted: impl Fn(GlobalId) -> Option<&'c Surroundings>) -> Output {
        let (module, mut warnings, mut stack_usage) = (self.module, self.input.warnings.clone(), String::new());
        warnings.extend(self.rules.unjudged.iter().cloned());
        for (global, noted) in self.functions.iter().filter_map(|job| Some((&module.globals[job.id], noted(job.id)?))) {
            let (name, bytes) = (&global.name, noted.frame_bytes);
            let limit = global.attributes().get("warn-stack-size").and_then(|limit| limit.parse::<u64>().ok());
            let excess = limit.filter(|&limit| bytes > limit).map(|limit| {
                let message = format!("stack frame size ({bytes}) exceeds limit ({limit}) in '{name}'");
                Fault::at(global.offset, message).in_group("frame-larger-than")
            });
            for warning in noted.warnings.iter().cloned().chain(excess) {
                let origin = module.origin(global, warning.offset());
                warnings.push(warning.originating(origin));
            }
            let place = match global.attachments.get(Attachment::Debug).map(|node| &module.metadata[node]) {
                Some(node) => {
                    let file = node.node("file").map_or("", |file| module.metadata[file].text("filename"));
                    format!("{file}:{}", node.number("line"))
                }
                None => module.source_name.clone().unwrap_or_else(|| self.input.name.into()),
            };
            let kind = if noted.has_dynamic_stack { "dynamic" } else { "static" };
            let _ = writeln!(stack_usage, "{place}:{name}\t{bytes}\t{kind}");
        }
        let warnings = crate::diagnostic::warnings(warnings, self.input.name, self.input.text);
        Output { bytes: Vec::new(), log, warnings, stack_usage }
    }

    fn arrangement(&self) -> emit::Arrangement {
        let Options { function_sections, data_sections, no_zeros_in_bss, use_ctors, unoptimised, .. } = *self.options;
        let position_independent = is_position_independent(self.module, self.options);
        emit::Arrangement {
            position_independent,
            function_sections,
            data_sections,
            no_zeros_in_bss,
            use_ctors,
            section_prefixes: !unoptimised,
        }
    }

    pub fn arrange(&'a self, target: &'a dyn Native, code: &'a [Option<Code>]) -> Result<emit::Unit<'a>> {
        let module = self.module;
        let mut unit = emit::arrange(module, &self.layout, target.isa(), target.format(), code, self.arrangement())?;
        let cpus = self.functions.iter().map(|job| job.source.signature.attributes.get("target-cpu"));
        let flags = |cpu: Option<&str>| target.elf_flags(cpu.or(self.options.cpu.as_deref()).unwrap_or_default());
        unit.format.flags |= cpus.map(flags).max().unwrap_or_else(|| flags(None));
        unit.bundler = target.bundler();
        let patched = |(id, global)| Some((GlobalId::new(id), target.patched_value(global)?));
        unit.patched = module.globals.iter().enumerate().filter_map(patched).collect();
        target.describe(&mut unit)?;
        let as_text = self.options.file_type == FileType::Assembly;
        let relaxing = self.functions.iter().filter(|job| target.isa().has(job.features, "relax"));
        let relaxing: crate::collections::Set<GlobalId> = relaxing.map(|job| job.id).collect();
        unit.allow_relaxation(|id| relaxing.contains(&id));
        emit::describe_frames(&mut unit, target.conventions(), as_text)?;
        emit::describe_source(&mut unit, self.options.dwarf_version, as_text)?;
        emit::add_linker_notes(&mut unit);
        if self.options.stack_size_section {
            emit::add_stack_sizes(&mut unit);
        }
        Ok(unit)
    }

    pub fn native_code(&self, target: &dyn Native) -> Result<(Vec<Option<Code>>, String)> {
        let (mut code, log) = self.all_functions(|job, log| self.function(job, target, log))?;
        // A section of its own may be placed out of reach, or dropped.
        let may_share = |id: GlobalId, code: &Code| {
            let global = &self.module.globals[id];
            global.attributes().traits & (Traits::MINIMISE_SIZE | Traits::NO_OUTLINE) == Traits::MINIMISE_SIZE
                && !code.surroundings.keeps_calls
                && global.section.is_none()
                && global.comdat.is_none()
                && !code.surroundings.calls_returns_twice
                && code.surroundings.assemblies.is_empty()
        };
        if !self.options.unoptimised && !self.options.no_outlining && !self.options.function_sections {
            let defined =
                code.iter_mut().enumerate().filter_map(|(id, code)| Some((GlobalId::new(id), code.as_mut()?)));
            let mut sharing: Vec<_> = defined.filter(|(id, code)| may_share(*id, code)).collect();
            let prefix = |id: GlobalId| self.module.section_prefix(&self.module.globals[id]);
            sharing.sort_by_key(|&(id, _)| (prefix(id), self.module.globals[id].offset));
            for section in sharing.chunk_by_mut(|one, other| prefix(one.0) == prefix(other.0)) {
                machine::outline(section, target);
            }
        }
        Ok((code, log))
    }

    pub fn portable_code(&self) -> Result<(Vec<Option<machine::Function>>, String)> {
        self.all_functions(|job, log| {
            let mut function = self.selected(job, log)?;
            machine::leave_ssa(&mut function, &self.rules.isa);
            function.surroundings.frame_bytes = function.surroundings.slots.iter().map(|slot| slot.size).sum();
            self.print(job, log, Pass::Allocate, &Listing(&function, &self.rules.isa));
            Ok(function)
        })
    }

    /// The code of each global that is a function, and what the passes printed. The first error in the source wins.
    fn all_functions<T: Send>(
        &self,
        passes: impl Fn(&Job<'_>, &mut String) -> Result<T> + Sync,
    ) -> Result<(Vec<Option<T>>, String)> {
        let available = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.options.threads.map_or_else(available, usize::from).min(self.functions.len());
        let compile = |job: &Job<'_>| {
            let (mut log, start) = (String::new(), std::time::Instant::now());
            let code = crate::diagnostic::guarded(|| passes(job, &mut log)).map_err(|fault| self.blame(job, fault))?;
            job.time.get_or_init(|| start.elapsed());
            Ok((job.id, code, log))
        };
        let results: Vec<Result<_>> = if threads > 1 {
            thread_pool(threads)?.install(|| self.functions.par_iter().map(compile).collect())
        } else {
            self.functions.iter().map(compile).collect()
        };
        let (mut all, mut logs) = (Vec::from_iter(self.module.globals.iter().map(|_| None)), String::new());
        for result in results {
            let (id, code, log) = result?;
            all[id] = Some(code);
            logs += &log;
        }
        Ok((all, logs))
    }

    fn print(&self, job: &Job<'_>, log: &mut String, pass: Pass, function: &dyn Display) {
        if let Some(pass) = pass.to_possible_value().filter(|_| self.options.print_after.contains(&pass)) {
            let name = self.module.globals[job.id].name.escape_debug();
            let _ = writeln!(log, "; @{name} after {}\n{function}", pass.get_name());
        }
    }

    /// The registers of each bank that code may use.
    fn allocatable(&self) -> &'a [Vec<crate::rules::Register>] {
        self.target.back_end().native().map_or(&[], |native| &native.conventions().order)
    }

    fn selected(&self, job: &Job<'_>, log: &mut String) -> Result<machine::Function> {
        let (isa, prepared) = (&self.rules.isa, self.prepare(job)?);
        self.print(job, log, Pass::Prepare, &prepared);
        let target = self.selection(job);
        let mut function =
            select::saturate(&prepared, target.rules, self.strategy(self.options.selector))?.select(target)?;
        drop(prepared);
        self.print(job, log, Pass::Select, &Listing(&function, isa));
        if !self.options.unoptimised {
            machine::schedule(&mut function, isa, self.allocatable().first().map_or(0, Vec::len));
        }
        self.print(job, log, Pass::Schedule, &Listing(&function, isa));
        if self.options.verify {
            machine::verify(&function, isa)?;
        }
        Ok(function)
    }

    fn function(&self, job: &Job<'_>, target: &dyn Native, log: &mut String) -> Result<Code> {
        let (mut function, isa, conventions) = (self.selected(job, log)?, target.isa(), target.conventions());
        if function.surroundings.habits.verified {
            machine::mark_accesses(&mut function, isa);
        }
        let length: usize = function.blocks.iter().map(|block| block.insts.len()).sum();
        let is_retried = function.for_size() && !self.options.unoptimised && RETRIED_LENGTHS.contains(&length);
        if !is_retried || conventions.other_orders.is_empty() {
            return self.finish(job, function, target, &conventions.order[0], log);
        }
        let attempt = |order: &Vec<_>| {
            let mut log = String::new();
            let code = self.finish(job, function.clone(), target, order, &mut log);
            (code.as_ref().map_or(u64::MAX, |code| code.size(isa)), code, log)
        };
        let smaller = |best: (u64, _, _), other: (u64, _, _)| if other.0 < best.0 { other } else { best };
        let (_, code, printed) =
            conventions.other_orders.iter().map(attempt).fold(attempt(&conventions.order[0]), smaller);
        *log += &printed;
        code
    }

    fn finish(
        &self,
        job: &Job<'_>,
        mut function: machine::Function,
        target: &dyn Native,
        order: &[Register],
        log: &mut String,
    ) -> Result<Code> {
        let (isa, optimises) = (target.isa(), !self.options.unoptimised);
        let mut print = |pass: Pass, function: &dyn Display| self.print(job, log, pass, function);
        machine::allocate(&mut function, target, order, self.options.verify)?;
        machine::detach_landings(&mut function);
        print(Pass::Allocate, &Listing(&function, isa));
        if optimises {
            tidy(&mut function, target);
        }
        print(Pass::Tidy, &Listing(&function, isa));
        machine::build_frame(&mut function, target)?;
        print(Pass::Frame, &Listing(&function, isa));
        if optimises && !function.surroundings.keeps_calls {
            machine::merge_tails(&mut function, target);
            // Without a prologue or scratch registers, the code is still as those passes expect it.
            if target.conventions().fixed_frame.is_some() {
                tidy(&mut function, target);
                machine::merge_tails(&mut function, target);
            }
        }
        if optimises {
            machine::derive_values(&mut function, target);
            machine::convert_branches(&mut function, target);
        }
        let order = machine::lay_out(&mut function, target);
        print(Pass::Layout, &Listing(&function, isa));
        let code = machine::relax(function, &order, job.features, target, optimises)?;
        if let Some(bundler) = target.bundler().filter(|_| self.options.verify) {
            machine::verify_bundles(&code, bundler)?;
        }
        Ok(code)
    }

    /// Selects the instructions of one function, and keeps the reasons.
    pub fn report(&self, job: &Job<'_>, selector: Selector) -> Result<select::Report<'_>> {
        let prepared = self.prepare(job).map_err(|fault| self.blame(job, fault))?;
        let symbol_name = |id| match &prepared.surroundings.symbols[id] {
            Symbol::Global(id) => format!("@{}", self.module.globals[*id].name),
            Symbol::Library(name) => format!("@{name}"),
            Symbol::Table(index) => format!("table{index}"),
            Symbol::Pool(index) => format!("pool{index}"),
            Symbol::Label(_, block) | Symbol::Block(_, block) => format!("label{}", block.0),
        };
        select::report(&prepared, self.index(job), self.strategy(selector), &symbol_name)
            .map_err(|fault| self.blame(job, fault))
    }

    pub fn blame(&self, job: &Job<'_>, fault: Fault) -> Fault {
        let global = &self.module.globals[job.id];
        let construct = || match fault.offset().and_then(|offset| job.source.inst_at(offset)) {
            Some(inst) => self.module.describe(job.source, inst),
            None => "a parameter or a constant of this function".into(),
        };
        let origin = self.module.origin(global, fault.offset());
        fault.clone().about(construct).or_at(global.offset).in_function(&global.name).originating(origin)
    }

    pub fn prepare(&self, job: &Job<'_>) -> Result<crate::scalar::Function> {
        let context = Context {
            module: self.module,
            layout: &self.layout,
            abi: self.target,
            isa: &self.rules.isa,
            allocatable: self.allocatable(),
            features: job.features,
            bases: &self.bases,
            traps_unreachable: self.options.trap_unreachable,
            knows: &|op, last, result| self.index(job).knows(op, last, result),
            position_independent: is_position_independent(self.module, self.options),
        };
        let goal = if job.features.contains(Features::SIZE) { Goal::Size } else { Goal::Speed };
        let mut habits = self.target.habits(job.features);
        habits.fused_multiply_add &= self.options.fp_contract != FpContract::Off;
        let mut function = prepare::prepare(&context, job.id, job.source, goal, habits)?;
        self.target.transform(&mut function);
        if habits.has_virtual_registers {
            prepare::narrow_parameters(&mut function);
        } else {
            prepare::extend_narrow_values(&mut function);
        }
        Ok(function)
    }

    pub fn selection(&self, job: &Job<'_>) -> select::Target<'_> {
        select::Target { rules: self.index(job), abi: self.target }
    }

    pub fn index(&self, job: &Job<'_>) -> &RuleIndex<'a> {
        &self.indices[&job.features]
    }

    fn strategy(&self, selector: Selector) -> Strategy {
        #[cfg(test)]
        if let Some(seed) = self.options.random_extraction {
            return Strategy::Random(seed);
        }
        match selector {
            Selector::Greedy => Strategy::Greedy,
            Selector::Tree => Strategy::Tree,
            Selector::Dag => Strategy::Dag,
        }
    }
}

fn tidy(function: &mut machine::Function, target: &dyn Native) {
    machine::remove_redundancy(function, target);
    machine::absorb_copies(function, target);
    machine::merge_heads(function, target);
    if machine::move_copies(function, target) {
        machine::remove_redundancy(function, target);
    }
}

/// With 0, one thread for each processor.
pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Fault::nowhere(format!("cannot start threads: {error}")))
}

fn processor<'a>(module: &'a Module, options: &'a Options, attributes: &'a ir::Attributes) -> Processor<'a> {
    Processor {
        position_independent: is_position_independent(module, options),
        cpu: attributes.get("target-cpu").or(options.cpu.as_deref()).unwrap_or_default(),
        switches: [attributes.get("target-features").unwrap_or_default(), &options.features],
        abi: options.abi.as_deref().unwrap_or(if let Some(Meta::Text(abi)) = module.flag("target-abi") {
            abi
        } else {
            ""
        }),
        soft_float_abi: options.soft_float_abi,
        code_model: options.code_model.as_deref().unwrap_or_else(|| code_model(module)),
    }
}

pub fn is_position_independent(module: &Module, options: &Options) -> bool {
    options.relocation_model.map_or_else(|| module.flag("PIC Level").is_some(), |model| model == RelocationModel::Pic)
}

fn code_model(module: &Module) -> &'static str {
    module
        .flag("Code Model")
        .and_then(|number| module.number(number))
        .and_then(|number| ["tiny", "small", "kernel", "medium", "large"].get(number as usize).copied())
        .unwrap_or_default()
}

/// A frame smaller than the guard page cannot step over it, so it honours `probe-stack` without any probe.
fn needs_no_probes(global: &ir::Global, noted: &Surroundings) -> Result<()> {
    let attributes = global.attributes();
    let page = attributes.get("stack-probe-size").and_then(|bytes| bytes.parse().ok()).unwrap_or(4096);
    if attributes.get("probe-stack").is_none() || noted.frame_bytes < page && !noted.has_dynamic_stack {
        return Ok(());
    }
    let message = format!("`{}` needs stack probes (`probe-stack`), which are not supported", global.name);
    Err(Fault::at(global.offset, message)
        .help(format!("keep its frame fixed and below {page} bytes, or compile without `-fstack-clash-protection`")))
}
