//! NVIDIA's PTX for `sm_70` to `sm_90`, with 64-bit addresses.

mod body;
mod declarations;
mod denormals;
mod kernels;
mod operands;
mod variables;

use crate::diagnostic::{Fault, Result};
use crate::emit::Lines;

use crate::ir::{DataModel, Global, GlobalId, Module};
use crate::ops::Ty;
use crate::options::Options;
use crate::prepare::{Abi, Builtin, Habits};
use crate::rules::{Features, Isa, built_in};
use crate::scalar::space;
use crate::target::{BackEnd, Description, Portable, Processor, Program, Target};
use denormals::Denormals;

pub const DESCRIPTION: Description = Description {
    names: &["nvptx64"],
    instructions: built_in!("targets/ptx": "registers.isa", "integer.isa", "float.isa", "memory.isa", "intrinsics.isa"),
    rules: built_in!("rewrite-rules/ptx":
        "arithmetic.rules", "bits.rules", "extension.rules", "compare.rules", "floats.rules", "memory.rules",
    ),
    extension: (&[], &[]),
    requests: include_str!("requests.txt"),
    build,
};

/// Each processor, with the first version of PTX that has both it and all that this compiler writes.
const PROCESSORS: [(u32, u32); 8] = [(70, 71), (72, 71), (75, 71), (80, 71), (86, 71), (87, 74), (89, 78), (90, 78)];
const VERSION_OF_90A: u32 = 80;
/// What a later version of PTX has brought than any processor needs.
const LATER_WORDS: [(&str, u32); 2] = [("\tcvta.param.", 77), ("\n.blocksareclusters", 90)];
const STACK_ALIGN: u64 = 16;

struct Ptx<'i> {
    isa: &'i Isa,
    has_short_pointers: bool,
    /// llc's numbers for how `float`s are divided, from 0 for the roughest, and whether their roots are exact.
    division: Option<u32>,
    exact_root: Option<bool>,
}

fn build<'i>(isa: &'i Isa, _triple: &str, options: &Options) -> Box<dyn Target + 'i> {
    let setting = |name: &str| options.target_settings.get(name).copied();
    Box::new(Ptx {
        isa,
        has_short_pointers: setting("nvptx-short-ptr") == Some(1),
        division: setting("nvptx-prec-divf32"),
        exact_root: setting("nvptx-prec-sqrtf32").map(|number| number != 0),
    })
}

/// The number of a processor, and the least version that it needs.
fn generation(cpu: &str) -> Result<(u32, u32)> {
    let found = match cpu {
        "" => Some(PROCESSORS[0]),
        "sm_90a" => Some((90, VERSION_OF_90A)),
        _ => PROCESSORS.into_iter().find(|known| cpu == format!("sm_{}", known.0)),
    };
    found.ok_or_else(|| Fault::nowhere(format!("`{cpu}` is not a supported GPU")).help("use `sm_70` to `sm_90`"))
}

impl Target for Ptx<'_> {
    fn features(&self, processor: &Processor<'_>) -> Result<Features> {
        processor.expect_no_abi()?;
        let (own, _) = generation(processor.cpu)?;
        let reached = PROCESSORS.iter().filter(|known| known.0 <= own);
        let features = reached.filter_map(|known| self.isa.feature(&format!("sm_{}", known.0)));
        Ok(features.fold(Features::default(), Features::with))
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Portable(self)
    }
}

