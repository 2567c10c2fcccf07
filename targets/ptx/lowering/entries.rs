//! The table of intrinsics: finds an entry, and makes plain assembly of it for one call.

use crate::ir::InlineAssembly;
use crate::rules::Features;
use crate::targets::ptx::processors::{named_features, require};
use crate::translate::prelude::*;

#[derive(Clone, Copy)]
pub struct Entry<'m> {
    pub assembly: &'m InlineAssembly,
    pub needs: Features,
}

/// One of an entry's constraints: `[NAME:]CONSTRAINT[*COUNT]`.
struct Group<'e> {
    name: &'e str,
    /// Its operands among all, and the argument of the first if they are inputs.
    operands: std::ops::Range<usize>,
    argument: Option<usize>,
}

/// What the words of a template stand for in one use.
#[derive(Clone, Copy, Default)]
pub struct Words<'w> {
    pub space: &'w str,
    pub semantics: &'w str,
}

struct Instance<'a> {
    cx: &'a Context<'a>,
    name: &'a str,
    groups: Vec<Group<'a>>,
    constants: Vec<Option<u64>>,
    words: Words<'a>,
    needs: Features,
}

impl<'m> Entry<'m> {
    /// Whether or not the processor has it. The pointer types at the end of an overloaded name do not count.
    pub fn find(cx: &Context<'m>, mut name: &str) -> Option<Self> {
        let is_pointer = |part: &str| part.starts_with('p') && part[1..].starts_with(|own: char| own.is_ascii_digit());
        loop {
            if let Some((assembly, needs)) = cx.isa.intrinsics.get(name) {
                return Some(Self { assembly, needs: *needs });
            }
            name = name.rsplit_once('.').filter(|(stem, last)| stem.starts_with("llvm.") && is_pointer(last))?.0;
        }
    }

    pub fn available(cx: &Context<'m>, name: &str) -> Option<Self> {
        Self::find(cx, name).filter(|entry| cx.features.contains(entry.needs))
    }

    pub fn names(self, word: &str) -> bool {
        self.assembly.template.contains(word)
    }

    /// Assembly in LLVM's notation, with all that it needs. A last constant that the call lacks is taken for zero.
    pub fn instantiate(
        self,
        t: &mut Translator,
        name: &str,
        args: &mut Vec<Value>,
        words: Words,
    ) -> Result<(InlineAssembly, Features)> {
        let (cx, mut groups, mut constraints, mut inputs) = (t.cx, Vec::new(), Vec::new(), 0);
        require(cx.isa, cx.features, self.needs, &format!("`{name}`"))?;
        for text in self.assembly.constraints.split(',').filter(|text| !text.is_empty()) {
            let (name, text) = text.split_once(':').unwrap_or(("", text));
            let (constraint, count) = match text.split_once('*') {
                Some((letter, count)) => (letter.to_uppercase(), count.parse().unwrap_or(1)),
                None => (text.into(), 1),
            };
            let argument = (!text.starts_with(['=', '~'])).then_some(inputs);
            inputs += if argument.is_some() { count } else { 0 };
            groups.push(Group { name, operands: constraints.len()..constraints.len() + count, argument });
            constraints.resize(constraints.len() + count, constraint);
        }
        if args.len() + 1 == inputs && constraints.last().is_some_and(|last| last == "n") {
            args.push(t.b.constant(Ty::I32, 0));
        }
        let constants = args.iter().map(|&arg| t.b.function.constant(arg)).collect();
        let mut instance = Instance { cx, name, groups, constants, words, needs: self.needs };
        let (template, constraints) = (instance.expand(&self.assembly.template)?, constraints.join(","));
        let assembly = InlineAssembly { template, constraints, has_effects: self.assembly.has_effects };
        Ok((assembly, instance.needs))
    }
}

impl Instance<'_> {
    fn expand(&mut self, mut rest: &str) -> Result<String> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            let length = after.find(|own: char| !own.is_ascii_alphanumeric()).unwrap_or(after.len());
            let is_number = after.starts_with(|own: char| own.is_ascii_digit());
            let digits = after.find(|own: char| !own.is_ascii_digit()).unwrap_or(after.len());
            let (word, next) = after.split_at(if is_number { digits } else { length });
            let group = word.parse().ok().or_else(|| self.groups.iter().position(|own| own.name == word));
            let group = group.filter(|&index| !word.is_empty() && index < self.groups.len());
            (text, rest) = (text + before, next);
            match (word, group, next.strip_prefix('(').and_then(|inside| inside.split_once(')'))) {
                (_, Some(group), Some((choices, next))) => {
                    text += &self.choose(group, choices)?;
                    rest = next;
                }
                (_, Some(group), None) => {
                    text += &Vec::from_iter(self.groups[group].operands.clone().map(|own| format!("${own}"))).join(", ")
                }
                ("space", ..) => text += self.words.space,
                ("semantics", ..) => text += self.words.semantics,
                ("size", ..) => text += &self.cx.isa.pointer().bits().to_string(),
                // LLVM's own notation, such as `$$`, passes through.
                ("", ..) if let Some(next) = next.strip_prefix('$') => (text, rest) = (text + "$$", next),
                _ => text += &format!("${word}"),
            }
        }
        Ok(text + rest)
    }

    /// The alternative that a constant argument numbers. One may need a feature after `@`, and `!` stands for none.
    fn choose(&mut self, group: usize, choices: &str) -> Result<String> {
        let number = self.groups[group].argument.and_then(|index| *self.constants.get(index)?);
        let chosen = number.and_then(|number| choices.split('|').nth(number as usize)).filter(|&own| own != "!");
        let chosen = chosen.ok_or_else(|| {
            let valid = choices.split('|').enumerate().filter(|own| own.1 != "!").map(|own| own.0.to_string());
            let (own, valid) = (self.groups[group].name, Vec::from_iter(valid).join(", "));
            Fault::nowhere(format!("the argument `{own}` of `{}` must be one of the constants {valid}", self.name))
        })?;
        let (text, feature) = chosen.split_once('@').unwrap_or((chosen, ""));
        self.needs = self.needs.with(named_features(self.cx.isa, &[feature]));
        require(self.cx.isa, self.cx.features, self.needs, &format!("`{}` with `{text}`", self.name))?;
        self.expand(text)
    }
}
