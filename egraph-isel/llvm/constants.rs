//! Reads constants and constant expressions.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::globals::{global_name, mention_global};
use super::keywords::is_expression_word;
use super::prelude::*;
use super::types::value_type;
use crate::ir::{ConstId, ConstKind, FloatKind, GlobalKind};
use crate::support::{ENTRY, MAX_WIDTH};

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<ConstId> {
        let ty = value_type(self)?;
        self.constant(ty)
    }

    pub fn constant(&mut self, ty: TypeId) -> Result<ConstId> {
        let (offset, spelling) = (self.offset(), self.text());
        let is_literal = matches!(self.token, Token::Integer | Token::Decimal | Token::Hexadecimal | Token::Global)
            || matches!(self.word(), "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer");
        if !is_literal {
            let kind = self.nested(|parser| parser.compound(ty))?;
            return Ok(self.module.add_constant(ty, kind));
        }
        let id = match self.literals.get(&(ty, spelling)) {
            Some(&id) => id,
            None => {
                let kind = self.literal(ty)?.ok_or_else(|| self.mismatch(offset, ty))?;
                let id = self.module.add_constant(ty, kind);
                self.literals.insert((ty, spelling), id);
                id
            }
        };
        self.advance();
        Ok(id)
    }

    fn mismatch(&self, offset: u32, ty: TypeId) -> Fault {
        Fault::at(offset, format!("this constant is not of the type `{}`", self.module.types.show(ty)))
    }

    fn literal(&mut self, ty: TypeId) -> Result<Option<ConstKind>> {
        let text = self.text();
        Ok(match (self.token, self.word(), &self.module.types[ty]) {
            (_, "undef" | "poison", _) => Some(ConstKind::Undefined),
            (_, "zeroinitializer", Type::Int(_)) => Some(ConstKind::Bits(BigUint::ZERO)),
            (_, "zeroinitializer", _) | (_, "null", Type::Pointer(_)) => Some(ConstKind::Zero),
            (_, word @ ("true" | "false"), Type::Int(1)) => Some(ConstKind::Bits(u8::from(word == "true").into())),
            (Token::Global, _, Type::Pointer(_)) => Some(ConstKind::Global(mention_global(self)?)),
            // A decimal digit holds more than three bits, which bounds the quadratic conversion.
            (Token::Integer, _, &Type::Int(bits)) if text.len() <= MAX_WIDTH as usize / 3 => {
                let mask = (BigInt::from(1) << bits) - 1;
                BigInt::parse_bytes(text, 10).and_then(|value| BigInt::to_biguint(&(value & mask))).map(ConstKind::Bits)
            }
            (Token::Decimal | Token::Hexadecimal, _, &Type::Float(kind)) => {
                float_bits(&show(text), kind).map(|bits| ConstKind::Bits(bits.into()))
            }
            _ => None,
        })
    }

    fn compound(&mut self, ty: TypeId) -> Result<ConstKind> {
        let offset = self.offset();
        let word = self.word();
        let members = if self.token == Token::Bytes {
            let bytes = unescape(&self.advance()[1..]);
            let byte = self.module.types.intern(Type::Int(8));
            let fits = self.module.types[ty] == Type::Array(bytes.len() as u64, byte);
            return if fits { Ok(ConstKind::Bytes(bytes)) } else { Err(self.mismatch(offset, ty)) };
        } else if self.eat(b'[') {
            self.list(b']', Self::typed_constant)?
        } else if self.eat(b'{') {
            self.list(b'}', Self::typed_constant)?
        } else if self.eat(b'<') {
            let packed = self.eat(b'{');
            let members = self.list(if packed { b'}' } else { b'>' }, Self::typed_constant)?;
            if packed {
                self.expect(b'>')?;
            }
            members
        } else if self.eat_word("splat") {
            self.expect(b'(')?;
            let lane = self.typed_constant()?;
            self.expect(b')')?;
            vec![lane; self.module.types.lanes(ty).ok_or_else(|| self.mismatch(offset, ty))? as usize]
        } else if is_expression_word(word) {
            let inst = self.operation(true)?;
            return if inst.ty == ty {
                Ok(ConstKind::Expression(Box::new(inst)))
            } else {
                Err(self.mismatch(offset, ty))
            };
        } else if matches!(self.module.types[ty], Type::Pointer(_)) {
            return self.address();
        } else {
            return Err(self.expected("a value"));
        };
        let types = &self.module.types;
        let fits = |(index, &member): (usize, &ConstId)| {
            types.member(ty, index as u64) == Some(self.module.constants[member].ty)
        };
        if types.member_count(ty) == Some(members.len() as u64) && members.iter().enumerate().all(fits) {
            Ok(ConstKind::Aggregate(members))
        } else {
            Err(self.mismatch(offset, ty))
        }
    }

    fn address(&mut self) -> Result<ConstKind> {
        let offset = self.offset();
        if self.eat_word("dso_local_equivalent") || self.eat_word("no_cfi") {
            return Ok(ConstKind::Global(global_name(self)?));
        }
        if !self.eat_word("blockaddress") {
            return Err(self.expected("a value"));
        }
        self.expect(b'(')?;
        let function = global_name(self)?;
        self.expect(b',')?;
        let label = self.name(Token::Local, "a label")?;
        self.expect(b')')?;
        // The caller adds this constant next; its block is filled in once the function has been read.
        self.block_addresses.push((ConstId::new(self.module.constants.len()), label, offset));
        Ok(ConstKind::BlockAddress(function, ENTRY))
    }

    pub fn resolve_block_addresses(&mut self) -> Result<()> {
        for (constant, label, offset) in &self.block_addresses {
            let ConstKind::BlockAddress(owner, block) = &mut self.module.constants[*constant].kind else { continue };
            let found = self.labels.get(owner).and_then(|labels| labels.get(label)).filter(|&&found| found != ENTRY);
            let (Some(&found), GlobalKind::Function(function)) = (found, &mut self.module.globals[*owner].kind) else {
                return Err(Fault::at(*offset, format!("the function has no block `%{}` to jump to", show(label))));
            };
            *block = found;
            function.blocks[found].address_taken = true;
        }
        Ok(())
    }
}

