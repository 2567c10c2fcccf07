//! What a target gives the compiler.

use crate::diagnostic::{Fault, Result};
use crate::emit::Format;
use crate::machine::Machine;
use crate::options::Options;
use crate::prepare::Abi;
use crate::rules::{Features, File, GENERIC_RULES, Isa};

pub struct Description {
    /// The architectures, as triples spell them.
    pub names: &'static [&'static str],
    pub instructions: &'static [File],
    pub rules: &'static [File],
    /// Instructions and rules that take long to load, with the switches that call for them.
    pub extension: (&'static [&'static str], &'static [&'static [File]]),
    /// What it makes of features, attributes and the like, as [`crate::requests`] reads it.
    pub requests: &'static str,
    /// Takes the loaded instructions, and a triple that starts with one of the names.
    pub build: for<'i> fn(&'i Isa, &str, &Options) -> Box<dyn Target + 'i>,
}

impl Description {
    pub fn files(&self) -> Vec<File> {
        [self.common_files(), self.extension.1.concat()].concat()
    }

    pub fn common_files(&self) -> Vec<File> {
        [GENERIC_RULES, self.instructions, self.rules].concat()
    }
}

pub trait Target: Abi {
    fn features(&self, processor: &Processor<'_>) -> Result<Features>;

    fn back_end(&self) -> BackEnd<'_>;

    /// The flags that llc needs in order to compile as this target does.
    fn llc_flags(&self) -> &'static [&'static str] {
        &[]
    }
}

#[derive(Clone, Copy)]
pub enum BackEnd<'t> {
    Native(&'t dyn Native),
    Portable(&'t dyn Portable),
}

impl<'t> BackEnd<'t> {
    pub fn native(self) -> Option<&'t dyn Native> {
        if let Self::Native(native) = self { Some(native) } else { None }
    }
}

/// A target whose code is text on virtual registers, for another compiler to finish.
pub trait Portable {
    fn write(&self, program: Program<'_>) -> Result<String>;

    /// What the text calls a global.
    fn name(&self, global: &crate::ir::Global) -> String;
}

pub struct Program<'a> {
    pub module: &'a crate::ir::Module,
    pub layout: &'a crate::ir::Layout<'a>,
    /// What the options ask for, and then each function.
    pub processors: Vec<Processor<'a>>,
    /// By global: the code of each function that is defined, without block parameters.
    pub code: Vec<Option<crate::machine::Function>>,
}

/// A target whose code runs as it is.
pub trait Native: Abi + Machine {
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
    pub cpu: &'a str,
    /// Lists such as `+a,-b`. Later entries win.
    pub switches: [&'a str; 2],
    pub abi: &'a str,
    pub soft_float_abi: bool,
    pub code_model: &'a str,
    pub position_independent: bool,
}

impl Processor<'_> {
    /// For a target with one ABI, which has no name.
    pub fn expect_no_abi(&self) -> Result<()> {
        if self.abi.is_empty() {
            return Ok(());
        }
        Err(Fault::nowhere(format!("the `{}` ABI is not supported", self.abi))
            .help("this target has one ABI; name none"))
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        let mut entries = self.switches.iter().flat_map(|list| list.split(',')).rev();
        entries.find(|entry| entry.trim_start_matches(['+', '-']) == name).map(|entry| !entry.starts_with('-'))
    }
}
