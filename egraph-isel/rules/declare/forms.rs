//! Sends each form to the code that reads it.

use super::intrinsics::{name_assembly, name_instruction, name_terms};
use crate::rules::encoding::Form;
use crate::rules::file::File;
use crate::rules::instruction::Instruction;
use crate::rules::isa::{Isa, SoftType};
use crate::rules::prelude::*;
use crate::rules::record::number_in;
use crate::rules::rule;
use crate::rules::syntax::{self, Templates};

pub fn declare<'s>(isa: &mut Isa, templates: &mut Templates<'s>, form: &Sexp<'s>, file: &File) -> Result<()> {
    isa.prefers_added = file.is_users();
    match form.call()? {
        ("define", items) => templates.define(form, items)?,
        ("bank", items) => declare_bank(isa, templates, form, items)?,
        ("holds", [bank, types @ ..]) => isa.registers.declare_types(bank, types)?,
        ("class", items) => isa.registers.declare_class(form, items)?,
        ("alias", [name, named]) => isa.registers.declare_alias(name.atom()?, named)?,
        ("architecture", [name]) => isa.architecture = name.atom()?.into(),
        ("comment", [start]) => isa.comment = Some(start.text()?.into()),
        ("little-endian", []) => isa.is_little_endian = true,
        ("pointer", [ty]) => isa.pointer = Some(ty.ty()?),
        ("features", names) if isa.features.len() + names.len() >= BitSet::CAPACITY => {
            return Err(form.fault(format!("a target is limited to {} features", BitSet::CAPACITY - 1)));
        }
        ("features", names) => {
            for name in names {
                let is_own = file.is_added && isa.feature(name.atom()?).is_none();
                isa.added_features.extend(is_own.then(|| name.to_string()));
                isa.features.push(name.atom()?.into());
            }
        }
        ("soft", [ty, processor, abi]) => {
            let [processor, abi] = [processor, abi].map(|name| rule::features(isa, std::slice::from_ref(name)));
            isa.soft_types.push(SoftType { ty: ty.ty()?, processor: processor?, abi: abi? });
        }
        ("absent", [ty]) => isa.absent_types.push(ty.ty()?),
        ("level", [name, features @ ..]) => isa.levels.push((name.atom()?.into(), rule::features(isa, features)?)),
        ("processor", [name, base, features @ ..]) => {
            rule::features(isa, features)?;
            isa.processors.push((
                name.atom()?.into(),
                base.atom()?.into(),
                features.iter().map(Sexp::to_string).collect(),
            ));
        }
        ("processor", _) => return Err(form.fault("expected `(processor NAME EXTENDED-PROCESSOR FEATURE ...)`")),
        ("ban", [reason, names @ ..]) => {
            for name in names {
                let id = named(isa, name)?;
                ban(isa, id, reason.text()?);
            }
        }
        (word @ ("cost" | "inst" | "routine" | "spelling" | "form" | "variant" | "intrinsic"), items) => {
            for instance in templates.instances(items, None, &bumpalo::Bump::new())? {
                declare_instance(isa, form, word, &instance.items)?;
                if file.is_added && word == "inst" {
                    templates.added_instructions.insert(instance.items[0].to_string());
                }
            }
        }
        (word, _) => {
            let help = "a rule starts with `rule`, `simplify`, `legalise`, `select` or `carry`";
            return Err(form.fault(format!("`{word}` does not start a form")).help(help));
        }
    }
    Ok(())
}

/// Its types may be macros, and it may end with `(requires FEATURE ...)`.
fn declare_bank<'s>(isa: &mut Isa, templates: &Templates<'s>, form: &Sexp<'s>, items: &[Sexp<'s>]) -> Result<()> {
    let (arena, mut items) = (bumpalo::Bump::new(), items.to_vec());
    let needs = items.pop_if(|last| matches!(last.as_call(), Some(("requires", _))));
    if let Some(Sexp { form: syntax::Form::List(types), .. }) = items.get_mut(1) {
        *types = arena.alloc_slice_copy(&templates.instances(types, None, &arena)?[0].items);
    }
    isa.registers.declare_bank(form, &items)?;
    if let Some((needs, bank)) = needs.zip(isa.registers.banks.len().checked_sub(1)) {
        isa.registers.banks[bank].requires = rule::features(isa, needs.call()?.1)?;
    }
    Ok(())
}

