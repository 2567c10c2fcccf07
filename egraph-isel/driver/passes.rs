//! The passes over a function, and what runs them.

use std::fmt::Write;

use clap::ValueEnum;

use super::compilation::{Compilation, Job};
use super::description::{BackEnd, Native, Target};
use super::options::{FpContract, Pass, Selector};
use super::pools::Pool;
use super::processors::is_position_independent;
use crate::code::{self, Code, MachineFunction};
use crate::debug;
use crate::ir::{DefUse, Traits};
use crate::machine::{self, Policy};
use crate::ops::Ty;
use crate::rules::Rule;
use crate::scalar::{self, Function, Goal, Symbol};
use crate::select::{self, Report, Tuning};
use crate::support::{BlockId, Result};
use crate::target::{MachinePass, ScalarPass, Subtarget};
use crate::translate::{self, Context};

/// The lengths of the functions that are allocated in several orders. Shorter ones have no choice; in longer ones, the
/// gains and losses of an order cancel.
const REORDERED_LENGTHS: std::ops::Range<usize> = 5..600;

#[derive(Clone, Copy)]
enum Step {
    Translate,
    Transform(ScalarPass),
    Select,
    Schedule,
    /// For a target that keeps its registers virtual, in place of all that follows.
    LeaveSsa,
    Allocate,
    Frame,
    Machine(MachinePass),
    Order,
    FillBundles,
    Relax,
    /// No pass, but the end of the stage that `--print-after` has this name for.
    End(Pass),
}

/// Every pass, in order.
fn steps(target: &dyn Target, optimises: bool) -> Vec<Step> {
    use Step::*;
    let own = target.passes();
    let improving = |steps: Vec<Step>| if optimises { steps } else { Vec::new() };
    let machine = |passes: &[MachinePass]| Vec::from_iter(passes.iter().copied().map(Machine));
    let selection = [
        vec![Translate, End(Pass::Translate)],
        own.after_translation.iter().copied().map(Transform).collect(),
        vec![End(Pass::Prepare), Select, End(Pass::Select)],
        improving(vec![Schedule]),
        vec![End(Pass::Schedule)],
    ];
    let rest = match target.back_end() {
        BackEnd::Portable(_) => vec![vec![LeaveSsa, End(Pass::Allocate)]],
        BackEnd::Native(_) => vec![
            improving(machine(&[machine::SPECULATE])),
            machine(own.before_allocation),
            vec![Allocate, End(Pass::Allocate)],
            improving(machine(own.after_allocation)),
            vec![End(Pass::Tidy), Frame, End(Pass::Frame)],
            improving(machine(own.after_frame)),
            improving(machine(&[machine::DERIVE_VALUES, machine::CONVERT_BRANCHES])),
            vec![Order],
            improving(vec![FillBundles]),
            vec![End(Pass::Layout), Relax],
        ],
    };
    [selection.concat(), rest.concat()].concat()
}

/// A function between two passes.
pub enum Form {
    Source,
    Scalar(Function),
    /// Machine code in which each virtual register is defined once.
    Selected(MachineFunction),
    Machine(MachineFunction),
    Ordered(MachineFunction, Vec<BlockId>),
    Finished(Code),
}

impl Form {
    pub fn machine(self) -> MachineFunction {
        if let Self::Machine(function) = self { function } else { unreachable!("only a portable target ends so") }
    }

    pub fn finished(self) -> Code {
        if let Self::Finished(code) = self { code } else { unreachable!("only a native target ends so") }
    }
}

/// With a `pool`, the result may be left for the outliner.
pub fn run_passes(
    compilation: &Compilation,
    job: &Job,
    selector: Selector,
    pool: Option<&Pool>,
    log: &mut String,
) -> Result<Form> {
    let start = log.len();
    for narrowest_table in [1, 2, 4] {
        log.truncate(start);
        let runner = Runner { selector, narrowest_table, ..Runner::new(compilation, job) };
        match run_all(runner, pool, log)? {
            Form::Finished(code)
                if !code.info.tables.is_empty() && !code.tables_reach(&code.offsets(runner.native().isa())) => {}
            form => return Ok(form),
        }
    }
    unreachable!("wide entries reach everywhere")
}

