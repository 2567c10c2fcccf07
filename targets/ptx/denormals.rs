//! Flushing denormal `float`s to zero, which PTX asks for on each instruction.

use crate::ir::Attributes;

/// The instructions that take `.ftz`, without those that only change a sign and so must not flush.
const FLUSHING: [&str; 16] = [
    "add", "sub", "mul", "fma", "div", "rcp", "sqrt", "rsqrt", "min", "max", "setp", "cvt", "sin", "cos", "lg2", "ex2",
];

#[derive(Clone, Copy)]
pub struct Denormals {
    are_flushed: bool,
    spares_division: bool,
}

pub fn flushes_denormals(attributes: &Attributes) -> bool {
    let mode = attributes.get("denormal-fp-math-f32").or(attributes.get("denormal-fp-math"));
    mode.is_some_and(|mode| mode.starts_with("preserve-sign"))
}

impl Denormals {
    pub fn of(attributes: &Attributes, spares_division: bool) -> Self {
        Self { are_flushed: flushes_denormals(attributes), spares_division }
    }

    /// The text of one instruction under this mode.
    pub fn apply(self, mut text: String) -> String {
        let opcode = text.split(' ').next().unwrap_or_default();
        let stem = opcode.split('.').next().unwrap_or_default();
        let is_spared = self.spares_division && ["div", "rcp"].contains(&stem);
        if self.are_flushed && FLUSHING.contains(&stem) && opcode.contains(".f32") && !is_spared {
            // It stands before the types, of which a conversion has two.
            let types = opcode.rmatch_indices('.').nth(usize::from(stem == "cvt"));
            text.insert_str(types.map_or(opcode.len(), |dot| dot.0), ".ftz");
        }
        text
    }
}
