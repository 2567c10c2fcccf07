//! The constraints of inline assembly.

use crate::ir::InlineAssembly;
use crate::translate::prelude::*;

/// One operand of the template.
pub struct Constraint<'c> {
    pub text: &'c str,
    /// The argument that goes with it; an output that is returned, or a label, has none.
    pub argument: Option<ir::Value>,
}

impl Constraint<'_> {
    pub fn is_output(&self) -> bool {
        self.text.starts_with('=')
    }

    pub fn is_indirect(&self) -> bool {
        self.text.contains('*')
    }

    pub fn named_register(&self) -> Option<&str> {
        Some(self.text.split_once('{')?.1.split_once('}')?.0.trim_start_matches('$'))
    }

    /// Its alternatives: single letters, or two after a `^`.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        let mut rest = if self.named_register().is_some() { "" } else { self.text };
        std::iter::from_fn(move || {
            let code;
            (code, rest) = rest.strip_prefix('^').map_or(rest.split_at_checked(1), |long| long.split_at_checked(2))?;
            Some(code)
        })
    }

    /// The letter that says how its register is spelled.
    pub fn letter(&self) -> Option<char> {
        if self.named_register().is_some() {
            Some('r')
        } else {
            self.text.chars().find(|&letter| "rwfqv".contains(letter))
        }
    }
}

pub fn mismatch() -> Fault {
    Fault::nowhere("the constraints of this inline assembly do not match its operands")
}

pub fn constraints<'c>(assembly: &'c InlineAssembly, arguments: &[ir::Value]) -> Result<Vec<Constraint<'c>>> {
    let mut arguments = arguments.iter().copied();
    let texts = assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~'));
    let constraint = |text: &'c str| {
        let has_argument = !text.starts_with('!') && (!text.starts_with('=') || text.contains('*'));
        Ok(Constraint { text, argument: has_argument.then(|| arguments.next().ok_or_else(mismatch)).transpose()? })
    };
    texts.map(constraint).collect()
}
