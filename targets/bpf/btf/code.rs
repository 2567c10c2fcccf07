//! What `.BTF.ext` says about code: where functions start, their source lines, and their CO-RE relocations.

use std::collections::BTreeMap;

use super::types::Types;
use crate::code::Operand;
use crate::emit::Places;
use crate::emit::prelude::*;
use crate::ir::Attachment;
use crate::support::{SourceLine, decode, to_os};
use crate::targets::bpf::relocation::Relocation;

/// The words in a record of functions, of lines and of relocations.
const RECORD_WORDS: [usize; 3] = [2, 4, 4];
const MAX_COLUMN: u32 = 0x3ff;

/// The lines of the source files, which the verifier's log quotes. A file that cannot be read has none.
#[derive(Default)]
struct Sources {
    files: Map<String, Vec<String>>,
    strings: Map<(String, u32), u32>,
}

impl Sources {
    /// Where the text of a line stands among the strings.
    fn text(&mut self, place: &SourceLine, types: &mut Types) -> u32 {
        let read = |path: &String| {
            let path = std::path::PathBuf::from(to_os(path));
            let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            decode(&bytes).lines().map(String::from).collect()
        };
        let lines = self.files.entry(place.file.clone()).or_insert_with_key(read);
        let text = lines.get((place.line as usize).wrapping_sub(1)).map_or("", String::as_str);
        *self.strings.entry((place.file.clone(), place.line)).or_insert_with(|| types.string(text))
    }
}

/// The three parts. `ids` holds the type of each function and relocation.
pub fn extension(unit: &Unit, types: &mut Types, ids: &Map<GlobalId, u32>, places: &Places) -> [Vec<u32>; 3] {
    let module = unit.module;
    let (mut parts, mut sources) = ([(); 3].map(|()| BTreeMap::<&str, Vec<u32>>::new()), Sources::default());
    for id in module.source_order() {
        let global = &module.globals[id];
        let (Some(code), Some(&ty), Some(function)) = (&unit.code[id], ids.get(&id), global.function()) else {
            continue;
        };
        let (section, start) = places[&Anchor::Global(id)];
        let insts = function.blocks.iter().flat_map(|block| &block.insts);
        let locations: Map<u32, _> =
            insts.filter_map(|inst| Some((inst.offset, inst.attachments.get(Attachment::Debug)?))).collect();
        parts[0].entry(section).or_default().extend([start as u32, ty]);
        let mut previous = None;
        for (inst, offset) in
            code.insts.iter().zip(code.offsets(unit.isa)).filter(|(inst, _)| inst.length(unit.isa) > 0)
        {
            let at = (start + offset) as u32;
            let own = locations.get(&inst.source.0).and_then(|&location| module.source_line(location));
            // The kernel wants a line at the start of each function.
            let line = own.or_else(|| {
                if offset == 0 { module.source_line(global.attachments.get(Attachment::Debug)?) } else { None }
            });
            if let Some(line) = line.filter(|line| offset % 8 == 0 && Some(line) != previous.as_ref()) {
                let place = line.line << 10 | line.column.min(MAX_COLUMN);
                let record = [at, types.string(&line.file), sources.text(&line, types), place];
                parts[1].entry(section).or_default().extend(record);
                previous = Some(line);
            }
            for operand in &inst.operands {
                if let Operand::Symbol(symbol, _) = *operand
                    && let Anchor::Global(patched) = unit.anchor(id, &code.info.symbols[symbol])
                    && let Some(relocation) = Relocation::of(&module.globals[patched])
                {
                    let record = [at, ids[&patched], types.string(relocation.access), relocation.kind];
                    parts[2].entry(section).or_default().extend(record);
                }
            }
        }
    }
    [0, 1, 2].map(|part| {
        let mut words = Vec::from_iter((!parts[part].is_empty()).then_some(4 * RECORD_WORDS[part] as u32));
        for (section, records) in &parts[part] {
            words.extend([types.string(section), (records.len() / RECORD_WORDS[part]) as u32].iter().chain(records));
        }
        words
    })
}
