//! Link-time optimisation. `lld` merges and optimises the bitcode, and stops before it would generate code. The object that
//! is made here then takes the place of all bitcode in the real link.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use indexmap::IndexSet;
use object::read::archive::ArchiveFile;

use super::plan::Step;
use crate::cli::{files, interrupts};
use crate::support::{Error, text};

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Each module goes whole to standard output, one after another, and none comes from a cache of LLVM's objects.
const EMIT_MODULES: [&str; 7] =
    ["--plugin-opt=emit-llvm", "--thinlto-jobs=1", "--lto-partitions=1", "--thinlto-cache-dir=", "--trace", "-o", "-"];
/// These ask the linker for IR, and not for code.
const WANT_NO_CODE: [&str; 3] = ["emit-llvm", "thinlto-index-only", "--version"];

/// What the linker has made of the bitcode among its inputs.
pub struct Optimised {
    pub finished: Output,
    /// The files that it has read, and the members that it has taken, a line each.
    trace: String,
    /// One for all of full LTO, and one for each file of ThinLTO.
    modules: Vec<Vec<u8>>,
}

pub fn is_lld(step: &Step) -> bool {
    Path::new(&step.0[0]).file_name().is_some_and(|name| name.to_string_lossy().starts_with("ld.lld"))
}

/// Whether a step is a link that would generate code for any bitcode.
pub fn may_link_bitcode(step: &Step) -> bool {
    let is_query = |word: &String| word.starts_with('-') && WANT_NO_CODE.iter().any(|flag| word.contains(flag));
    is_lld(step) && !step.0.iter().any(is_query)
}

/// Whether a step is another linker's, which would hand bitcode to LLVM's code generator. `words` are the driver's.
pub fn needs_lld(step: &Step, words: &[String]) -> bool {
    let choice = words.iter().rfind(|word| *word == "-flto" || word.starts_with("-flto=") || *word == "-fno-lto");
    let name = Path::new(&step.0[0]).file_name().unwrap_or_default().to_string_lossy();
    let is_linker = name.split(['-', '.']).any(|part| ["ld", "link", "mold"].contains(&part));
    is_linker && !is_lld(step) && choice.is_some_and(|word| word != "-fno-lto")
}

/// What a link says about code, as flags of `compile`. As with LLVM, each function and variable gets a section.
pub fn link_flags(step: &mut Step) -> Vec<String> {
    let has = |flags: &[&str]| step.0.iter().any(|word| flags.contains(&word.as_str()));
    let mut flags = Vec::from(["--filetype=obj", "--function-sections", "--data-sections"].map(String::from));
    if !has(&["-r", "--relocatable"]) {
        let is_pic = has(&["-shared", "--shared", "-Bshareable", "-pie", "--pie"]);
        flags.push(format!("--relocation-model={}", if is_pic { "pic" } else { "static" }));
    }
    flags.extend(has(&["-plugin-opt=O0", "--lto-O0", "--lto-CGO0"]).then(|| "-O0".into()));
    let option = |word: &String| word.trim_start_matches('-').strip_prefix("plugin-opt=").map(String::from);
    flags.extend(
        step.0.iter().filter_map(option).filter(|option| option.starts_with("mcpu=")).map(|cpu| format!("--{cpu}")),
    );
    let respell = |word: String| match option(&word).filter(|option| option.starts_with('-')) {
        Some(option) => vec!["-mllvm".into(), option],
        None => vec![word],
    };
    step.0 = std::mem::take(&mut step.0).into_iter().flat_map(respell).collect();
    [flags, step.take_llvm_flags()].concat()
}

impl Optimised {
    pub fn new(link: &Step) -> Result<Self, Error> {
        let mut command = link.command();
        command.args(EMIT_MODULES).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut finished = interrupts::output(&mut command).map_err(|error| link.cannot_run(error))?;
        let printed = std::mem::take(&mut finished.stdout);
        let start = printed.windows(MAGIC.len()).position(|bytes| bytes == MAGIC).unwrap_or(printed.len());
        Ok(Self { finished, trace: text::decode(&printed[..start]).into(), modules: split_modules(&printed[start..]) })
    }

    pub fn has_bitcode(&self) -> bool {
        !self.modules.is_empty()
    }

    /// The step of clang's that prints all modules as one.
    pub fn printer(&self, clang: &str, triple: &str, folder: &Path) -> Result<Step, Error> {
        let fixed = [clang, "-cc1", "-triple", triple, "-emit-llvm", "-disable-llvm-passes", "-o", "-", "-x", "ir"];
        let mut words = Vec::from(fixed.map(String::from));
        for (number, module) in self.modules.iter().enumerate() {
            let path = folder.join(format!("module-{number}.bc"));
            files::write(&path, module)?;
            words.extend((number > 0).then(|| "-mlink-bitcode-file".into()).into_iter().chain([text::from_os(path)]));
        }
        Ok(Step(words))
    }

