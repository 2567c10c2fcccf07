//! Reads inputs and writes outputs, where `-` is the standard stream.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::interrupts;
use crate::driver::{FileType, RuleFile};
use crate::llvm::is_bitcode;
use crate::support::{Error, MAX_FILE_BYTES, Map, llvm_tool, text};

const MAX_RULE_FILE_BYTES: usize = 16 << 20;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name that messages use, and the contents.
pub fn read(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let read = || {
        if is_standard_stream(path) {
            let mut bytes = Vec::new();
            return io::stdin().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes);
        }
        if path.metadata()?.len() > MAX_FILE_BYTES as u64 {
            return Err(io::Error::other("it is larger than the limit of 2 GiB"));
        }
        std::fs::read(path)
    };
    let name = if is_standard_stream(path) { "<stdin>".into() } else { text::from_os(path) };
    let bytes = read().map_err(|error| Error::plain(format!("cannot read `{name}`: {error}")))?;
    Ok((name, bytes))
}

/// The same for a module, where `llvm-dis` turns bitcode into text. Without that, the reader says what the file is.
pub fn read_module(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, bytes) = read(path)?;
    let Some(tool) = is_bitcode(&bytes).then(|| llvm_tool("llvm-dis")).flatten() else {
        return Ok((name, bytes));
    };
    let disassemble = || Command::new(&tool).args(["-o", "-"]).stdin(anonymous(&bytes)?).output();
    let failure = |why: &dyn std::fmt::Display| {
        Error::plain(format!("`{name}` is bitcode that `{}` cannot read: {why}", tool.display()))
    };
    let output = disassemble().map_err(|error| failure(&error))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok((format!("{name} (disassembled)"), output.stdout))
}

/// Reads rule files, and the `.isa` and `.rules` files in folders, in the order of their names.
pub fn read_rules(paths: &[PathBuf]) -> Result<Vec<RuleFile>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let mut members = if path.is_dir() { members(path) } else { vec![path.clone()] };
        members.retain(|member| member == path || is_rule_file(member));
        if members.is_empty() {
            return Err(Error::plain(format!("the folder `{}` has no `.rules` files", path.display())));
        }
        for member in members {
            let (name, bytes) = read(&member)?;
            if bytes.len() > MAX_RULE_FILE_BYTES || bytes.contains(&0) {
                let message = format!("`{name}` is no rule file: one is UTF-8, not UTF-16, and has at most 16 MiB");
                return Err(Error::plain(message));
            }
            let file = RuleFile::new(name, text::decode(&bytes));
            files.extend((!files.contains(&file)).then_some(file));
        }
    }
    Ok(files)
}

/// What a folder holds, in the order of the names.
pub fn members(folder: &Path) -> Vec<PathBuf> {
    let mut members =
        Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
    members.sort();
    members
}

/// Each folder stands for the modules in it, at any depth.
pub fn modules(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut all = Vec::new();
    for path in paths {
        let walk =
            walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
        let found = if path.is_dir() {
            walk.filter(|member| is_module(member) && !member.is_dir()).collect()
        } else {
            vec![path.clone()]
        };
        if found.is_empty() {
            return Err(Error::plain(format!("the folder `{}` has no `.ll` or `.bc` files", path.display())));
        }
        all.extend(found);
    }
    Ok(all)
}

pub fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "ll" || ending == "bc")
}

pub fn is_rule_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "rules" || ending == "isa")
}

/// A file that holds these bytes and has no name, for a child to read.
pub fn anonymous(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file)
}

/// How a command ends.
pub type Status = Result<ExitCode, Error>;

/// The files that a command reads, by device and inode, so that no spelling or link lets it write over one.
#[derive(Default)]
pub struct Inputs(Map<(u64, u64), PathBuf>);

impl Inputs {
    pub fn new<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>, rules: &[RuleFile]) -> Self {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        let all = paths.chain(rules.iter().map(|file| text::to_os(&file.name).into()));
        Self(all.filter_map(|path| Some((identity(&path, "/dev/stdin")?, path))).collect())
    }

    pub fn protect_from(&self, output: &Path) -> Result<(), Error> {
        match identity(output, "/dev/stdout").and_then(|identity| self.0.get(&identity)) {
            Some(input) => Err(Error::plain(format!(
                "writing `{}` would overwrite the input `{}`",
                output.display(),
                input.display()
            ))),
            None => Ok(()),
        }
    }
}

fn identity(path: &Path, stream: &str) -> Option<(u64, u64)> {
    let metadata = if is_standard_stream(path) { Path::new(stream) } else { path }.metadata().ok()?;
    metadata.is_file().then(|| (metadata.dev(), metadata.ino()))
}

/// The file that a chain of links ends at, which need not exist. `None` for a device, a pipe or an open descriptor.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let folder = path.parent()?;
        // These name what a descriptor is open on, which may be a file that others write too.
        if folder.canonicalize().is_ok_and(|real| real.starts_with("/proc") || real.starts_with("/dev/fd")) {
            return None;
        }
        match path.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) => return path.metadata().ok().is_none_or(|metadata| metadata.is_file()).then_some(path),
        }
    }
    None
}

/// A file appears whole or not at all, and keeps its mode and the links to it. Devices and pipes are written in place.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        if is_standard_stream(path) {
            return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        }
        let Some(real) = replaceable(path) else { return std::fs::write(path, bytes) };
        // Renaming would succeed even where the old file is protected from writing.
        let old = real.exists().then(|| File::options().write(true).open(&real)?.metadata()).transpose()?;
        let make = || tempfile::Builder::new().make_in(real.parent().unwrap_or(&real), |path| File::create_new(path));
        let fill = |mut file: tempfile::NamedTempFile| {
            old.iter().try_for_each(|old| file.as_file().set_permissions(old.permissions()))?;
            file.write_all(bytes)?;
            file.persist(&real).map(drop).map_err(io::Error::from)
        };
        match interrupts::with_temporary(make, fill) {
            // The file may be written, but its folder may not.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && old.is_some() => {
                std::fs::write(path, bytes)
            }
            written => written?,
        }
    };
    write().map_err(|error| Error::plain(format!("cannot write `{}`: {error}", path.display())))
}

/// The name of an input's output.
pub fn output_name(input: &Path, file_type: FileType) -> PathBuf {
    let ending = if file_type == FileType::Object { "o" } else { "s" };
    if is_module(input) { input.with_extension(ending) } else { input.with_added_extension(ending) }
}