fn run_all(runner: Runner, pool: Option<&Pool>, log: &mut String) -> Result<Form> {
    let Runner { compilation, job, .. } = runner;
    // The passes that improve machine code take an instruction on floats to depend on its operands alone.
    let steps = steps(compilation.target, !compilation.options.unoptimised && !job.source.is_strict);
    let (preparation, rest) = steps.split_at(steps.iter().take_while(|step| !matches!(step, Step::Select)).count());
    let Form::Scalar(mut function) = runner.run(preparation, Form::Source, log)? else {
        unreachable!("nothing has been selected")
    };
    pool.into_iter().for_each(|pool| pool.admit(&mut function.info, compilation.module, job.id));
    let Some(native) = compilation.target.back_end().native().filter(|_| runner.tries_several(&function)) else {
        let selected = runner.select(function, None)?.remove(0);
        return runner.finish(rest, selected, log);
    };
    let tunings: &[Tuning] = if function.info.is_outlined { &Tuning::FOR_OUTLINING } else { &Tuning::FOR_SIZE };
    let policies = Policy::for_size(native.conventions(), &function.info);
    let mut attempts = Vec::from_iter(runner.select(function, Some(tunings))?.into_iter().zip(policies));
    let is_same = |one: &MachineFunction, other: &MachineFunction| {
        one.blocks.iter().zip(&other.blocks).all(|(one, other)| one.insts == other.insts)
    };
    attempts.dedup_by(|later, earlier| is_same(&later.0, &earlier.0));
    let finish = |selected: &MachineFunction, policy| {
        let mut log = String::new();
        let code =
            Runner { policy: Some(policy), ..runner }.finish(rest, selected.clone(), &mut log).map(Form::finished);
        (code.as_ref().map_or(u64::MAX, |code| runner.likely_size(code)), code, log)
    };
    let finished = attempts.iter().map(|attempt| (finish(&attempt.0, attempt.1), attempt));
    let (first, (selected, policy)) = finished.min_by_key(|found| found.0.0).expect("there is a usual tuning");
    let is_reordered = REORDERED_LENGTHS.contains(&selected.blocks.iter().map(|block| block.insts.len()).sum());
    let orders = if is_reordered { &native.conventions().other_orders[..] } else { &[] };
    let others = orders.iter().map(|order| finish(selected, Policy { order, ..*policy }));
    let (_, code, printed) = [first].into_iter().chain(others).min_by_key(|found| found.0).expect("there is a first");
    *log += &printed;
    code.map(Form::Finished)
}

/// The form that selection reads.
pub fn prepare(compilation: &Compilation, job: &Job) -> Result<Function> {
    let mut steps = steps(compilation.target, false);
    steps.truncate(steps.iter().take_while(|step| !matches!(step, Step::Select)).count());
    let form = Runner::new(compilation, job).run(&steps, Form::Source, &mut String::new())?;
    if let Form::Scalar(function) = form { Ok(function) } else { unreachable!("nothing has been selected") }
}

pub fn select(compilation: &Compilation, job: &Job) -> Result<MachineFunction> {
    Ok(Runner::new(compilation, job).select(prepare(compilation, job)?, None)?.remove(0))
}

/// Selects the instructions of one function, and keeps the reasons.
pub fn report<'c>(
    compilation: &'c Compilation,
    job: &Job,
    selector: Selector,
    asked: &[&'c Rule],
) -> Result<Report<'c>> {
    let blame = |fault| compilation.blame(job, fault);
    let prepared = prepare(compilation, job).map_err(blame)?;
    let symbol_name = |id| match &prepared.info.symbols[id] {
        Symbol::Global(id) => format!("@{}", compilation.module.globals[*id].name),
        Symbol::Library(name) => format!("@{name}"),
        Symbol::Table(index) => format!("table{index}"),
        Symbol::TableBase(index) => format!("base{index}"),
        Symbol::Pool(index) => format!("pool{index}"),
        Symbol::Label(_, block) | Symbol::Block(_, block) => format!("label{}", block.0),
    };
    select::report(&prepared, compilation.selection(job), compilation.strategy(selector), &symbol_name, asked)
        .map_err(blame)
}

