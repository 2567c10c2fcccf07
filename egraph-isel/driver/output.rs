//! Compiles all functions of a module, and writes the result.

use std::fmt::Write;

use rayon::prelude::*;

use super::assemble::assemble;
use super::compilation::{Compilation, Job, SHARED_SECTION_ALIGN};
use super::description::{BackEnd, Native, Program};
use super::options::{FileType, Output, Selector};
use super::passes::{Form, run_passes, select};
use super::pools::Pools;
use super::processors::processors;
use crate::code::{Code, Inst, MachineFunction};
use crate::emit::{self, Unit};
use crate::ir::{self, Attachment, GlobalId};
use crate::machine;
use crate::rules::Isa;
use crate::scalar::FunctionInfo;
use crate::support::{self, Fault, Map, Result, Set, encode, guarded};
use crate::verify::Verifier;

pub fn compile(compilation: &Compilation) -> Result<Output> {
    let native = match compilation.target.back_end() {
        BackEnd::Native(native) => native,
        _ if compilation.options.file_type == FileType::Object => {
            return Err(Fault::nowhere("this target has no object files").help("use `-filetype=asm`"));
        }
        BackEnd::Portable(portable) => {
            let (code, log) = portable_code(compilation)?;
            let output = remarks(compilation, log, Vec::new(), |id| code[id].as_ref().map(|function| &function.info));
            let text = portable.write(program(compilation, code))?;
            let is_wanted = compilation.options.file_type != FileType::Null;
            return Ok(Output { bytes: if is_wanted { encode(&text) } else { Vec::new() }, ..output });
        }
    };
    let (code, log) = native_code(compilation, native)?;
    for job in &compilation.functions {
        code[job.id].iter().try_for_each(|code| needs_no_probes(&compilation.module.globals[job.id], &code.info))?;
    }
    let (bytes, warnings, split_dwarf) = match compilation.options.file_type {
        FileType::Object => object(compilation, native, &code)?,
        FileType::Assembly => {
            (encode(&emit::write_assembly(&arrange(compilation, native, &code)?)?.text), Vec::new(), Vec::new())
        }
        FileType::Null => arrange(compilation, native, &code).map(|_| Default::default())?,
    };
    Ok(Output {
        bytes,
        split_dwarf,
        ..remarks(compilation, log, warnings, |id| code[id].as_ref().map(|code| &code.info))
    })
}

/// With an assembler's warnings, and the `.dwo` file.
fn object(
    compilation: &Compilation,
    native: &dyn Native,
    code: &[Option<Code>],
) -> Result<(Vec<u8>, Vec<Fault>, Vec<u8>)> {
    let (mut unit, mut split_dwarf) =
        (arrange_as(compilation, native, code, compilation.input.is_verbatim)?, Vec::new());
    if compilation.options.extracts_split_dwarf {
        let is_split = |section: &mut emit::Section| section.is_excluded && section.name.ends_with(".dwo");
        split_dwarf = emit::write_plain_object(&Vec::from_iter(unit.sections.extract_if(.., is_split)), &unit)?;
    }
    let (bytes, warnings) = match compilation.input.is_verbatim {
        true => assemble(compilation, native, &emit::write_assembly(&unit)?)?,
        false => (emit::write_object(&unit)?, Vec::new()),
    };
    Ok((bytes, warnings, split_dwarf))
}

fn program<'c>(compilation: &'c Compilation, code: Vec<Option<MachineFunction>>) -> Program<'c> {
    let Compilation { module, options, ref layout, .. } = *compilation;
    Program { module, layout, processors: processors(module, options), code }
}

/// Assembly that holds one function's finished code, without outlining, and its bytes if the target has any.
pub fn finished_alone(compilation: &Compilation, job: &Job, selector: Selector) -> Result<(String, Option<u64>)> {
    let native = match compilation.target.back_end() {
        BackEnd::Native(native) => native,
        BackEnd::Portable(portable) => {
            let code = all_functions(compilation, selector, None, Form::machine)?.0;
            return Ok((portable.write(program(compilation, code))?, None));
        }
    };
    let own = run_passes(compilation, job, selector, None, &mut String::new())
        .map_err(|fault| compilation.blame(job, fault))?
        .finished();
    let (bytes, mut code) = (own.size(native.isa()), Vec::from_iter(compilation.module.globals.iter().map(|_| None)));
    code[job.id] = Some(own);
    let mut unit = emit::arrange(
        compilation.module,
        &compilation.layout,
        native.isa(),
        native.format(),
        &code,
        compilation.arrangement(),
    )?;
    describe_code(&mut unit, native);
    Ok((emit::write_assembly(&unit)?.text, Some(bytes)))
}

/// What is needed to write the instructions.
fn describe_code<'a>(unit: &mut Unit<'a>, target: &'a dyn Native) {
    unit.bundler = target.bundler();
    let patched = |(id, global)| Some((GlobalId::new(id), target.patched_value(global)?));
    unit.patched = unit.module.globals.iter().enumerate().filter_map(patched).collect();
}

