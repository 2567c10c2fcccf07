//! What a target gives the driver.

use super::options::Options;
use super::processors::processors;
use crate::code::MachineFunction;
use crate::emit::Unit;
use crate::ir;
use crate::machine;
use crate::rules::{Features, File, GENERIC_RULES, Isa};
use crate::support::Result;
use crate::target::{Abi, Builtin, Conventions, Decoder, Format, Machine, Passes, Processor};
use crate::transform;
use crate::translate::{Context, Lowering};

pub struct Description {
    /// The architectures, as triples spell them.
    pub names: &'static [&'static str],
    pub instructions: &'static [File],
    pub rules: &'static [File],
    /// Each may rely on those before it that are wanted whenever it is.
    pub extensions: &'static [Extension],
    /// What checks need besides, in order to follow any compiler's code.
    pub decoding: &'static [File],
    /// What it makes of features, attributes and the like, as [`crate::requests`] reads it.
    pub requests: &'static str,
    /// Takes the loaded instructions, a triple that starts with one of the names, and all [`processors`].
    pub build: for<'i> fn(&'i Isa, &str, &Options, &[Processor]) -> Box<dyn Target + 'i>,
}

/// Instructions and rules that are loaded only for the modules that need them.
pub struct Extension {
    pub is_wanted: fn(&Needs) -> bool,
    pub files: &'static [&'static [File]],
}

/// What decides on extensions.
#[derive(Default)]
pub struct Needs<'m> {
    /// What the options ask for, and then each function.
    pub processors: Vec<Processor<'m>>,
    /// Whatever the code may be: a user's rules may name anything, and an object hold anything.
    pub everything: bool,
    pub has_vectors: bool,
    /// The texts of its inline and module assembly.
    pub assembly: Vec<&'m str>,
    /// The names of the intrinsics that the module declares.
    pub intrinsics: Vec<&'m str>,
}

impl<'m> Needs<'m> {
    pub fn of(module: &'m ir::Module, options: &'m Options) -> Self {
        let inline = module.constants.iter().filter_map(|constant| match &constant.kind {
            ir::ConstKind::Assembly(assembly) => Some(assembly.template.as_str()),
            _ => None,
        });
        Self {
            processors: processors(module, options),
            everything: !options.rules.is_empty(),
            has_vectors: module.globals.iter().filter_map(ir::Global::function).any(|own| own.suggests_vectors(module)),
            assembly: module
                .assembly
                .iter()
                .map(|own| own.0.as_str())
                .chain(inline)
                .filter(|text| !text.is_empty())
                .collect(),
            intrinsics: module.globals.iter().map(|own| &*own.name).filter(|name| name.starts_with("llvm.")).collect(),
        }
    }

    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub fn switches_on(&self, switch: &str) -> bool {
        self.processors.iter().flat_map(|own| own.switches).any(|list| list.contains(switch))
    }

    pub fn has_intrinsic(&self, prefix: &str) -> bool {
        self.intrinsics.iter().any(|name| name.starts_with(prefix))
    }

    pub fn assembly_has(&self, text: &str) -> bool {
        self.assembly.iter().any(|own| own.contains(text))
    }
}

impl Description {
    /// One bit for each extension that is wanted.
    pub fn wanted(&self, needs: &Needs) -> usize {
        self.extensions.iter().rev().fold(0, |bits, own| bits << 1 | usize::from((own.is_wanted)(needs)))
    }

    pub fn files_of(&self, wanted: usize) -> Vec<File> {
        let extensions = self.extensions.iter().enumerate().filter(|own| wanted >> own.0 & 1 != 0);
        let extensions = extensions.flat_map(|own| own.1.files.iter().copied());
        [GENERIC_RULES, self.instructions, self.rules].into_iter().chain(extensions).flatten().cloned().collect()
    }

    pub fn files(&self) -> Vec<File> {
        self.files_of(self.wanted(&Needs::everything()))
    }

    /// Also those that exclude one another, and those for checks.
    pub fn every_file(&self) -> Vec<File> {
        [self.files_of(usize::MAX), self.decoding.into()].concat()
    }
}

pub trait Target: Abi {
    fn features(&self, processor: &Processor) -> Result<Features>;

    fn lowering(&self, cx: &Context) -> Result<Lowering>;

    fn passes(&self) -> Passes {
        STANDARD_PASSES
    }

    fn back_end(&self) -> BackEnd<'_>;

    /// What an intrinsic or a global of this target's own stands for.
    fn builtin(&self, _global: &ir::Global) -> Option<Builtin> {
        None
    }

    /// Without them, the address of a label is a number that a computed `goto` compares.
    fn has_computed_jumps(&self) -> bool {
        true
    }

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
    fn name(&self, global: &ir::Global) -> String;

    /// `isa` has the `decoding` files too, and `code` is by global, as it was selected.
    fn listing<'a>(
        &'a self,
        isa: &'a Isa,
        module: &'a ir::Module,
        layout: &'a ir::Layout,
        code: &'a [Option<MachineFunction>],
    ) -> Box<dyn Listing + 'a>;
}

/// Selected code in the shape of linked code, so that it can be validated.
pub trait Listing: Abi + Decoder {
    fn conventions(&self) -> &Conventions;

    /// What stands for a function's code.
    fn bytes(&self, function: ir::GlobalId) -> Vec<u8>;

    /// Tells it where each global lies. Nothing decodes until then.
    fn link(&self, address: &dyn Fn(ir::GlobalId) -> Option<u64>);

    fn builtin(&self, global: &ir::Global) -> Option<Builtin>;
}

pub struct Program<'a> {
    pub module: &'a ir::Module,
    pub layout: &'a ir::Layout<'a>,
    /// What the options ask for, and then each function.
    pub processors: Vec<Processor<'a>>,
    /// By global: the code of each function that is defined, without block parameters.
    pub code: Vec<Option<MachineFunction>>,
}

/// A target whose code runs as it is.
pub trait Native: Abi + Machine {
    fn format(&self) -> Format;

    /// `isa` has the `decoding` files too.
    fn decoder<'d>(&self, isa: &'d Isa) -> Box<dyn Decoder + 'd>;

    /// What `clang -cc1as` must know of the processor and the ABI.
    fn assembler_flags(&self) -> Vec<String>;

    /// What code for a processor adds to the format's flags. An object takes the greatest.
    fn elf_flags(&self, _cpu: &str) -> u32 {
        0
    }

    /// For a global that stands for a number which the loader patches, what the number is until then.
    fn patched_value(&self, _global: &ir::Global) -> Option<u64> {
        None
    }

    /// Adds the sections that describe the finished code and data.
    fn describe(&self, _unit: &mut Unit) -> Result<()> {
        Ok(())
    }
}

/// What a target with physical registers wants, unless it says otherwise.
const STANDARD_PASSES: Passes = Passes {
    after_translation: &[transform::MERGE_STORES, transform::LEGALISE_TYPES],
    before_allocation: &[],
    after_allocation: &[machine::REMOVE_REDUNDANCY, machine::ABSORB_COPIES, machine::MERGE_HEADS, machine::MOVE_COPIES],
    after_frame: &[machine::MERGE_TAILS],
};
