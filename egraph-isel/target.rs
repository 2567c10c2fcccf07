//! What a target gives the compiler.

use crate::diagnostic::Result;
use crate::emit::Format;
use crate::machine::Machine;
use crate::prepare::Abi;
use crate::rules::{Features, File, GENERIC_RULES, Isa};

pub struct Description {
    /// The architectures, as triples spell them.
    pub names: &'static [&'static str],
    pub instructions: &'static [File],
    pub rules: &'static [File],
    /// Takes the loaded instructions and one of the names.
    pub build: for<'i> fn(&'i Isa, &str) -> Box<dyn Target + 'i>,
}

impl Description {
    pub fn files(&self) -> Vec<File> {
        [GENERIC_RULES, self.instructions, self.rules].concat()
    }
}

pub trait Target: Abi + Machine {
    fn features(&self, processor: &Processor<'_>) -> Result<Features>;

    fn format(&self) -> Format;

    /// What code for a processor adds to the format's flags. An object takes the greatest.
    fn elf_flags(&self, _cpu: &str) -> u32 {
        0
    }

    /// For a global that stands for a number which the loader patches, what the number is until then.
    fn patched_value(&self, _global: &crate::ir::Global) -> Option<u64> {
        None
    }

    /// Adds the sections that describe the finished code and data.
    fn describe(&self, _unit: &mut crate::emit::Unit<'_>) -> Result<()> {
        Ok(())
    }
}

/// What the options, the module and a function's attributes ask for. An empty string leaves a choice to the target.
pub struct Processor<'a> {
    pub triple: &'a str,
    pub cpu: &'a str,
    /// Lists such as `+a,-b`. Later entries win.
    pub switches: [&'a str; 2],
    pub abi: &'a str,
    pub code_model: &'a str,
    pub position_independent: bool,
}

impl Processor<'_> {
    pub fn switch(&self, name: &str) -> Option<bool> {
        let mut entries = self.switches.iter().flat_map(|list| list.split(',')).rev();
        entries.find(|entry| entry.trim_start_matches(['+', '-']) == name).map(|entry| !entry.starts_with('-'))
    }
}
