//! The options of a compilation, and its result.

use clap::ValueEnum;

use crate::support::Warning;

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
    /// Keeps `minsize` functions from sharing code: repeated sequences, frame routines and whole bodies.
    pub no_outlining: bool,
    /// Gives each function a section of its own.
    pub function_sections: bool,
    /// Gives each variable a section of its own.
    pub data_sections: bool,
    /// Puts variables that start as zeros into `.data`, for start-up code that does not clear `.bss`.
    pub no_zeros_in_bss: bool,
    /// Lists constructors in `.ctors` and `.dtors`, for start-up code that predates `.init_array`.
    pub use_ctors: bool,
    /// The ABI, such as `lp64d`, in place of the module's.
    pub abi: Option<String>,
    /// Asks for floats to be passed in integer registers.
    pub soft_float_abi: bool,
    /// Which functions have a frame pointer, of those that do not say.
    pub frame_pointer: Option<FramePointer>,
    /// When a product and a sum may be rounded as one.
    pub fp_contract: FpContract,
    /// What becomes of denormal `float`s in functions that do not say, such as `preserve-sign`.
    pub denormal_mode_f32: Option<String>,
    /// Puts a trap wherever the IR has `unreachable`.
    pub trap_unreachable: bool,
    /// Finds thread-local variables by `__emutls_get_address`.
    pub emulated_tls: bool,
    /// Lists the size of each frame in `.stack_sizes`.
    pub stack_size_section: bool,
    /// From 2 to 5, in place of the module's.
    pub dwarf_version: Option<u16>,
    /// Splits most debug information off into `.dwo` sections, and names this as the file in which a debugger finds those.
    pub split_dwarf_file: Option<String>,
    /// Puts those sections of an object into [`Output::split_dwarf`](crate::Output::split_dwarf).
    pub extracts_split_dwarf: bool,
    /// Where `.include` and `.incbin` in the module's assembly look for files.
    pub include_directories: Vec<std::path::PathBuf>,
    /// The numbers of llc's flags that concern one target, by name, such as `bpf-stack-size`. A switch is 0 or 1.
    pub target_settings: std::collections::BTreeMap<String, u32>,
    /// The oldest Linux that an eBPF object must load on, as in `(6, 1)`. Without it, no verifier is ruled out.
    pub bpf_kernel: Option<(u32, u32)>,
    /// The passes whose results go into [`Output::log`](crate::Output::log).
    pub print_after: Vec<Pass>,
    /// Checks every function after each pass, and compares its finished code with its selected code.
    pub verify: bool,
    /// Validates the object against the module, and fails if a function is refuted. This takes far longer than compiling.
    pub validate: bool,
    /// How many functions to compile at once; by default, one for each processor. The output does not depend on it.
    pub threads: Option<std::num::NonZeroUsize>,
    /// Rule files to use besides the built-in ones. They are checked and tested first, and a false rule is an error.
    pub rules: Vec<RuleFile>,
    #[cfg(test)]
    pub(crate) random_extraction: Option<u64>,
    #[cfg(test)]
    pub(crate) sabotage: Option<crate::tests::Sabotage>,
}

impl Options {
    pub(crate) fn verifies(&self) -> bool {
        self.verify || cfg!(debug_assertions)
    }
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
    /// Nothing; the module is only compiled
    Null,
}

/// Which functions keep a pointer to their frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum FramePointer {
    /// All of them
    All,
    /// Those that call
    #[value(alias = "non-leaf-no-reserve")]
    NonLeaf,
    /// Only those that need one
    None,
}

/// When a product and a sum are fused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum FpContract {
    /// Wherever the target can
    Fast,
    /// Where the IR allows it
    #[default]
    On,
    /// Never, except by `llvm.fma`
    Off,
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

/// The stages that a function passes through, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Pass {
    /// Splits values, and lowers calls and switches
    Translate,
    /// Merges stores, extends narrow values, and does what else the target wants before selection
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
    /// Each single pass within those
    All,
}

/// The result of a compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The assembly text or the object file.
    pub bytes: Vec<u8>,
    /// What [`Options::print_after`] asked for. Its form may change from one release to the next.
    pub log: String,
    /// What the module asked for in vain, or asked to be warned of, in the order of the source.
    pub warnings: Vec<Warning>,
    /// Each function's place, name and bytes of stack, a line each, as `-fstack-usage` writes them.
    pub stack_usage: String,
    /// The `.dwo` file, if [`Options::extracts_split_dwarf`] asks for one.
    pub split_dwarf: Vec<u8>,
}