/// Floats of every narrower kind are written as doubles, in decimal or as bits.
fn float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    let hex = |digits| u128::from_str_radix(digits, 16).ok();
    let double = match (text.strip_prefix("0x").map(|rest| rest.split_at(1)), kind) {
        (Some(("H", digits)), FloatKind::Half) | (Some(("R", digits)), FloatKind::BFloat) => {
            return hex(digits).filter(|&bits| bits <= 0xffff);
        }
        // The low half is written first.
        (Some(("L", digits)), FloatKind::Quad) => return Some(hex(digits)?.rotate_left(64)),
        (Some(_), _) => u64::try_from(hex(&text[2..])?).ok()?,
        (None, _) => text.parse::<f64>().ok()?.to_bits(),
    };
    let value = Double::from_bits(double.into());
    fn exactly<T: Float>(value: Double) -> Option<u128>
    where
        Double: FloatConvert<T>,
    {
        let mut inexact = false;
        let converted: T = value.convert(&mut inexact).value;
        (!inexact).then(|| converted.to_bits())
    }
    match kind {
        FloatKind::Double => Some(double.into()),
        // Converting would quieten a signalling NaN.
        FloatKind::Single if value.is_nan() => Some((double >> 63 << 31 | double >> 29 & 0x7fff_ffff).into()),
        FloatKind::Single => exactly::<Single>(value),
        FloatKind::Half => exactly::<Half>(value),
        FloatKind::BFloat => exactly::<BFloat>(value),
        FloatKind::Quad => exactly::<Quad>(value),
    }
}
