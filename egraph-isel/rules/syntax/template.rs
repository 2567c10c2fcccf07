//! Expands `define`, `for` and `let`, all of which substitute one form for a name, and `join`.

use std::fmt::Write;

use bumpalo::Bump;

use super::sexp::{Form, MAX_NESTING};
use crate::rules::prelude::*;

/// Bounds on what one rule or instruction may expand to.
const MAX_INSTANCES: usize = 1024;
const MAX_FORMS: usize = 100_000;

/// The parameters and the body.
type Definition<'s> = (Vec<&'s str>, Sexp<'s>);
type Binding<'s> = (&'s str, Sexp<'s>);
type Bindings<'s> = Vec<Binding<'s>>;

pub struct Templates<'s> {
    /// By name, and by whether a user's file defines it. Those files have the offsets `added`.
    definitions: Map<(&'s str, bool), Definition<'s>>,
    added: std::ops::Range<u32>,
    /// The instructions of those files, which hide built-in macros from them too.
    pub added_instructions: Set<String>,
}

/// One combination of a form's `for` clauses.
pub struct Instance<'s> {
    /// The first value and the types of each row that made it.
    pub label: String,
    pub items: Vec<Sexp<'s>>,
}

impl<'s> Templates<'s> {
    pub fn new(added: std::ops::Range<u32>) -> Self {
        Self { definitions: Map::default(), added, added_instructions: Set::default() }
    }

    pub fn is_added(&self, form: &Sexp) -> bool {
        self.added.contains(&form.offset)
    }

