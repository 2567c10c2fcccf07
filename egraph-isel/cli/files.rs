//! Reads inputs and writes outputs, where `-` is the standard stream.

use std::io::{self, Read, Write};
use std::path::Path;

use crate::diagnostic::Error;
use crate::llvm::MAX_FILE_BYTES;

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

/// A file appears whole or not at all. Devices, pipes and links are written in place.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        if is_standard_stream(path) {
            return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        }
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return std::fs::write(path, bytes);
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| Error::plain(format!("cannot write `{}`: {error}", path.display())))
}
