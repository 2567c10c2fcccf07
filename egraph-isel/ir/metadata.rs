//! Metadata, kept as a graph of untyped records for the passes that know a kind's fields.

use super::types::ConstId;
use crate::support::index_type;

index_type!(MetaId);

#[derive(Clone, Debug, Default)]
pub enum Meta {
    #[default]
    Null,
    Node(MetaId),
    Text(Box<str>),
    Number(i128),
    /// Keywords such as `true` or `DW_TAG_member`; flags are joined by `|`.
    Word(Box<str>),
    Constant(ConstId),
    /// A local value, by a number that only the reader knows.
    Local(u32),
}

/// `!{...}`, whose kind and field names are empty, or a record such as `!DIFile(...)`.
#[derive(Clone, Debug, Default)]
pub struct MetaNode {
    pub kind: Box<str>,
    pub fields: Vec<(Box<str>, Meta)>,
    /// Where it stands in the source.
    pub offset: u32,
}

impl MetaNode {
    pub fn field(&self, name: &str) -> Option<&Meta> {
        self.fields.iter().find(|field| *field.0 == *name).map(|field| &field.1)
    }

    pub fn node(&self, name: &str) -> Option<MetaId> {
        if let Meta::Node(id) = self.field(name)? { Some(*id) } else { None }
    }

    /// A field that is absent is empty or zero, here and in the next two.
    pub fn text(&self, name: &str) -> &str {
        if let Some(Meta::Text(text)) = self.field(name) { text } else { "" }
    }

    pub fn word(&self, name: &str) -> &str {
        if let Some(Meta::Word(word)) = self.field(name) { word } else { "" }
    }

    pub fn number(&self, name: &str) -> i128 {
        if let Some(Meta::Number(number)) = self.field(name) { *number } else { 0 }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        [self.word("flags"), self.word("spFlags")].iter().flat_map(|all| all.split('|')).any(|own| own == flag)
    }

    /// The nodes of a tuple.
    pub fn nodes(&self) -> impl Iterator<Item = MetaId> {
        self.items().filter_map(|item| if let Meta::Node(id) = item { Some(*id) } else { None })
    }

    /// The strings of a tuple.
    pub fn texts(&self) -> Vec<&str> {
        self.items().filter_map(|item| if let Meta::Text(text) = item { Some(&**text) } else { None }).collect()
    }

    pub fn items(&self) -> impl Iterator<Item = &Meta> {
        self.fields.iter().map(|(_, value)| value)
    }
}

/// The attachments that the compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    Debug,
    /// The assignments to variables that a store does.
    Assignment,
    Profile,
    /// The type that a CO-RE relocation starts from.
    AccessIndex,
    /// The error that a float operation may have.
    Accuracy,
    Loop,
    /// The words before a function by which `-fsanitize=kcfi` and `-fsanitize=function` know its type.
    TypeHash,
    Signature,
    /// The global whose section this one's is kept, dropped and ordered with.
    Associated,
    /// The linker leaves the section out.
    Exclude,
    SectionPrefix,
    /// The address is a number that does not move with the program.
    Absolute,
    /// What is promised of a loaded value, and of the accesses that an access does not overlap.
    Range,
    NonNull,
    Invariant,
    AccessType,
    Scopes,
}

#[derive(Clone, Debug, Default)]
pub struct Attachments(pub smallvec::SmallVec<[(Attachment, MetaId); 2]>);

impl Attachments {
    pub fn get(&self, kind: Attachment) -> Option<MetaId> {
        self.0.iter().find(|entry| entry.0 == kind).map(|entry| entry.1)
    }
}
