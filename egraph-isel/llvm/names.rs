//! Names, which may be used before they are defined.

use std::borrow::Cow;

use super::lexer::{unescape, unquote};
use crate::ir::{LocalId, TypeId};
use crate::support::{BlockId, Fault, Map, Result, decode};

pub type Name<'s> = Cow<'s, [u8]>;

/// Something that may be used before it is defined.
#[derive(Clone, Copy)]
pub struct Mention<T> {
    pub id: T,
    pub offset: u32,
    pub defined: bool,
}

pub fn decode_name(text: &[u8]) -> Name<'_> {
    if text.contains(&b'\\') { Cow::Owned(unescape(text)) } else { Cow::Borrowed(unquote(text)) }
}

pub fn show(text: &[u8]) -> Cow<'_, str> {
    decode(text)
}

/// Fails at the first name in the source that was used but never defined.
pub fn require_defined<'a, N: AsRef<[u8]> + 'a, T: 'a>(
    mentions: impl IntoIterator<Item = (&'a N, &'a Mention<T>)>,
    what: &str,
) -> Result<()> {
    let missing = mentions.into_iter().filter(|(_, mention)| !mention.defined);
    match missing.min_by_key(|(_, mention)| mention.offset) {
        Some((name, mention)) => {
            Err(Fault::at(mention.offset, format!("{what}{}` is not defined", show(name.as_ref()))))
        }
        None => Ok(()),
    }
}

pub type Local = Mention<LocalId>;

/// The names inside one function.
#[derive(Default)]
pub struct Scope<'s> {
    pub values: Map<Name<'s>, Local>,
    pub types: Vec<TypeId>,
    /// Labels are numbered as they are mentioned, and renumbered in source order at the end.
    pub labels: Map<Name<'s>, Mention<BlockId>>,
    /// The values that metadata names, with their types.
    pub described: Vec<(Name<'s>, TypeId)>,
    /// What the next unnamed value or block is called.
    next_number: u64,
}

impl<'s> Scope<'s> {
    pub fn claim(&mut self, name: Option<Name<'s>>) -> Name<'s> {
        let name = name.unwrap_or_else(|| self.next_number.to_string().into_bytes().into());
        if name.first().is_some_and(u8::is_ascii_digit)
            && let Ok(number) = show(&name).parse::<u32>()
        {
            self.next_number = u64::from(number) + 1;
        }
        name
    }

    pub fn label(&mut self, name: Name<'s>, offset: u32) -> &mut Mention<BlockId> {
        let id = BlockId::new(self.labels.len());
        self.labels.entry(name).or_insert(Mention { id, offset, defined: false })
    }
}
