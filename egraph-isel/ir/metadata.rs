//! Metadata, kept as a graph of untyped records for the passes that know a kind's fields.

use super::ConstId;
use crate::collections::index_type;

index_type!(MetaId);

#[derive(Clone, Debug, Default)]
#[allow(dead_code, reason = "debug types are kept whole, though no target reads them yet")]
pub enum Meta {
    #[default]
    Null,
    Node(MetaId),
    Text(Box<str>),
    Number(i128),
    /// Keywords such as `true` or `DW_TAG_member`; flags are joined by `|`.
    Word(Box<str>),
    Constant(ConstId),
}

/// `!{...}`, whose kind and field names are empty, or a record such as `!DIFile(...)`.
#[derive(Clone, Debug, Default)]
pub struct MetaNode {
    #[allow(dead_code, reason = "as for `Meta`")]
    pub kind: Box<str>,
    pub fields: Vec<(Box<str>, Meta)>,
}

impl MetaNode {
    pub fn items(&self) -> impl Iterator<Item = &Meta> {
        self.fields.iter().map(|(_, value)| value)
    }
}

/// The attachments that the compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    Debug,
    Profile,
}

#[derive(Clone, Debug, Default)]
pub struct Attachments(pub smallvec::SmallVec<[(Attachment, MetaId); 2]>);

impl Attachments {
    pub fn get(&self, kind: Attachment) -> Option<MetaId> {
        self.0.iter().find(|entry| entry.0 == kind).map(|entry| entry.1)
    }
}
