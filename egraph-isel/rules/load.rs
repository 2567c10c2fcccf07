//! Reads a target's instruction and rule files into one set.

use bumpalo::Bump;

use super::declare::declare;
use super::derive::derived_rule;
use super::encoding;
use super::example::{Example, Unsupported};
use super::file::{File, GENERIC_RULES, after_version};
use super::isa::Isa;
use super::policy::{Origin, Policy, Ruling, is_policy};
use super::prelude::*;
use super::rule::{Purpose, Rule};
use super::syntax::{Templates, parse};
use super::vectors::at_each_length;
use crate::support::{Error, line_of};

pub struct Absent {
    pub name: String,
    /// With the instance's label, unless the whole rule is absent.
    pub title: String,
    pub reason: String,
    pub offset: u32,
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
        Self::unless_faulty(Self::read(files, for_workbench))
    }

    /// Passes over the rules.
    pub fn load_instructions(files: Vec<File>) -> Result<Isa, Error> {
        Self::unless_faulty(Self::read_some(files, false, false)).map(|set| set.isa)
    }

    fn unless_faulty((set, faults): (Self, Vec<Fault>)) -> Result<Self, Error> {
        if faults.is_empty() {
            Ok(set)
        } else {
            Err(Error::join(faults.into_iter().map(|fault| set.locate(fault)).collect()))
        }
    }

    /// The same with those forms of one more file that load.
    pub fn with(&self, text: String) -> Self {
        let added = File { name: "added".into(), text: text.into(), is_added: true };
        Self::read(self.files.iter().map(|file| file.1.clone()).chain([added]).collect(), true).0
    }

    /// Reads what it can, and returns every fault. Compiling needs no examples.
    ///
    /// Later files see the definitions of earlier ones. Rules are read last, so they see every instruction.
    pub fn read(files: Vec<File>, for_workbench: bool) -> (Self, Vec<Fault>) {
        Self::read_some(files, true, for_workbench)
    }

    fn read_some(files: Vec<File>, with_rules: bool, for_workbench: bool) -> (Self, Vec<Fault>) {
        let (mut set, mut faults) = (Self::default(), Vec::new());
        let arena = Bump::new();
        let (forms, starts) = parse_files(&files, &arena, &mut faults);
        let first = files.iter().take_while(|file| !file.is_added).count();
        let count = files[first..].iter().take_while(|file| file.is_added).count();
        let mut templates = Templates::new(starts[first]..starts[first + count]);
        let number = |offset: u32| starts.partition_point(|&start| start <= offset) - 1;
        let is_users = |form: &Sexp| files[number(form.offset)].is_users();
        let origin = |form: &Sexp| match number(form.offset) {
            index if files[index].is_added => Origin::Added,
            index if index < GENERIC_RULES.len() => Origin::Generic,
            _ => Origin::Target,
        };
        let (mut rules, mut verdicts, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut pseudos, mut by_name) = (Vec::new(), Vec::new());
        // A routine needs the target's registers, and the generic files come before those.
        let (routines, others): (Vec<&Sexp>, Vec<_>) =
            forms.iter().partition(|form| matches!(form.as_call(), Some(("routine", _))));
        for form in others.into_iter().chain(routines) {
            match form.as_call() {
                Some((word, items)) if Purpose::named(word).is_some() => {
                    rules.extend(Purpose::named(word).map(|purpose| (form, purpose, name_in(items))))
                }
                Some((word, _)) if is_policy(word) => verdicts.push(form),
                Some(("unsupported", _)) => gaps.push(form),
                Some(("by-name-only", [])) => by_name.push(number(form.offset)),
                Some(("pseudo", names)) if origin(form) == Origin::Target => {
                    pseudos.extend(names.iter().filter_map(Sexp::as_atom))
                }
                _ => faults.extend(declare(&mut set.isa, &mut templates, form, &files[number(form.offset)]).err()),
            }
        }
        let is_added = |offset: u32| files[number(offset)].is_added;
        mark_records(&mut set.isa, &pseudos, is_added, |offset| by_name.contains(&number(offset)));
        // Without rules this is a second reading, whose further records may overlap a user's.
        faults.extend(encoding::check(&set.isa, |record| with_rules && files[number(record.offset)].is_users()));
        let ids = (0..set.isa.instructions.len()).map(InstId::new).filter(|_| with_rules);
        let derived = Vec::from_iter(ids.filter_map(|id| derived_rule(&set.isa, id)));
        let known = rules.iter().map(|rule| (rule.2, origin(rule.0) == Origin::Added));
        let superseded = verdicts.iter().filter_map(|form| form.as_call()).filter(|call| call.0 == "supersede");
        let meanings = derived.iter().map(|rule| (&*arena.alloc_str(&rule.name), is_added(rule.offset)));
        let known = known.chain(superseded.map(|call| (name_in(call.1), false))).chain(meanings).collect();
        let mut policy = Policy::default();
        faults.extend(verdicts.into_iter().filter_map(|form| policy.add(form, origin(form), &known).err()));
        let (mut names, mut switched_off) = (Set::default(), Vec::new());
        for (form, purpose, name) in rules.into_iter().filter(|_| with_rules) {
            let reason = match policy.ruling(name, origin(form)) {
                Ruling::Forbidden(reason) => {
                    set.isa.prefers_added = is_users(form);
                    switched_off.extend(set.instances(&templates, form, purpose).unwrap_or_default());
                    format!("it is forbidden, since {reason}")
                }
                Ruling::Unjudged => {
                    set.unjudged.push(unjudged(name));
                    "no `allow` names it".into()
                }
                Ruling::Applies => {
                    set.isa.prefers_added = is_users(form);
                    let added = set.add_rule(&templates, form, purpose, &mut names);
                    faults.extend(if added.is_ok() && for_workbench { set.add_examples(form) } else { added }.err());
                    continue;
                }
            };
            set.absent.push(Absent { name: name.into(), title: name.into(), reason, offset: form.offset });
        }
        set.add_derived(derived, &switched_off, &policy, is_added);
        // A user's copy may lack a rule that a built-in file names.
        let is_pristine = !files.iter().any(File::is_users);
        set.unknown_names =
            policy.unknown.drain(..).filter(|unknown| is_pristine || files[number(unknown.1)].is_users()).collect();
        set.isa.prefers_added = false;
        faults.extend(gaps.into_iter().filter_map(|form| set.add_unsupported(&templates, form).err()));
        set.soften();
        faults.sort_by_key(Fault::offset);
        drop((templates, names, policy, known));
        drop(forms);
        set.files = starts.into_iter().zip(files).collect();
        (set, faults)
    }

    /// Keeps each rule from the processors and the ABIs that have its operands in other registers.
    fn soften(&mut self) {
        let isa = &mut self.isa;
        for Rule { result, excludes, .. } in &mut self.rules {
            result.visit(&mut |expr| {
                if let Kind::Inst(id) = expr.kind {
                    *excludes = excludes.with(isa.rules_out(&isa[id]));
                }
            });
        }
        isa.registers.banks.iter_mut().for_each(|bank| bank.types.retain(|ty| !isa.absent_types.contains(ty)));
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
        (&file.name, line_of(file.text.as_bytes(), offset as usize))
    }

    pub fn locate(&self, fault: Fault) -> Error {
        let Some((file, offset)) = fault.offset().map(|offset| self.file_at(offset)) else { return fault.unplaced() };
        fault.moved_to(offset).locate(&file.name, file.text.as_bytes())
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
        let (name, offset) = (name_in(items), form.offset);
        let absence = |title, reason: &str| Absent { name: name.into(), title, reason: reason.into(), offset };
        for rule in self.instances(templates, form, purpose)? {
            match rule.obstacle(&self.isa) {
                None => self.rules.push(Rule { index: self.rules.len(), ..rule }),
                Some(reason) => self.absent.push(absence(rule.title(), &reason)),
            }
        }
        if (count, absent) == (self.rules.len(), self.absent.len()) {
            self.absent.push(absence(name.into(), "its `where` leaves no instance"));
        }
        Ok(())
    }

    fn instances<'s>(&self, templates: &Templates<'s>, form: &Sexp<'s>, purpose: Purpose) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for instance in templates.instances(form.call()?.1, Some("example"), &Bump::new())? {
            let label = instance.label.clone();
            let in_instance =
                |fault: Fault| if label.is_empty() { fault } else { fault.note(format!("for `{label}`")) };
            if let Some(rule) = Rule::read(&self.isa, form, purpose, instance).map_err(in_instance)? {
                rules.extend(at_each_length(rule, &self.isa));
            }
        }
        Ok(rules)
    }

    /// A written rule has the last word on its pattern, even if it is forbidden, and on any instruction of an added file.
    fn add_derived(&mut self, derived: Vec<Rule>, forbidden: &[Rule], policy: &Policy, is_added: impl Fn(u32) -> bool) {
        let (mut written, mut is_used) =
            (Map::<InstId, Vec<&Rule>>::default(), vec![false; self.isa.instructions.len()]);
        for rule in self.rules.iter().chain(forbidden) {
            rule.sole_instruction().into_iter().for_each(|id| written.entry(id).or_default().push(rule));
            rule.result.visit(&mut |expr| {
                if let Kind::Inst(id) = expr.kind {
                    is_used[id] = true;
                }
            });
        }
        let is_wanted = |rule: &Rule| {
            let id = rule.sole_instruction().expect("a derived rule selects one instruction");
            let is_own = is_added(rule.offset);
            let is_written =
                is_own && is_used[id] || written.get(&id).into_iter().flatten().any(|other| other.overlaps(rule));
            !is_written && policy.derives(&rule.name, if is_own { Origin::Added } else { Origin::Generic })
        };
        let wanted = derived.into_iter().filter(is_wanted).flat_map(|rule| at_each_length(rule, &self.isa));
        for rule in Vec::from_iter(wanted) {
            self.rules.push(Rule { index: self.rules.len(), ..rule });
        }
    }

    fn add_examples(&mut self, rule: &Sexp) -> Result<()> {
        let (_, items) = rule.call()?;
        for form in items.iter().filter(|item| matches!(item.as_call(), Some(("example", _)))) {
            self.examples.extend(Example::read(&self.isa, items[0].atom()?, form)?);
        }
        Ok(())
    }

    fn add_unsupported<'s>(&mut self, templates: &Templates<'s>, form: &Sexp<'s>) -> Result<()> {
        for instance in templates.instances(form.call()?.1, None, &Bump::new())? {
            self.unsupported.extend(Unsupported::read(&self.isa, form, &instance.items)?);
        }
        Ok(())
    }
}

