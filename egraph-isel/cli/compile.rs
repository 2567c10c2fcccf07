//! `egraph-isel compile`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::batch::{self, compile_file, remarks};
use super::files::{self, Status, output_name};
use super::findings::Format;
use crate::driver::{FileType, FpContract, FramePointer, Options, Pass, RelocationModel, Selector, Targets};
use crate::support::{Error, encode};

/// The flags that choose a target and its rules. As with llc, each long flag also works with one dash.
#[derive(Clone, clap::Args)]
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
    /// The ABI [default: the module's]
    #[arg(long, value_name = "ABI")]
    target_abi: Option<String>,
    /// How floats are passed
    #[arg(long, value_name = "KIND", value_parser = ["default", "hard", "soft"])]
    float_abi: Option<String>,
    /// The most bytes that an eBPF frame may take [default: 512]
    #[arg(long, value_name = "BYTES")]
    bpf_stack_size: Option<u32>,
    /// The oldest Linux that an eBPF object must load on, as in 6.1, which allows smaller code
    #[arg(long, value_name = "VERSION", value_parser = kernel_version)]
    bpf_kernel: Option<(u32, u32)>,
    /// How PTX divides floats: 0 roughly, 1 to two units, 2 exactly, 3 also without flushing [default: as the IR allows]
    #[arg(long, value_name = "LEVEL", value_parser = clap::value_parser!(u32).range(0..=3))]
    nvptx_prec_divf32: Option<u32>,
    /// Whether PTX takes exact roots of floats [default: as the IR allows]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = clap::builder::BoolishValueParser::new())]
    nvptx_prec_sqrtf32: Option<bool>,
    /// Keep pointers to shared, constant and local memory in 32 bits, on PTX
    #[arg(long)]
    nvptx_short_ptr: bool,
    /// The largest variable that goes into Hexagon's small data [default: 8 under an `elf` triple, else 0]
    #[arg(long, value_name = "BYTES")]
    hexagon_small_data_threshold: Option<u32>,
    /// A rule file, or a folder of them, to use besides the built-in rules
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

/// What follows the minor number, as in `6.1.0-18-amd64`, does not matter.
fn kernel_version(text: &str) -> Result<(u32, u32), &'static str> {
    let mut numbers = text.split(['.', '-']).map(|number| number.parse().ok());
    numbers.next().flatten().zip(numbers.next().flatten()).ok_or("expected a version of Linux, such as 6.1")
}

