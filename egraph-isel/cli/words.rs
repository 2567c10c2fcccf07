//! Turns llc's spellings of flags into those that clap reads.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command};

use crate::support::{from_os, to_os};

/// The flag that a word such as `-name=value` or `--name` spells.
pub fn find_flag<'c>(command: &'c Command, word: &str) -> Option<&'c Arg> {
    let name = word.strip_prefix('-')?.trim_start_matches('-').split('=').next()?;
    command.get_arguments().find(|flag| long_names(flag).any(|long| long == name))
}

fn long_names(flag: &Arg) -> impl Iterator<Item = &str> {
    flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default())
}

/// Whether the word after this one is its value.
pub fn takes_next(flag: &Arg, word: &str) -> bool {
    flag.get_action().takes_values() && !flag.is_require_equals_set() && !word.contains('=')
}

/// Gives each long flag two dashes and each short one a single dash, and reads `=true` or `=false` after a switch. The
/// first word is the program's name. It exits on an unknown flag, which clap would take for several short ones.
pub fn respell(mut command: &Command, words: Vec<OsString>) -> Result<Vec<OsString>, clap::Error> {
    let mut words = words.into_iter();
    let mut spelled = Vec::from_iter(words.next());
    while let Some(word) = words.next() {
        let text = from_os(&word);
        let bare = text.trim_start_matches('-');
        if bare.is_empty() || bare == text || ["help", "version", "h", "V"].contains(&bare) {
            command = command.find_subcommand(&word).unwrap_or(command);
            spelled.push(if bare.len() > 1 && bare != text { format!("--{bare}").into() } else { word });
            if text == "--" {
                spelled.extend(words.by_ref());
            }
        } else if let Some(flag) = find_flag(command, &text) {
            match (bare.split_once('='), flag.get_action().takes_values()) {
                (Some((name, "true" | "1")), false) => spelled.push(format!("--{name}").into()),
                (Some((name, "false" | "0")), false) => spelled.retain(|earlier| *earlier != *format!("--{name}")),
                _ => spelled.push(to_os(&format!("--{bare}"))),
            }
            spelled.extend(words.by_ref().take(takes_next(flag, &text).into()));
        } else if is_short_flag(command, bare) {
            spelled.push(to_os(&format!("-{bare}")));
        } else {
            return Err(unknown(command, &text));
        }
    }
    Ok(spelled)
}

/// A value may follow the letter, unless the whole looks like the name of a flag, as `-optimize-regalloc` does.
fn is_short_flag(command: &Command, bare: &str) -> bool {
    let mut shorts = command.get_arguments().filter_map(Arg::get_short);
    shorts.find_map(|letter| bare.strip_prefix(letter)).is_some_and(|rest| {
        let name = rest.split('=').next().unwrap_or_default();
        name.len() < 2 || name.contains(['.', '/']) || name.parse::<u32>().is_ok()
    })
}

fn unknown(command: &Command, word: &str) -> clap::Error {
    let flag = word.split('=').next().unwrap_or_default();
    let name = flag.trim_start_matches('-');
    let known = command.get_arguments().flat_map(long_names).chain(["help"]);
    let nearest =
        known.max_by(|one, other| strsim::jaro_winkler(name, one).total_cmp(&strsim::jaro_winkler(name, other)));
    let (dashes, word) = (&flag[..flag.len() - name.len()], word.escape_debug());
    let nearest = nearest.unwrap_or_default();
    let message = format!("unknown flag '{word}'\n\n  tip: the nearest known flag is '{dashes}{nearest}'\n");
    clap::Error::raw(ErrorKind::UnknownArgument, message)
}
