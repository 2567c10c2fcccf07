//! Reads types.

use super::names::require_defined;
use super::prelude::*;
use crate::ir::FloatKind;
use crate::support::{MAX_NESTING, MAX_WIDTH};

const FOREIGN_TYPES: [&str; 7] = ["x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "token", "label", "target"];

/// Whether a type starts with this keyword.
pub fn is_type_word(word: &str) -> bool {
    let is_float = FloatKind::NAMES.iter().any(|named| named.0 == word);
    let is_known = matches!(word, "void" | "ptr" | "metadata") || int_digits(word).is_some() || is_float;
    is_known || FOREIGN_TYPES.contains(&word)
}

fn int_digits(word: &str) -> Option<&str> {
    word.strip_prefix('i').filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Any type, including `void` and the type of a function.
pub fn any_type(parser: &mut Parser) -> Result<TypeId> {
    let result = parser.nested(plain_type)?;
    if parser.at(b'*') {
        return Err(parser.fault("typed pointers are not supported").help("use clang 16 or later, which writes `ptr`"));
    }
    if !parser.eat(b'(') {
        return Ok(result);
    }
    let params = parser.nested(|parser| {
        parser.list(b')', |parser| if eat_ellipsis(parser) { Ok(None) } else { value_type(parser).map(Some) })
    })?;
    let variadic = params.contains(&None);
    Ok(parser.module.types.intern(Type::Function { result, params: params.into_iter().flatten().collect(), variadic }))
}

/// A type that a value can have.
pub fn value_type(parser: &mut Parser) -> Result<TypeId> {
    let offset = parser.offset();
    let ty = any_type(parser)?;
    if matches!(parser.module.types[ty], Type::Void | Type::Function { .. }) {
        return Err(Fault::at(offset, format!("no value can have the type `{}`", parser.module.types.show(ty))));
    }
    Ok(ty)
}

pub fn eat_ellipsis(parser: &mut Parser) -> bool {
    (parser.token == Token::Ellipsis).then(|| parser.advance()).is_some()
}

pub fn read_address_space(parser: &mut Parser) -> Result<u32> {
    if !parser.eat_word("addrspace") {
        return Ok(0);
    }
    parser.expect(b'(')?;
    let space = parser.number()?;
    parser.expect(b')')?;
    Ok(space)
}

/// `%name = type ...`
pub fn type_definition(parser: &mut Parser) -> Result<()> {
    let offset = parser.offset();
    let name = parser.name(Token::Local, "a type's name")?;
    parser.expect(b'=')?;
    parser.expect_word("type")?;
    let id = named_type(parser, name.clone(), offset);
    if parser.named_types.insert(name.clone(), Mention { id, offset, defined: true }).is_some_and(|old| old.defined) {
        return Err(Fault::at(offset, format!("the type `%{}` is defined twice", show(&name))));
    }
    if !parser.eat_word("opaque") {
        let body = value_type(parser)?;
        if !matches!(parser.module.types[body], Type::Struct { .. }) {
            return Err(Fault::at(offset, "only a struct can be given a name"));
        }
        parser.module.types.define(id, parser.module.types[body].clone());
    }
    Ok(())
}

/// Refuses named types that are missing, contain themselves or nest too deeply.
pub fn check_named_types(parser: &Parser) -> Result<()> {
    require_defined(&parser.named_types, "the type `%")?;
    let mut named: Vec<_> = parser.named_types.iter().collect();
    named.sort_by_key(|(_, mention)| mention.offset);
    let mut depths = vec![None; parser.module.types.ids().len()];
    for (name, mention) in named {
        if nesting(&parser.module.types, mention.id, MAX_NESTING, &mut depths).is_none() {
            let message =
                format!("the type `%{}` contains itself, or nests deeper than {MAX_NESTING} levels", show(name));
            return Err(Fault::at(mention.offset, message));
        }
    }
    Ok(())
}

fn named_type(parser: &mut Parser, name: Name<'_>, offset: u32) -> TypeId {
    if let Some(mention) = parser.named_types.get(name.as_ref()) {
        return mention.id;
    }
    let id = parser.module.types.declare(show(&name).into_owned());
    parser.named_types.insert(name.into_owned().into(), Mention { id, offset, defined: false });
    id
}

fn plain_type(parser: &mut Parser) -> Result<TypeId> {
    let (offset, token) = (parser.offset(), parser.token);
    let ty = match token {
        Token::Local => {
            let name = parser.name(Token::Local, "a type")?;
            return Ok(named_type(parser, name, offset));
        }
        Token::Word => return keyword_type(parser),
        _ if parser.eat(b'{') => Type::Struct { fields: parser.list(b'}', value_type)?.into(), packed: false },
        _ if parser.eat(b'[') => {
            let length = parser.number()?;
            parser.expect_word("x")?;
            let element = value_type(parser)?;
            parser.expect(b']')?;
            Type::Array(length, element)
        }
        _ if parser.eat(b'<') => {
            let ty = if parser.eat(b'{') {
                Type::Struct { fields: parser.list(b'}', value_type)?.into(), packed: true }
            } else {
                vector_type(parser, offset)?
            };
            parser.expect(b'>')?;
            ty
        }
        _ => return Err(parser.expected("a type")),
    };
    Ok(parser.module.types.intern(ty))
}

fn vector_type(parser: &mut Parser, offset: u32) -> Result<Type> {
    if parser.word() == "vscale" {
        return Err(parser.fault("scalable vectors are not supported"));
    }
    let lanes: u32 = parser.number()?;
    parser.expect_word("x")?;
    let lane = value_type(parser)?;
    let bits = match parser.module.types[lane] {
        Type::Int(bits) => bits,
        Type::Float(kind) => kind.bits(),
        Type::Pointer(_) => 64,
        _ => return Err(Fault::at(offset, "the lanes of a vector must be integers, floats or pointers")),
    };
    if !(1..=MAX_WIDTH).contains(&lanes.saturating_mul(bits)) {
        return Err(Fault::at(offset, format!("a vector must hold between 1 and {MAX_WIDTH} bits")));
    }
    Ok(Type::Vector(lanes, lane))
}

fn keyword_type(parser: &mut Parser) -> Result<TypeId> {
    let word = parser.word();
    let id = if let Some(digits) = int_digits(word) {
        let Some(bits) = digits.parse().ok().filter(|bits| (1..=MAX_WIDTH).contains(bits)) else {
            return Err(parser.fault(format!("an integer must have between 1 and {MAX_WIDTH} bits")));
        };
        let types = &mut parser.module.types;
        match parser.small_ints.get_mut(bits as usize) {
            Some(cached) => *cached.get_or_insert_with(|| types.intern(Type::Int(bits))),
            None => types.intern(Type::Int(bits)),
        }
    } else if parser.eat_word("ptr") {
        let space = read_address_space(parser)?;
        return Ok(if space == 0 { Types::POINTER } else { parser.module.types.intern(Type::Pointer(space)) });
    } else if word == "void" {
        Types::VOID
    } else if word == "metadata" {
        parser.module.types.intern(Type::Metadata)
    } else if let Some(&(_, kind)) = FloatKind::NAMES.iter().find(|named| named.0 == word) {
        parser.module.types.intern(Type::Float(kind))
    } else if FOREIGN_TYPES.contains(&word) {
        return Err(parser.fault(format!("the type `{word}` is not supported")));
    } else {
        return Err(parser.expected("a type"));
    };
    parser.advance();
    Ok(id)
}

/// How deep `ty` nests, unless that is more than `room`.
fn nesting(types: &Types, ty: TypeId, room: u32, depths: &mut [Option<u32>]) -> Option<u32> {
    if let Some(depth) = depths[ty] {
        return (depth <= room).then_some(depth);
    }
    let members = match &types[ty] {
        Type::Struct { fields, .. } => fields,
        Type::Array(_, element) => std::slice::from_ref(element),
        _ => &[],
    };
    let deepest = |most: u32, &member| Some(most.max(1 + nesting(types, member, room.checked_sub(1)?, depths)?));
    depths[ty] = members.iter().try_fold(0, deepest);
    depths[ty]
}