/// The object file, whatever the options ask for.
pub fn object_bytes(compilation: &Compilation, native: &dyn Native) -> Result<Vec<u8>> {
    let (code, _) = native_code(compilation, native)?;
    Ok(object(compilation, native, &code)?.0)
}

/// All but the bytes, given what the passes have noted about each function.
fn remarks<'c>(
    compilation: &Compilation,
    log: String,
    more: Vec<Fault>,
    noted: impl Fn(GlobalId) -> Option<&'c FunctionInfo>,
) -> Output {
    let (module, mut warnings, mut stack_usage) =
        (compilation.module, compilation.input.warnings.clone(), String::new());
    warnings.extend(compilation.rules.unjudged.iter().cloned().chain(more));
    for (global, noted) in
        compilation.functions.iter().filter_map(|job| Some((&module.globals[job.id], noted(job.id)?)))
    {
        let (name, bytes) = (&global.name, noted.stack_bytes());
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
            None => module.source_name.clone().unwrap_or_else(|| compilation.input.name.into()),
        };
        let kind = if noted.has_dynamic_stack { "dynamic" } else { "static" };
        let _ = writeln!(stack_usage, "{place}:{name}\t{bytes}\t{kind}");
    }
    let warnings = support::warnings(warnings, compilation.input.name, compilation.input.text);
    Output { bytes: Vec::new(), log, warnings, stack_usage, split_dwarf: Vec::new() }
}

pub fn arrange<'a>(compilation: &'a Compilation, target: &'a dyn Native, code: &'a [Option<Code>]) -> Result<Unit<'a>> {
    arrange_as(compilation, target, code, compilation.options.file_type == FileType::Assembly)
}

fn arrange_as<'a>(
    compilation: &'a Compilation,
    target: &'a dyn Native,
    code: &'a [Option<Code>],
    as_text: bool,
) -> Result<Unit<'a>> {
    let module = compilation.module;
    let mut unit =
        emit::arrange(module, &compilation.layout, target.isa(), target.format(), code, compilation.arrangement())?;
    let cpus = compilation.functions.iter().map(|job| job.source.signature.attributes.get("target-cpu"));
    let flags = |cpu: Option<&str>| target.elf_flags(cpu.or(compilation.options.cpu.as_deref()).unwrap_or_default());
    unit.format.flags |= cpus.map(flags).max().unwrap_or_else(|| flags(None));
    let is_based =
        |item: &emit::Item| matches!(item.name, Some(emit::Anchor::Global(id)) if compilation.bases.contains_key(&id));
    for section in unit.sections.iter_mut().filter(|section| section.items.iter().any(is_based)) {
        section.items[0].align = section.items[0].align.max(SHARED_SECTION_ALIGN);
    }
    describe_code(&mut unit, target);
    target.describe(&mut unit)?;
    let relaxing = compilation.functions.iter().filter(|job| target.isa().has(job.features, "relax"));
    let relaxing: Set<GlobalId> = relaxing.map(|job| job.id).collect();
    unit.allow_relaxation(|id| relaxing.contains(&id));
    emit::place_routines(&mut unit);
    emit::describe_frames(&mut unit, target.conventions(), as_text)?;
    let options = compilation.options;
    emit::describe_source(&mut unit, target, options.dwarf_version, options.split_dwarf_file.as_deref(), as_text)?;
    emit::add_linker_notes(&mut unit);
    if compilation.options.stack_size_section {
        emit::add_stack_sizes(&mut unit);
    }
    Ok(unit)
}

pub fn native_code(compilation: &Compilation, target: &dyn Native) -> Result<(Vec<Option<Code>>, String)> {
    let pools = Pools::new(compilation, target);
    let (mut code, log) = all_functions(compilation, compilation.options.selector, Some(&pools), Form::finished)?;
    guarded(|| {
        pools.share(compilation, target, &mut code);
        Ok(())
    })?;
    let is_debugged = code.iter().flatten().any(|own| own.info.is_debugged);
    code.iter_mut().flatten().filter(|own| own.serves.is_some()).for_each(|own| own.info.is_debugged = is_debugged);
    let jobs: Map<GlobalId, &Job> = compilation.functions.iter().map(|job| (job.id, job)).collect();
    let defined = code.iter_mut().enumerate().filter_map(|(id, own)| Some((GlobalId::new(id), own.as_mut()?)));
    let work = Vec::from_iter(defined.map(|(id, own)| (jobs[&own.serves.unwrap_or(id)], own)));
    in_parallel(compilation, work, |job, own| {
        if own.info.is_outlined {
            machine::relax_outlined(own, job.features, target, compilation.options.verifies())?;
            let bundler = target.bundler().filter(|_| compilation.options.verifies());
            bundler.into_iter().try_for_each(|bundler| machine::verify_bundles(own, bundler))?;
            if !own.info.tables.is_empty() && !own.tables_reach(&own.offsets(target.isa())) {
                *own = run_passes(compilation, job, compilation.options.selector, None, &mut String::new())?.finished();
            }
        }
        own.insts.iter().try_for_each(|inst| is_not_banned(inst, target.isa()))
    })?;
    if compilation.options.verifies() {
        verify(compilation, target, &code)?;
    }
    Ok((code, log))
}

