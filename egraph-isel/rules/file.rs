//! Instruction and rule files, built in or a user's.

use std::borrow::Cow;

use super::prelude::*;
use super::rule::Purpose;
use super::syntax::parse;

#[derive(Clone)]
pub struct File {
    pub name: Cow<'static, str>,
    pub text: Cow<'static, str>,
    /// It is a user's, whose names may also be in use in built-in files, now or in a later release.
    pub is_added: bool,
}

impl File {
    pub fn is_users(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// The names that a `forbid` may use on account of this file.
    pub fn rule_names(&self) -> Vec<String> {
        let arena = bumpalo::Bump::new();
        let forms = parse(&self.text, 0, &arena).unwrap_or_default();
        let calls = forms.iter().filter_map(Sexp::as_call);
        let names = calls.flat_map(|(word, items)| {
            let names_one = Purpose::named(word).is_some() || word == "supersede";
            if word == "retire" { items } else { &items[..items.len().min(names_one.into())] }
        });
        names.filter_map(Sexp::as_atom).map(String::from).collect()
    }
}

/// The version of the file format that this release writes and reads.
const FORMAT_VERSION: i64 = 1;

pub fn after_version(mut forms: Vec<Sexp<'_>>, start: u32) -> Result<Vec<Sexp<'_>>> {
    match forms.first().and_then(Sexp::as_call) {
        Some(("version", [version])) if version.as_number() == Some(FORMAT_VERSION) => Ok(forms.split_off(1)),
        Some(("version", [version])) => {
            Err(version.fault(format!("this release reads version {FORMAT_VERSION} of the format")))
        }
        _ => {
            let offset = forms.first().map_or(start, |first| first.offset);
            let help = format!("start it with `(version {FORMAT_VERSION})`");
            Err(Fault::at(offset, "the file does not state its format version").help(help))
        }
    }
}

/// The files of one folder of the repository, built into the binary.
macro_rules! built_in {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$($crate::rules::File {
            name: std::borrow::Cow::Borrowed(concat!($folder, "/", $name)),
            text: std::borrow::Cow::Borrowed(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name))),
            is_added: false,
        }),+]
    };
}
pub(crate) use built_in;

/// The rules of every target. The first file has only definitions, which instruction files use too.
pub const GENERIC_RULES: &[File] = built_in!("rewrite-rules/generic":
    "prelude.rules", "arithmetic.rules", "bits.rules", "compare.rules", "division.rules", "extension.rules",
    "floats.rules", "select.rules", "unsupported.rules", "parameters.rules", "demanded.rules",
    "overflow.rules", "pairs.rules", "library.rules", "classes.rules", "contract.rules",
);

/// Those of every target that has vectors, for the modules that use them.
pub const VECTOR_RULES: &[File] =
    built_in!("rewrite-rules/vectors": "vocabulary.rules", "split.rules", "simplify.rules", "lift.rules");
