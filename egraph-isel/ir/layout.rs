//! The sizes and alignments of types, and the offsets of their members.

use super::types::{Type, TypeId, Types};
use crate::support::{Fault, MAX_OBJECT_BYTES, Result};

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

/// One entry, such as `p3:32:32`: its letter, the number after that, and the next.
struct Entry<'t> {
    text: &'t str,
    letter: char,
    number: u32,
    value: u32,
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let letter = text.chars().next()?;
    let mut fields = text[letter.len_utf8()..].split(':').map(|field| field.parse().unwrap_or(0));
    Some(Entry { text, letter, number: fields.next()?, value: fields.next().unwrap_or(0) })
}

impl DataModel {
    /// The target's model with what the layout may choose: the alignment of wide integers, and short pointers.
    pub fn with_layout(mut self, layout: &str, types: &Types) -> Result<Self> {
        let entries: Vec<Entry<'_>> = layout.split('-').filter_map(entry).collect();
        let wide = entries.iter().filter(|entry| entry.letter == 'i' && entry.number >= 64 && entry.value >= 8);
        if let Some(widest) = wide.max_by_key(|entry| entry.number) {
            self.max_int_align = u64::from(widest.value / 8).next_power_of_two();
        }
        for &Entry { text, letter, number, value } in &entries {
            let natural = u64::from(number.max(8)).next_power_of_two();
            let agrees = match letter {
                'e' | 'E' => self.big_endian == (letter == 'E'),
                'p' if value == 32 && self.shortenable_spaces.unbounded_shr(number) & 1 != 0 => {
                    self.short_spaces |= 1 << number;
                    true
                }
                'p' => value == self.pointer_bits || types.ids().all(|ty| types[ty] != Type::Pointer(number)),
                'i' => u64::from(value) == natural.min(8 * self.max_int_align),
                'f' | 'v' => u64::from(value) == natural,
                'a' => value <= 8,
                // The spaces of code, variables and the stack, which are 0 on all targets.
                'P' | 'G' | 'A' => number == 0,
                // Mangling, native widths, and the alignment of the stack and of code change no size or offset.
                'm' | 'n' | 'S' | 'F' => true,
                _ => false,
            };
            if !agrees {
                return Err(Fault::nowhere(format!("the data layout has `{text}`, which this target does not")));
            }
        }
        Ok(self)
    }
}
