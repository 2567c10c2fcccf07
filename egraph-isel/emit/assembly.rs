//! Writes assembly text in the syntax of the GNU and LLVM assemblers.

use std::fmt::Write;
use std::ops::Range;

use super::encode::raw_bytes;
use super::prelude::*;
use crate::assembler::{Assembler, block_name, identifier};
use crate::code::{Operand, syntax_text};
use crate::ir::{Linkage, Visibility};
use crate::support::{BlockId, encode};

/// Writing to a string cannot fail.
macro_rules! line {
    ($printer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        let _ = writeln!($printer.text, "{text}");
    }};
}

struct Printer<'m> {
    unit: &'m Unit<'m>,
    text: String,
    passages: Vec<(Range<usize>, u32)>,
    mentioned: Set<GlobalId>,
    named_insts: Set<(GlobalId, usize)>,
}

pub struct AssemblyText {
    pub text: String,
    /// Where it holds text that has passed through unread, with the offset of that in the source.
    pub passages: Vec<(Range<usize>, u32)>,
}

pub fn write_assembly<'m>(unit: &'m Unit<'m>) -> Result<AssemblyText> {
    let module = unit.module;
    if let Some(global) =
        module.globals.iter().find(|global| global.name.trim_start_matches('\u{1}').contains(char::is_control))
    {
        return Err(Fault::at(global.offset, "assembly cannot spell a name with control characters")
            .help("use `-filetype=obj`"));
    }
    let (text, passages, mentioned) = Default::default();
    let mut printer = Printer { unit, text, passages, mentioned, named_insts: unit.named_insts() };
    if let Some(name) = unit.file_name() {
        line!(printer, "\t.file\t{}", quoted(&encode(name)));
    }
    for (file, number) in unit.files.iter().zip(1..) {
        line!(printer, "\t.file\t{number} {}", quoted(&encode(file)));
    }
    // Without a linker, what describes variables has their offsets as numbers, so nothing may come before them.
    let is_early = |section: &&Section| !unit.format.has_system_linker && section.kind != SectionKind::Code;
    let (early, rest): (Vec<_>, Vec<_>) =
        unit.sections.iter().partition(|own| !module.assembly.is_empty() && is_early(own));
    early.into_iter().for_each(|section| printer.section(section));
    if !module.assembly.is_empty() {
        line!(printer, "\t.text");
    }
    module.assembly.iter().for_each(|(text, source)| printer.verbatim(text, *source));
    // An assembler must have seen the symbol that a section is linked to.
    let (linked, plain): (Vec<_>, Vec<_>) = rest.into_iter().partition(|section| section.linked_to.is_some());
    plain.into_iter().chain(linked).for_each(|section| printer.section(section));
    for &(id, size, align) in &unit.commons {
        printer.visibility(id);
        line!(printer, "\t.comm\t{},{size},{align}", printer.name(Anchor::Global(id)));
    }
    for &(id, object, offset) in &unit.aliases {
        printer.declare(id);
        let value = printer.displaced(Anchor::Global(object), offset);
        line!(printer, "\t.set\t{}, {value}", printer.name(Anchor::Global(id)));
    }
    for &(id, value) in &unit.numbers {
        printer.bind(id);
        line!(printer, "\t.set\t{}, {value}", printer.name(Anchor::Global(id)));
    }
    for id in module.source_order().into_iter().filter(|&id| !module.globals[id].is_defined()) {
        if printer.mentioned.contains(&id) || printer.may_name(id) {
            if module.globals[id].linkage == Linkage::ExternWeak {
                line!(printer, "\t.weak\t{}", printer.name(Anchor::Global(id)));
            }
            printer.visibility(id);
        }
    }
    if unit.format.has_system_linker {
        line!(printer, "\t.section\t\".note.GNU-stack\",\"\",@progbits");
    }
    Ok(AssemblyText { text: printer.text, passages: printer.passages })
}

fn hexadecimal(bytes: &[u8]) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x}"))).join(",")
}

fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

impl<'m> Printer<'m> {
    fn name(&mut self, anchor: Anchor<'_>) -> String {
        match anchor {
            Anchor::Global(id) => {
                self.mentioned.insert(id);
                identifier(&self.unit.symbol_name(id))
            }
            Anchor::Library(name) => identifier(name),
            Anchor::Table(function, index) => format!(".LJTI{}_{index}", function.0),
            Anchor::Pool(function, index) => format!(".LCPI{}_{index}", function.0),
            Anchor::Inst(function, index) => format!(".Ltmp{}_{index}", function.0),
            Anchor::Numbered(number) => format!(".Ldata{number}"),
            Anchor::Routines(host) => self.unit.routine_name(host, 0),
            Anchor::Block(function, block) => {
                self.unit.routine_at(function, block).unwrap_or_else(|| block_name(function, block))
            }
        }
    }