impl Abi for Ptx<'_> {
    fn data_model(&self) -> DataModel {
        let shortenable_spaces = 1 << space::SHARED | 1 << space::CONSTANT | 1 << space::LOCAL;
        let short_spaces = if self.has_short_pointers { shortenable_spaces } else { 0 };
        DataModel { shortenable_spaces, short_spaces, ..DataModel::new(64, false, 32) }
    }

    fn habits(&self, _: Features) -> Habits {
        Habits {
            word: Ty::I32,
            stack_align: STACK_ALIGN,
            narrowest_compared: Ty::I16,
            fused_multiply_add: true,
            has_minimum_number: true,
            has_absolute_addresses: true,
            has_virtual_registers: true,
            has_slow_long_division: true,
            fences_lead: true,
            ..Habits::default()
        }
    }

    fn is_kernel(&self, module: &Module, function: GlobalId) -> bool {
        kernels::is_kernel(module, function)
    }

    fn is_grid_constant(&self, module: &Module, kernel: GlobalId, parameter: usize) -> bool {
        kernels::is_grid_constant(module, kernel, parameter)
    }

    fn demanded_precision(&self, operation: &str) -> Option<&'static str> {
        match operation {
            "fdiv" => self.division.map(|level| ["afn", "loose"].get(level as usize).copied().unwrap_or("exact")),
            "sqrt" => self.exact_root.map(|is_exact| if is_exact { "exact" } else { "afn" }),
            _ => None,
        }
    }

    fn builtin(&self, name: &str) -> Option<Builtin> {
        ["__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"].contains(&name).then_some(Builtin::Setting)
    }

    fn setting(&self, module: &Module, features: Features, name: &[u8]) -> u64 {
        let flag = |name| module.flag(name).and_then(|value| module.number(value)).unwrap_or(0);
        let own = PROCESSORS.iter().rfind(|known| self.isa.has(features, &format!("sm_{}", known.0)));
        match name {
            b"__CUDA_ARCH" => own.map_or(0, |known| 10 * u64::from(known.0)),
            b"__CUDA_FTZ" => flag("nvvm-reflect-ftz"),
            b"__CUDA_PREC_SQRT" => flag("nvvm-reflect-prec-sqrt"),
            _ => 0,
        }
    }
}

impl Portable for Ptx<'_> {
    fn name(&self, global: &Global) -> String {
        declarations::name(global)
    }

    fn write(&self, program: Program<'_>) -> Result<String> {
        let Program { module, layout, processors, mut code } = program;
        let newest =
            processors.iter().filter_map(|processor| Some((generation(processor.cpu).ok()?, processor.cpu))).max();
        let ((number, least), cpu) = newest.unwrap_or((PROCESSORS[0], ""));
        // The options come first, and override what functions ask for.
        let version = |processor: &Processor<'_>| {
            let switches = processor.switches.iter().flat_map(|list| list.split(','));
            switches.filter_map(|switch| switch.strip_prefix("+ptx")?.parse::<u32>().ok()).max()
        };
        let version = version(&processors[0]).or(processors.iter().filter_map(version).max()).unwrap_or(0).max(least);
        kernels::check_annotations(module)?;
        let mut text: String = module.assembly.iter().map(|line| format!("{}\n", line.0)).collect();
        let (mut bodies, mut lines) = (String::new(), Lines::default());
        let has_lines = Lines::compile_unit(module).is_some();
        let mut mentioned = vec![false; module.globals.len()];
        for id in module.source_order() {
            let Some(function) = code[id].take() else { continue };
            let locate = |fault: Fault| fault.or_at(module.globals[id].offset).in_function(&module.globals[id].name);
            bodies += &format!("\n{}\n", declarations::heading(module, layout, id, number).map_err(locate)?);
            let places = if has_lines { lines.of_function(module, id) } else { Default::default() };
            let denormals = Denormals::of(module.globals[id].attributes(), self.division == Some(3));
            bodies +=
                &body::write(module, self.isa, id, function, denormals, &places, &mut mentioned).map_err(locate)?;
        }
        let variables = variables::write(module, layout, &mut mentioned)?;
        for id in
            module.source_order().into_iter().filter(|&id| mentioned[id] && module.globals[id].function().is_some())
        {
            let heading = declarations::prototype(module, layout, id);
            text += &format!("{};\n", heading.map_err(|fault| fault.or_at(module.globals[id].offset))?);
        }
        // ptxas reads only ASCII, and knows no escapes.
        let plain = |file: &str| file.replace(|c: char| !c.is_ascii() || "\"\\".contains(c), "_");
        bodies
            .extend(lines.files.iter().zip(1..).map(|(file, number)| format!(".file {number} \"{}\"\n", plain(file))));
        let needed = LATER_WORDS.iter().filter(|word| bodies.contains(word.0)).map(|word| word.1);
        let (version, suffix) = (needed.fold(version, u32::max), if cpu.ends_with('a') { "a" } else { "" });
        let head =
            format!(".version {}.{}\n.target sm_{number}{suffix}\n.address_size 64\n\n", version / 10, version % 10);
        Ok(head + &text + &variables + &bodies)
    }
}
