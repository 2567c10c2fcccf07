//! The head of a module, and the order of its parts.

use super::operands::Subject;
use super::{body, debug, declarations, startup, variables};
use crate::code::MachineFunction;
use crate::driver::{Listing, Portable, Program};
use crate::emit::Lines;
use crate::ir::{Global, GlobalKind, Layout, Module};
use crate::rules::Isa;
use crate::support::{Fault, Map, Result};
use crate::targets::ptx::denormals::Denormals;
use crate::targets::ptx::kernels;
use crate::targets::ptx::listing::PtxListing;
use crate::targets::ptx::processors::{Demands, Gpu, dotted, features_of, stated_version, version_for};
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
        let newest = processors.iter().filter_map(|processor| Some((Gpu::named(processor.cpu).ok()?, processor)));
        // Without `-mcpu`, the options say nothing that a function has not.
        let stated = newest.filter(|(_, own)| !own.cpu.is_empty()).max_by_key(|own| own.0);
        let (gpu, processor) = stated.map_or_else(|| Gpu::named("").map(|gpu| (gpu, &processors[0])), Ok)?;
        let mut demands = Demands::new(self.isa, features_of(self.isa, processor)?);
        kernels::check_annotations(module)?;
        let mut text: String = module.assembly.iter().map(|line| format!("{}\n", line.0)).collect();
        let (mut bodies, mut lines) = (String::new(), Lines::default());
        let has_lines = module.compile_units().next().is_some();
        let (is_debugged, mut outlines) = (debug::is_wanted(module), Map::default());
        let mut mentioned = vec![false; module.globals.len()];
        for id in module.source_order() {
            let Some(function) = code[id].take() else { continue };
            let locate = |fault: Fault| fault.or_at(module.globals[id].offset).in_function(&module.globals[id].name);
            bodies += &format!("\n{}\n", declarations::heading(module, layout, id, &mut demands).map_err(locate)?);
            let places = if has_lines { lines.of_function(module, id) } else { Default::default() };
            let denormals = Denormals::of(module.globals[id].attributes(), self.division == Some(3));
            let subject = Subject { module, isa: self.isa, id, denormals, is_debugged };
            let (body, outline) =
                body::write(subject, function, &places, &mut mentioned, &mut demands).map_err(locate)?;
            bodies += &body;
            outlines.extend(is_debugged.then_some((id, outline)));
        }
        bodies += &startup::write(module, layout.model.pointer_bits, &mut mentioned)?;
        for id in
            module.source_order().into_iter().filter(|&id| matches!(module.globals[id].kind, GlobalKind::Alias(_)))
        {
            let locate = |fault: Fault| fault.or_at(module.globals[id].offset);
            demands.add(&["sm_30", "ptx63"], "an alias").map_err(locate)?;
            let named = declarations::aliasee(module, id).map_err(locate)?;
            (mentioned[id], mentioned[named]) = (true, true);
            let [alias, named] = [id, named].map(|own| declarations::name(&module.globals[own]));
            bodies += &format!(".alias {alias}, {named};\n");
        }
        let variables = variables::write(module, layout, &mut mentioned, &mut demands)?;
        let is_code = |global: &Global| matches!(global.kind, GlobalKind::Function(_) | GlobalKind::Alias(_));
        for id in module.source_order().into_iter().filter(|&id| mentioned[id] && is_code(&module.globals[id])) {
            let heading = declarations::prototype(module, layout, id);
            text += &format!("{};\n", heading.map_err(|fault| fault.or_at(module.globals[id].offset))?);
        }
        let sections = if is_debugged { debug::write(module, layout, &mut lines, &outlines)? } else { String::new() };
        // ptxas reads only ASCII, and knows no escapes.
        let plain = |file: &str| file.replace(|c: char| !c.is_ascii() || "\"\\".contains(c), "_");
        bodies
            .extend(lines.files.iter().zip(1..).map(|(file, number)| format!(".file {number} \"{}\"\n", plain(file))));
        // The options override what functions ask for.
        let of_functions = || processors.iter().filter_map(|own| stated_version(own.switches[0])).max();
        let stated = stated_version(processor.switches[1]).or_else(of_functions).unwrap_or(0);
        let version = dotted(stated.max(gpu.least_version).max(version_for(self.isa, demands.made)));
        let mode = if sections.is_empty() { "" } else { ", debug" };
        let head = format!(".version {version}\n.target {gpu}{mode}\n.address_size {}\n\n", layout.model.pointer_bits);
        Ok(head + &text + &variables + &bodies + &sections)
    }
}
