//! The line table. In assembly text, directives take its place.

use gimli::write::{FileId, LineProgram, LineString};

use super::bytes::Anchors;
use crate::debug::Point;
use crate::emit::prelude::*;
use crate::ir::{Attachment, MetaId, Module};
use crate::support::{MAX_NESTING, encode_name};

/// A file's number from 1, a line and a column.
pub type Place = (usize, u32, u32);

/// Finds where instructions stand in the program's own source, and numbers its files.
#[derive(Default)]
pub struct Lines {
    pub files: Vec<String>,
    numbers: Map<String, usize>,
    known: Map<MetaId, Option<usize>>,
}

impl Lines {
    /// The number of the file that a node names, or that a scope around it does.
    pub fn file(&mut self, module: &Module, node: MetaId) -> Option<usize> {
        let scopes = std::iter::successors(Some(node), |&scope| module.metadata[scope].node("scope"));
        let file = scopes.take(MAX_NESTING as usize).find_map(|scope| module.metadata[scope].node("file"))?;
        *self.known.entry(file).or_insert_with(|| {
            let path = Some(module.file_path(file).replace(char::is_control, "_")).filter(|path| !path.is_empty())?;
            let number = self.numbers.entry(path).or_insert_with_key(|path| {
                self.files.push(path.clone());
                self.files.len()
            });
            Some(*number)
        })
    }

    pub fn place(&mut self, module: &Module, node: MetaId) -> Option<Place> {
        let [line, column] = ["line", "column"].map(|field| module.metadata[node].number(field) as u32);
        Some((self.file(module, node)?, line, column))
    }

    /// The places of a function's instructions, by their offsets in the IR.
    pub fn of_function(&mut self, module: &Module, id: GlobalId) -> Map<u32, Place> {
        let insts = module.globals[id].function().into_iter().flat_map(ir::Function::insts);
        let placed = |inst: &ir::Inst| {
            let place = self.place(module, inst.attachments.get(Attachment::Debug)?)?;
            (place.1 > 0).then_some((inst.offset, place))
        };
        insts.filter_map(placed).collect()
    }

    /// The instructions at which the line changes. The second is the end of the prologue.
    pub fn rows(&mut self, module: &Module, subprogram: MetaId, points: &[Point]) -> Vec<(usize, Place)> {
        let Some((file, line, _)) = self.place(module, subprogram) else { return Vec::new() };
        let mut rows = vec![(0, (file, line.max(module.metadata[subprogram].number("scopeLine") as u32), 0))];
        for point in points {
            let last = rows[rows.len() - 1].1;
            let place = point.location.and_then(|location| self.place(module, location)).filter(|place| place.1 > 0);
            let is_new = match place {
                _ if rows.len() == 1 => point.is_own && place.is_some(),
                Some(place) => place != last,
                None => last.1 != 0,
            };
            rows.extend(is_new.then(|| (point.insts.start, place.unwrap_or((last.0, 0, 0)))));
        }
        rows
    }
}

/// One unit's line table.
pub struct LineTable {
    pub program: LineProgram,
    /// Each with its number in this table.
    files: Map<usize, (FileId, u64)>,
}

impl LineTable {
    pub fn new(encoding: gimli::Encoding, directory: Vec<u8>, name: Vec<u8>) -> Self {
        let [working, primary] = [directory, name].map(LineString::String);
        Self {
            program: LineProgram::new(encoding, Default::default(), working, None, primary, None),
            files: Map::default(),
        }
    }

    pub fn file(&mut self, lines: &Lines, number: usize) -> (FileId, u64) {
        *self.files.entry(number).or_insert_with(|| {
            let (name, known) =
                (LineString::String(encode_name(&lines.files[number - 1])), self.program.files().count());
            let file = self.program.add_file(name, self.program.default_directory(), None);
            // From version 5 on, the unit's own file is there already, with the number 0.
            let index = if self.program.files().count() > known { known } else { 0 };
            (file, (index + usize::from(self.program.version() < 5)) as u64)
        })
    }

    /// `gimli` leaves out a table without rows, whose files the entries may still name.
    pub fn finish(mut self) -> LineProgram {
        if self.program.is_empty() {
            self.program.begin_sequence(None);
            self.program.end_sequence(0);
        }
        self.program
    }

    pub fn add_sequence(
        &mut self,
        unit: &Unit,
        id: GlobalId,
        rows: &[(usize, Place)],
        lines: &Lines,
        anchors: &mut Anchors,
    ) {
        let Some(code) = unit.code[id].as_ref().filter(|_| !rows.is_empty()) else { return };
        let offsets = code.offsets(unit.isa);
        self.program.begin_sequence(Some(anchors.address(Anchor::Inst(id, 0))));
        // Where the linker may shorten code, each row has an address of its own.
        let is_relaxed = unit.is_relaxed(id);
        let mut offset_of = |program: &mut LineProgram, index: usize| {
            is_relaxed.then(|| program.set_address(anchors.address(Anchor::Inst(id, index))));
            if is_relaxed { 0 } else { offsets[index] }
        };
        for (number, &(index, (file, line, column))) in rows.iter().enumerate() {
            let (offset, file) = (offset_of(&mut self.program, index), self.file(lines, file).0);
            let row = self.program.row();
            (row.address_offset, row.file, row.prologue_end) = (offset, file, number == 1);
            (row.line, row.column) = (line.into(), column.into());
            self.program.generate_row();
        }
        let length = offset_of(&mut self.program, code.own_length());
        self.program.end_sequence(length);
    }
}

pub fn add_directives(unit: &mut Unit, id: GlobalId, rows: &[(usize, Place)]) {
    for (number, &(index, (file, line, column))) in rows.iter().enumerate() {
        let directive = format!(".loc\t{file} {line} {column}{}", if number == 1 { " prologue_end" } else { "" });
        unit.directives.entry((id, index)).or_default().push(directive);
    }
}
