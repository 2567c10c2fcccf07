//! Which rules are switched off: `forbid`, `retire`, and the `allow` that a target may demand of generic rules.

use super::derive::PREFIX;
use super::prelude::*;

/// Where a form comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A built-in file, or a user's copy of one.
    Generic,
    Target,
    Added,
}

pub enum Ruling<'s> {
    Applies,
    Forbidden(&'s str),
    /// The target takes only the generic rules that somebody has allowed.
    Unjudged,
}

#[derive(Default)]
pub struct Policy<'s> {
    /// The reason, by the name and by whether the rule is in an added file.
    forbidden: Map<(&'s str, bool), &'s str>,
    allowed: Set<&'s str>,
    /// By instruction: the written rules whose work its meaning now does.
    superseded: Map<&'s str, Vec<&'s str>>,
    demands_judgement: bool,
    /// The names that no rule here has, with their offsets.
    pub unknown: Vec<(String, u32)>,
}

pub fn is_policy(word: &str) -> bool {
    matches!(word, "forbid" | "allow" | "retire" | "supersede")
}

impl<'s> Policy<'s> {
    /// `rules` has the name of each rule, with whether it is in an added file.
    pub fn add(&mut self, form: &Sexp<'s>, origin: Origin, rules: &Set<(&str, bool)>) -> Result<()> {
        let (word, [reason, names @ ..]) = form.call()? else {
            return Err(form.fault("expected a reason in quotes, and the names of rules"));
        };
        if word == "supersede" {
            for instruction in names {
                self.superseded.entry(instruction.atom()?).or_default().push(reason.atom()?);
            }
            return Ok(());
        }
        let reason = reason.text()?;
        self.demands_judgement |= word == "allow" && origin != Origin::Added;
        for sexp in names {
            let name = sexp.atom()?;
            // A user's rule may have a built-in one's name, and may be meant to take its place.
            let is_added = origin == Origin::Added && !rules.contains(&(name, false));
            if word != "retire" && !rules.contains(&(name, is_added)) {
                self.unknown.push((name.into(), sexp.offset));
            }
            if word == "allow" {
                self.allowed.insert(name);
            } else {
                self.forbidden.insert((name, is_added), reason);
            }
        }
        Ok(())
    }

    /// Whether the rule that follows from an instruction's meaning applies.
    pub fn derives(&self, name: &str, origin: Origin) -> bool {
        let mut earlier = self.superseded.get(&name[PREFIX.len()..]).into_iter().flatten();
        matches!(self.ruling(name, origin), Ruling::Applies)
            && !earlier.any(|&rule| self.forbidden.contains_key(&(rule, false)))
    }

    pub fn ruling(&self, name: &str, origin: Origin) -> Ruling<'s> {
        match self.forbidden.get(&(name, origin == Origin::Added)) {
            Some(reason) => Ruling::Forbidden(reason),
            None if origin == Origin::Generic && self.demands_judgement && !self.allowed.contains(name) => {
                Ruling::Unjudged
            }
            None => Ruling::Applies,
        }
    }
}
