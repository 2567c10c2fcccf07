//! Reads attributes.
//!
//! Nothing marks the end of a list of attributes, so each list stops at the first word that starts something else.

use std::sync::Arc;

use super::body::read_value;
use super::keywords::is_value_word;
use super::prelude::*;
use super::types::{is_type_word, read_address_space, value_type};
use crate::ir::{Attributes, Extension, GlobalKind, Opcode, ParamAttributes, Signature, Traits, Value};

/// The attributes of a parameter, an argument or a result. A calling convention is read with the last.
pub fn param_attributes(parser: &mut Parser) -> Result<ParamAttributes> {
    let mut attributes = ParamAttributes::default();
    loop {
        let word = parser.word();
        if parser.token == Token::String {
            attributes.is_grid_constant |= string_attribute(parser)?.0 == "nvvm.grid_constant";
            continue;
        }
        if word.is_empty() || is_type_word(word) || is_value_word(word) {
            return Ok(attributes);
        }
        if word == "addrspace" {
            read_address_space(parser)?;
            continue;
        }
        parser.take_request(RequestKind::Attribute);
        match word {
            "signext" => attributes.extension = Some(Extension::Sign),
            "zeroext" => attributes.extension = Some(Extension::Zero),
            "align" => attributes.align_log2 = Some(read_alignment(parser)?.ilog2() as u8),
            "noalias" => attributes.is_unaliased = true,
            "readonly" => attributes.is_read_only = true,
            "ptx_kernel" => attributes.is_kernel = true,
            "preserve_mostcc" => attributes.preserves_most = true,
            "range" => read_range(parser, &mut attributes)?,
            "nonnull" => attributes.is_non_null = true,
            "cc" => drop(parser.number::<u32>()?),
            "byval" => {
                parser.expect(b'(')?;
                attributes.by_value = Some(value_type(parser)?);
                parser.expect(b')')?;
            }
            _ => parser.skip_group()?,
        }
    }
}

/// `(TYPE start, end)`
fn read_range(parser: &mut Parser, attributes: &mut ParamAttributes) -> Result<()> {
    parser.expect(b'(')?;
    let ty = value_type(parser)?;
    let start = read_value(parser, ty)?;
    parser.expect(b',')?;
    let end = read_value(parser, ty)?;
    parser.expect(b')')?;
    let range = parser.module.integer(start).zip(parser.module.integer(end));
    attributes.below = range.filter(|(start, end)| start < end).map(|range| range.1);
    if let (Value::Const(start), Value::Const(end)) = (start, end) {
        attributes.range = Some([start, end]);
    }
    Ok(())
}

/// The number after `align`.
pub fn read_alignment(parser: &mut Parser) -> Result<u64> {
    let offset = parser.offset();
    let align: u64 = parser.number()?;
    if align.is_power_of_two() && align <= 1 << 32 {
        Ok(align)
    } else {
        Err(Fault::at(offset, "an alignment must be a power of two, up to 2^32"))
    }
}

/// The attributes of a function or a call, up to a word for which `stops` holds.
pub fn function_attributes(parser: &mut Parser, signature: &mut Signature, stops: fn(&str) -> bool) -> Result<()> {
    loop {
        match parser.token {
            Token::AttributeGroup => signature.groups.push(group_number(parser)?),
            Token::String => {
                let (key, value) = string_attribute(parser)?;
                signature.attributes.add(key, value);
            }
            Token::Word if !stops(parser.word()) => {
                let word = parser.word();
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
                parser.take_request(RequestKind::Attribute);
                parser.skip_group()?;
                if parser.eat(b'=') {
                    parser.advance();
                }
            }
            _ => return Ok(()),
        }
    }
}

/// `attributes #N = { ... }`, after its first word.
pub fn attribute_group(parser: &mut Parser) -> Result<()> {
    let number = group_number(parser)?;
    parser.expect(b'=')?;
    parser.expect(b'{')?;
    let mut signature = Signature::default();
    function_attributes(parser, &mut signature, |_| false)?;
    parser.attribute_groups.insert(number, signature.attributes);
    parser.expect(b'}')
}

/// Merges the groups, which stand at the end of a file, into the functions and calls that name them.
pub fn resolve_attribute_groups(parser: &mut Parser) {
    let resolve = |signature: &mut Signature| {
        let Attributes { traits, strings } = &mut signature.attributes;
        for group in signature.groups.drain(..).filter_map(|number| parser.attribute_groups.get(&number)) {
            *traits |= group.traits;
            match (&mut *strings, &group.strings) {
                (Some(own), Some(shared)) => Arc::make_mut(own).extend(shared.iter().cloned()),
                (None, shared) => strings.clone_from(shared),
                (Some(_), None) => {}
            }
        }
    };
    for global in &mut parser.module.globals {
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

fn group_number(parser: &mut Parser) -> Result<u32> {
    let offset = parser.offset();
    let digits = &parser.take(Token::AttributeGroup, "an attribute group")?[1..];
    show(digits).parse().map_err(|_| Fault::at(offset, "this number is out of range"))
}

fn string_attribute(parser: &mut Parser) -> Result<(String, String)> {
    let (offset, key) = (parser.offset(), parser.advance());
    let value = if parser.eat(b'=') { parser.take(Token::String, "a string")? } else { b"" };
    parser.request(RequestKind::Attribute, key, value, offset);
    Ok([key, value].map(|text| show(&unescape(text)).into_owned()).into())
}