impl TargetFlags {
    pub fn options(self) -> Result<Options, Error> {
        let rest = self.mtriple.as_deref().and_then(|triple| Some(&triple[triple.find('-')?..])).unwrap_or_default();
        let settings = [
            ("bpf-stack-size", self.bpf_stack_size),
            ("hexagon-small-data-threshold", self.hexagon_small_data_threshold),
            ("nvptx-prec-divf32", self.nvptx_prec_divf32),
            ("nvptx-prec-sqrtf32", self.nvptx_prec_sqrtf32.map(u32::from)),
            ("nvptx-short-ptr", self.nvptx_short_ptr.then_some(1)),
        ];
        Ok(Options {
            abi: self.target_abi,
            bpf_kernel: self.bpf_kernel,
            soft_float_abi: self.float_abi.as_deref() == Some("soft"),
            target_settings: settings.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect(),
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
    /// Do not let minsize functions share code: repeated sequences, frame routines or whole bodies
    #[arg(long)]
    no_outline: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Put variables that start as zeros into .data
    #[arg(long)]
    nozero_initialized_in_bss: bool,
    /// Which functions have a frame pointer, of those that do not say
    #[arg(long, value_name = "KIND")]
    frame_pointer: Option<FramePointer>,
    /// When a product and a sum are fused
    #[arg(long, value_name = "WHEN", default_value = "on")]
    fp_contract: FpContract,
    /// What becomes of denormal floats, in functions that do not say
    #[arg(long, value_name = "MODE", value_parser = ["ieee", "preserve-sign", "positive-zero", "dynamic"])]
    denormal_fp_math_f32: Option<String>,
    /// Put a trap wherever the IR has `unreachable`
    #[arg(long)]
    trap_unreachable: bool,
    /// Find thread-local variables by __emutls_get_address
    #[arg(long)]
    emulated_tls: bool,
    /// List constructors in .ctors and .dtors
    #[arg(long)]
    use_ctors: bool,
    /// List the size of each frame in .stack_sizes
    #[arg(long)]
    stack_size_section: bool,
    /// [default: the module's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=5))]
    dwarf_version: Option<u16>,
    /// Split debug information off into .dwo sections, which a debugger looks for in this file
    #[arg(long, value_name = "NAME")]
    split_dwarf_file: Option<String>,
    /// Where assembly's .include and .incbin look for files
    #[arg(short = 'I', long, value_name = "DIR")]
    include_dir: Vec<PathBuf>,
    /// Print each function after these passes, to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<Pass>,
    /// Check the result of each pass, and compare the finished code with the selected code
    #[arg(long, alias = "verify-machineinstrs")]
    verify: bool,
    /// Validate the code against the IR, as `validate` does, and fail if a function is refuted
    #[arg(long)]
    validate: bool,
    /// How many functions or files to compile at once [default: one for each processor]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    _ignored: IgnoredFlags,
}

/// llc's flags that change only its comments, its checks or what a linker may fold, or that ask for what is always done.
#[derive(clap::Args)]
struct IgnoredFlags {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    asm_verbose: Option<Option<String>>,
    #[arg(long, hide = true)]
    addrsig: bool,
    #[arg(long, hide = true)]
    disable_verify: bool,
    #[arg(long, hide = true)]
    bpf_expand_memcpy_in_order: bool,
    #[arg(long, hide = true)]
    bpf_disable_trap_unreachable: bool,
    #[arg(long, hide = true)]
    disable_gotox: bool,
}

impl CodeFlags {
    /// With the paths of rule files taken from a folder.
    pub fn beside(mut self, folder: &Path) -> Self {
        self.target.rules.iter_mut().for_each(|path| *path = folder.join(&*path));
        self
    }

    pub fn options(self) -> Result<Options, Error> {
        Ok(Options {
            file_type: self.filetype,
            selector: self.selector,
            unoptimised: self.level == 0,
            no_outlining: self.no_outline,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            no_zeros_in_bss: self.nozero_initialized_in_bss,
            frame_pointer: self.frame_pointer,
            fp_contract: self.fp_contract,
            denormal_mode_f32: self.denormal_fp_math_f32,
            trap_unreachable: self.trap_unreachable,
            emulated_tls: self.emulated_tls,
            use_ctors: self.use_ctors,
            stack_size_section: self.stack_size_section,
            dwarf_version: self.dwarf_version,
            split_dwarf_file: self.split_dwarf_file,
            include_directories: self.include_dir,
            print_after: self.print_after,
            verify: self.verify,
            validate: self.validate,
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
    /// Write the size of each function's frame to this file
    #[arg(long, value_name = "FILE", conflicts_with = "out_dir")]
    stack_usage_file: Option<PathBuf>,
    /// Write an object's .dwo sections to this file
    #[arg(long, value_name = "FILE", conflicts_with = "out_dir", requires = "split_dwarf_file")]
    split_dwarf_output: Option<PathBuf>,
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

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let Arguments { inputs, output, out_dir, stack_usage_file, split_dwarf_output, format, code } = arguments;
    if let Some(folder) = out_dir {
        return batch::run(targets, &inputs, &folder, format, code.options()?);
    }
    let [input] = &inputs[..] else {
        clap::Error::raw(clap::error::ErrorKind::TooManyValues, "several inputs need `--out-dir`\n").exit()
    };
    let mut options = code.options()?;
    // Assembly keeps them, for the assembler to split off.
    let split_dwarf_output = split_dwarf_output.filter(|_| options.file_type == FileType::Object);
    options.extracts_split_dwarf = split_dwarf_output.is_some();
    let beside = if files::is_standard_stream(input) { input.clone() } else { output_name(input, options.file_type) };
    let output = output.or((options.file_type != FileType::Null).then_some(beside));
    let read = files::Inputs::new([input], &options.rules);
    output.iter().chain(&stack_usage_file).chain(&split_dwarf_output).try_for_each(|path| read.protect_from(path))?;
    let compiled = compile_file(targets, input, output.as_deref(), &options)?;
    eprint!("{}", remarks(&compiled));
    stack_usage_file.iter().try_for_each(|path| files::write(path, &encode(&compiled.stack_usage)))?;
    split_dwarf_output.iter().try_for_each(|path| files::write(path, &compiled.split_dwarf))?;
    Ok(ExitCode::SUCCESS)
}
