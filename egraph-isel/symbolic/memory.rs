//! Memory as the stores that have been made to it, byte by byte.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::term::{FALSE, Kind, Term, Terms};

/// One byte of a term, which is cut out only if it is read apart from its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    pub whole: Term,
    pub index: u8,
    /// The bits that may be anything, and the condition under which all may.
    pub undefined: u8,
    pub poison: Term,
}

impl Byte {
    pub fn of(term: Term) -> Self {
        Self { whole: term, index: 0, undefined: 0, poison: FALSE }
    }

    pub fn term(&self, terms: &Terms) -> Term {
        terms.extract(self.whole, 8 * u32::from(self.index), 8)
    }

    pub fn is_same(&self, other: &Self, terms: &Terms) -> bool {
        (self.whole, self.index) == (other.whole, other.index) || self.term(terms) == other.term(terms)
    }
}

/// In the order of memory.
pub fn bytes_of(whole: Term, big_endian: bool) -> impl Iterator<Item = Byte> {
    let count = (whole.bits / 8) as u8;
    (0..count).map(move |place| Byte { index: if big_endian { count - 1 - place } else { place }, ..Byte::of(whole) })
}

pub fn join_bytes(terms: &Terms, bytes: &[Byte], big_endian: bool) -> Term {
    let mut ordered: SmallVec<[&Byte; 16]> = bytes.iter().collect();
    if big_endian {
        ordered.reverse();
    }
    let runs = ordered.chunk_by(|low, high| low.whole == high.whole && low.index + 1 == high.index);
    let field = |run: &[&Byte]| terms.extract(run[0].whole, 8 * u32::from(run[0].index), 8 * run.len() as u32);
    terms.concat(&runs.map(field).collect::<SmallVec<[Term; 8]>>())
}

/// Successive stores at constant distances from one base.
#[derive(Clone)]
pub struct Group {
    pub base: Term,
    pub bytes: BTreeMap<u64, Byte>,
}

#[derive(Clone, Default)]
pub struct Memory {
    /// The oldest comes first. An address is in only one of them.
    pub groups: Vec<Group>,
}

impl Memory {
    pub fn store(&mut self, address: Term, byte: Byte) {
        let (base, offset) = (address.base(), address.offset as u64);
        if self.groups.last().is_none_or(|last| last.base != base) {
            self.groups.push(Group { base, bytes: BTreeMap::new() });
        }
        let (last, older) = self.groups.split_last_mut().expect("it has a group");
        last.bytes.insert(offset, byte);
        older.iter_mut().filter(|group| group.base == base).for_each(|group| _ = group.bytes.remove(&offset));
    }

    /// Each address with its byte, the oldest first.
    pub fn stores(&self) -> impl Iterator<Item = (Term, &Byte)> {
        let groups = self.groups.iter();
        groups.flat_map(|group| group.bytes.iter().map(|(&offset, byte)| (group.base.plus(offset.into()), byte)))
    }

    /// `is_apart` says that another address is known to differ, and `before` gives the byte if no store has reached it.
    pub fn load(
        &self,
        terms: &Terms,
        address: Term,
        is_apart: impl Fn(Term) -> bool,
        before: impl FnOnce() -> Byte,
    ) -> Byte {
        let (base, offset) = (address.base(), address.offset as u64);
        let own = |group: &Group| group.bytes.get(&offset).filter(|_| group.base == base).copied();
        let found = self.groups.iter().enumerate().rev().find_map(|(index, group)| Some((index + 1, own(group)?)));
        let (start, bottom) = found.unwrap_or_else(|| (0, before()));
        let others = self.groups[start..].iter().filter(|group| group.base != base);
        let stores = others.flat_map(|group| group.bytes.iter().map(|(&at, byte)| (group.base.plus(at.into()), byte)));
        let mut rivals: Vec<(Term, &Byte)> = stores.filter(|store| !is_apart(store.0)).collect();
        if rivals.is_empty() {
            return bottom;
        }
        rivals.chunk_by_mut(|one, other| one.0.node == other.0.node).for_each(|run| run.sort_by_key(|store| store.0));
        // The bits that a store of poison has are one of the values that poison stands for.
        let overlay = |below, (at, byte): (Term, &Byte)| {
            terms.apply(Kind::Select, 8, &[terms.apply(Kind::Eq, 1, &[address, at]), byte.term(terms), below])
        };
        Byte::of(terms.apply(Kind::Forwarded, 8, &[rivals.into_iter().fold(bottom.term(terms), overlay)]))
    }
}