#[derive(Clone, Copy)]
struct Runner<'a> {
    compilation: &'a Compilation<'a>,
    job: &'a Job<'a>,
    selector: Selector,
    narrowest_table: u8,
    /// The allocator's, if not the usual one.
    policy: Option<Policy<'a>>,
    /// The code as it was selected, if the finished code is to be compared with it.
    selected: Option<&'a MachineFunction>,
}

impl<'a> Runner<'a> {
    fn new(compilation: &'a Compilation<'a>, job: &'a Job<'a>) -> Self {
        Self {
            compilation,
            job,
            selector: compilation.options.selector,
            narrowest_table: 1,
            policy: None,
            selected: None,
        }
    }

    fn run(self, steps: &[Step], mut form: Form, log: &mut String) -> Result<Form> {
        let options = self.compilation.options;
        for &step in steps {
            if let Step::End(stage) = step {
                if let Some(name) = stage.to_possible_value()
                    && options.print_after.contains(&stage)
                {
                    self.print(name.get_name(), &form, log);
                }
                continue;
            }
            let name;
            (name, form) = self.apply(step, form)?;
            #[cfg(test)]
            if let Some(sabotage) = &options.sabotage {
                sabotage.strike(name, &mut form, &self.compilation.rules.isa);
            }
            if options.print_after.contains(&Pass::All) {
                self.print(name, &form, log);
            }
            if options.verifies() {
                self.verify(&form).map_err(|fault| fault.note(format!("after the pass `{name}`")))?;
            }
        }
        Ok(form)
    }

    /// Runs a pass, and returns its name with its result.
    fn apply(self, step: Step, mut form: Form) -> Result<(&'static str, Form)> {
        let Self { compilation, job, policy, selected, .. } = self;
        let (options, isa) = (compilation.options, &compilation.rules.isa);
        let name = match (step, &mut form) {
            (Step::Transform((name, pass)), Form::Scalar(function)) => {
                pass(function, &self.subtarget());
                name
            }
            // That is done once for all attempts. This step shows and checks one result.
            (Step::Select, Form::Selected(_)) => "select",
            (Step::Schedule, Form::Selected(function)) => {
                let native = compilation.target.back_end().native();
                machine::schedule(function, isa, native.map_or(0, |native| native.conventions().order[0].len()));
                "schedule"
            }
            (Step::Machine((name, pass)), Form::Selected(function) | Form::Machine(function)) => {
                pass(function, self.native());
                name
            }
            (Step::Frame, Form::Machine(function)) => {
                machine::build_frame(function, self.native())?;
                "frame"
            }
            (Step::FillBundles, Form::Ordered(function, order)) => {
                machine::fill_branch_bundles(function, order, self.native());
                "fill-bundles"
            }
            _ => {
                return Ok(match (step, form) {
                    (Step::Translate, _) => ("translate", Form::Scalar(self.translate()?)),
                    (Step::LeaveSsa, Form::Selected(mut function)) => {
                        machine::leave_ssa(&mut function, isa);
                        function.info.frame_bytes = function.info.slots.iter().map(|slot| slot.size).sum();
                        ("leave-ssa", Form::Machine(function))
                    }
                    (Step::Allocate, Form::Selected(mut function)) => {
                        debug::tag_instructions(&mut function, isa);
                        let usual = Policy::usual(self.native().conventions(), &function);
                        machine::allocate(&mut function, self.native(), policy.unwrap_or(usual))?;
                        machine::detach_landings(&mut function);
                        ("allocate", Form::Machine(function))
                    }
                    (Step::Order, Form::Machine(mut function)) => {
                        let order = machine::lay_out(&mut function, self.native());
                        ("order-blocks", Form::Ordered(function, order))
                    }
                    (Step::Relax, Form::Ordered(function, order)) => {
                        let code = machine::relax(
                            function,
                            &order,
                            job.features,
                            self.native(),
                            !options.unoptimised,
                            selected.cloned(),
                        )?;
                        ("relax", Form::Finished(code))
                    }
                    _ => unreachable!("each pass takes what the one before it leaves"),
                });
            }
        };
        Ok((name, form))
    }

