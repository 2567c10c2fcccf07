//! The values of the IR.

use std::rc::Rc;

use crate::ir::{GlobalId, Layout, LocalId, TypeId};
use crate::support::BlockId;
use crate::symbolic::{FALSE, Term, mask};

/// The most scalars that one value may have.
const MOST_LEAVES: usize = 1024;

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Global(GlobalId),
    Label(GlobalId, BlockId),
    /// What an `alloca` has made after running so many times, or a parameter that is passed by value.
    Local(LocalId, u32),
    /// The registers that a variadic function saves, or the frame that a naked one manages itself.
    Frame,
    /// What a parameter or a result with `noalias` points to. It may be any other object.
    Unaliased(LocalId),
}

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub term: Term,
    /// When it is poison, and the bits that are undefined in any case.
    pub poison: Term,
    pub undefined: u128,
    /// What a pointer is derived from.
    pub origin: Option<Object>,
}

/// The scalars of an aggregate or a vector, in order.
pub type Value = Rc<[Scalar]>;

impl From<Term> for Scalar {
    fn from(term: Term) -> Self {
        Self { term, poison: FALSE, undefined: 0, origin: None }
    }
}

impl Scalar {
    pub fn undefined(bits: u32) -> Self {
        Self { undefined: mask(bits), ..Term::constant(bits, 0).into() }
    }

    pub fn bits(&self) -> u32 {
        self.term.bits
    }
}

/// The type and the offset of each scalar. `None` if there are too many.
pub fn leaves(layout: &Layout, ty: TypeId) -> Option<Vec<(u64, TypeId)>> {
    let (mut pending, mut leaves) = (vec![(0, ty)], Vec::new());
    while let Some((start, ty)) = pending.pop() {
        match layout.types.member_count(ty) {
            Some(count) if count as usize + leaves.len() + pending.len() > MOST_LEAVES => return None,
            Some(_) => {
                pending.extend(Vec::from_iter(layout.members(ty).map(|own| (start + own.0, own.1))).into_iter().rev())
            }
            None => leaves.extend((layout.bits(ty) > 0).then_some((start, ty))),
        }
    }
    Some(leaves)
}