/// No rule selects one, but frames, copies and inline assembly do not come from rules.
fn is_not_banned(inst: &Inst, isa: &Isa) -> Result<()> {
    let Some((record, reason)) = inst.record(isa).and_then(|record| Some((record, record.ban.as_ref()?))) else {
        return Ok(());
    };
    Err(Fault::nowhere(format!("the code cannot do without `{}`, which is banned, since {reason}", record.name)))
}

pub fn verify(compilation: &Compilation, target: &dyn Native, code: &[Option<Code>]) -> Result<()> {
    let isa = compilation.decoding(false)?;
    let decoder = target.decoder(isa);
    let verifier = Verifier::new(target, isa, &*decoder);
    each_function(compilation, |job| {
        code[job.id].iter().filter(|own| own.folded_into.is_none()).try_for_each(|own| verifier.verify(own, code))
    })?;
    code.iter().flatten().filter(|own| own.serves.is_some()).try_for_each(|own| verifier.verify_encoding(own))
}

pub fn portable_code(compilation: &Compilation) -> Result<(Vec<Option<MachineFunction>>, String)> {
    all_functions(compilation, compilation.options.selector, None, Form::machine)
}

pub fn selected_code(compilation: &Compilation) -> Result<Vec<Option<MachineFunction>>> {
    let mut all = Vec::from_iter(compilation.module.globals.iter().map(|_| None));
    each_function(compilation, |job| Ok((job.id, select(compilation, job)?)))?
        .into_iter()
        .for_each(|(id, code)| all[id] = Some(code));
    Ok(all)
}

/// The code of each global that is a function, and what the passes printed.
fn all_functions<T: Send>(
    compilation: &Compilation,
    selector: Selector,
    pools: Option<&Pools>,
    result: fn(Form) -> T,
) -> Result<(Vec<Option<T>>, String)> {
    let compile = |job: &Job| {
        let (mut log, start) = (String::new(), std::time::Instant::now());
        let code = result(run_passes(compilation, job, selector, pools.and_then(|pools| pools.of(job.id)), &mut log)?);
        job.time.get_or_init(|| start.elapsed());
        Ok((job.id, code, log))
    };
    let (mut all, mut logs) = (Vec::from_iter(compilation.module.globals.iter().map(|_| None)), String::new());
    for (id, code, log) in each_function(compilation, compile)? {
        all[id] = Some(code);
        logs += &log;
    }
    Ok((all, logs))
}

fn each_function<T: Send>(compilation: &Compilation, work: impl Fn(&Job) -> Result<T> + Sync) -> Result<Vec<T>> {
    in_parallel(compilation, compilation.functions.iter().map(|job| (job, ())).collect(), |job, ()| work(job))
}

/// Works on the items in parallel, each for its function. The first error in the list wins.
fn in_parallel<I: Send, T: Send>(
    compilation: &Compilation,
    items: Vec<(&Job, I)>,
    work: impl Fn(&Job, I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let available = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = compilation.options.threads.map_or_else(available, usize::from).min(items.len());
    let work = |(job, item): (&Job, I)| guarded(|| work(job, item)).map_err(|fault| compilation.blame(job, fault));
    if threads > 1 {
        thread_pool(threads)?.install(|| items.into_par_iter().map(work).collect::<Vec<_>>()).into_iter().collect()
    } else {
        items.into_iter().map(work).collect()
    }
}

/// Threads get the stack that the main one usually has.
const STACK_BYTES: usize = 8 << 20;

/// With 0, one thread for each processor.
pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Fault::nowhere(format!("cannot start threads: {error}")))
}

/// A frame smaller than the guard page cannot step over it, so it honours `probe-stack` without any probe.
fn needs_no_probes(global: &ir::Global, noted: &FunctionInfo) -> Result<()> {
    let attributes = global.attributes();
    let page = attributes.get("stack-probe-size").and_then(|bytes| bytes.parse().ok()).unwrap_or(4096);
    if attributes.get("probe-stack").is_none() || noted.frame_bytes < page && !noted.has_dynamic_stack {
        return Ok(());
    }
    let message = format!("`{}` needs stack probes (`probe-stack`), which are not supported", global.name);
    Err(Fault::at(global.offset, message)
        .help(format!("keep its frame fixed and below {page} bytes, or compile without `-fstack-clash-protection`")))
}