    /// Whether text that has passed through may mention a global that would need to be declared.
    fn may_name(&self, id: GlobalId) -> bool {
        let global = &self.unit.module.globals[id];
        let is_special = global.linkage == Linkage::ExternWeak || global.visibility != Visibility::Default;
        is_special && self.passages.iter().any(|passage| self.text[passage.0.clone()].contains(&global.name))
    }

    fn verbatim(&mut self, text: &str, source: u32) {
        let (unit, start) = (self.unit, self.text.len());
        self.text.push('\t');
        for piece in text.split_inclusive(['\n', ';']) {
            let statement = piece.trim_end_matches(['\n', ';']);
            let added = Assembler::added_instruction(unit.isa, statement);
            match added.and_then(|inst| raw_bytes(unit, &[&inst], &|_| 0)) {
                Some(bytes) => self.text += &format!("\t.byte\t{}{}", hexadecimal(&bytes), &piece[statement.len()..]),
                None => self.text += piece,
            }
        }
        self.text.push('\n');
        self.passages.push((start..self.text.len(), source));
    }

    fn displaced(&mut self, anchor: Anchor<'_>, offset: i64) -> String {
        if offset == 0 { self.name(anchor) } else { format!("{}{offset:+}", self.name(anchor)) }
    }

    fn section(&mut self, section: &'m Section) {
        let (flags, kind) = (section.flags(), section.kind.header().1);
        let link = section.linked_to.map(|id| format!(",{}", self.name(Anchor::Global(id)))).unwrap_or_default();
        let comdat = |is_comdat| if is_comdat { ",comdat" } else { "" };
        let group = section.group.as_ref().map(|own| format!(",{}{}", identifier(&own.name), comdat(own.is_comdat)));
        line!(self, "\t.section\t{},\"{flags}\",@{kind}{link}{}", identifier(&section.name), group.unwrap_or_default());
        section.items.iter().for_each(|item| self.item(item));
    }

    fn visibility(&mut self, id: GlobalId) {
        match self.unit.module.globals[id].visibility {
            Visibility::Default => {}
            Visibility::Hidden => line!(self, "\t.hidden\t{}", self.name(Anchor::Global(id))),
            Visibility::Protected => line!(self, "\t.protected\t{}", self.name(Anchor::Global(id))),
        }
    }

    fn bind(&mut self, id: GlobalId) {
        let name = self.name(Anchor::Global(id));
        match self.unit.module.globals[id].linkage {
            Linkage::Private | Linkage::Internal => {}
            Linkage::Weak | Linkage::ExternWeak => line!(self, "\t.weak\t{name}"),
            _ => line!(self, "\t.globl\t{name}"),
        }
        self.visibility(id);
    }

    fn declare(&mut self, id: GlobalId) {
        self.bind(id);
        let name = self.name(Anchor::Global(id));
        let plain = if self.unit.is_function(id) { "function" } else { "object" };
        line!(
            self,
            "\t.type\t{name},@{}",
            if self.unit.module.globals[id].is_ifunc { "gnu_indirect_function" } else { plain }
        );
    }

    fn item(&mut self, item: &'m Item) {
        let global = if let Some(Anchor::Global(id)) = item.name { Some(id) } else { None };
        line!(self, "");
        global.inspect(|&id| self.declare(id));
        if item.align > 1 {
            line!(self, "\t.p2align\t{}", item.align.ilog2());
        }
        if let (Some(Anchor::Routines(host)), Some(code)) =
            (item.name, item.code().and_then(|id| self.unit.code[id].as_ref()))
        {
            return self.code(host, code, None);
        }
        item.name.inspect(|&name| line!(self, "{}:", self.name(name)));
        item.data.iter().flatten().for_each(|chunk| self.chunk(chunk));
        if let Some(id) = global {
            let own = self.name(Anchor::Global(id));
            match &self.unit.code[id] {
                Some(code) => self.code(id, code, Some(own)),
                None => self.end_symbol(Some(own)),
            }
        }
    }

