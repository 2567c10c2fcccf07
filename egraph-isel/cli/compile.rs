//! `egraph-isel compile`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::files;
use super::findings::Format;
use super::setup::{Loaded, with_rules};
use crate::diagnostic::Error;
use crate::options::{FileType, Options, Pass, RelocationModel, Selector};

/// The flags that choose a target and its rules. As with llc, each long flag also works with one dash.
#[derive(clap::Args)]
pub struct TargetFlags {
    /// The target triple [default: the module's]
    #[arg(long, value_name = "TRIPLE", visible_alias = "target")]
    mtriple: Option<String>,
    /// The architecture, in place of the triple's
    #[arg(long, value_name = "ARCH")]
    march: Option<String>,
    /// The processor, for functions that name none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features to switch on or off, as in +ual,-lsx
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// [default: pic if the module says so]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<RelocationModel>,
    /// normal (or small), medium, or extreme (or large) [default: the module's]
    #[arg(long, value_name = "MODEL")]
    code_model: Option<String>,
    /// Find thread-local variables through descriptors, on LoongArch
    #[arg(long)]
    enable_tlsdesc: bool,
    /// Hexagon's small data is never used, so only 0 is accepted
    #[arg(long, value_name = "BYTES", value_parser = ["0"])]
    hexagon_small_data_threshold: Option<String>,
    /// A rule file, or a folder of them, to use besides the built-in rules
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

impl TargetFlags {
    pub fn options(self) -> Result<Options, Error> {
        let rest = self
            .mtriple
            .as_deref()
            .and_then(|triple| triple.find('-').map(|start| &triple[start..]))
            .unwrap_or_default();
        Ok(Options {
            rules: files::read_rules(&self.rules)?,
            triple: self.march.map(|architecture| architecture + rest).or(self.mtriple.clone()),
            cpu: self.mcpu,
            features: Vec::from_iter(self.mattr.into_iter().chain(self.enable_tlsdesc.then(|| "+tlsdesc".into())))
                .join(","),
            relocation_model: self.relocation_model,
            code_model: self.code_model,
            ..Options::default()
        })
    }
}

/// The flags that say how to compile a module.
#[derive(clap::Args)]
pub struct CodeFlags {
    #[command(flatten)]
    target: TargetFlags,
    /// 0 skips the passes that only improve code; 1 to 3 are alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// What to write
    #[arg(long, value_name = "TYPE", default_value = "asm")]
    filetype: FileType,
    /// How to choose instructions
    #[arg(long, default_value = "dag")]
    selector: Selector,
    /// Do not share the sequences that minsize functions repeat
    #[arg(long)]
    no_outline: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Print each function after these passes, to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<Pass>,
    /// Check the selected code and the register allocation
    #[arg(long, alias = "verify-machineinstrs")]
    verify: bool,
    /// How many functions or files to compile at once [default: one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    _ignored: IgnoredFlags,
}

/// llc's flags that change only its comments, its checks or what a linker may fold.
#[derive(clap::Args)]
struct IgnoredFlags {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    asm_verbose: Option<Option<String>>,
    #[arg(long, hide = true)]
    addrsig: bool,
    #[arg(long, hide = true)]
    disable_verify: bool,
}

impl CodeFlags {
    pub fn options(self) -> Result<Options, Error> {
        Ok(Options {
            file_type: self.filetype,
            selector: self.selector,
            unoptimised: self.level == 0,
            no_outlining: self.no_outline,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            print_after: self.print_after,
            verify: self.verify,
            threads: self.threads,
            ..self.target.options()?
        })
    }
}

#[derive(clap::Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR, or - for standard input. With --out-dir: files, folders, and @lists with a path on each line
    #[arg(default_value = "-", value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write, or - for standard output [default: the input with .s or .o]
    #[arg(short, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// Compile every input into this folder, and go on after an error
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// The form of the summary
    #[arg(long, default_value = "text", requires = "out_dir")]
    format: Format,
    #[command(flatten)]
    code: CodeFlags,
}

const EXAMPLES: &str = "\
As with llc, each long flag also works with one dash.

Examples:
  egraph-isel -filetype=obj file.ll -o file.o
  egraph-isel compile ir/ @more.txt -filetype=obj --out-dir objects";

/// The name of an input's output.
pub fn output_name(input: &Path, file_type: FileType) -> PathBuf {
    let ending = if file_type == FileType::Object { "o" } else { "s" };
    if files::is_module(input) { input.with_extension(ending) } else { input.with_added_extension(ending) }
}

/// Returns what the passes printed, and the size of the output.
pub fn compile_file(loaded: &Loaded, input: &Path, output: &Path, options: &Options) -> Result<(String, usize), Error> {
    let (name, source) = files::read_module(input)?;
    let compiled = with_rules(loaded, &name, &source, options, |compilation| compilation.run())?;
    files::write(output, &compiled.bytes)?;
    Ok((compiled.log, compiled.bytes.len()))
}

pub fn run(Arguments { inputs, output, out_dir, format, code }: Arguments) -> Result<ExitCode, Error> {
    if let Some(folder) = out_dir {
        return super::batch::run(&inputs, &folder, format, code.options()?);
    }
    let [input] = &inputs[..] else {
        clap::Error::raw(clap::error::ErrorKind::TooManyValues, "several inputs need `--out-dir`\n").exit()
    };
    let options = code.options()?;
    let beside =
        || if files::is_standard_stream(input) { input.clone() } else { output_name(input, options.file_type) };
    let (log, _) = compile_file(&Loaded::default(), input, &output.unwrap_or_else(beside), &options)?;
    eprint!("{log}");
    Ok(ExitCode::SUCCESS)
}