/// The forms of all files, and the offset at which each file starts.
fn parse_files<'s>(files: &'s [File], arena: &'s Bump, faults: &mut Vec<Fault>) -> (Vec<Sexp<'s>>, Vec<u32>) {
    let (mut forms, mut starts) = (Vec::new(), vec![0]);
    for file in files {
        let start = starts[starts.len() - 1];
        starts.push(start + file.text.len() as u32 + 1);
        match parse(&file.text, start, arena).and_then(|parsed| after_version(parsed, start)) {
            Ok(parsed) => forms.extend(parsed),
            Err(fault) => faults.push(fault),
        }
    }
    (forms, starts)
}

fn mark_records(isa: &mut Isa, names: &[&str], is_added: impl Fn(u32) -> bool, is_by_name: impl Fn(u32) -> bool) {
    for record in &mut isa.instructions {
        let names_it =
            |name: &&str| name.strip_suffix('*').map_or(*name == record.name, |stem| record.name.starts_with(stem));
        let is_named = names.iter().any(names_it);
        (record.is_added, record.is_by_name) = (is_added(record.offset), is_by_name(record.offset));
        record.is_pseudo = is_named && !record.is_added;
    }
}

fn unjudged(name: &str) -> Fault {
    Fault::nowhere(format!("the generic rule `{name}` is left out, since nobody has judged it for this target"))
        .help(format!("once you have, add `(allow \"REASON\" {name})` to a rule file"))
}

fn name_in<'s>(items: &[Sexp<'s>]) -> &'s str {
    items.first().and_then(Sexp::as_atom).unwrap_or_default()
}
