//! The operations on words, as integers. A word is any integer that is congruent to it, so sums and products need not wrap.

use num_bigint::BigInt;

use super::atoms::{Atoms, Definition, Number};
use super::polynomial::{Range, power};
use crate::ops::evaluate;
use crate::prove::prelude::*;

#[derive(Default)]
pub struct Words {
    pub atoms: Atoms,
    pub unknowns: Vec<Number>,
}

fn negated(number: &Number) -> Number {
    &Number::new(0) - number
}

fn scaled(number: &Number, exponent: u32) -> Number {
    number * &Number::new(power(exponent))
}

/// How many of its low bits are surely zero.
fn twos(number: &Number) -> u32 {
    number.value.0.values().filter_map(BigInt::trailing_zeros).min().map_or(128, |count| count.min(128) as u32)
}

impl Words {
    pub fn unsigned(&mut self, word: &Number, bits: u32) -> Number {
        self.atoms.modulo(word, &power(bits))
    }

    pub fn signed(&mut self, word: &Number, bits: u32) -> Number {
        let half = Number::new(power(bits - 1));
        &self.unsigned(&(word + &half), bits) - &half
    }

    pub fn magnitude(&mut self, signed: &Number) -> Number {
        let greatest = (-&signed.range.least).max(signed.range.most.clone());
        self.atoms.if_negative(signed, &negated(signed), signed).within(Range::new(0, greatest))
    }

    pub fn word(&mut self, expr: &Expr) -> Number {
        let op = match expr.kind {
            Kind::Literal(bits) => return Number::new(bits),
            Kind::Variable(index) => return self.unknowns[index].clone(),
            _ => expr.op().expect("a claim holds only operations on unknowns"),
        };
        let args = Vec::from_iter(expr.args.iter().map(|arg| self.word(arg)));
        let types = [expr.ty, expr.operand_type()];
        let bits_of = |arg: &Number| u64::try_from(arg.value.constant()? & BigInt::from(u64::MAX)).ok();
        let constants: Option<Vec<u64>> =
            args.iter().zip(&expr.args).map(|(arg, own)| Some(bits_of(arg)? & own.ty.mask())).collect();
        let is_narrow = !types.iter().any(|ty| ty.is_pair());
        if let Some(bits) = constants.filter(|_| is_narrow).and_then(|values| evaluate(op, types[0], types[1], &values))
        {
            return Number::new(bits);
        }
        let known = self.arithmetic(op, types, &args).or_else(|| self.bitwise(op, expr.ty, &args));
        let word = known.unwrap_or_else(|| {
            let operands =
                args.iter().zip(&expr.args).map(|(arg, own)| self.unsigned(arg, own.ty.bits()).value).collect();
            self.atoms.atom(Definition::Opaque(op, types, operands), Range::unsigned(expr.ty.bits()))
        });
        self.atoms.tighten(word)
    }

    fn arithmetic(&mut self, op: Op, [ty, from]: [Ty; 2], args: &[Number]) -> Option<Number> {
        use Op::*;
        let ([a, b, c], bits, one) =
            ([0, 1, 2].map(|index| &args[index.min(args.len() - 1)]), from.bits(), Number::new(1));
        let is_signed = matches!(op, Sext | SMulHigh | Slt | Sle | SMin | SMax | Abs | SDiv | SDivExact | SRem);
        let mut read = |word: &Number| if is_signed { self.signed(word, bits) } else { self.unsigned(word, bits) };
        Some(match op {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Trunc | Bitcast | LowPart => a.clone(),
            Zext | ZextNonneg | Sext => read(a),
            BuildPair => &read(a) + &scaled(b, ty.bits() / 2),
            HighPart => self.atoms.floor(a, &power(ty.bits())),
            Eq | Ne => {
                let difference = read(&(a - b));
                if op == Eq {
                    self.atoms.is_less(&difference, &one)
                } else {
                    self.atoms.is_less(&Number::new(0), &difference)
                }
            }
            Select => {
                let (holds, then, otherwise) = (read(a), self.unsigned(b, ty.bits()), self.unsigned(c, ty.bits()));
                self.atoms.if_negative(&negated(&holds), &then, &otherwise)
            }
            WideDiv => {
                let (dividend, divisor) = (&scaled(&read(a), bits) + &read(b), read(c));
                self.quotient(&dividend, &divisor)
            }
            SMulHigh | UMulHigh | Slt | Ult | Sle | Ule | SMin | UMin | SMax | UMax | Abs | UDiv | UDivExact | URem
            | SDiv | SDivExact | SRem => {
                let (a, b) = (read(a), read(b));
                self.on_values(op, bits, &a, &b)
            }
            _ => return None,
        })
    }

