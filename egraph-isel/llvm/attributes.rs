//! Reads the attributes that change code and skips the rest.
//!
//! Nothing marks the end of a list of attributes, so each list stops at the first word that starts something else.

use std::sync::Arc;

use super::constants::is_value_word;
use super::lexer::Token;
use super::parser::{Parser, show};
use super::types::is_type_word;
use crate::diagnostic::{Fault, Result};
use crate::ir::*;

/// Attributes and conventions that change how a call is made, and so cannot be skipped.
const UNSUPPORTED: [&str; 12] = [
    "inalloca",
    "preallocated",
    "swiftself",
    "swifterror",
    "swiftasync",
    "nest",
    "ghccc",
    "swiftcc",
    "swifttailcc",
    "preserve_mostcc",
    "preserve_allcc",
    "preserve_nonecc",
];

impl Parser<'_> {
    /// The attributes of a parameter, an argument or a result. A calling convention is read with the last.
    pub fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            let word = self.word();
            if self.token == Token::String {
                self.string_attribute()?;
                continue;
            }
            if word.is_empty() || is_type_word(word) || is_value_word(word) {
                return Ok(attributes);
            }
            if UNSUPPORTED.contains(&word) {
                return Err(self.fault(format!("`{word}` is not supported")));
            }
            self.advance();
            match word {
                "signext" => attributes.extension = Some(Extension::Sign),
                "zeroext" => attributes.extension = Some(Extension::Zero),
                "align" => attributes.align_log2 = Some(self.alignment()?.ilog2() as u8),
                "noalias" => attributes.is_unaliased = true,
                "readonly" => attributes.is_read_only = true,
                "ptx_kernel" => attributes.is_kernel = true,
                "range" => attributes.below = self.range()?,
                "cc" => return Err(self.fault("numbered calling conventions are not supported")),
                "byval" => {
                    self.expect(b'(')?;
                    attributes.by_value = Some(self.value_type()?);
                    self.expect(b')')?;
                }
                _ => self.skip_group()?,
            }
        }
    }

    /// The end of `(TYPE start, end)`, if the range does not wrap.
    fn range(&mut self) -> Result<Option<u64>> {
        self.expect(b'(')?;
        let ty = self.value_type()?;
        let start = self.value(ty)?;
        self.expect(b',')?;
        let end = self.value(ty)?;
        self.expect(b')')?;
        Ok(self
            .module
            .integer(start)
            .zip(self.module.integer(end))
            .filter(|(start, end)| start < end)
            .map(|range| range.1))
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u64> {
        let offset = self.offset();
        let align: u64 = self.number()?;
        if align.is_power_of_two() && align <= 1 << 32 {
            Ok(align)
        } else {
            Err(Fault::at(offset, "an alignment must be a power of two, up to 2^32"))
        }
    }

    /// The attributes of a function or a call, up to a word for which `stops` holds.
    pub fn function_attributes(&mut self, signature: &mut Signature, stops: fn(&str) -> bool) -> Result<()> {
        loop {
            match self.token {
                Token::AttributeGroup => signature.groups.push(self.group_number()?),
                Token::String => {
                    let pair = self.string_attribute()?;
                    Arc::make_mut(signature.attributes.strings.get_or_insert_default()).push(pair);
                }
                Token::Word if !stops(self.word()) => {
                    signature.attributes.traits |= match self.word() {
                        "optsize" => Traits::OPTIMISE_SIZE,
                        "minsize" => Traits::MINIMISE_SIZE | Traits::OPTIMISE_SIZE,
                        "noreturn" => Traits::NO_RETURN,
                        "cold" => Traits::COLD,
                        "returns_twice" => Traits::RETURNS_TWICE,
                        "naked" => Traits::NAKED,
                        "ssp" => Traits::PROTECT_BUFFERS,
                        "sspstrong" => Traits::PROTECT_OBJECTS,
                        "sspreq" => Traits::PROTECT_ALWAYS,
                        "noimplicitfloat" => Traits::NO_IMPLICIT_FLOAT,
                        "nounwind" => Traits::NO_UNWIND,
                        "uwtable" => Traits::UNWIND_TABLE,
                        _ => Traits::empty(),
                    };
                    self.advance();
                    self.skip_group()?;
                    if self.eat(b'=') {
                        self.advance();
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// `attributes #N = { ... }`, after its first word.
    pub fn attribute_group(&mut self) -> Result<()> {
        let number = self.group_number()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let mut signature = Signature::default();
        self.function_attributes(&mut signature, |_| false)?;
        self.attribute_groups.insert(number, signature.attributes);
        self.expect(b'}')
    }

    /// Merges the groups, which stand at the end of a file, into the functions and calls that name them.
    pub fn resolve_attribute_groups(&mut self) {
        let resolve = |signature: &mut Signature| {
            let Attributes { traits, strings } = &mut signature.attributes;
            for group in signature.groups.drain(..).filter_map(|number| self.attribute_groups.get(&number)) {
                *traits |= group.traits;
                match (&mut *strings, &group.strings) {
                    (Some(own), Some(shared)) => Arc::make_mut(own).extend(shared.iter().cloned()),
                    (None, shared) => strings.clone_from(shared),
                    (Some(_), None) => {}
                }
            }
        };
        for global in &mut self.module.globals {
            let GlobalKind::Function(function) = &mut global.kind else { continue };
            resolve(&mut function.signature);
            for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
                if let Opcode::Call(_, signature) = &mut inst.opcode {
                    resolve(signature);
                }
            }
        }
    }

    fn group_number(&mut self) -> Result<u32> {
        let offset = self.offset();
        let digits = &self.take(Token::AttributeGroup, "an attribute group")?[1..];
        show(digits).parse().map_err(|_| Fault::at(offset, "this number is out of range"))
    }

    fn string_attribute(&mut self) -> Result<(String, String)> {
        Ok((self.string()?, if self.eat(b'=') { self.string()? } else { String::new() }))
    }
}
