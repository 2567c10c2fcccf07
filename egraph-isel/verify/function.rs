//! Checks one finished function.

use super::frame::Objects;
use super::machine::{Listing, Setting};
use super::pairing::Approach;
use super::selected::Selected;
use super::values::{Records, Values};
use super::{loops, packets, pairing};
use crate::code::{Code, History};
use crate::rules::Isa;
use crate::scalar::OUTGOING;
use crate::support::{Fault, Result};
use crate::target::{Decoder, Machine};

/// The first is quick and nearly always enough. Code is called wrong when all have failed.
const APPROACHES: [Approach; 4] = [
    Approach { foresight: 48, drops_idle_branches: false, patience: 0 },
    Approach { foresight: 5000, drops_idle_branches: false, patience: 0 },
    Approach { foresight: 5000, drops_idle_branches: true, patience: 0 },
    Approach { foresight: 5000, drops_idle_branches: false, patience: 64 },
];

pub struct Verifier<'a> {
    machine: &'a dyn Machine,
    decoder: &'a dyn Decoder,
    records: Records<'a>,
}

impl<'a> Verifier<'a> {
    /// `isa` has the records that the decoder needs.
    pub fn new(machine: &'a dyn Machine, isa: &'a Isa, decoder: &'a dyn Decoder) -> Self {
        Self { machine, decoder, records: Records::new(isa) }
    }

    /// `all` has the code of each global, in which outlined sequences may lie.
    pub fn verify(&self, code: &Code, all: &[Option<Code>]) -> Result<()> {
        let History { selected, .. } = code.history.as_deref().expect("verified code has its history");
        let (conventions, own) = (self.machine.conventions(), Listing::of(code));
        let objects = Objects::new(&selected.info, &code.info, conventions).map_err(|what| wrong(what.into()))?;
        let values = Values::new(&self.records, self.records.layout(conventions.stack_pointer).1);
        let selected = Selected::new(selected, &values, &objects);
        let is_reserved = code.info.has_frame_pointer || !conventions.order[0].contains(&conventions.frame_pointer);
        let anchors = [conventions.stack_pointer]
            .into_iter()
            .chain(is_reserved.then_some(conventions.frame_pointer))
            .chain(conventions.scratch.first().copied());
        let (anchors, checks_bounds) = (anchors.collect(), !selected.has_stray_accesses);
        let setting = Setting {
            values: &values,
            objects: &objects,
            conventions,
            decoder: self.decoder,
            own,
            all,
            anchors,
            checks_bounds,
            written: Default::default(),
            callers: Default::default(),
            passes_on_stack: selected.function.info.slots[OUTGOING].size > 0 || code.info.has_dynamic_stack,
        };
        let attempt = |approach| pairing::compare(&setting, &selected, approach);
        let [quick, thorough, others @ ..] = APPROACHES;
        attempt(quick)
            .or_else(|_| attempt(thorough))
            .or_else(|mismatch| others.into_iter().find_map(|approach| attempt(approach).ok()).ok_or(mismatch))
            .map_err(|(what, block)| wrong(format!("{what}, in b{}", block.0)))?;
        self.verify_encoding(code)
    }

    /// What is left to check of routines, which run as a part of each user.
    pub fn verify_encoding(&self, code: &Code) -> Result<()> {
        let (own, draft) = (Listing::of(code), code.draft.as_deref());
        let Some((bundler, draft)) = self.machine.bundler().zip(draft) else {
            return self.check_reaches(code).map_err(wrong);
        };
        loops::check(&self.records, own).map_err(|what| wrong(what.into()))?;
        packets::check(&self.records, self.decoder, bundler, code, draft)
            .map_err(|(what, offset)| wrong(format!("{what}, in the packets from byte {offset}")))
    }

    fn check_reaches(&self, code: &Code) -> Result<(), String> {
        let (isa, offsets) = (self.records.isa, code.offsets(self.records.isa));
        for (inst, &offset) in code.insts.iter().zip(&offsets) {
            let Some((operand, range)) = inst.record(isa).and_then(|record| record.label()) else { continue };
            if inst.operands[operand]
                .as_label()
                .is_some_and(|label| !range.admits(offsets[code.label_index(label)] as i64 - offset as i64))
            {
                return Err(format!("the branch at byte {offset} cannot reach its label"));
            }
        }
        Ok(())
    }
}

fn wrong(what: String) -> Fault {
    Fault::internal(format!("the finished code differs from the selected code: {what}"))
}