    /// The link with `object` where its first bitcode was, and without any other.
    pub fn replace_bitcode(&self, link: &Step, object: &Path, folder: &Path) -> Result<Step, Error> {
        let (mut words, mut object) = (link.0.clone(), Some(object));
        let inputs: IndexSet<&str> = self.trace.lines().filter_map(input_file).collect();
        for (number, input) in inputs.into_iter().enumerate() {
            let (path, own) = (PathBuf::from(text::to_os(input)), folder.join(format!("input-{number}")));
            let contents = files::read(&path)?.1;
            let replacement = if contents.starts_with(MAGIC) {
                object.take().unwrap_or("/dev/null".as_ref()).into()
            } else if let Some(native) = without_bitcode(&path, &contents, &own)? {
                let named =
                    object.take().into_iter().chain([&*native]).map(|path| format!(" \"{}\"", text::from_os(path)));
                files::write(
                    &own.with_extension("lds"),
                    &text::encode(&format!("INPUT({})", named.collect::<String>())),
                )?;
                own.with_extension("lds")
            } else {
                continue;
            };
            words.push(format!("--remap-inputs={}={}", glob(input), text::from_os(replacement)));
        }
        Ok(Step(words))
    }
}

/// A bitcode file is its magic number and blocks, each with its length in words after one word of its own.
fn split_modules(mut stream: &[u8]) -> Vec<Vec<u8>> {
    let mut modules = Vec::new();
    while stream.starts_with(MAGIC) {
        let mut end = MAGIC.len();
        while let Some(&[_, _, _, _, a, b, c, d]) = stream.get(end..end + 8).filter(|header| !header.starts_with(MAGIC))
        {
            end += 8 + 4 * u32::from_le_bytes([a, b, c, d]) as usize;
        }
        let module;
        (module, stream) = stream.split_at(end.min(stream.len()));
        modules.push(module.into());
    }
    modules
}

/// The file that a line of the trace names: `file` or `archive(member)`.
fn input_file(line: &str) -> Option<&str> {
    let archives = line.match_indices('(').map(|(end, _)| &line[..end]);
    [line].into_iter().chain(archives).find(|name| Path::new(&text::to_os(name)).is_file())
}

/// The pattern of `--remap-inputs` for one name. It is literal unless it has a wildcard, and cannot hold `=`.
fn glob(name: &str) -> String {
    if !name.contains(['?', '*', '[', '=']) {
        return name.into();
    }
    let escape = |c: char| match c {
        '=' => "?".into(),
        '?' | '*' | '[' | '\\' | '{' => format!("\\{c}"),
        _ => c.to_string(),
    };
    name.chars().map(escape).collect()
}

/// If the file is an archive with bitcode, copies its other members to one of the same name in `folder`.
fn without_bitcode(path: &Path, contents: &[u8], folder: &Path) -> Result<Option<PathBuf>, Error> {
    let Ok(archive) = ArchiveFile::parse(contents) else { return Ok(None) };
    let unreadable =
        |error: object::Error| Error::plain(format!("cannot read the archive `{}`: {error}", path.display()));
    let mut members = Vec::new();
    for member in archive.members() {
        let member = member.map_err(unreadable)?;
        let name = PathBuf::from(text::to_os(&text::decode(member.name())));
        let data = match member.is_thin() {
            true => files::read(&path.with_file_name("").join(&name))?.1,
            false => member.data(contents).map_err(unreadable)?.into(),
        };
        members.push((text::encode(&text::from_os(name.file_name().unwrap_or_default())), data));
    }
    if members.extract_if(.., |member| member.1.starts_with(MAGIC)).count() == 0 {
        return Ok(None);
    }
    let copy = folder.join(path.file_name().unwrap_or_default());
    let write = || {
        std::fs::create_dir(folder)?;
        let mut file = File::create(&copy)?;
        if members.is_empty() {
            return file.write_all(&object::archive::MAGIC);
        }
        let mut builder = ar::GnuBuilder::new(file, members.iter().map(|member| member.0.clone()).collect());
        members
            .iter()
            .try_for_each(|(name, data)| builder.append(&ar::Header::new(name.clone(), data.len() as u64), &data[..]))
    };
    write().map_err(|error| Error::plain(format!("cannot write `{}`: {error}", copy.display())))?;
    Ok(Some(copy))
}
