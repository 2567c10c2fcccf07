//! The sizes and alignments of types, and the offsets of their members.

use super::{Type, TypeId, Types};

/// No object is larger, so sums and products of sizes stay far from overflow.
pub const MAX_OBJECT_BYTES: u64 = 1 << 62;

/// What a target decides about memory.
#[derive(Clone, Copy, Debug)]
pub struct DataModel {
    pub pointer_bits: u32,
    pub big_endian: bool,
    /// The alignment of the widest integers, in bytes.
    pub max_int_align: u64,
    /// A bit for each address space whose pointers may take 32 bits of memory, and for each where they do.
    pub shortenable_spaces: u32,
    pub short_spaces: u32,
}

impl DataModel {
    pub fn new(pointer_bits: u32, big_endian: bool, max_int_align: u64) -> Self {
        Self { pointer_bits, big_endian, max_int_align, shortenable_spaces: 0, short_spaces: 0 }
    }

    /// The low `size` bytes of a number, as memory holds them.
    pub fn bytes_of(self, value: &num_bigint::BigUint, size: usize) -> Vec<u8> {
        let mut bytes = value.to_bytes_le();
        bytes.resize(size, 0);
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    /// The number that up to eight bytes of memory hold.
    pub fn number_in(self, bytes: &[u8]) -> u64 {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }
}

#[derive(Clone, Default)]
struct Shape {
    size: u64,
    align: u64,
    offsets: Vec<u64>,
}

pub struct Layout<'m> {
    pub model: DataModel,
    pub types: &'m Types,
    shapes: Vec<Shape>,
}

impl<'m> Layout<'m> {
    /// The reader has refused types that contain themselves or nest too deeply.
    pub fn new(types: &'m Types, model: DataModel) -> Self {
        let mut layout = Self { model, types, shapes: vec![Shape::default(); types.ids().len()] };
        types.ids().for_each(|ty| layout.measure(ty));
        layout
    }

    /// The distance between the elements of an array. It saturates at [`MAX_OBJECT_BYTES`].
    pub fn size(&self, ty: TypeId) -> u64 {
        self.shapes[ty].size
    }

    pub fn align(&self, ty: TypeId) -> u64 {
        self.shapes[ty].align
    }

    /// The width of a scalar or a vector; 0 for other types.
    pub fn bits(&self, ty: TypeId) -> u32 {
        match self.types[ty] {
            Type::Int(bits) => bits,
            Type::Float(kind) => kind.bits(),
            Type::Pointer(_) => self.model.pointer_bits,
            Type::Vector(lanes, lane) => lanes * self.bits(lane),
            _ => 0,
        }
    }

    /// The same in memory, where a short pointer is narrower than in a register.
    pub fn stored_bits(&self, ty: TypeId) -> u32 {
        match self.types[ty] {
            Type::Pointer(space) if self.model.short_spaces.unbounded_shr(space) & 1 != 0 => 32,
            _ => self.bits(ty),
        }
    }

    /// The members of an aggregate or a vector of whole bytes, with their offsets.
    pub fn members(&self, ty: TypeId) -> impl Iterator<Item = (u64, TypeId)> {
        (0..self.types.member_count(ty).unwrap_or(0))
            .filter_map(move |index| Some((self.offset(ty, index), self.types.member(ty, index)?)))
    }

    pub fn offset(&self, ty: TypeId, index: u64) -> u64 {
        match self.types[ty] {
            Type::Array(_, element) => index.wrapping_mul(self.size(element)),
            Type::Vector(_, lane) => index.wrapping_mul(u64::from(self.bits(lane) / 8)),
            _ => self.shapes[ty].offsets[index as usize],
        }
    }

    fn measure(&mut self, ty: TypeId) {
        if self.shapes[ty].align != 0 {
            return;
        }
        let bytes = u64::from(self.stored_bits(ty).div_ceil(8));
        let mut shape = Shape { size: bytes, align: bytes.next_power_of_two(), offsets: Vec::new() };
        match &self.types[ty] {
            Type::Int(_) => shape.align = shape.align.min(self.model.max_int_align),
            &Type::Array(length, element) => {
                self.measure(element);
                shape.size = self.size(element).saturating_mul(length).min(MAX_OBJECT_BYTES);
                shape.align = self.align(element);
            }
            Type::Struct { fields, packed } => {
                for &field in fields {
                    self.measure(field);
                    let align = if *packed { 1 } else { self.align(field) };
                    let offset = shape.size.next_multiple_of(align);
                    shape.offsets.push(offset);
                    shape.size = (offset + self.size(field)).min(MAX_OBJECT_BYTES);
                    shape.align = shape.align.max(align);
                }
            }
            _ => {}
        }
        shape.size = shape.size.next_multiple_of(shape.align);
        self.shapes[ty] = shape;
    }
}
