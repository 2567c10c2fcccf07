//! S-expressions in which every atom keeps its place in the file.

use bumpalo::Bump;
use logos::Logos;

use crate::ops::Ty;
use crate::support::{Fault, Result};

pub const MAX_NESTING: usize = 100;

#[derive(Logos)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r";[^\n\r]*", allow_greedy = true))]
enum Token {
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[regex(r#""[^"\n]*""#)]
    Text,
    #[regex(r#"[^\s\u{feff}();"]+"#)]
    Atom,
}

#[derive(Clone, Copy, Debug)]
pub struct Sexp<'s> {
    pub form: Form<'s>,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'s> {
    Atom(&'s str),
    Text(&'s str),
    List(&'s [Sexp<'s>]),
}

/// Reads all forms of a file. Offsets count from `base`.
pub fn parse<'s>(text: &'s str, base: u32, arena: &'s Bump) -> Result<Vec<Sexp<'s>>> {
    // Each open list has its offset, and the place of its first item.
    let (mut open, mut items) = (Vec::<(u32, usize)>::new(), Vec::new());
    for (token, span) in Token::lexer(text).spanned() {
        let offset = base + span.start as u32;
        match token.map_err(|()| Fault::at(offset, "this string is not closed on its line"))? {
            Token::Open if open.len() == MAX_NESTING => {
                return Err(Fault::at(offset, format!("this is nested deeper than the limit of {MAX_NESTING} levels")));
            }
            Token::Open => open.push((offset, items.len())),
            Token::Close => {
                let (offset, first) = open.pop().ok_or_else(|| Fault::at(offset, "this `)` closes nothing"))?;
                let list = arena.alloc_slice_copy(&items[first..]);
                items.truncate(first);
                items.push(Sexp { form: Form::List(list), offset });
            }
            Token::Text => items.push(Sexp { form: Form::Text(&text[span.start + 1..span.end - 1]), offset }),
            Token::Atom => items.push(Sexp { form: Form::Atom(&text[span]), offset }),
        }
    }
    open.first().map_or(Ok(items), |&(offset, _)| Err(Fault::at(offset, "this `(` is never closed")))
}

impl<'s> Sexp<'s> {
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::at(self.offset, message)
    }

    pub fn as_atom(&self) -> Option<&'s str> {
        if let Form::Atom(atom) = self.form { Some(atom) } else { None }
    }

    pub fn as_list(&self) -> Option<&'s [Self]> {
        if let Form::List(items) = self.form { Some(items) } else { None }
    }

    /// How many forms it has, and how deep they lie.
    pub fn extent(&self) -> (usize, usize) {
        let items = self.as_list().unwrap_or_default().iter().map(Self::extent);
        items.fold((1, 0), |(count, depth), item| (count + item.0, depth.max(item.1 + 1)))
    }

    /// A list that starts with an atom: that atom and the rest.
    pub fn as_call(&self) -> Option<(&'s str, &'s [Self])> {
        let (head, rest) = self.as_list()?.split_first()?;
        Some((head.as_atom()?, rest))
    }

    /// Decimal, `0x` and `0b` numbers, with `_` between digits if wanted.
    pub fn as_number(&self) -> Option<i64> {
        let atom = self.as_atom()?;
        let (negative, magnitude) = atom.strip_prefix('-').map_or((false, atom), |rest| (true, rest));
        let (radix, digits) = match magnitude.as_bytes() {
            [b'0', b'x', ..] => (16, &magnitude[2..]),
            [b'0', b'b', ..] => (2, &magnitude[2..]),
            [b'0'..=b'9', ..] => (10, magnitude),
            _ => return None,
        };
        let value =
            u64::from_str_radix(digits, radix).or_else(|_| u64::from_str_radix(&digits.replace('_', ""), radix));
        Some(if negative { value.ok()?.wrapping_neg() } else { value.ok()? } as i64)
    }

    /// As text, with every number in decimal.
    pub fn canonical(&self) -> String {
        match (self.as_number(), self.as_list()) {
            (Some(number), _) => number.to_string(),
            (_, Some(items)) => format!("({})", items.iter().map(Self::canonical).collect::<Vec<_>>().join(" ")),
            _ => self.to_string(),
        }
    }

    pub fn atom(&self) -> Result<&'s str> {
        self.as_atom().ok_or_else(|| self.fault("expected a name"))
    }

    pub fn text(&self) -> Result<&'s str> {
        if let Form::Text(text) = self.form { Ok(text) } else { Err(self.fault("expected a string")) }
    }

    pub fn call(&self) -> Result<(&'s str, &'s [Self])> {
        self.as_call().ok_or_else(|| self.fault("expected a list that starts with a name"))
    }

    pub fn number(&self) -> Result<i64> {
        self.as_number().ok_or_else(|| self.fault("expected a number"))
    }

    pub fn ty(&self) -> Result<Ty> {
        self.as_atom().and_then(Ty::named).ok_or_else(|| self.fault("expected a type, such as `i32`"))
    }
}

impl std::fmt::Display for Sexp<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.form {
            Form::Atom(atom) => f.write_str(atom),
            Form::Text(text) => write!(f, "\"{text}\""),
            Form::List(items) => write!(f, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")),
        }
    }
}