    fn chunk(&mut self, chunk: &Chunk) {
        match chunk {
            Chunk::Bytes(bytes) => bytes.chunks(64).for_each(|run| line!(self, "\t.ascii\t{}", quoted(run))),
            Chunk::Zeros(count) => line!(self, "\t.zero\t{count}"),
            Chunk::Address { bytes, value: Address { plus, minus, offset, shift, .. } } => {
                let value = plus.map_or(offset.to_string(), |plus| self.displaced(plus, *offset));
                let base = minus.map_or(String::new(), |minus| format!("-{}", self.name(minus)));
                let value = if *shift > 0 { format!("({value}{base})>>{shift}") } else { value + &base };
                line!(self, "\t.{}byte\t{value}", if *bytes == 1 { String::new() } else { bytes.to_string() });
            }
        }
    }

    fn end_symbol(&mut self, symbol: Option<String>) {
        symbol.into_iter().for_each(|symbol| line!(self, "\t.size\t{symbol}, .-{symbol}"));
    }

    /// `symbol` is the function's, if it is one.
    fn code(&mut self, id: GlobalId, code: &'m Code, mut symbol: Option<String>) {
        let unit = self.unit;
        let branched_to = code.insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.as_label());
        let mut labels: Vec<(usize, BlockId)> =
            branched_to.chain(code.addressed_labels()).map(|block| (code.label_index(block), block)).collect();
        labels.retain(|label| code.shared.binary_search(&label.1).is_err());
        labels.sort_unstable();
        labels.dedup();
        let (mut labels, offsets) = (labels.into_iter().peekable(), code.offsets(unit.isa));
        let (mut routines, mut verbatim) =
            (unit.outlined_routines(id, code).into_iter().peekable(), code.verbatim.iter().peekable());
        for index in 0..=code.insts.len() {
            while let Some((name, _)) = routines.next_if(|routine| routine.1.start == index) {
                self.end_symbol(symbol.replace(name.clone()));
                if unit.digests.contains_key(&id) {
                    line!(self, "\t.weak\t{name}\n\t.hidden\t{name}");
                }
                line!(self, "\t.type\t{name},@function\n{name}:");
            }
            while let Some((_, block)) = labels.next_if(|label| label.0 == index) {
                line!(self, "{}:", self.name(Anchor::Block(id, block)));
            }
            if self.named_insts.contains(&(id, index)) {
                line!(self, "{}:", self.name(Anchor::Inst(id, index)));
            }
            unit.directives.get(&(id, index)).into_iter().flatten().for_each(|directive| line!(self, "\t{directive}"));
            if let Some(own) = verbatim.next_if(|own| code.label_index(own.start) == index) {
                self.verbatim(&own.text, own.source);
            }
            let inst = code.insts.get(index).filter(|inst| !inst.flags.is_filler);
            let Some((inst, record)) = inst.and_then(|inst| Some((inst, inst.record(unit.isa)?))) else { continue };
            let mut name = |operand| match operand {
                Operand::Symbol(symbol, offset) => {
                    let symbol = &code.info.symbols[symbol];
                    let named = || Ok(self.displaced(unit.anchor(id, symbol), offset.into()));
                    unit.patched_bits(id, symbol).map_or_else(named, |bits| Err(bits as i64))
                }
                Operand::Label(block) => Ok(self.name(Anchor::Block(id, block))),
                _ => unreachable!("finished code has registers and offsets"),
            };
            let members = (index..code.insts.len()).take_while(|&member| offsets[member] == offsets[index]);
            let members = Vec::from_iter(members.map(|member| &code.insts[member]));
            let text = match unit.bundler {
                Some(_) if index > 0 && offsets[index - 1] == offsets[index] => continue,
                Some(bundler) => bundler.text(&members, &mut name),
                None => syntax_text(&record.syntax, inst, unit.isa, None, &mut name),
            };
            let distance = |label| offsets[code.label_index(label)] as i64 - offsets[index] as i64;
            let members = if unit.bundler.is_some() { &members } else { std::slice::from_ref(&inst) };
            // Text that passes through has no known length.
            let is_exact = code.verbatim.is_empty()
                || members.iter().all(|own| own.operands.iter().all(|own| own.as_label().is_none()));
            match is_exact.then(|| raw_bytes(unit, members, &distance)).flatten() {
                Some(bytes) => {
                    let (comment, text) =
                        (unit.isa.comment.as_deref(), Vec::from_iter(text.split_whitespace()).join(" "));
                    line!(self, "\t.byte\t{} {} {text}", hexadecimal(&bytes), comment.unwrap_or("#"));
                }
                None => text.lines().for_each(|line| line!(self, "\t{line}")),
            }
        }
        self.end_symbol(symbol);
    }
}
