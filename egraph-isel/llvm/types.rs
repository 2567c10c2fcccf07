//! Reads types.

use super::lexer::Token;
use super::parser::{Mention, Parser, require_defined, show};
use super::{MAX_NESTING, MAX_WIDTH};
use crate::diagnostic::{Fault, Result};
use crate::ir::*;

const FOREIGN_TYPES: [&str; 7] = ["x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "token", "label", "target"];

/// Whether a type starts with this keyword.
pub fn is_type_word(word: &str) -> bool {
    matches!(word, "void" | "ptr" | "metadata")
        || int_digits(word).is_some()
        || FloatKind::NAMES.iter().any(|named| named.0 == word)
        || FOREIGN_TYPES.contains(&word)
}

fn int_digits(word: &str) -> Option<&str> {
    word.strip_prefix('i').filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Parser<'_> {
    /// Any type, including `void` and the type of a function.
    pub fn any_type(&mut self) -> Result<TypeId> {
        let result = self.nested(Self::plain_type)?;
        if self.at(b'*') {
            return Err(self
                .fault("typed pointers are not supported")
                .help("use clang 16 or later, which writes `ptr`"));
        }
        if !self.eat(b'(') {
            return Ok(result);
        }
        let params = self.nested(|parser| {
            parser.list(b')', |parser| if parser.eat_ellipsis() { Ok(None) } else { parser.value_type().map(Some) })
        })?;
        let variadic = params.contains(&None);
        Ok(self.module.types.intern(Type::Function {
            result,
            params: params.into_iter().flatten().collect(),
            variadic,
        }))
    }

    /// A type that a value can have.
    pub fn value_type(&mut self) -> Result<TypeId> {
        let offset = self.offset();
        let ty = self.any_type()?;
        if matches!(self.module.types[ty], Type::Void | Type::Function { .. }) {
            return Err(Fault::at(offset, format!("no value can have the type `{}`", self.module.types.show(ty))));
        }
        Ok(ty)
    }

    pub fn eat_ellipsis(&mut self) -> bool {
        (self.token == Token::Ellipsis).then(|| self.advance()).is_some()
    }

    pub fn address_space(&mut self) -> Result<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.expect(b'(')?;
        let space = self.number()?;
        self.expect(b')')?;
        Ok(space)
    }

    /// `%name = type ...`
    pub fn type_definition(&mut self) -> Result<()> {
        let offset = self.offset();
        let name = self.name(Token::Local, "a type's name")?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        let id = self.named_type(name.clone(), offset);
        if self.named_types.insert(name.clone(), Mention { id, offset, defined: true }).is_some_and(|old| old.defined) {
            return Err(Fault::at(offset, format!("the type `%{}` is defined twice", show(&name))));
        }
        if !self.eat_word("opaque") {
            let body = self.value_type()?;
            if !matches!(self.module.types[body], Type::Struct { .. }) {
                return Err(Fault::at(offset, "only a struct can be given a name"));
            }
            self.module.types.define(id, self.module.types[body].clone());
        }
        Ok(())
    }

    /// Refuses named types that are missing, contain themselves or nest too deeply.
    pub fn check_named_types(&self) -> Result<()> {
        require_defined(&self.named_types, "the type `%")?;
        let mut named: Vec<_> = self.named_types.iter().collect();
        named.sort_by_key(|(_, mention)| mention.offset);
        let mut depths = vec![None; self.module.types.ids().len()];
        for (name, mention) in named {
            if nesting(&self.module.types, mention.id, MAX_NESTING, &mut depths).is_none() {
                let message =
                    format!("the type `%{}` contains itself, or nests deeper than {MAX_NESTING} levels", show(name));
                return Err(Fault::at(mention.offset, message));
            }
        }
        Ok(())
    }

    fn named_type(&mut self, name: super::parser::Name<'_>, offset: u32) -> TypeId {
        if let Some(mention) = self.named_types.get(name.as_ref()) {
            return mention.id;
        }
        let id = self.module.types.declare(show(&name).into_owned());
        self.named_types.insert(name.into_owned().into(), Mention { id, offset, defined: false });
        id
    }

    fn plain_type(&mut self) -> Result<TypeId> {
        let (offset, token) = (self.offset(), self.token);
        let ty = match token {
            Token::Local => {
                let name = self.name(Token::Local, "a type")?;
                return Ok(self.named_type(name, offset));
            }
            Token::Word => return self.keyword_type(),
            _ if self.eat(b'{') => Type::Struct { fields: self.list(b'}', Self::value_type)?.into(), packed: false },
            _ if self.eat(b'[') => {
                let length = self.number()?;
                self.expect_word("x")?;
                let element = self.value_type()?;
                self.expect(b']')?;
                Type::Array(length, element)
            }
            _ if self.eat(b'<') => {
                let ty = if self.eat(b'{') {
                    Type::Struct { fields: self.list(b'}', Self::value_type)?.into(), packed: true }
                } else {
                    self.vector_type(offset)?
                };
                self.expect(b'>')?;
                ty
            }
            _ => return Err(self.expected("a type")),
        };
        Ok(self.module.types.intern(ty))
    }

    fn vector_type(&mut self, offset: u32) -> Result<Type> {
        if self.word() == "vscale" {
            return Err(self.fault("scalable vectors are not supported"));
        }
        let lanes: u32 = self.number()?;
        self.expect_word("x")?;
        let lane = self.value_type()?;
        let bits = match self.module.types[lane] {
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

    fn keyword_type(&mut self) -> Result<TypeId> {
        let word = self.word();
        let id = if let Some(digits) = int_digits(word) {
            let Some(bits) = digits.parse().ok().filter(|bits| (1..=MAX_WIDTH).contains(bits)) else {
                return Err(self.fault(format!("an integer must have between 1 and {MAX_WIDTH} bits")));
            };
            let types = &mut self.module.types;
            match self.small_ints.get_mut(bits as usize) {
                Some(cached) => *cached.get_or_insert_with(|| types.intern(Type::Int(bits))),
                None => types.intern(Type::Int(bits)),
            }
        } else if self.eat_word("ptr") {
            let space = self.address_space()?;
            return Ok(if space == 0 { Types::POINTER } else { self.module.types.intern(Type::Pointer(space)) });
        } else if word == "void" {
            Types::VOID
        } else if word == "metadata" {
            self.module.types.intern(Type::Metadata)
        } else if let Some(&(_, kind)) = FloatKind::NAMES.iter().find(|named| named.0 == word) {
            self.module.types.intern(Type::Float(kind))
        } else if FOREIGN_TYPES.contains(&word) {
            return Err(self.fault(format!("the type `{word}` is not supported")));
        } else {
            return Err(self.expected("a type"));
        };
        self.advance();
        Ok(id)
    }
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
