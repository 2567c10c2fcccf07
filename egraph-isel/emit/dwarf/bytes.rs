//! Takes what `gimli` writes, with its relocations, as chunks.

use gimli::write::{EndianVec, RelocateWriter, Relocation, RelocationTarget, Writer};
use gimli::{RunTimeEndian, SectionId};

use crate::emit::prelude::*;

#[derive(Clone)]
pub struct Bytes {
    writer: EndianVec<RunTimeEndian>,
    relocations: Vec<Relocation>,
}

/// What `gimli`'s symbols stand for.
#[derive(Default)]
pub struct Anchors(indexmap::IndexSet<Anchor<'static>, fxhash::FxBuildHasher>);

impl Anchors {
    pub fn address(&mut self, anchor: Anchor<'static>) -> gimli::write::Address {
        self.displaced(anchor, 0)
    }

    pub fn get(&self, symbol: usize) -> Anchor<'static> {
        self.0[symbol]
    }

    pub fn displaced(&mut self, anchor: Anchor<'static>, addend: i64) -> gimli::write::Address {
        gimli::write::Address::Symbol { symbol: self.0.insert_full(anchor).0, addend }
    }
}

impl RelocateWriter for Bytes {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.writer
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.writer
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Bytes {
    pub fn new(model: &ir::DataModel) -> Self {
        let order = if model.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        Self { writer: EndianVec::new(order), relocations: Vec::new() }
    }

    pub fn contents(&self) -> &[u8] {
        self.writer.slice()
    }

    /// No byte that is relocated may move.
    pub fn replace(&mut self, contents: &[u8]) {
        self.writer.take();
        self.writer.write(contents).expect("a vector grows");
    }

    pub fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    pub fn is_empty(&self) -> bool {
        self.writer.slice().is_empty()
    }

    /// `start` names the first byte, and `section` that of another section. Only unwind tables hold distances.
    pub fn chunks(
        &self,
        start: Anchor<'static>,
        anchors: &Anchors,
        section: impl Fn(SectionId) -> Option<Anchor<'static>>,
    ) -> Vec<Chunk> {
        let (bytes, mut relocations, mut chunks, mut done) =
            (self.writer.slice(), self.relocations.clone(), Vec::new(), 0);
        relocations.sort_by_key(|relocation| relocation.offset);
        for Relocation { offset: at, size, target, addend, eh_pe } in relocations {
            let plus = match target {
                RelocationTarget::Symbol(index) => Some(anchors.0[index]),
                RelocationTarget::Section(id) => section(id),
            };
            let (minus, offset) = if eh_pe.is_some() { (Some(start), addend - at as i64) } else { (None, addend) };
            let value = Address { plus, minus, offset, ..Address::default() };
            chunks.extend([Chunk::Bytes(bytes[done..at].into()), Chunk::Address { bytes: size, value }]);
            done = at + usize::from(size);
        }
        chunks.push(Chunk::Bytes(bytes[done..].into()));
        chunks
    }
}

pub fn encoding(model: &ir::DataModel, version: u16) -> gimli::Encoding {
    gimli::Encoding { address_size: model.pointer_bits as u8 / 8, format: gimli::Format::Dwarf32, version }
}

pub fn unwritable(error: gimli::write::Error) -> Fault {
    Fault::nowhere(format!("DWARF cannot describe this module: {error}"))
}