    fn verify(self, form: &Form) -> Result<()> {
        let isa = &self.compilation.rules.isa;
        match form {
            Form::Source => Ok(()),
            Form::Scalar(function) => scalar::verify(function),
            Form::Selected(function) => {
                code::verify_shape(function, isa).and_then(|()| code::verify_ssa(function, isa))
            }
            Form::Machine(function) | Form::Ordered(function, _) => code::verify_shape(function, isa),
            Form::Finished(code) => {
                self.native().bundler().map_or(Ok(()), |bundler| machine::verify_bundles(code, bundler))
            }
        }
    }

    fn print(self, pass: &str, form: &Form, log: &mut String) {
        let isa = &self.compilation.rules.isa;
        let text = match form {
            Form::Source => String::new(),
            Form::Scalar(function) => function.to_string(),
            Form::Selected(function) | Form::Machine(function) | Form::Ordered(function, _) => {
                code::list_function(function, isa)
            }
            Form::Finished(code) => code::list_code(code, isa),
        };
        let name = self.compilation.module.globals[self.job.id].name.escape_debug();
        let _ = writeln!(log, "; @{name} after {pass}\n{text}");
    }

    fn likely_size(self, code: &Code) -> u64 {
        match code.info.is_outlined {
            true => code.insts.iter().map(|inst| u64::from(self.native().likely_size(inst, self.job.features))).sum(),
            false => code.size(self.native().isa()),
        }
    }

    fn native(self) -> &'a dyn Native {
        self.compilation.target.back_end().native().expect("only a native target has such passes")
    }

    fn subtarget(self) -> Subtarget {
        self.compilation.target.subtarget(self.job.features)
    }

    fn translate(self) -> Result<Function> {
        let Self { compilation, job, .. } = self;
        let Compilation { module, options, target, .. } = *compilation;
        let cx = Context {
            module,
            layout: &compilation.layout,
            id: job.id,
            source: job.source,
            uses: DefUse::new(job.source),
            abi: target,
            isa: &compilation.rules.isa,
            features: job.features,
            subtarget: self.subtarget(),
            conventions: target.back_end().native().map(|native| native.conventions()),
            position_independent: is_position_independent(module, options),
            narrowest_table: self.narrowest_table,
            is_verbatim: compilation.input.is_verbatim,
            traps_unreachable: options.trap_unreachable,
            knows: &|op, last, result| compilation.index(job).knows(op, last, result),
            suggests_vectors: job.source.suggests_vectors(module),
            holds: &|ty| compilation.index(job).holds(ty),
            expansion: &|op, last, result| Some(compilation.index(job).general_rule(op, last, result)?.result.clone()),
            contracts: options.fp_contract != FpContract::Off && !self.subtarget().is_soft(Ty::F64),
            bases: &compilation.bases,
        };
        translate::translate(&cx, target.lowering(&cx)?)
    }

    /// A target with other orders of registers has so few that it tries them whenever it compiles for size.
    fn tries_several(self, function: &Function) -> bool {
        let is_tight = self.job.source.signature.attributes.traits.contains(Traits::MINIMISE_SIZE)
            || !self.native().conventions().other_orders.is_empty();
        is_tight && function.info.goal == Goal::Size && !self.compilation.options.unoptimised
    }

    /// The code for each tuning, or for the usual one.
    fn select(self, function: Function, tunings: Option<&[Tuning]>) -> Result<Vec<MachineFunction>> {
        let Self { compilation, job, .. } = self;
        let (target, strategy) = (compilation.selection(job), compilation.strategy(self.selector));
        let usual = [Tuning::usual(function.info.goal)];
        select::saturate(&function, target, strategy, None)?.select(tunings.unwrap_or(&usual), compilation.target)
    }

    /// Runs the steps from [`Step::Select`] on.
    fn finish(self, steps: &[Step], selected: MachineFunction, log: &mut String) -> Result<Form> {
        let form = self.run(&steps[..1], Form::Selected(selected), log)?;
        let selected = if let (Form::Selected(function), true) = (&form, self.compilation.options.verifies()) {
            Some(function.clone())
        } else {
            None
        };
        Runner { selected: selected.as_ref(), ..self }.run(&steps[1..], form, log)
    }
}
