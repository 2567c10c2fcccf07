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
pub fn extension(unit: &Unit, types: &mut Types, ids: &Map<GlobalId, u32>, places: &Places) -> [Vec<Chunk>; 3] {
    let module = unit.module;
    let (mut parts, mut sources) = ([(); 3].map(|()| BTreeMap::<&str, Vec<Chunk>>::new()), Sources::default());
    let is_exact = module.assembly.is_empty() && unit.code.iter().flatten().all(|code| code.verbatim.is_empty());
    for id in module.source_order() {
        let global = &module.globals[id];
        let (Some(code), Some(&ty), Some(function)) = (&unit.code[id], ids.get(&id), global.function()) else {
            continue;
        };
        let (section, start) = places[&Anchor::Global(id)];
        let insts = function.blocks.iter().flat_map(|block| &block.insts);
        let locations: Map<u32, _> =
            insts.filter_map(|inst| Some((inst.offset, inst.attachments.get(Attachment::Debug)?))).collect();
        // Where text passes through, only the assembler knows the offsets.
        let record = |index: usize, offset: u64, rest: &[u32]| {
            let value = Address { plus: Some(Anchor::Inst(id, index)), ..Address::default() };
            let at =
                if is_exact { words(unit, &[(start + offset) as u32]) } else { Chunk::Address { bytes: 4, value } };
            [at, words(unit, rest)]
        };
        parts[0].entry(section).or_default().extend(record(0, 0, &[ty]));
        let mut previous = None;
        for (index, (inst, offset)) in code.insts.iter().zip(code.offsets(unit.isa)).enumerate() {
            if inst.length(unit.isa) == 0 || inst.flags.is_filler && index > 0 {
                continue;
            }
            let own = locations.get(&inst.source.0).and_then(|&location| module.source_line(location));
            // The kernel wants a line at the start of each function.
            let line = own.or_else(|| {
                if offset == 0 { module.source_line(global.attachments.get(Attachment::Debug)?) } else { None }
            });
            if let Some(line) = line.filter(|line| offset % 8 == 0 && Some(line) != previous.as_ref()) {
                let place = line.line << 10 | line.column.min(MAX_COLUMN);
                let record = record(index, offset, &[types.string(&line.file), sources.text(&line, types), place]);
                parts[1].entry(section).or_default().extend(record);
                previous = Some(line);
            }
            for operand in &inst.operands {
                if let Operand::Symbol(symbol, _) = *operand
                    && let Anchor::Global(patched) = unit.anchor(id, &code.info.symbols[symbol])
                    && let Some(relocation) = Relocation::of(&module.globals[patched])
                {
                    let record =
                        record(index, offset, &[ids[&patched], types.string(relocation.access), relocation.kind]);
                    parts[2].entry(section).or_default().extend(record);
                }
            }
        }
    }
    [0, 1, 2].map(|part| {
        let mut chunks =
            Vec::from_iter((!parts[part].is_empty()).then(|| words(unit, &[4 * RECORD_WORDS[part] as u32])));
        for (section, records) in std::mem::take(&mut parts[part]) {
            chunks.push(words(unit, &[types.string(section), records.len() as u32 / 2]));
            chunks.extend(records);
        }
        chunks
    })
}

pub fn words(unit: &Unit, words: &[u32]) -> Chunk {
    let bytes = |word: &u32| if unit.layout.model.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
    Chunk::Bytes(words.iter().flat_map(bytes).collect())
}
