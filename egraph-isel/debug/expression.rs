//! LLVM's `DIExpression`. Its operations have the widths of its operands, which DWARF's lack.

use std::ops::Range;

use smallvec::smallvec;

use super::formula::{Arithmetic, Formula, Location, Place, Word, Words};
use crate::ir::{Meta, MetaNode};
use crate::ops::Op;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Operand(usize),
    Constant(u64),
    Binary(Op),
    Convert {
        bits: u32,
        is_signed: bool,
    },
    /// So many bytes, or else an address's.
    Load(Option<u8>),
    Unknown,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Expression {
    steps: Vec<Step>,
    is_computed: bool,
    /// The bits of the variable that it is about, if not all.
    pub fragment: Option<Range<u64>>,
}

/// What an expression gives.
pub enum Outcome {
    Value(Words),
    At(Formula),
}

fn binary_op(name: &str) -> Option<Op> {
    Some(match name {
        "plus" => Op::Add,
        "minus" => Op::Sub,
        "mul" => Op::Mul,
        "div" => Op::SDiv,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "shl" => Op::Shl,
        "shr" => Op::LShr,
        "shra" => Op::AShr,
        "eq" => Op::Eq,
        "ne" => Op::Ne,
        // LLVM writes the same operation for a signed and an unsigned order or remainder.
        _ => return None,
    })
}

impl Expression {
    pub fn read(node: &MetaNode) -> Self {
        let (mut own, items) = (Self::default(), Vec::from_iter(node.items()));
        let number = |index: usize| if let Some(&&Meta::Number(number)) = items.get(index) { number as u64 } else { 0 };
        let is_word = |index: usize, word: &str| matches!(items.get(index), Some(Meta::Word(own)) if **own == *word);
        for (index, item) in items.iter().enumerate() {
            let Meta::Word(word) = item else { continue };
            let (Some(name), first) = (word.strip_prefix("DW_OP_"), number(index + 1)) else { continue };
            let is_signed = is_word(index + 2, "DW_ATE_signed");
            match name {
                "stack_value" => own.is_computed = true,
                "LLVM_fragment" => own.fragment = Some(first..first.saturating_add(number(index + 2))),
                "LLVM_arg" => own.steps.push(Step::Operand(first as usize)),
                "LLVM_convert" => own.steps.push(Step::Convert { bits: first.min(1 << 16) as u32, is_signed }),
                "constu" | "consts" => own.steps.push(Step::Constant(first)),
                "plus_uconst" => own.steps.extend([Step::Constant(first), Step::Binary(Op::Add)]),
                "not" => own.steps.extend([Step::Constant(u64::MAX), Step::Binary(Op::Xor)]),
                // A GPU's address space, which an attribute states instead.
                "swap" if is_word(index + 1, "DW_OP_xderef") => _ = own.steps.pop(),
                "xderef" if index > 0 && is_word(index - 1, "DW_OP_swap") => {}
                "deref" => own.steps.push(Step::Load(None)),
                "deref_size" => own.steps.push(Step::Load(Some(first.min(64) as u8))),
                _ if let Some(Ok(small)) = name.strip_prefix("lit").map(str::parse) => {
                    own.steps.push(Step::Constant(small))
                }
                _ => own.steps.push(binary_op(name).map_or(Step::Unknown, Step::Binary)),
            }
        }
        own
    }

    /// For a record that gives a value.
    pub fn value(&self, arithmetic: Arithmetic, mut operands: Vec<Words>) -> Option<Outcome> {
        match (&self.steps[..], self.is_computed) {
            ([] | [Step::Operand(0)], _) if operands.len() == 1 => operands.pop().map(Outcome::Value),
            ([before @ .., Step::Load(None)], false) => {
                arithmetic.address(run(before, arithmetic, operands)?).map(Outcome::At)
            }
            (steps, true) => Some(Outcome::Value(smallvec![run(steps, arithmetic, operands)?])),
            _ => None,
        }
    }

    /// For one that gives an address. A global variable's may be computed all the same.
    pub fn address(&self, arithmetic: Arithmetic, operands: Vec<Words>) -> Option<Outcome> {
        let result = run(&self.steps, arithmetic, operands)?;
        if self.is_computed {
            Some(Outcome::Value(smallvec![result]))
        } else {
            arithmetic.address(result).map(Outcome::At)
        }
    }

    /// The pieces of so many bytes of a global variable, which may have no address any more.
    pub fn of_global(&self, arithmetic: Arithmetic, address: Option<Formula>, bytes: u64) -> Option<Location> {
        let operand = address.map(|formula| smallvec![Word { formula, bits: arithmetic.address_bits }]);
        self.address(arithmetic, Vec::from_iter(operand))?.pieces(arithmetic, 0, bytes)
    }
}

fn run(steps: &[Step], arithmetic: Arithmetic, operands: Vec<Words>) -> Option<Word> {
    let operand = |index: usize| operands.get(index).filter(|words| words.len() == 1).map(|words| words[0].clone());
    let names_operands = steps.iter().any(|step| matches!(step, Step::Operand(_)));
    let mut stack = if names_operands || operands.is_empty() { Vec::new() } else { vec![operand(0)?] };
    let mut was_signed = None;
    for &step in steps {
        let last_sign = was_signed.take();
        let result = match step {
            Step::Operand(index) => operand(index)?,
            Step::Constant(number) => Word::constant(number, 64),
            Step::Load(bytes) => arithmetic.load(stack.pop()?, bytes.unwrap_or(arithmetic.address_bits as u8 / 8))?,
            Step::Convert { bits, is_signed } => {
                // The first of two says what the operand is, and so how the second extends it.
                let word = stack.pop().filter(|word| bits <= word.bits || last_sign.is_some())?;
                was_signed = Some(is_signed);
                arithmetic.resize(word, bits, last_sign == Some(true))?
            }
            Step::Binary(op) => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                let bits = left.bits.min(right.bits);
                let narrow =
                    |word: Word| (word.bits == bits || word.number().is_some()).then_some(Word { bits, ..word });
                arithmetic.binary(op, narrow(left)?, narrow(right)?)?
            }
            Step::Unknown => return None,
        };
        stack.push(result);
    }
    stack.pop()
}

impl Outcome {
    /// So many of its bytes from `start` on, lowest first.
    pub fn pieces(self, arithmetic: Arithmetic, start: u64, bytes: u64) -> Option<Location> {
        let words = match self {
            Self::At(address) => return Some(smallvec![(Place::Memory(arithmetic.displace(address, start)), bytes)]),
            Self::Value(words) => match &words[..] {
                [bit] if bit.bits == 1 => smallvec![arithmetic.resize(bit.clone(), 8 * bytes.min(8) as u32, false)?],
                _ => words,
            },
        };
        let piece = |word: Word| {
            let (bytes, formula) = (u64::from(word.bits / 8), word.number().map_or(word.formula, Formula::Constant));
            word.bits.is_multiple_of(8).then_some((Place::Value(formula), bytes))
        };
        arithmetic.slice(&words, start.checked_mul(8)?, bytes.checked_mul(8)?)?.into_iter().map(piece).collect()
    }
}
