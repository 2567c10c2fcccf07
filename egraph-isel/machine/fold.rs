//! Identical code folding: a function whose address does not matter becomes another name for its like.

use super::prelude::*;
use crate::ir::GlobalId;
use crate::scalar::Symbol;

/// What sets a function apart from its like.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
    /// Its section, its alignment or data before it, so it takes no part.
    Own,
    /// The program may compare its address with another's.
    Address,
    None,
}

/// Removes the functions that others stand for, and returns what is left of them.
pub fn fold_identical(
    functions: &mut Vec<(GlobalId, Code)>,
    identity: impl Fn(GlobalId) -> Identity,
) -> Vec<(GlobalId, Code)> {
    let is_plain = |code: &Code| code.addressed_labels().next().is_none() && code.loaded_constants().next().is_none();
    let mut candidates =
        Vec::from_iter(functions.iter().filter(|own| identity(own.0) != Identity::Own && is_plain(&own.1)));
    // Only the first of a kind may have an address that matters.
    candidates.sort_by_key(|own| identity(own.0));
    let (mut firsts, mut folded) = (Map::<u64, Vec<&(GlobalId, Code)>>::default(), Map::default());
    for candidate @ (id, code) in candidates {
        let hash = steps(code).fold(0, |hash, step| fxhash::hash64(&(hash, step)));
        let alike = firsts.entry(hash).or_default();
        match alike.iter().find(|first| first.1.info.unwinds == code.info.unwinds && steps(&first.1).eq(steps(code))) {
            Some(first) if identity(*id) == Identity::None => _ = folded.insert(*id, first.0),
            Some(_) => {}
            None => alike.push(candidate),
        }
    }
    let removed = functions.extract_if(.., |own| folded.contains_key(&own.0));
    let alias = |(id, mut code): (GlobalId, Code)| {
        code.info.is_outlined = false;
        (id, Code { folded_into: Some(folded[&id]), ..Code::new(code.info) })
    };
    removed.map(alias).collect()
}

#[derive(PartialEq, Hash)]
enum Step<'c> {
    Inst(Opcode, Option<Guard>, bool),
    Symbol(&'c Symbol, i32),
    Label(usize),
    Operand(Operand),
}

/// The code without the numbers that it has for its symbols and labels.
fn steps(code: &Code) -> impl Iterator<Item = Step<'_>> {
    code.insts.iter().flat_map(|inst| {
        let operand = |&operand: &Operand| match operand {
            Operand::Symbol(symbol, offset) => Step::Symbol(&code.info.symbols[symbol], offset),
            Operand::Label(label) => Step::Label(code.label_index(label)),
            other => Step::Operand(other),
        };
        [Step::Inst(inst.opcode, inst.flags.guard, code.info.has_ordered_accesses)]
            .into_iter()
            .chain(inst.operands.iter().map(operand))
    })
}
