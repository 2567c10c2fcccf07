//! Has clang's assembler make the object, for a module whose assembly the built-in one does not know.

use std::io::Write;
use std::process::{Command, Stdio};

use super::compilation::Compilation;
use super::description::Native;
use crate::emit::AssemblyText;
use crate::support::{Fault, INSTALL_CLANG, Result, decode, encode, find_clang};

/// The object, and the assembler's warnings.
pub fn assemble(compilation: &Compilation, native: &dyn Native, text: &AssemblyText) -> Result<(Vec<u8>, Vec<Fault>)> {
    let at_first = |fault: Fault| text.passages.iter().fold(fault, |fault, passage| fault.or_at(passage.1));
    let clang = find_clang().ok_or_else(|| {
        let fault = Fault::nowhere("this module's assembly needs clang's assembler, and clang is not on the `PATH`");
        at_first(fault.help(format!("{INSTALL_CLANG}; or use `-filetype=asm`")))
    })?;
    let mut command = Command::new(&clang);
    command.args(["-cc1as", "-triple", compilation.triple, "-filetype", "obj", "-o", "-"]);
    command.args(native.assembler_flags());
    for folder in &compilation.options.include_directories {
        command.arg("-I").arg(folder);
    }
    let mut run = || {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // It reads all before it writes, or else ends and says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(&encode(&text.text)));
        child.wait_with_output()
    };
    let done = run().map_err(|error| at_first(Fault::nowhere(format!("cannot run `{}`: {error}", clang.display()))))?;
    let printed = decode(&done.stderr);
    if done.status.success() {
        return Ok((done.stdout, messages(&printed, "warning: ", text).collect()));
    }
    let silent = || Fault::nowhere(format!("clang's assembler has failed, with {}", done.status));
    Err(at_first(messages(&printed, "error: ", text).next().unwrap_or_else(silent)))
}

/// Each is placed at the statement that it is about. One in a macro is followed by a note with that place.
fn messages<'a>(printed: &'a str, level: &'a str, text: &'a AssemblyText) -> impl Iterator<Item = Fault> + 'a {
    let lines = Vec::from_iter(printed.lines());
    let starts = std::cell::LazyCell::new(|| {
        Vec::from_iter([0].into_iter().chain(text.text.match_indices('\n').map(|found| found.0 + 1)))
    });
    (0..lines.len()).filter_map(move |index| {
        let (place, message) = lines[index].split_once(level)?;
        if !place.is_empty() && !place.ends_with(": ") {
            return None;
        }
        let number = |line: &&str| line.strip_prefix("<stdin>:")?.split(':').next()?.parse::<usize>().ok();
        let start = lines[index..].iter().find_map(number).and_then(|line| starts.get(line.checked_sub(1)?).copied());
        let Some(start) = start else { return Some(Fault::nowhere(format!("in assembly: {message}"))) };
        let statement =
            Vec::from_iter(text.text[start..].lines().next().unwrap_or_default().split_whitespace()).join(" ");
        let fault = Fault::nowhere(format!("in the assembly `{statement}`: {message}"));
        // What an earlier statement has left open is only found out later.
        let passage = text.passages.iter().rfind(|passage| passage.0.start <= start);
        Some(passage.iter().fold(fault, |fault, passage| fault.or_at(passage.1)))
    })
}
