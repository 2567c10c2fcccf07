//! The unwind table: `.eh_frame` in an object, and directives in assembly text. What only a debugger unwinds is in
//! `.debug_frame`.
//!
//! DWARF numbers a register as the index of its unit.

use std::ops::Range;

use gimli::write::{
    CallFrameInstruction as Step, CommonInformationEntry, DebugFrame, EhFrame, FrameDescriptionEntry, FrameTable,
};

use super::bytes::{Anchors, Bytes, encoding, unwritable};
use crate::code::Row;
use crate::emit::handlers::{DISTANCE, DISTANCE_TO_POINTER, Tables};
use crate::emit::prelude::*;
use crate::ops::Op;
use crate::rules::{Isa, Register};
use crate::target::Conventions;

/// Where the linker may shorten code, `gimli` is told that steps lie this far apart, and so leaves a word for each.
const LONG_ADVANCE: u32 = 1 << 16;

/// Instructions that one entry describes.
struct Procedure {
    function: GlobalId,
    insts: Range<usize>,
    /// Each holds from the instruction at its index on.
    steps: Vec<(usize, Step)>,
    /// The pointer to the personality, and the table that it reads.
    handlers: Option<[Anchor<'static>; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Table {
    Loaded,
    /// An assembler may give text other offsets.
    Debugged {
        as_text: bool,
    },
}

fn number(register: Register) -> gimli::Register {
    gimli::Register(register.0 as u16)
}

/// The register for the return address.
fn link(isa: &Isa, conventions: &Conventions) -> gimli::Register {
    number(Register::new(isa.registers.units(conventions.preserved[0]).iter().last().unwrap_or(0)))
}

pub fn describe_frames(unit: &mut Unit, conventions: &Conventions, as_text: bool) -> Result<()> {
    let (mut procedures, mut tables) = (Vec::new(), Tables::default());
    let is_naked = |id: GlobalId| {
        unit.module.globals.get(id.index()).is_some_and(|own| own.attributes().traits.contains(ir::Traits::NAKED))
    };
    let is_described = |(id, code): &(GlobalId, &Code)| {
        !code.rows.is_empty() && (code.info.unwinds || conventions.frame_record.is_some() && !is_naked(*id))
    };
    for (function, code) in Vec::from_iter(unit.all_code().into_iter().filter(is_described)) {
        let (offsets, own) = (code.offsets(unit.isa), code.own_length());
        let indices = Vec::from_iter(0..code.insts.len());
        let together =
            |&one: &usize, &next: &usize| next != own && code.rows[one].is_some() == code.rows[next].is_some();
        for run in indices.chunk_by(together).filter(|run| code.rows[run[0]].is_some()) {
            let insts = run[0]..run[0] + run.len();
            let steps = steps(code, run, &offsets, unit.isa, conventions);
            let handlers =
                (insts.start < own && code.info.unwinds).then(|| tables.add(unit, function, code, &offsets)).flatten();
            procedures.push(Procedure { function, insts, steps, handlers });
        }
    }
    tables.finish(unit);
    let unwinds = |own: &Procedure| unit.code[own.function].as_ref().is_some_and(|code| code.info.unwinds);
    let (loaded, debugged): (Vec<_>, Vec<_>) = procedures.into_iter().partition(unwinds);
    if as_text {
        loaded.iter().for_each(|procedure| add_directives(unit, procedure));
    } else {
        add_section(unit, conventions, loaded, Table::Loaded)?;
    }
    add_section(unit, conventions, debugged, Table::Debugged { as_text })
}

/// Where each unit of the saved registers lies, from the top of the frame.
fn places(row: &Row, isa: &Isa) -> Vec<(gimli::Register, i32)> {
    let word = isa.pointer().bytes() as i32;
    let of_register = |&(register, depth): &(Register, u64)| {
        let units = isa.registers.units(register).iter().zip(0..);
        units.map(move |(unit, index)| (number(Register::new(unit)), index * word - depth as i32))
    };
    row.saved.iter().flat_map(of_register).collect()
}

fn steps(code: &Code, run: &[usize], offsets: &[u64], isa: &Isa, conventions: &Conventions) -> Vec<(usize, Step)> {
    let (mut steps, mut known, link) = (Vec::new(), Row::at_entry(conventions.stack_pointer), link(isa, conventions));
    for bundle in run.chunk_by(|&one, &next| offsets[one] == offsets[next]) {
        // An exception comes to a call after all of its bundle has been done.
        let call = bundle.iter().find(|&&index| code.insts[index].effect(isa) == Some(Op::Call));
        let Some(row) = code.rows[*call.unwrap_or(&bundle[0])].as_ref().filter(|&row| *row != known) else { continue };
        let (old, new) = (places(&known, isa), places(row, isa));
        let base = match row.base {
            same if same == known.base => None,
            (register, distance) if register == known.base.0 => Some(Step::CfaOffset(distance as i32)),
            (register, distance) => Some(Step::Cfa(number(register), distance as i32)),
        };
        let restored = old.iter().filter(|place| !new.contains(place)).map(|place| Step::Restore(place.0));
        let saved = new.iter().filter(|place| !old.contains(place)).map(|place| Step::Offset(place.0, place.1));
        let moved = (row.link != known.link)
            .then(|| row.link.map_or(Step::Restore(link), |holder| Step::Register(link, number(holder))));
        steps.extend(base.into_iter().chain(restored).chain(moved).chain(saved).map(|step| (bundle[0], step)));
        known = row.clone();
    }
    steps
}

fn add_directives(unit: &mut Unit, procedure: &Procedure) {
    let mut add = |index, text: String| unit.directives.entry((procedure.function, index)).or_default().push(text);
    add(procedure.insts.start, ".cfi_startproc".into());
    if let Some([Anchor::Numbered(personality), Anchor::Numbered(table)]) = procedure.handlers {
        add(procedure.insts.start, format!(".cfi_personality {}, .Ldata{personality}", DISTANCE_TO_POINTER.0));
        add(procedure.insts.start, format!(".cfi_lsda {}, .Ldata{table}", DISTANCE.0));
    }
    for (index, step) in &procedure.steps {
        let directive = match step {
            Step::Cfa(register, distance) => format!(".cfi_def_cfa {}, {distance}", register.0),
            Step::CfaOffset(distance) => format!(".cfi_def_cfa_offset {distance}"),
            Step::Offset(register, offset) => format!(".cfi_offset {}, {offset}", register.0),
            Step::Register(register, holder) => format!(".cfi_register {}, {}", register.0, holder.0),
            Step::Restore(register) => format!(".cfi_restore {}", register.0),
            _ => unreachable!("no other steps are made"),
        };
        add(*index, directive);
    }
    add(procedure.insts.end, ".cfi_endproc".into());
}

fn add_section(unit: &mut Unit, conventions: &Conventions, procedures: Vec<Procedure>, kind: Table) -> Result<()> {
    if procedures.is_empty() {
        return Ok(());
    }
    let (mut table, mut anchors, mut personalities) = (FrameTable::default(), Anchors::default(), Map::default());
    let (mut known, mut offsets, mut relaxed) = (None, Vec::new(), Map::default());
    for Procedure { function, insts, steps, handlers } in procedures {
        let mut common =
            CommonInformationEntry::new(encoding(&unit.layout.model, 1), 1, -4, link(unit.isa, conventions));
        common.fde_address_encoding = if kind == Table::Loaded { DISTANCE } else { gimli::DW_EH_PE_absptr };
        let may_move = unit.is_relaxed(function) || kind == Table::Debugged { as_text: true };
        common.add_instruction(Step::Cfa(number(conventions.stack_pointer), 0));
        if known.replace(function) != Some(function) {
            offsets = unit.code[function].iter().flat_map(|code| code.offsets(unit.isa)).collect();
        }
        let offset = |index: usize| (offsets[index] - offsets[insts.start]) as u32;
        let mut entry =
            FrameDescriptionEntry::new(anchors.address(Anchor::Inst(function, insts.start)), offset(insts.end));
        if let Some([personality, data]) = handlers {
            let address = *personalities.entry(personality).or_insert_with(|| anchors.address(personality));
            common.personality = Some((DISTANCE_TO_POINTER, address));
            (common.lsda_encoding, entry.lsda) = (Some(DISTANCE), Some(anchors.address(data)));
        }
        let mut stops = vec![insts.start];
        for (index, step) in steps {
            stops.extend((stops.last() != Some(&index)).then_some(index));
            let far = LONG_ADVANCE * (stops.len() as u32 - 1);
            entry.add_instruction(if may_move { far } else { offset(index) }, step);
        }
        if may_move {
            let (whole, at) = ([insts.start, insts.end], |index| Anchor::Inst(function, index));
            let length_bytes = if kind == Table::Loaded { 4 } else { unit.layout.model.pointer_bits as u8 / 8 };
            let spans = [(length_bytes, &whole[..])].into_iter().chain(stops.windows(2).map(|span| (4, span)));
            let spans = spans.map(|(bytes, span)| Chunk::distance(bytes, at(span[1]), at(span[0]), 0)).collect();
            relaxed.insert(Anchor::Inst(function, insts.start), spans);
        }
        let common = table.add_cie(common);
        table.add_fde(common, entry);
    }
    let (mut loaded, mut debugged, start) =
        (EhFrame(Bytes::new(&unit.layout.model)), DebugFrame(Bytes::new(&unit.layout.model)), unit.new_anchor());
    let (name, kind, bytes) = match kind {
        Table::Loaded => (".eh_frame", SectionKind::ReadOnly, table.write_eh_frame(&mut loaded).map(|()| loaded.0)),
        _ => (".debug_frame", SectionKind::Description, table.write_debug_frame(&mut debugged).map(|()| debugged.0)),
    };
    let chunks = with_distances(bytes.map_err(unwritable)?.chunks(start, &anchors, |_| Some(start)), relaxed);
    let item = Item::of(start, (unit.layout.model.pointer_bits / 8).into(), chunks);
    unit.sections.push(Section::new(name, kind, vec![item]));
    Ok(())
}

/// Gives the entries that start at these anchors their lengths, and then their advances, as distances.
fn with_distances(chunks: Vec<Chunk>, mut entries: Map<Anchor<'static>, Vec<Chunk>>) -> Vec<Chunk> {
    let advance = [&[gimli::DW_CFA_advance_loc4.0][..], &LONG_ADVANCE.to_le_bytes()].concat();
    let (mut all, mut pending, mut is_length) = (Vec::new(), Vec::new().into_iter(), false);
    for chunk in chunks {
        if let Chunk::Address { value: Address { plus: Some(start), .. }, .. } = chunk
            && let Some(distances) = entries.remove(&start)
        {
            (pending, is_length) = (distances.into_iter(), true);
        }
        let Chunk::Bytes(bytes) = &chunk else {
            all.push(chunk);
            continue;
        };
        let mut rest = &bytes[..];
        let next_advance = |rest: &[u8]| Some(rest.windows(advance.len()).position(|own| own == advance)? + 1);
        while pending.len() > 0
            && let Some(at) = if std::mem::take(&mut is_length) { Some(0) } else { next_advance(rest) }
        {
            all.extend([Chunk::Bytes(rest[..at].into())].into_iter().chain(pending.next()));
            rest = &rest[at + all[all.len() - 1].size() as usize..];
        }
        all.push(Chunk::Bytes(rest.into()));
    }
    all
}
