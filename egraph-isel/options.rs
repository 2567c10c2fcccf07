//! The options of a compilation.

use clap::ValueEnum;

/// How to compile. What is left at `None` is decided by the module and by each function's attributes.
///
/// Start from [`Options::default`] and set fields; later releases may add more.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The target triple, or just its architecture, in place of the module's.
    pub triple: Option<String>,
    /// The processor, for functions that name none.
    pub cpu: Option<String>,
    /// Features to switch on and off, as in `+ual,-lsx`. They override those of each function.
    pub features: String,
    /// Whether to write assembly text or an object file.
    pub file_type: FileType,
    /// Whether the code may be loaded at any address.
    pub relocation_model: Option<RelocationModel>,
    /// How far apart code and data may lie, by the target's name for it, such as `normal` or `medium`.
    pub code_model: Option<String>,
    /// How instructions are chosen.
    pub selector: Selector,
    /// Skips the passes that only improve code, as `-O0` does.
    pub unoptimised: bool,
    /// Leaves the sequences that `minsize` functions repeat where they are.
    pub no_outlining: bool,
    /// Gives each function a section of its own. Nothing is then outlined, since the linker may drop any of them.
    pub function_sections: bool,
    /// Gives each variable a section of its own.
    pub data_sections: bool,
    /// The passes whose results go into [`Output::log`](crate::Output::log).
    pub print_after: Vec<Pass>,
    /// Checks the selected code and the register allocation of every function, which takes longer.
    pub verify: bool,
    /// How many functions to compile at once; by default, one for each processor. The output does not depend on it.
    pub threads: Option<std::num::NonZeroUsize>,
    /// Rule files to use besides the built-in ones. They are checked and tested first, and a false rule is an error.
    pub rules: Vec<RuleFile>,
    #[cfg(test)]
    pub(crate) random_extraction: Option<u64>,
}

/// A file of rewrite rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl RuleFile {
    /// Errors call the file `name`. If that ends with the path of a built-in file, such as
    /// `rewrite-rules/generic/bits.rules`, it takes that file's place.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum FileType {
    /// Assembly text
    #[default]
    #[value(name = "asm")]
    Assembly,
    /// An ELF object
    #[value(name = "obj")]
    Object,
}

/// How code refers to addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum RelocationModel {
    /// For a program that is linked at a fixed address
    Static,
    /// Position-independent
    Pic,
}

/// The instruction selector. All three use the same rules and the same later passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Selector {
    /// Directed rules only, and the largest pattern first
    Greedy,
    /// All rules, and the cheapest tiling of each tree
    Tree,
    /// All rules, and the cheapest code for the whole function
    #[default]
    Dag,
}

/// The passes over a function, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Pass {
    /// Splits values, and lowers calls and switches
    Prepare,
    /// Saturates the e-graph, then extracts and places instructions
    Select,
    /// Orders the instructions of each block
    Schedule,
    /// Allocates registers
    Allocate,
    /// Removes redundant moves
    Tidy,
    /// Adds the stack frame
    Frame,
    /// Merges tails and orders blocks
    Layout,
}
