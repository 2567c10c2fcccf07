//! Reads a target's instruction and rule files into one set.

use std::borrow::Cow;

use super::policy::{Origin, Policy, Ruling, is_policy};
use super::sexp::{Sexp, parse};
use super::template::Templates;
use super::{Example, InstId, Instruction, Isa, Purpose, Rule, Unsupported, encoding};
use crate::collections::Set;
use crate::diagnostic::{Error, Fault, Result};

/// The version of the file format that this release writes and reads.
const FORMAT_VERSION: i64 = 1;

#[derive(Clone)]
pub struct File {
    pub name: Cow<'static, str>,
    pub text: Cow<'static, str>,
    /// It is a user's, whose names may also be in use in built-in files, now or in a later release.
    pub is_added: bool,
}

/// The files of one folder of the repository, built into the binary.
macro_rules! built_in {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$($crate::rules::File {
            name: std::borrow::Cow::Borrowed(concat!($folder, "/", $name)),
            text: std::borrow::Cow::Borrowed(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name))),
            is_added: false,
        }),+]
    };
}
pub(crate) use built_in;

/// The rules of every target. The first file has only definitions, which instruction files use too.
pub const GENERIC_RULES: &[File] = built_in!("rewrite-rules/generic":
    "prelude.rules", "arithmetic.rules", "bits.rules", "compare.rules", "division.rules", "extension.rules",
    "floats.rules", "select.rules", "unsupported.rules",
);

pub struct Absent {
    pub name: String,
    /// With the instance's label, unless the whole rule is absent.
    pub title: String,
    pub reason: String,
    pub offset: u32,
}

impl File {
    fn is_users(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// The names that a `forbid` may use on account of this file.
    pub fn rule_names(&self) -> Vec<String> {
        let forms = parse(&self.text, 0).unwrap_or_default();
        let calls = forms.iter().filter_map(Sexp::as_call);
        let names = calls.flat_map(|(word, items)| {
            if word == "retire" { items } else { &items[..items.len().min(Purpose::named(word).is_some().into())] }
        });
        names.filter_map(Sexp::as_atom).map(String::from).collect()
    }
}

#[derive(Default)]
pub struct RuleSet {
    pub isa: Isa,
    pub rules: Vec<Rule>,
    pub examples: Vec<Example>,
    pub unsupported: Vec<Unsupported>,
    /// The rules and instances that the files have, and this target does not.
    pub absent: Vec<Absent>,
    /// What a user's `forbid` or `allow` names though no rule here has that name, with its offset.
    pub unknown_names: Vec<(String, u32)>,
    /// The generic rules that wait for an `allow` or a `forbid`.
    pub unjudged: Vec<Fault>,
    /// Each file with the offset at which it starts: offsets run on from one file to the next.
    files: Vec<(u32, File)>,
}

impl RuleSet {
    pub fn load(files: Vec<File>, for_workbench: bool) -> Result<Self, Error> {
        let (set, faults) = Self::read(files, for_workbench);
        if faults.is_empty() {
            Ok(set)
        } else {
            Err(Error::join(faults.into_iter().map(|fault| set.locate(fault)).collect()))
        }
    }

    /// The same with one more file, if that loads.
    pub fn with(&self, text: String) -> Option<Self> {
        let added = File { name: "added".into(), text: text.into(), is_added: true };
        Self::load(self.files.iter().map(|file| file.1.clone()).chain([added]).collect(), false).ok()
    }