    /// The operands are the numbers that the words stand for.
    fn on_values(&mut self, op: Op, bits: u32, a: &Number, b: &Number) -> Number {
        use Op::*;
        match op {
            SMulHigh | UMulHigh => self.atoms.floor(&(a * b), &power(bits)),
            Slt | Ult => self.atoms.is_less(a, b),
            Sle | Ule => self.atoms.is_less(a, &(b + &Number::new(1))),
            SMin | UMin => self.atoms.if_negative(&(a - b), a, b),
            SMax | UMax => self.atoms.if_negative(&(a - b), b, a),
            Abs => self.magnitude(a),
            UDiv | UDivExact => self.quotient(a, b),
            URem => self.atoms.divide(a, b).1,
            _ => {
                let (dividend, divisor) = (self.magnitude(a), self.magnitude(b));
                let size = if op == SRem {
                    self.atoms.divide(&dividend, &divisor).1
                } else {
                    self.quotient(&dividend, &divisor)
                };
                let signed = if op == SRem { size } else { self.atoms.if_negative(b, &negated(&size), &size) };
                self.atoms.if_negative(a, &negated(&signed), &signed)
            }
        }
    }

    /// By zero it is all ones.
    fn quotient(&mut self, dividend: &Number, divisor: &Number) -> Number {
        let quotient = self.atoms.divide(dividend, divisor).0;
        self.atoms.if_negative(&negated(divisor), &quotient, &Number::new(-1))
    }

    fn bitwise(&mut self, op: Op, ty: Ty, args: &[Number]) -> Option<Number> {
        let (a, b, bits) = (&args[0], &args[args.len() - 1], ty.bits());
        Some(match op {
            Op::Shl | Op::LShr | Op::AShr => {
                let count = u32::try_from(self.unsigned(b, bits).value.constant()?.min(bits.into())).ok()?;
                let value = match op {
                    Op::Shl => return Some(scaled(a, count)),
                    Op::LShr => self.unsigned(a, bits),
                    _ => self.signed(a, bits),
                };
                self.atoms.floor(&value, &power(count))
            }
            Op::Clz => {
                let Range { least, most } = self.unsigned(a, bits).range;
                (least.bits() == most.bits()).then(|| Number::new(u64::from(bits) - most.bits()))?
            }
            Op::Ctz => {
                let count = twos(a).min(bits);
                (self.unsigned(a, count + 1).value.constant()? == power(count)).then(|| Number::new(count))?
            }
            Op::And => self.common_bits(ty, a, b),
            Op::Or | Op::OrDisjoint => &(a + b) - &self.common_bits(ty, a, b),
            Op::Xor => &(a + b) - &scaled(&self.common_bits(ty, a, b), 1),
            _ => return None,
        })
    }

    fn common_bits(&mut self, ty: Ty, a: &Number, b: &Number) -> Number {
        let bits = ty.bits();
        if let Some((word, mask)) =
            [(a, b), (b, a)].into_iter().find_map(|(word, mask)| Some((word, mask.value.constant()?)))
        {
            let is_set = |bit: u32| bit < bits && mask.bit(bit.into());
            if (0..bits).all(is_set) {
                return word.clone();
            }
            // Each run of ones adds the bits below its end, and takes away those below its start.
            let edges = (1..=bits).filter(|&bit| is_set(bit) != is_set(bit - 1));
            let step = |sum: Number, edge: u32| {
                let below = self.unsigned(word, edge);
                if is_set(edge) { &sum - &below } else { &sum + &below }
            };
            return edges.fold(Number::new(0), step).within(Range::unsigned(bits));
        }
        let (a, b) = (self.unsigned(a, bits), self.unsigned(b, bits));
        if a.range.most < power(twos(&b)) || b.range.most < power(twos(&a)) {
            Number::new(0)
        } else if ty == Ty::I1 {
            self.atoms.is_less(&Number::new(1), &(&a + &b))
        } else {
            self.atoms.atom(Definition::Opaque(Op::And, [ty; 2], vec![a.value, b.value]), Range::unsigned(bits))
        }
    }
}
