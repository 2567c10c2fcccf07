//! What the flags of `clang -cc1` ask of a code generator.

use clap::{CommandFactory, Parser};

use super::plan::Step;
use crate::cli::compile::CodeFlags;
use crate::cli::words::{find_flag, takes_next};
use crate::driver::CC1;
use crate::ir::{Request, RequestKind};
use crate::support::{Fault, Result, Warning};

/// Each switch of clang's that the IR does not show, with ours.
const SWITCHES: [(&str, &str); 8] = [
    ("-mno-outline", "--no-outline"),
    ("-fno-use-init-array", "--use-ctors"),
    ("-ffunction-sections", "--function-sections"),
    ("-fdata-sections", "--data-sections"),
    ("-enable-tlsdesc", "--enable-tlsdesc"),
    ("-femulated-tls", "--emulated-tls"),
    ("-fstack-size-section", "--stack-size-section"),
    ("-fno-zero-initialized-in-bss", "--nozero-initialized-in-bss"),
];
/// The same for flags whose value is the next word.
const SETTINGS: [(&str, &str); 5] = [
    ("-split-dwarf-file", "--split-dwarf-file"),
    ("-target-cpu", "--mcpu"),
    ("-target-abi", "--target-abi"),
    ("-mfloat-abi", "--float-abi"),
    ("-mrelocation-model", "--relocation-model"),
];
/// The flags whose value may look like a flag itself.
const TAKE_ANY_WORD: &str = "-o -D -U -I -MT -MQ -mllvm -mmlir -include -imacros -isystem -iquote -idirafter -dumpdir \
    -target-feature -aux-target-feature -main-file-name -dependency-file -dwarf-debug-flags -record-command-line \
    -default-function-attr -stack-usage-file -split-dwarf-file -split-dwarf-output -opt-record-file";

#[derive(Parser)]
#[command(name = "egraph-isel cc", args_override_self = true)]
pub struct Translated {
    #[command(flatten)]
    pub code: CodeFlags,
}

impl Step {
    /// The words that are flags, and no values.
    fn flags(&self) -> impl Iterator<Item = &str> {
        let takes_any =
            |flag: &str| TAKE_ANY_WORD.split(' ').any(|known| known == flag) || flag.starts_with("-plugin-arg-");
        let pairs = self.0.windows(2).skip(1);
        let pairs = pairs.filter(move |pair| pair[1].len() > 1 && pair[1].starts_with('-') && !takes_any(&pair[0]));
        pairs.map(|pair| pair[1].as_str())
    }

    pub fn writes_bitcode_for_link(&self) -> bool {
        self.flags().any(|flag| flag == "-emit-llvm-bc") && self.flags().any(|flag| flag.starts_with("-flto="))
    }

    /// Refuses what cannot be done, and returns the warnings.
    pub fn judge(&self) -> Result<Vec<Fault>> {
        let judge = |flag: &str| {
            let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            let value = if name == "-exception-model" && value.is_empty() {
                self.value(name).unwrap_or_default()
            } else {
                value
            };
            Request::new(RequestKind::FrontEndFlag, name, value, None).judge(&[&CC1]).transpose()
        };
        self.flags().filter_map(judge).collect()
    }

    /// Removes the flags of `compile` that `-mllvm` gives, some of which clang would not know, and returns them.
    pub fn take_llvm_flags(&mut self) -> Vec<String> {
        let (command, mut taken, mut is_value) = (Translated::command(), Vec::new(), false);
        let mut words = std::mem::take(&mut self.0).into_iter().peekable();
        while let Some(word) = words.next() {
            match words.next_if(|next| word == "-mllvm" && (is_value || is_llc_flag(&command, next))) {
                Some(flag) => {
                    is_value = !is_value && find_flag(&command, &flag).is_some_and(|known| takes_next(known, &flag));
                    // It also chooses clang's data layout.
                    if flag.contains("nvptx-short-ptr") {
                        self.0.extend([word, flag.clone()]);
                    }
                    taken.push(flag);
                }
                None => self.0.push(word),
            }
        }
        taken
    }

    /// What the IR does not say, as flags of `compile`.
    pub fn own_flags(&self, action: usize) -> Vec<String> {
        let is_optimised =
            self.flags().filter(|flag| flag.starts_with("-O")).last().is_some_and(|level| level != "-O0");
        let (kind, level) = (if self.0[action] == "-S" { "asm" } else { "obj" }, if is_optimised { 2 } else { 0 });
        let mut flags = vec![format!("--filetype={kind}"), format!("-O{level}"), "--relocation-model=pic".into()];
        flags.extend(SETTINGS.iter().filter_map(|(theirs, ours)| Some(format!("{ours}={}", self.value(theirs)?))));
        flags.extend(SWITCHES.iter().filter(|pair| self.flags().any(|flag| flag == pair.0)).map(|pair| pair.1.into()));
        let searched = self.0.windows(2).filter(|pair| ["-I", "-iquote", "-isystem"].contains(&&*pair[0]));
        flags.extend(searched.map(|pair| format!("--include-dir={}", pair[1])));
        flags
    }

    /// Whether the `-W` flags make a warning an error; `None` if they switch it off. Only those that clang has a name
    /// for become errors, so that `-Werror` does not stop a build for what is merely left undone.
    pub fn is_error(&self, warning: &Warning) -> Option<bool> {
        let (mut is_shown, mut all_are_errors, mut is_error) = (true, false, None);
        let names_it = |name: &str| Some(name.trim_end_matches('=')) == warning.group();
        for flag in self.flags().filter_map(|flag| flag.strip_prefix("-W")) {
            let (is_on, flag) = flag.strip_prefix("no-").map_or((true, flag), |rest| (false, rest));
            match flag.strip_prefix("error=") {
                None if flag == "error" => all_are_errors = is_on,
                None if names_it(flag) || flag == "everything" => is_shown = is_on,
                Some(name) if names_it(name) => (is_shown, is_error) = (is_shown || is_on, Some(is_on)),
                _ => {}
            }
        }
        let is_silenced = self.flags().any(|flag| flag == "-w");
        (is_shown && !is_silenced).then_some(warning.group().is_some() && is_error.unwrap_or(all_are_errors))
    }
}

/// LLVM has a `-print-after` too, for its own passes.
fn is_llc_flag(command: &clap::Command, word: &str) -> bool {
    find_flag(command, word).is_some_and(|flag| flag.get_long() != Some("print-after"))
}
