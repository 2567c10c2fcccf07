//! Fills the operands into the template of inline assembly.

use super::instructions::block_label;
use super::names::block_name;
use crate::code::{Edge, Inst};
use crate::scalar::{Assembly, AssemblyOperand};
use crate::support::{Fault, Result};
use crate::target::Machine;

/// `unique` tells the statements of a function apart.
pub fn fill(assembly: &Assembly, inst: &Inst, edges: &[Edge], unique: usize, machine: &dyn Machine) -> Result<String> {
    let unique = assembly.verbatim_in.map_or(unique, |function| function.index() << 24 | unique);
    substitute(assembly, unique, |operand, modifier| {
        let modifier = if modifier.is_empty() { None } else { Some(modifier.parse::<char>().ok()?) };
        let (register, constraint) = match *operand {
            AssemblyOperand::Output(_) | AssemblyOperand::Tied { .. } => return None,
            AssemblyOperand::Input(index, constraint) => (inst.operands[index].as_register()?, constraint),
            AssemblyOperand::Fixed(register, constraint) => (register, constraint),
            AssemblyOperand::Text(ref text) => {
                return match modifier {
                    None | Some('a' | 'c' | 'l') => Some(text.clone()),
                    Some('n') => Some(text.parse::<i64>().ok()?.wrapping_neg().to_string()),
                    Some('s') => Some((32i64.wrapping_sub(text.parse().ok()?) & 31).to_string()),
                    Some(own) => machine.modify_constant(own, text),
                };
            }
            AssemblyOperand::Label(edge) => {
                let target = edges.get(edge)?.target;
                return Some(assembly.verbatim_in.map_or_else(|| block_label(target), |own| block_name(own, target)));
            }
        };
        match modifier {
            None => Some(machine.spell(constraint, register)),
            Some('a') => Some(machine.spell('m', register)),
            Some(own) => machine.modify_register(own, constraint, register),
        }
    })
}

/// `unique` stands for `${:uid}`. Of the dialects in `$(one$|other$)`, these targets have the first.
pub fn substitute(
    assembly: &Assembly,
    unique: usize,
    spell: impl Fn(&AssemblyOperand, &str) -> Option<String>,
) -> Result<String> {
    let operand = |text: &str| {
        let (number, modifier) = text.split_once(':').unwrap_or((text, ""));
        let operand = number.parse::<usize>().ok().and_then(|number| assembly.operands.get(number));
        let operand =
            operand.ok_or_else(|| "this inline assembly names an operand that it does not have".to_owned())?;
        spell(operand, modifier).ok_or_else(|| format!("the modifier `{modifier}` does not suit operand {number}"))
    };
    let (mut text, mut rest, mut dialect) = (String::new(), assembly.template.as_str(), None);
    while let Some((before, after)) = rest.split_once('$') {
        let is_kept = dialect.is_none_or(|is_first| is_first);
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let (filled, next) =
            match (after.as_bytes().first(), after.strip_prefix('{').and_then(|inside| inside.split_once('}'))) {
                (_, Some((":uid", next))) => (Ok(unique.to_string()), next),
                (_, Some((":private", next))) => (Ok(".L".into()), next),
                (_, Some((":comment", next))) => (Ok("//".into()), next),
                (_, Some((inside, next))) => (operand(inside), next),
                (Some(&mark @ (b'(' | b'|' | b')')), _) if dialect.is_some() != (mark == b'(') => {
                    dialect = (mark != b')').then_some(mark == b'(');
                    (Ok(String::new()), &after[1..])
                }
                (Some(b'$' | b'|'), _) => (Ok(after[..1].into()), &after[1..]),
                (Some(b')'), _) => (Ok("}".into()), &after[1..]),
                _ => (operand(&after[..digits]), &after[digits..]),
            };
        if is_kept {
            text += before;
            text += &filled.map_err(|message| Fault::at(assembly.source, message))?;
        }
        rest = next;
    }
    Ok(text + rest)
}