    /// A user's definition hides a built-in one from the user's files alone.
    fn definition(&self, head: &Sexp<'s>) -> Option<&Definition<'s>> {
        let name = head.as_atom()?;
        let built_in = || self.definitions.get(&(name, false));
        if !self.is_added(head) {
            return built_in();
        }
        self.definitions.get(&(name, true)).or_else(|| built_in().filter(|_| !self.added_instructions.contains(name)))
    }

    /// `(define (name ?parameter ...) body)`
    pub fn define(&mut self, form: &Sexp<'s>, items: &[Sexp<'s>]) -> Result<()> {
        let [header, body] = items else { return Err(form.fault("expected `(define (name ?parameter ...) body)`")) };
        let (name, parameters) = header.call()?;
        let parameters = parameters.iter().map(Sexp::atom).collect::<Result<_>>()?;
        match self.definitions.insert((name, self.is_added(form)), (parameters, *body)) {
            Some(_) => Err(header.fault(format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    /// Expands the items of a rule or an instruction into `arena`, leaving out the clauses that start with `skipped`.
    pub fn instances(&self, items: &[Sexp<'s>], skipped: Option<&str>, arena: &'s Bump) -> Result<Vec<Instance<'s>>> {
        let head = |item: &Sexp<'s>| item.as_call().map(|(head, _)| head);
        let mut combinations = vec![(String::new(), Bindings::new())];
        for clause in items.iter().filter(|item| head(item) == Some("for")) {
            let rows = self.rows(clause, arena)?;
            if combinations.len() * rows.len() > MAX_INSTANCES {
                return Err(clause.fault(format!("this makes more than the limit of {MAX_INSTANCES} instances")));
            }
            let extend = |(label, earlier): &(String, Bindings<'s>), row: &Bindings<'s>| {
                let types = row[1..].iter().filter(|binding| binding.1.as_atom().and_then(Ty::named).is_some());
                let mut label = label.clone();
                for (_, value) in row[..1].iter().chain(types) {
                    let _ = write!(label, "{}{value}", if label.is_empty() { "" } else { " " });
                }
                (label, [&earlier[..], row].concat())
            };
            combinations =
                combinations.iter().flat_map(|earlier| rows.iter().map(move |row| extend(earlier, row))).collect();
        }
        let instance = |(label, rows): (String, Bindings<'s>)| {
            let (mut expanded, mut bindings) = (Vec::with_capacity(items.len()), Bindings::with_capacity(rows.len()));
            let mut expansion = Expansion { templates: self, arena, room: MAX_FORMS };
            // A row may mention the names of the clauses before it.
            for (name, value) in rows {
                let value = expansion.expand(&value, &bindings, 0)?;
                bindings.push((name, value));
            }
            for item in items {
                match item.as_call() {
                    Some(("let", [name, value])) => {
                        let value = expansion.expand(value, &bindings, 0)?;
                        bindings.push((name.atom()?, value));
                    }
                    Some((head, _)) if head == "for" || Some(head) == skipped => {}
                    _ => expanded.push(expansion.expand(item, &bindings, 0)?),
                }
            }
            Ok(Instance { label, items: expanded })
        };
        combinations.into_iter().map(instance).collect()
    }

    /// `(for ?name value ...)` or `(for (?name ...) (value ...) ...)`. `(each value ...)` stands for its values.
    fn rows(&self, clause: &Sexp<'s>, arena: &'s Bump) -> Result<Vec<Bindings<'s>>> {
        let Some((_, [names, written @ ..])) = clause.as_call().filter(|(_, items)| items.len() > 1) else {
            return Err(clause.fault("expected `(for ?name value ...)`"));
        };
        let mut rows = Vec::new();
        for row in written {
            let row = Expansion { templates: self, arena, room: MAX_FORMS }.expand(row, &[], 0)?;
            match row.as_call() {
                Some(("each", values)) => rows.extend_from_slice(values),
                _ => rows.push(row),
            }
        }
        let bind = |row: Sexp<'s>| match (names.as_list(), row.as_list()) {
            (None, _) => Ok(vec![(names.atom()?, row)]),
            (Some(names @ [_, ..]), Some(values)) if names.len() == values.len() => {
                names.iter().zip(values).map(|(name, value)| Ok((name.atom()?, *value))).collect()
            }
            (Some(names), _) => Err(row.fault(format!("expected a list of {} values", names.len()))),
        };
        rows.into_iter().map(bind).collect()
    }
}

struct Expansion<'t, 's> {
    templates: &'t Templates<'s>,
    /// Holds the new lists, and the names that `join` makes.
    arena: &'s Bump,
    /// How many more forms it may make.
    room: usize,
}

impl<'s> Expansion<'_, 's> {
    fn admit(&mut self, sexp: &Sexp, count: usize, depth: usize) -> Result<()> {
        let left = self.room.checked_sub(count).filter(|_| depth <= MAX_NESTING);
        self.room = left.ok_or_else(|| sexp.fault("this expands without end, or to something too large"))?;
        Ok(())
    }

    /// `(join part ...)` is one name, once no part is a variable any more.
    fn joined(&self, items: &[Sexp<'s>]) -> Option<&'s str> {
        let (_, parts) = items.split_first().filter(|(head, _)| head.as_atom() == Some("join"))?;
        let part = |part: &Sexp<'s>| part.as_atom().or_else(|| part.text().ok()).filter(|text| !text.starts_with('?'));
        Some(self.arena.alloc_str(&parts.iter().map(part).collect::<Option<String>>()?))
    }

    fn expand(&mut self, sexp: &Sexp<'s>, bindings: &[Binding<'s>], depth: usize) -> Result<Sexp<'s>> {
        let mut expanded = *sexp;
        self.admit(sexp, 1, depth)?;
        self.expand_in_place(&mut expanded, bindings, depth).map(|()| expanded)
    }

    #[inline]
    fn expand_in_place(&mut self, sexp: &mut Sexp<'s>, bindings: &[Binding<'s>], depth: usize) -> Result<()> {
        match sexp.form {
            Form::Atom(name) if name.starts_with('?') => {
                if let Some((_, value)) = bindings.iter().rev().find(|binding| binding.0 == name) {
                    let (count, below) = value.extent();
                    self.admit(sexp, count, depth + below)?;
                    *sexp = *value;
                }
            }
            Form::List(items @ [_, ..]) => sexp.form = self.expand_list(sexp, items, bindings, depth)?,
            _ => {}
        }
        Ok(())
    }

    fn expand_list(
        &mut self,
        list: &Sexp,
        items: &[Sexp<'s>],
        bindings: &[Binding<'s>],
        depth: usize,
    ) -> Result<Form<'s>> {
        self.admit(list, items.len(), depth + 1)?;
        let items = self.arena.alloc_slice_copy(items);
        items.iter_mut().try_for_each(|item| self.expand_in_place(item, bindings, depth + 1))?;
        // A later release may add an operation that has a macro's name. The type after it tells them apart.
        let word = |index: usize| items.get(index).and_then(Sexp::as_atom).unwrap_or_default();
        let is_operation = || {
            Op::named(word(0)).is_some_and(|op| matches!(op.shape(), Shape::Across(_))) && Ty::named(word(1)).is_some()
        };
        let Some((parameters, body)) = self.templates.definition(&items[0]).filter(|_| !is_operation()) else {
            return Ok(self.joined(items).map_or(Form::List(items), Form::Atom));
        };
        if parameters.len() != items.len() - 1 {
            return Err(list.fault(format!("`{}` takes {} arguments", items[0], parameters.len())));
        }
        let arguments = self.arena.alloc_slice_fill_iter(parameters.iter().copied().zip(items[1..].iter().copied()));
        Ok(self.expand(body, arguments, depth + 1)?.form)
    }
}