fn named(isa: &Isa, name: &Sexp) -> Result<InstId> {
    isa.find(name.atom()?).ok_or_else(|| name.fault("there is no such instruction"))
}

/// No later pass may put it in another's place either.
fn ban(isa: &mut Isa, id: InstId, reason: &str) {
    let name = isa[id].name.clone();
    isa.instructions[id].ban = Some(reason.into());
    for record in &mut isa.instructions {
        record.inverses.retain(|inverse| *inverse != name);
        record.variants.retain(|variant| variant.1 != id || variant.0 == "does");
    }
}

fn declare_instance(isa: &mut Isa, form: &Sexp, word: &str, items: &[Sexp]) -> Result<()> {
    let (named, is_word) = (|name: &Sexp| named(isa, name), |sexp: &Sexp| sexp.as_atom().is_some());
    match (word, items) {
        ("cost", [name, cost]) => {
            let id = named(name)?;
            isa.instructions[id].cost = Some(number_in(cost, 0..=1000)?);
        }
        ("cost", _) => return Err(form.fault("expected `(cost INSTRUCTION NUMBER)`")),
        ("inst" | "routine", _) => {
            let read = if word == "inst" { Instruction::read } else { Instruction::read_routine };
            let (instruction, id) = (read(isa, form, items)?, InstId::new(isa.instructions.len()));
            // A user's name may be one that a later release builds in. It then hides that one from the user's rules.
            let table = if isa.prefers_added { &mut isa.added_by_name } else { &mut isa.by_name };
            if *table.entry(instruction.name.clone()).or_insert(id) != id {
                return Err(form.fault(format!("the instruction `{}` is defined twice", instruction.name)));
            }
            isa.instructions.push(instruction);
            for clause in items {
                if let Some(("intrinsic", [name, order @ ..])) = clause.as_call() {
                    name_instruction(isa, name, id, order)?;
                }
            }
        }
        ("spelling", [name, parts @ ..]) => {
            let id = named(name)?;
            let spelling = isa[id].read_syntax(parts)?;
            isa.instructions[id].spellings.push(spelling);
        }
        // A user's copy of a built-in file may lack it.
        ("form", [name, ..]) if !isa.prefers_added && named(name).is_err() => {}
        ("form", [name, kind, pattern, clauses @ ..]) => {
            let id = named(name)?;
            let read = Form::read(isa, &isa[id], kind.atom()?, pattern, clauses)?;
            isa.instructions[id].forms.push(read);
        }
        ("variant", [kind, name, other]) => match (named(name), named(other)) {
            (Ok(id), Ok(other)) => isa.instructions[id].variants.push((kind.atom()?.into(), other)),
            (Err(fault), _) | (_, Err(fault)) if isa.prefers_added => return Err(fault),
            // A user's copy of a built-in file may lack either.
            _ => {}
        },
        ("intrinsic", [name, instruction, order @ ..]) if is_word(instruction) && order.iter().all(is_word) => {
            match named(instruction) {
                Ok(id) => name_instruction(isa, name, id, order)?,
                Err(fault) if isa.prefers_added => return Err(fault),
                // A user's copy of a built-in file may lack it.
                Err(_) => {}
            }
        }
        ("intrinsic", [name, parameters, terms @ ..]) if parameters.as_list().is_some() && !terms.is_empty() => {
            name_terms(isa, name, parameters, terms)?
        }
        ("spelling", _) => return Err(form.fault("expected `(spelling instruction \"text\")`")),
        ("form", _) => return Err(form.fault("expected `(form instruction kind \"pattern\" ...)`")),
        ("variant", _) => return Err(form.fault("expected `(variant kind instruction other)`")),
        _ => name_assembly(isa, form, items)?,
    }
    Ok(())
}
