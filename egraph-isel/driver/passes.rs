//! The passes over a function, and what runs them.

use std::fmt::Write;

use clap::ValueEnum;

use super::compilation::{Compilation, Job, is_position_independent};
use super::description::{BackEnd, Native, Target};
use super::options::{FpContract, Pass, Selector};
use crate::code::{self, Code, MachineFunction};
use crate::ir::DefUse;
use crate::machine;
use crate::rules::Register;
use crate::scalar::{self, Function, Symbol};
use crate::select::{self, Report};
use crate::support::{BlockId, Result};
use crate::target::{MachinePass, ScalarPass, Subtarget};
use crate::translate::{self, Context};

/// The lengths of the functions that are allocated in several ways. Shorter ones have no choice; in longer ones, the
/// gains and losses of an order cancel.
const RETRIED_LENGTHS: std::ops::Range<usize> = 5..600;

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
            machine(own.before_allocation),
            vec![Allocate, End(Pass::Allocate)],
            improving(machine(own.after_allocation)),
            vec![End(Pass::Tidy), Frame, End(Pass::Frame)],
            improving(machine(own.after_frame)),
            improving(machine(&[machine::DERIVE_VALUES, machine::CONVERT_BRANCHES])),
            vec![Order, End(Pass::Layout), Relax],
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

pub fn run_passes(compilation: &Compilation, job: &Job, log: &mut String) -> Result<Form> {
    let runner = Runner { compilation, job, order: None, selected: None };
    let steps = steps(compilation.target, !compilation.options.unoptimised);
    let (selection, rest) = steps.split_at(1 + steps.iter().take_while(|step| !matches!(step, Step::Select)).count());
    let (early, late) = rest.split_at(rest.iter().take_while(|step| !matches!(step, Step::Allocate)).count());
    let form = runner.run(selection, Form::Source, log)?;
    let selected = if let (Form::Selected(function), true) = (&form, compilation.options.verifies()) {
        Some(function.clone())
    } else {
        None
    };
    let runner = Runner { selected: selected.as_ref(), ..runner };
    match runner.run(early, form, log)? {
        Form::Selected(function) if runner.is_retried(&function) => runner.smallest(late, &function, log),
        form => runner.run(late, form, log),
    }
}

/// The form that selection reads.
pub fn prepare(compilation: &Compilation, job: &Job) -> Result<Function> {
    let mut steps = steps(compilation.target, false);
    steps.truncate(steps.iter().take_while(|step| !matches!(step, Step::Select)).count());
    let form =
        Runner { compilation, job, order: None, selected: None }.run(&steps, Form::Source, &mut String::new())?;
    if let Form::Scalar(function) = form { Ok(function) } else { unreachable!("nothing has been selected") }
}

pub fn select(compilation: &Compilation, job: &Job) -> Result<MachineFunction> {
    let (runner, form) =
        (Runner { compilation, job, order: None, selected: None }, Form::Scalar(prepare(compilation, job)?));
    if let Form::Selected(function) = runner.run(&[Step::Select], form, &mut String::new())? {
        Ok(function)
    } else {
        unreachable!("it has been selected")
    }
}

/// Selects the instructions of one function, and keeps the reasons.
pub fn report<'c>(compilation: &'c Compilation, job: &Job, selector: Selector) -> Result<Report<'c>> {
    let blame = |fault| compilation.blame(job, fault);
    let prepared = prepare(compilation, job).map_err(blame)?;
    let symbol_name = |id| match &prepared.info.symbols[id] {
        Symbol::Global(id) => format!("@{}", compilation.module.globals[*id].name),
        Symbol::Library(name) => format!("@{name}"),
        Symbol::Table(index) => format!("table{index}"),
        Symbol::Pool(index) => format!("pool{index}"),
        Symbol::Label(_, block) | Symbol::Block(_, block) => format!("label{}", block.0),
    };
    select::report(&prepared, compilation.selection(job), compilation.strategy(selector), &symbol_name).map_err(blame)
}

#[derive(Clone, Copy)]
struct Runner<'a> {
    compilation: &'a Compilation<'a>,
    job: &'a Job<'a>,
    /// The registers of the first bank, if they are not to be allocated in their usual order.
    order: Option<&'a [Register]>,
    /// The code as it was selected, if the finished code is to be compared with it.
    selected: Option<&'a MachineFunction>,
}

impl<'a> Runner<'a> {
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
        let Self { compilation, job, order, selected } = self;
        let (options, isa) = (compilation.options, &compilation.rules.isa);
        let name = match (step, &mut form) {
            (Step::Transform((name, pass)), Form::Scalar(function)) => {
                pass(function, &self.subtarget());
                name
            }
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
            _ => {
                return Ok(match (step, form) {
                    (Step::Translate, _) => ("translate", Form::Scalar(self.translate()?)),
                    (Step::Select, Form::Scalar(function)) => {
                        let (target, strategy) = (compilation.selection(job), compilation.strategy(options.selector));
                        let saturated = select::saturate(&function, target, strategy, None)?;
                        ("select", Form::Selected(saturated.select(compilation.target)?))
                    }
                    (Step::LeaveSsa, Form::Selected(mut function)) => {
                        machine::leave_ssa(&mut function, isa);
                        function.info.frame_bytes = function.info.slots.iter().map(|slot| slot.size).sum();
                        ("leave-ssa", Form::Machine(function))
                    }
                    (Step::Allocate, Form::Selected(mut function)) => {
                        let order = order.unwrap_or(&self.native().conventions().order[0]);
                        machine::allocate(&mut function, self.native(), order)?;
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

    fn native(self) -> &'a dyn Native {
        self.compilation.target.back_end().native().expect("only a native target has such passes")
    }

    fn subtarget(self) -> Subtarget {
        let mut subtarget = self.compilation.target.subtarget(self.job.features);
        subtarget.has_fma &= self.compilation.options.fp_contract != FpContract::Off;
        subtarget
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
            traps_unreachable: options.trap_unreachable,
            knows: &|op, last, result| compilation.index(job).knows(op, last, result),
            bases: &compilation.bases,
        };
        translate::translate(&cx, target.lowering(&cx)?)
    }

    fn is_retried(self, function: &MachineFunction) -> bool {
        let length: usize = function.blocks.iter().map(|block| block.insts.len()).sum();
        let has_choice = RETRIED_LENGTHS.contains(&length) && !self.compilation.options.unoptimised;
        has_choice && function.for_size() && !self.native().conventions().other_orders.is_empty()
    }

    /// Finishes a function under each order of registers, and keeps the first of the smallest results.
    fn smallest(self, steps: &[Step], function: &MachineFunction, log: &mut String) -> Result<Form> {
        let others = self.native().conventions().other_orders.iter().map(|order| Some(&order[..]));
        let attempts = [None].into_iter().chain(others).map(|order| {
            let mut log = String::new();
            (Self { order, ..self }.run(steps, Form::Selected(function.clone()), &mut log).map(Form::finished), log)
        });
        let best =
            attempts.min_by_key(|(code, _)| code.as_ref().map_or(u64::MAX, |code| code.size(self.native().isa())));
        let (code, printed) = best.expect("there is a usual order");
        *log += &printed;
        code.map(Form::Finished)
    }
}
