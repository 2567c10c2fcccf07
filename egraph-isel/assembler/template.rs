//! Fills the operands into the template of inline assembly.

use super::instructions::block_label;
use crate::code::{Edge, Inst};
use crate::scalar::{Assembly, AssemblyOperand};
use crate::support::{Fault, Result};
use crate::target::Machine;

/// `unique` stands for `${:uid}`.
pub fn fill(assembly: &Assembly, inst: &Inst, edges: &[Edge], unique: usize, machine: &dyn Machine) -> Result<String> {
    substitute(assembly, unique, |operand, modifier| {
        // These name a register for floats as the vector register that extends it.
        let letter =
            |constraint| modifier.chars().find(|&own| constraint == 'f' && "wu".contains(own)).unwrap_or(constraint);
        Some(match *operand {
            AssemblyOperand::Output(_) | AssemblyOperand::Tied { .. } => return None,
            AssemblyOperand::Input(index, constraint) => {
                machine.spell(letter(constraint), inst.operands[index].as_register()?)
            }
            AssemblyOperand::Fixed(register, constraint) => machine.spell(letter(constraint), register),
            AssemblyOperand::Text(ref text) if text == "0" && modifier == "z" => machine.spell('r', Default::default()),
            AssemblyOperand::Text(ref text) => text.clone(),
            AssemblyOperand::Label(edge) => block_label(edges.get(edge)?.target),
        })
    })
}

pub fn substitute(
    assembly: &Assembly,
    unique: usize,
    spell: impl Fn(&AssemblyOperand, &str) -> Option<String>,
) -> Result<String> {
    let operand = |text: &str| {
        let (number, modifier) = text.split_once(':').unwrap_or((text, ""));
        spell(assembly.operands.get(number.parse::<usize>().ok()?)?, modifier)
    };
    let (mut text, mut rest) = (String::new(), assembly.template.as_str());
    while let Some((before, after)) = rest.split_once('$') {
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let (filled, next) =
            match (after.as_bytes().first(), after.strip_prefix('{').and_then(|inside| inside.split_once('}'))) {
                (_, Some((":uid", next))) => (Some(unique.to_string()), next),
                (_, Some((inside, next))) => (operand(inside), next),
                (Some(b'$' | b'|'), _) => (Some(after[..1].into()), &after[1..]),
                _ => (operand(&after[..digits]), &after[digits..]),
            };
        text += before;
        text += &filled
            .ok_or_else(|| Fault::at(assembly.source, "this inline assembly names an operand that it does not have"))?;
        rest = next;
    }
    Ok(text + rest)
}
