//! What the IR promises about accesses that do not overlap.

use crate::ir::{Attachment, Inst, Meta, MetaId, Module};
use crate::support::MAX_NESTING;
use crate::validate::source::Object;

/// The accesses to one byte.
#[derive(Clone, Copy, PartialEq)]
pub struct Tag {
    pub origin: Option<Object>,
    pub access_type: Option<MetaId>,
    /// It has promises that are not followed in detail.
    pub is_scoped: bool,
    pub is_written: bool,
    /// The offset of the last store's instruction, or else of a load's.
    pub source: u32,
}

impl Tag {
    pub fn of(inst: &Inst, origin: Option<Object>, is_written: bool) -> Self {
        let access_type = inst.attachments.get(Attachment::AccessType);
        let scopes = inst.attachments.get(Attachment::Scopes).or(inst.attachments.get(Attachment::Invariant));
        Self { origin, access_type, is_scoped: scopes.is_some(), is_written, source: inst.offset }
    }

    /// What holds of both.
    pub fn and(self, later: Self) -> Self {
        Self {
            origin: self.origin.filter(|_| self.origin == later.origin),
            access_type: self.access_type.filter(|_| self.access_type == later.access_type),
            is_scoped: self.is_scoped || later.is_scoped,
            is_written: self.is_written || later.is_written,
            source: if later.is_written { later.source } else { self.source },
        }
    }

    /// Whether the two surely concern different bytes, given that one writes.
    pub fn is_apart(self, other: Self, module: &Module) -> bool {
        let is_identified = |origin: Object| !matches!(origin, Object::Unaliased(_));
        let origins = self.origin.zip(other.origin).filter(|&(one, other)| is_identified(one) == is_identified(other));
        origins.is_some_and(|(one, other)| one != other)
            || self
                .access_type
                .zip(other.access_type)
                .is_some_and(|(one, other)| one != other && have_other_types(module, one, other))
    }

    /// Whether a compiler might take two accesses to the same byte for unrelated.
    pub fn may_seem_apart(self, other: Self, module: &Module) -> bool {
        let is_unaliased = |tag: Self| matches!(tag.origin, Some(Object::Unaliased(_)));
        let is_promised = (is_unaliased(self) || is_unaliased(other)) && self.origin != other.origin;
        (self.is_written || other.is_written)
            && (is_promised
                || (self.is_scoped || other.is_scoped) && self.source != other.source
                || self.is_apart(other, module))
    }
}

/// Type-based alias analysis by struct paths, as the Language Reference describes it. `{base, access, offset}` may
/// alias another tag if the path from one's base to its scalar passes through the other's base at the other's offset.
fn have_other_types(module: &Module, one: MetaId, other: MetaId) -> bool {
    let item = |node: MetaId, index: usize| module.metadata[node].fields.get(index).map(|field| &field.1);
    let node = |of: MetaId, index: usize| if let Meta::Node(id) = item(of, index)? { Some(*id) } else { None };
    let number = |of: MetaId, index: usize| item(of, index).and_then(|own| module.number(own)).unwrap_or(0);
    // A type is a name, and then members with their offsets. A scalar's one member is its parent.
    let inward = |&(ty, offset): &(MetaId, u64)| {
        let members = (1..module.metadata[ty].fields.len()).step_by(2);
        let index = members.take_while(|&index| number(ty, index + 1) <= offset).last()?;
        Some((node(ty, index)?, offset - number(ty, index + 1)))
    };
    let path = |tag: MetaId| {
        let base = node(tag, 0).filter(|&base| matches!(item(base, 0), Some(Meta::Text(_))))?;
        Some(Vec::from_iter(std::iter::successors(Some((base, number(tag, 2))), inward).take(MAX_NESTING as usize)))
    };
    let (Some(one), Some(other)) = (path(one), path(other)) else { return false };
    let meets = |outer: &[(MetaId, u64)], inner: &[(MetaId, u64)]| outer.contains(&inner[0]);
    one.last().map(|root| root.0) == other.last().map(|root| root.0) && !meets(&one, &other) && !meets(&other, &one)
}
