//! The head of a module, and the order of its parts.

use super::{body, declarations, variables};
use crate::code::MachineFunction;
use crate::driver::{Listing, Portable, Program};
use crate::emit::Lines;
use crate::ir::Global;
use crate::ir::{Layout, Module};
use crate::rules::Isa;
use crate::support::{Fault, Result};
use crate::target::Processor;
use crate::targets::ptx::denormals::Denormals;
use crate::targets::ptx::kernels;
use crate::targets::ptx::listing::PtxListing;
use crate::targets::ptx::processors::{PROCESSORS, generation};
use crate::targets::ptx::target::Ptx;

impl Portable for Ptx<'_> {
    fn listing<'a>(
        &'a self,
        isa: &'a Isa,
        module: &'a Module,
        layout: &'a Layout,
        code: &'a [Option<MachineFunction>],
    ) -> Box<dyn Listing + 'a> {
        Box::new(PtxListing::new(self, isa, module, layout, code))
    }

    fn name(&self, global: &Global) -> String {
        declarations::name(global)
    }

    fn write(&self, program: Program<'_>) -> Result<String> {
        let Program { module, layout, processors, mut code } = program;
        let newest =
            processors.iter().filter_map(|processor| Some((generation(processor.cpu).ok()?, processor.cpu))).max();
        let ((number, least), cpu) = newest.unwrap_or((PROCESSORS[0], ""));
        // The options come first, and override what functions ask for.
        let version = |processor: &Processor| {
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

/// What a later version of PTX has brought than any processor needs.
const LATER_WORDS: [(&str, u32); 2] = [("\tcvta.param.", 77), ("\n.blocksareclusters", 90)];