    /// Reads what it can, and returns every fault. Compiling needs no examples.
    ///
    /// Later files see the definitions of earlier ones. Rules are read last, so they see every instruction.
    pub fn read(files: Vec<File>, for_workbench: bool) -> (Self, Vec<Fault>) {
        let mut set = Self::default();
        let mut end = 0;
        let mut starts = Vec::new();
        for file in &files {
            starts.push(end);
            end += file.text.len() as u32 + 1;
        }
        let mut faults = Vec::new();
        let mut forms = Vec::new();
        for (file, &start) in files.iter().zip(&starts) {
            match parse(&file.text, start).and_then(|parsed| after_version(parsed, start)) {
                Ok(parsed) => forms.extend(parsed),
                Err(fault) => faults.push(fault),
            }
        }
        let arena = bumpalo::Bump::new();
        let first_added = files.iter().zip(&starts).find(|file| file.0.is_added).map_or(u32::MAX, |file| *file.1);
        let mut templates = Templates::new(&arena, first_added);
        let number = |offset: u32| starts.partition_point(|&start| start <= offset) - 1;
        let is_users = |form: &Sexp<'_>| files[number(form.offset)].is_users();
        let origin = |form: &Sexp<'_>| match number(form.offset) {
            index if files[index].is_added => Origin::Added,
            index if index < GENERIC_RULES.len() => Origin::Generic,
            _ => Origin::Target,
        };
        let (mut rules, mut verdicts, mut gaps, mut pseudos) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for form in &forms {
            if let Some((purpose, items)) =
                form.as_call().and_then(|(word, items)| Some((Purpose::named(word)?, items)))
            {
                rules.push((form, purpose, items.first().and_then(Sexp::as_atom).unwrap_or_default()));
                continue;
            }
            match form.as_call() {
                Some((word, _)) if is_policy(word) => verdicts.push(form),
                Some(("unsupported", _)) => gaps.push(form),
                Some(("pseudo", names)) if origin(form) == Origin::Target => {
                    pseudos.extend(names.iter().filter_map(Sexp::as_atom))
                }
                _ => faults.extend(set.declare(&mut templates, form, is_users(form)).err()),
            }
        }
        for record in set.isa.instructions.iter_mut().filter(|record| !files[number(record.offset)].is_added) {
            let names_it =
                |name: &&str| name.strip_suffix('*').map_or(*name == record.name, |stem| record.name.starts_with(stem));
            record.is_pseudo = pseudos.iter().any(names_it);
        }
        faults.extend(encoding::check(&set.isa, |record| files[number(record.offset)].is_users()));
        let (mut policy, known) =
            (Policy::default(), rules.iter().map(|rule| (rule.2, origin(rule.0) == Origin::Added)).collect());
        faults.extend(verdicts.into_iter().filter_map(|form| policy.add(form, origin(form), &known).err()));
        let mut names = Set::default();
        for (form, purpose, name) in rules {
            let reason = match policy.ruling(name, origin(form)) {
                Ruling::Forbidden(reason) => format!("it is forbidden, since {reason}"),
                Ruling::Unjudged => {
                    let fault = Fault::nowhere(format!(
                        "the generic rule `{name}` is left out, since nobody has judged it for this target"
                    ));
                    set.unjudged
                        .push(fault.help(format!("once you have, add `(allow \"REASON\" {name})` to a rule file")));
                    "no `allow` names it".into()
                }
                Ruling::Applies => {
                    set.isa.prefers_added = is_users(form);
                    let added = set.add_rule(&templates, form, purpose, &mut names);
                    faults
                        .extend(added.and_then(|()| if for_workbench { set.add_examples(form) } else { Ok(()) }).err());
                    continue;
                }
            };
            set.absent.push(Absent { name: name.into(), title: name.into(), reason, offset: form.offset });
        }
        // A user's copy may lack a rule that a built-in file names.
        let is_pristine = !files.iter().any(File::is_users);
        set.unknown_names =
            policy.unknown.drain(..).filter(|unknown| is_pristine || files[number(unknown.1)].is_users()).collect();
        set.isa.prefers_added = false;
        for form in gaps {
            faults.extend(set.add_unsupported(&templates, form).err());
        }
        faults.sort_by_key(Fault::offset);
        drop((templates, names, policy, known));
        drop(forms);
        set.files = starts.into_iter().zip(files).collect();
        (set, faults)
    }

    /// The faults of the built-in instructions. Loading checks only a user's.
    pub fn check_records(&self) -> Vec<Fault> {
        encoding::check(&self.isa, |record| !self.file_at(record.offset).0.is_users())
    }

    /// The file that holds `offset`, and the offset within it.
    pub fn file_at(&self, offset: u32) -> (&File, u32) {
        let (start, file) = &self.files[self.files.partition_point(|file| file.0 <= offset) - 1];
        (file, offset - start)
    }

    /// The name of the file and the line that hold `offset`.
    pub fn place(&self, offset: u32) -> (&str, usize) {
        let (file, offset) = self.file_at(offset);
        (&file.name, crate::diagnostic::line_of(file.text.as_bytes(), offset as usize))
    }

    pub fn locate(&self, fault: Fault) -> Error {
        let Some((file, offset)) = fault.offset().map(|offset| self.file_at(offset)) else { return fault.unplaced() };
        fault.moved_to(offset).locate(&file.name, file.text.as_bytes())
    }

