//! The scopes and the variables of code whose registers another compiler allocates.

use smallvec::smallvec;

use super::bindings::Bindings;
use super::formula::{Arithmetic, Formula, Word};
use super::locations::{Description, Whereabouts};
use super::scopes::Scopes;
use crate::ir::{GlobalId, Layout, MetaId, Module};
use crate::scalar::{DebugNotes, Form, SlotId};
use crate::support::{Map, Set};

/// What is known of a function once it has been written.
#[derive(Default)]
pub struct Outline {
    /// For each of its labels but the last, the offset in the IR of what follows.
    pub sources: Vec<u32>,
    /// Where each slot lies in the frame.
    pub offsets: Map<SlotId, u64>,
    pub notes: Option<Box<DebugNotes>>,
}

pub fn describe_outline(
    (module, layout): (&Module, &Layout),
    declaring: &Set<MetaId>,
    (id, subprogram): (GlobalId, MetaId),
    outline: &Outline,
) -> Option<Description> {
    let (function, mut scopes) = (module.globals[id].function()?, Scopes::new(module, declaring, subprogram));
    scopes.cover(function, &outline.sources);
    let (bindings, bits) = (Bindings::new(module, function), layout.model.pointer_bits);
    let in_frame = |atoms: std::ops::Range<usize>| {
        let [atom] = &bindings.atoms[atoms] else { return None };
        let (recipe, terms) =
            (&bindings.recipes[atom.home.filter(|_| atom.stays_home)? as usize], &outline.notes.as_ref()?.terms);
        let address = terms.of_local.get(&recipe.values.first()?.as_local()?)?.0[0];
        let Form::Slot(slot, offset) = *terms.all[address].forms.first()? else { return None };
        let formula = Formula::Frame(*outline.offsets.get(&SlotId(slot))? as i64 + i64::from(offset));
        let arithmetic = Arithmetic { address_bits: bits };
        recipe.expression.address(arithmetic, vec![smallvec![Word { formula, bits }]])?.pieces(
            arithmetic,
            0,
            atom.bytes.end,
        )
    };
    let variables = bindings.variables.iter().filter_map(|own| {
        let found = in_frame(own.atoms.clone()).map_or(Whereabouts::Within(Vec::new()), Whereabouts::Everywhere);
        Some((scopes.of_variable(own.node, own.inlined_at)?, own.node, found))
    });
    Some(Description { variables: variables.collect(), points: Vec::new(), scopes: scopes.all })
}
