//! Reads attributes.
//!
//! Nothing marks the end of a list of attributes, so each list stops at the first word that starts something else.

use std::sync::Arc;

use super::constants::is_value_word;
use super::lexer::{Token, unescape};
use super::parser::{Parser, show};
use super::types::is_type_word;
use crate::diagnostic::{Fault, Result};
use crate::ir::*;
use crate::requests::Kind;

impl Parser<'_> {
    /// The attributes of a parameter, an argument or a result. A calling convention is read with the last.
    pub fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            let word = self.word();
            if self.token == Token::String {
                attributes.is_grid_constant |= self.string_attribute()?.0 == "nvvm.grid_constant";
                continue;
            }
            if word.is_empty() || is_type_word(word) || is_value_word(word) {
                return Ok(attributes);
            }
            if word == "addrspace" {
                self.address_space()?;
                continue;
            }
            self.take_request(Kind::Attribute);
            match word {
                "signext" => attributes.extension = Some(Extension::Sign),
                "zeroext" => attributes.extension = Some(Extension::Zero),
                "align" => attributes.align_log2 = Some(self.alignment()?.ilog2() as u8),
                "noalias" => attributes.is_unaliased = true,
                "readonly" => attributes.is_read_only = true,
                "ptx_kernel" => attributes.is_kernel = true,
                "range" => attributes.below = self.range()?,
                "cc" => drop(self.number::<u32>()?),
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
                    let (key, value) = self.string_attribute()?;
                    signature.attributes.add(key, value);
                }
                Token::Word if !stops(self.word()) => {
                    let word = self.word();
                    let traits = match word {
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
                        "hot" => Traits::HOT,
                        "nomerge" | "noduplicate" => Traits::KEEP_CALL,
                        "nooutline" => Traits::NO_OUTLINE,

                        "nonlazybind" => Traits::BIND_NOW,
                        _ => Traits::empty(),
                    };
                    signature.attributes.traits |= traits;
                    if traits.is_empty() {
                        signature.attributes.add(word.into(), String::new());
                    }
                    self.take_request(Kind::Attribute);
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
            resolve(&mut global.signature);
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
        let (offset, key) = (self.offset(), self.advance());
        let value = if self.eat(b'=') { self.take(Token::String, "a string")? } else { b"" };
        self.request(Kind::Attribute, key, value, offset);
        Ok([key, value].map(|text| show(&unescape(text)).into_owned()).into())
    }
}
