//! `egraph-isel compile`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use super::files;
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
    /// normal (or small), or medium [default: the module's]
    #[arg(long, value_name = "MODEL")]
    code_model: Option<String>,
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
            features: self.mattr.join(","),
            relocation_model: self.relocation_model,
            code_model: self.code_model,
            ..Options::default()
        })
    }
}

#[derive(clap::Args)]
#[command(args_override_self = true, after_help = "As with llc, each long flag also works with one dash.")]
pub struct Arguments {
    /// LLVM IR as text, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write, or - for standard output [default: the input with .s or .o]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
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
    /// Print each function after these passes, to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<Pass>,
    /// Check the selected code and the register allocation
    #[arg(long)]
    verify: bool,
    /// How many functions to compile at once [default: one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Error> {
    let Arguments { input, output, target, level, filetype, selector, no_outline, print_after, verify, threads } =
        arguments;
    let options = Options {
        file_type: filetype,
        selector,
        unoptimised: level == 0,
        no_outlining: no_outline,
        print_after,
        verify,
        threads,
        ..target.options()?
    };
    let output = output.unwrap_or_else(|| {
        let ending = if filetype == FileType::Object { "o" } else { "s" };
        match input.extension() {
            _ if files::is_standard_stream(&input) => input.clone(),
            Some(known) if known == "ll" => input.with_extension(ending),
            _ => input.with_added_extension(ending),
        }
    });
    let (name, source) = files::read(&input)?;
    let compiled = crate::compile(&name, &source, &options)?;
    eprint!("{}", compiled.log);
    files::write(&output, &compiled.bytes)?;
    Ok(ExitCode::SUCCESS)
}
