//! Reads inputs and writes outputs, where `-` is the standard stream.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::diagnostic::Error;
use crate::llvm::MAX_FILE_BYTES;
use crate::options::RuleFile;

const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 16..=22;
const MAX_RULE_FILE_BYTES: usize = 16 << 20;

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
    let name = if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() };
    let bytes = read().map_err(|error| Error::plain(format!("cannot read `{name}`: {error}")))?;
    Ok((name, bytes))
}

/// The same for a module, where `llvm-dis` turns bitcode into text. Without that, the reader says what the file is.
pub fn read_module(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, bytes) = read(path)?;
    let Some(tool) = crate::llvm::is_bitcode(&bytes).then(|| llvm_tool("llvm-dis")).flatten() else {
        return Ok((name, bytes));
    };
    let disassemble = || {
        let mut copy = tempfile::NamedTempFile::new()?;
        copy.write_all(&bytes)?;
        Command::new(&tool).args(["-o", "-"]).stdin(copy.reopen()?).output()
    };
    let failure = |why: &dyn std::fmt::Display| {
        Error::plain(format!("`{name}` is bitcode that `{}` cannot read: {why}", tool.display()))
    };
    let output = disassemble().map_err(|error| failure(&error))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok((format!("{name} (disassembled)"), output.stdout))
}

/// The newest of LLVM's programs of that name on the `PATH` whose IR can be read.
pub fn llvm_tool(name: &str) -> Option<PathBuf> {
    let numbered = LLVM_VERSIONS.rev().map(|version| format!("{name}-{version}"));
    numbered.chain([name.into()]).find_map(|name| which::which(name).ok())
}

/// Reads rule files, and the `.isa` and `.rules` files in folders, in the order of their names.
pub fn read_rules(paths: &[PathBuf]) -> Result<Vec<RuleFile>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let mut members = vec![path.clone()];
        if let Ok(entries) = std::fs::read_dir(path) {
            members = entries.flatten().map(|entry| entry.path()).filter(|member| is_rule_file(member)).collect();
            members.sort();
        }
        if members.is_empty() {
            return Err(Error::plain(format!("the folder `{}` has no `.rules` files", path.display())));
        }
        for member in members {
            let (name, bytes) = read(&member)?;
            if bytes.len() > MAX_RULE_FILE_BYTES || bytes.contains(&0) {
                return Err(Error::plain(format!(
                    "`{name}` is no rule file: one is UTF-8, not UTF-16, and has at most 16 MiB"
                )));
            }
            let file = RuleFile::new(name, String::from_utf8_lossy(&bytes));
            files.extend((!files.contains(&file)).then_some(file));
        }
    }
    Ok(files)
}

pub fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "ll" || ending == "bc")
}

pub fn is_rule_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "rules" || ending == "isa")
}

/// A file appears whole or not at all. Devices, pipes and links are written in place.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        if is_standard_stream(path) {
            return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        }
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return std::fs::write(path, bytes);
        }
        let _writing = super::interrupts::postpone()?;
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| Error::plain(format!("cannot write `{}`: {error}", path.display())))
}