    fn declare<'s>(&mut self, templates: &mut Templates<'s>, form: &Sexp<'s>, is_users: bool) -> Result<()> {
        let isa = &mut self.isa;
        isa.prefers_added = is_users;
        match form.call()? {
            ("define", items) => templates.define(form, items)?,
            ("bank", items) => isa.registers.declare_bank(form, items)?,
            ("class", items) => isa.registers.declare_class(form, items)?,
            ("alias", [name, named]) => isa.registers.declare_alias(name.atom()?, named)?,
            ("spelling", items) => {
                for instance in templates.instances(items, None)? {
                    let [name, parts @ ..] = &instance.items[..] else {
                        return Err(form.fault("expected `(spelling instruction \"text\")`"));
                    };
                    let id = isa.find(name.atom()?).ok_or_else(|| name.fault("there is no such instruction"))?;
                    let spelling = isa[id].read_syntax(parts)?;
                    isa.instructions[id].spellings.push(spelling);
                }
            }
            ("architecture", [name]) => isa.architecture = name.atom()?.into(),
            ("comment", [start]) => isa.comment = Some(start.text()?.into()),
            ("form", items) => {
                for instance in templates.instances(items, None)? {
                    let [name, kind, pattern, clauses @ ..] = &instance.items[..] else {
                        return Err(form.fault("expected `(form instruction kind \"pattern\" ...)`"));
                    };
                    let id = isa.find(name.atom()?).ok_or_else(|| name.fault("there is no such instruction"))?;
                    let read = super::Form::read(isa, &isa[id], kind.atom()?, pattern, clauses)?;
                    isa.instructions[id].forms.push(read);
                }
            }
            ("intrinsic", items) => {
                for instance in templates.instances(items, None)? {
                    isa.declare_intrinsic(form, &instance.items)?;
                }
            }
            ("pointer", [ty]) => isa.pointer = Some(ty.ty()?),
            ("features", names) if isa.features.len() + names.len() < 64 => {
                for name in names {
                    isa.features.push(name.atom()?.into());
                }
            }

            ("level", [name, features @ ..]) => {
                isa.levels.push((name.atom()?.into(), super::rule::features(isa, features)?))
            }
            ("inst", items) => {
                for instance in templates.instances(items, None)? {
                    let instruction = Instruction::read(isa, form, &instance.items)?;
                    // A user's name may be one that a later release builds in. It then hides that one from the user's rules.
                    let table = if is_users { &mut isa.added_by_name } else { &mut isa.by_name };
                    let id = InstId::new(isa.instructions.len());
                    if *table.entry(instruction.name.clone()).or_insert(id) != id {
                        return Err(form.fault(format!("the instruction `{}` is defined twice", instruction.name)));
                    }
                    isa.instructions.push(instruction);
                }
            }
            (word, _) => {
                return Err(form
                    .fault(format!("`{word}` does not start a form"))
                    .help("a rule starts with `rule`, `simplify`, `legalise` or `select`"));
            }
        }
        Ok(())
    }

    fn add_rule<'s>(
        &mut self,
        templates: &Templates<'s>,
        form: &Sexp<'s>,
        purpose: Purpose,
        names: &mut Set<(&'s str, bool)>,
    ) -> Result<()> {
        let (_, items) = form.call()?;
        if let Some(name) = items.first()
            && !names.insert((name.atom()?, templates.is_added(form)))
        {
            return Err(name.fault(format!("there is already a rule named `{name}`")));
        }
        let (count, absent) = (self.rules.len(), self.absent.len());
        let name = items.first().and_then(Sexp::as_atom).unwrap_or_default();
        let absence = |title: String, reason: &str| Absent {
            name: name.into(),
            title,
            reason: reason.into(),
            offset: form.offset,
        };
        for instance in templates.instances(items, Some("example"))? {
            let label = instance.label.clone();
            let in_instance =
                |fault: Fault| if label.is_empty() { fault } else { fault.note(format!("for `{label}`")) };
            match Rule::read(&self.isa, form, purpose, instance).map_err(in_instance)? {
                Some(rule) if rule.has_registers(&self.isa) => {
                    self.rules.push(Rule { index: self.rules.len(), ..rule })
                }
                Some(rule) => self.absent.push(absence(rule.title(), "no register holds one of its types")),
                None => {}
            }
        }
        if (count, absent) == (self.rules.len(), self.absent.len()) {
            self.absent.push(absence(name.into(), "its `where` leaves no instance"));
        }
        Ok(())
    }

    fn add_examples(&mut self, rule: &Sexp<'_>) -> Result<()> {
        let (_, items) = rule.call()?;
        for form in items.iter().filter(|item| matches!(item.as_call(), Some(("example", _)))) {
            self.examples.extend(Example::read(&self.isa, items[0].atom()?, form)?);
        }
        Ok(())
    }

    fn add_unsupported<'s>(&mut self, templates: &Templates<'s>, form: &Sexp<'s>) -> Result<()> {
        for instance in templates.instances(form.call()?.1, None)? {
            self.unsupported.extend(Unsupported::read(&self.isa, form, &instance.items)?);
        }
        Ok(())
    }
}

fn after_version(mut forms: Vec<Sexp<'_>>, start: u32) -> Result<Vec<Sexp<'_>>> {
    match forms.first().and_then(Sexp::as_call) {
        Some(("version", [version])) if version.as_number() == Some(FORMAT_VERSION) => Ok(forms.split_off(1)),
        Some(("version", [version])) => {
            Err(version.fault(format!("this release reads version {FORMAT_VERSION} of the format")))
        }
        _ => Err(Fault::at(
            forms.first().map_or(start, |first| first.offset),
            "the file does not state its format version",
        )
        .help(format!("start it with `(version {FORMAT_VERSION})`"))),
    }
}
