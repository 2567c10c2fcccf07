//! The table of operations that become a line of assembly, with no meaning that rules could use.

use super::sexp::Sexp;
use super::{Features, Isa};
use crate::diagnostic::Result;
use crate::ir::InlineAssembly;

impl Isa {
    /// `NAME "constraints" (asm PART ...) [(effects)] [(requires FEATURE ...)]`. A later entry replaces an earlier one.
    pub(super) fn declare_intrinsic(&mut self, form: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<()> {
        let [name, constraints, clauses @ ..] = items else {
            return Err(form.fault("expected `(intrinsic name \"constraints\" (asm \"text\"))`"));
        };
        let spelled = |part: &Sexp<'_>| part.as_atom().map_or_else(|| part.text(), Ok).map(String::from);
        let mut assembly =
            InlineAssembly { template: String::new(), constraints: spelled(constraints)?, has_effects: false };
        let mut requires = Features::default();
        for clause in clauses {
            match clause.call()? {
                ("asm", parts) => {
                    // A text cannot hold its own quotes.
                    assembly.template = parts.iter().map(spelled).collect::<Result<String>>()?.replace('\'', "\"");
                }
                ("effects", []) => assembly.has_effects = true,
                ("requires", features) => requires = super::rule::features(self, features)?,
                (name, _) => return Err(clause.fault(format!("an intrinsic has no clause `{name}` of this form"))),
            }
        }
        self.intrinsics.insert(spelled(name)?, (assembly, requires));
        Ok(())
    }
}
