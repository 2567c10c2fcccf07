//! Turns module-level assembly into functions and variables of its module, so that the rest need not know of it.
//!
//! Each label starts a *piece*. The pieces of a section keep their order and have nothing between them.

use super::lexer::{name, quoted_length, sum, without_comments};
use crate::ir::{
    Block, ConstId, ConstKind, DataModel, Function, Global, GlobalId, GlobalKind, InlineAssembly, Inst, Linkage,
    Module, Opcode, Traits, Type, TypeId, Types, Value, Visibility,
};
use crate::rules::Isa;
use crate::support::{Fault, Map, Result, encode};

/// They describe what the object file says anyway, or what it may do without.
const SKIPPED: [&str; 5] = [".size", ".ident", ".file", ".loc", ".addrsig"];
const MOST_ZEROS: i64 = 1 << 30;

#[derive(Clone)]
struct Place {
    section: String,
    is_code: bool,
    is_writable: bool,
}

struct Piece {
    id: GlobalId,
    place: Place,
    code: String,
    data: Vec<ConstId>,
}

struct Reader<'m> {
    module: &'m mut Module,

    model: DataModel,
    by_name: Map<String, GlobalId>,
    /// What `.globl` and `.weak` have said. Any other symbol is local.
    bindings: Map<GlobalId, Linkage>,
    place: Place,
    previous: Place,
    pushed: Vec<Place>,
    pieces: Vec<Piece>,
    aliases: Vec<GlobalId>,
    /// The last piece goes on, and the alignment of the next.
    is_open: bool,
    align: u64,
    offset: u32,
}

pub fn absorb_assembly(module: &mut Module, isa: &Isa, model: DataModel) -> Result<()> {
    let lines = std::mem::take(&mut module.assembly);
    if lines.is_empty() {
        return Ok(());
    }
    let by_name = module.globals.iter().zip(0..).map(|(global, id)| (global.name.clone(), GlobalId(id))).collect();
    let place = Place { section: ".text".into(), is_code: true, is_writable: false };
    let (bindings, pushed, pieces, aliases, is_open, offset) = Default::default();
    let previous = place.clone();
    let align = 1;
    let mut reader =
        Reader { module, model, by_name, bindings, place, previous, pushed, pieces, aliases, is_open, align, offset };
    for (line, offset) in lines {
        let text = without_comments(&line, isa.comment.as_deref().unwrap_or("#"));
        reader.offset = offset;
        for statement in split(&text, &['\n', ';']) {
            reader.statement(statement, isa).map_err(|fault| fault.or_at(offset).for_assembler())?;
        }
    }
    reader.finish();
    Ok(())
}

/// Splits at the marks outside strings.
fn split<'t>(text: &'t str, marks: &[char]) -> Vec<&'t str> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = text[at..].find(|c| c == '"' || marks.contains(&c)).map(|found| at + found) {
        at = found + if text[found..].starts_with('"') { quoted_length(&text[found..]) } else { 1 };
        if !text[found..].starts_with('"') {
            parts.push(text[std::mem::replace(&mut start, at)..found].trim());
        }
    }
    parts.push(text[start..].trim());
    parts
}

fn number(text: &str) -> Option<i64> {
    sum(text).filter(|(_, rest)| rest.trim().is_empty()).map(|(value, _)| value)
}

fn string(text: &str) -> Option<Vec<u8>> {
    let written = encode(text.strip_prefix('"')?.strip_suffix('"')?);
    let (mut rest, mut bytes) = (&written[..], Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        let digits =
            |rest: &[u8], radix, most| rest.iter().take(most).take_while(|&&c| char::from(c).is_digit(radix)).count();
        let value = |digits: &[u8], radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        bytes.push(match (byte, digits(rest, 8, 3)) {
            (b'\\', count @ 1..) => value(rest.split_off(..count)?, 8)?,
            (b'\\', _) => match *rest.split_off_first()? {
                b'x' => value(rest.split_off(..digits(rest, 16, 2))?, 16)?,
                letter => b"\n\t\r\x08\x0c\\\""[b"ntrbf\\\"".iter().position(|&known| known == letter)?],
            },
            _ => byte,
        });
    }
    Some(bytes)
}

impl Reader<'_> {
    fn statement(&mut self, mut text: &str, isa: &Isa) -> Result<()> {
        while let Some((label, rest)) = name(text).and_then(|(label, rest)| Some((label, rest.strip_prefix(':')?)))
            && isa.registers.find(label).is_none()
        {
            if self.place.is_code && (label.starts_with(".L") || label.starts_with(|c: char| c.is_ascii_digit())) {
                self.piece()?.code += &format!("{label}:\n");
            } else {
                self.start(label)?;
            }
            text = rest.trim_start();
        }
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let is_plain_type = word == ".type" && ["function", "object"].iter().any(|kind| rest.ends_with(kind));
        if text.is_empty()
            || SKIPPED.contains(&word)
            || is_plain_type && !rest.contains("indirect") && !rest.contains("tls_")
        {
            return Ok(());
        }
        let arguments = split(rest, &[',']);
        match self.directive(word, &arguments)? {
            Some(()) => {}
            None if self.place.is_code => self.piece()?.code += &format!("{}\n", text.replace('$', "$$")),
            None => {
                let unknown = || Fault::nowhere(format!("`{text}` is not supported in module-level assembly"));
                let data =
                    arguments.iter().map(|argument| self.datum(word, argument, arguments.len()).ok_or_else(unknown));
                let data = data.collect::<Result<Vec<_>>>()?;
                self.piece()?.data.extend(data);
            }
        }
        Ok(())
    }

    /// What concerns sections and symbols, if the statement does.
    fn directive(&mut self, word: &str, arguments: &[&str]) -> Result<Option<()>> {
        let is_name = |text: &str| name(text).is_some_and(|(word, rest)| rest.is_empty() && number(word).is_none());
        match (word, arguments) {
            (".text" | ".data" | ".bss", [""]) => self.switch(word, None)?,
            (".section" | ".pushsection", [section, rest @ ..]) if rest.len() < 3 => {
                self.pushed.extend((word == ".pushsection").then(|| self.place.clone()));
                self.switch(section.trim_matches('"'), rest.first().copied())?;
            }
            (".popsection" | ".previous", [""]) => {
                let back = if word == ".previous" { Some(self.previous.clone()) } else { self.pushed.pop() };
                let back = back.ok_or_else(|| Fault::nowhere("this `.popsection` follows no `.pushsection`"))?;
                (self.previous, self.is_open) = (std::mem::replace(&mut self.place, back), false);
            }
            (".globl" | ".global" | ".weak" | ".hidden" | ".protected", _)
                if arguments.iter().all(|own| is_name(own)) =>
            {
                for symbol in arguments {
                    let id = self.symbol(symbol);
                    match word {
                        ".hidden" => self.module.globals[id].visibility = Visibility::Hidden,
                        ".protected" => self.module.globals[id].visibility = Visibility::Protected,
                        ".weak" => drop(self.bindings.insert(id, Linkage::Weak)),
                        _ => drop(self.bindings.entry(id).or_insert(Linkage::External)),
                    }
                }
            }
            (".set" | ".equ", &[alias, named]) if is_name(alias) && is_name(named) => {
                let (id, named) = (self.define(alias)?, self.symbol(named));
                self.module.globals[id].kind =
                    GlobalKind::Alias(self.module.add_constant(Types::POINTER, ConstKind::Global(named)));
                self.aliases.push(id);
            }
            (".set" | ".equ", &[alias, value])
                if is_name(alias)
                    && let Some(value) = number(value) =>
            {
                let (id, ty) = (self.define(alias)?, self.module.types.intern(Type::Int(64)));
                let value = self.module.add_constant(ty, ConstKind::Bits((value as u64).into()));
                self.module.globals[id].kind = GlobalKind::Alias(value);
                self.aliases.push(id);
            }
            (".p2align" | ".align" | ".balign", [amount]) => {
                // `.align` counts bytes on the targets with 32-bit pointers, and bits on the others.
                let counts_bytes = word == ".balign" || word == ".align" && self.model.pointer_bits == 32;
                let amount = number(amount).and_then(|amount| u32::try_from(amount).ok());
                let bytes =
                    amount.and_then(|amount| if counts_bytes { Some(amount) } else { 1u32.checked_shl(amount) });
                let Some(bytes) = bytes.filter(|bytes| bytes.is_power_of_two()) else { return Ok(None) };
                self.align = self.align.max(bytes.into());
                self.is_open &= self.place.is_code && bytes <= 4;
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    fn switch(&mut self, section: &str, flags: Option<&str>) -> Result<()> {
        if flags.is_some_and(|flags| flags.contains(['T', 'G', 'M']) || !flags.contains('a'))
            && section != ".note.GNU-stack"
        {
            return Err(Fault::nowhere("module-level assembly can only fill plain sections that are loaded"));
        }
        let has = |flag: char, prefixes: &[&str]| {
            flags.is_some_and(|flags| flags.contains(flag)) || prefixes.iter().any(|prefix| section.starts_with(prefix))
        };
        let is_writable = has('w', &[".data", ".bss", ".init_array", ".fini_array"]);
        let place = Place { section: section.into(), is_code: has('x', &[".text"]), is_writable };
        (self.previous, self.is_open) = (std::mem::replace(&mut self.place, place), false);
        Ok(())
    }

    fn datum(&mut self, word: &str, text: &str, count: usize) -> Option<ConstId> {
        let size = match word {
            ".byte" => 1,
            ".half" | ".short" | ".2byte" => 2,
            ".word" | ".long" | ".4byte" => 4,
            ".dword" | ".quad" | ".8byte" => 8,
            _ => 0,
        };
        let bytes = match (word, number(text)) {
            (".ascii", _) => string(text)?,
            (".asciz" | ".string", _) => [string(text)?, vec![0]].concat(),
            (".zero" | ".space" | ".skip", Some(length @ 0..MOST_ZEROS)) if count == 1 => {
                let ty = self.bytes_type(length as u64);
                return Some(self.module.add_constant(ty, ConstKind::Zero));
            }
            (_, Some(value)) if size > 0 => {
                // It may be written signed or unsigned.
                let fits = size == 8 || matches!(value >> (8 * size - 1), -1..=1);
                fits.then(|| self.model.bytes_of(&(value as u64).into(), size))?
            }
            _ => {
                let (symbol, _) =
                    name(text).filter(|(_, rest)| rest.is_empty() && 8 * size == self.model.pointer_bits as usize)?;
                let id = self.symbol(symbol);
                return Some(self.module.add_constant(Types::POINTER, ConstKind::Global(id)));
            }
        };
        let ty = self.bytes_type(bytes.len() as u64);
        Some(self.module.add_constant(ty, ConstKind::Bytes(bytes)))
    }

    fn bytes_type(&mut self, length: u64) -> TypeId {
        let byte = self.module.types.intern(Type::Int(8));
        self.module.types.intern(Type::Array(length, byte))
    }

    /// Finds a global, or declares it.
    fn symbol(&mut self, name: &str) -> GlobalId {
        *self.by_name.entry(name.into()).or_insert_with(|| {
            let kind = GlobalKind::Variable { initialiser: None, constant: false };
            self.module.globals.push(Global { name: name.into(), kind, offset: self.offset, ..Global::default() });
            GlobalId::new(self.module.globals.len() - 1)
        })
    }

    fn define(&mut self, name: &str) -> Result<GlobalId> {
        let id = self.symbol(name);
        let global = &mut self.module.globals[id];
        if global.is_defined() || matches!(global.kind, GlobalKind::Unknown) || name.starts_with("llvm.") {
            return Err(Fault::nowhere(format!("`{name}` is defined twice")));
        }
        // Globals are written in the order of their offsets.
        self.offset += 1;
        (global.kind, global.offset, global.thread_local) = (GlobalKind::Unknown, self.offset, None);
        Ok(id)
    }

    fn start(&mut self, name: &str) -> Result<()> {
        let id = self.define(name)?;
        self.module.globals[id].align = Some(std::mem::replace(&mut self.align, 1));
        self.pieces.push(Piece { id, place: self.place.clone(), code: String::new(), data: Vec::new() });
        self.is_open = true;
        Ok(())
    }

    fn piece(&mut self) -> Result<&mut Piece> {
        if !self.is_open {
            self.start(&format!(".Lassembly.{}", self.pieces.len()))?;
        }
        Ok(self.pieces.last_mut().expect("one has been started"))
    }

    fn function(&mut self, template: String, offset: u32) -> (TypeId, GlobalKind) {
        let ty = self.module.types.intern(Type::Function { result: Types::VOID, params: [].into(), variadic: false });
        let assembly = Box::new(InlineAssembly { template, constraints: String::new(), has_effects: true });
        let mut call = Inst::new(Opcode::Call(ty, Box::default()), offset);
        call.operands.push(Value::Const(self.module.add_constant(Types::POINTER, ConstKind::Assembly(assembly))));
        let block = Block { insts: vec![call, Inst::new(Opcode::Unreachable, offset)], address_taken: false };
        let mut function = Function { blocks: vec![block], ..Function::default() };
        function.signature.attributes.traits = Traits::NAKED | Traits::NO_UNWIND;
        (ty, GlobalKind::Function(Box::new(function)))
    }

    fn finish(mut self) {
        let mut defined = self.aliases.clone();
        for Piece { id, place, code, data } in std::mem::take(&mut self.pieces) {
            let (ty, kind) = if place.is_code {
                self.function(code, self.module.globals[id].offset)
            } else {
                let fields = data.iter().map(|&datum| self.module.constants[datum].ty).collect();
                let ty = self.module.types.intern(Type::Struct { fields, packed: true });
                let initialiser = Some(self.module.add_constant(ty, ConstKind::Aggregate(data)));
                (ty, GlobalKind::Variable { initialiser, constant: !place.is_writable })
            };
            let global = &mut self.module.globals[id];
            (global.value_type, global.kind, global.section) = (ty, kind, Some(place.section));
            defined.push(id);
        }
        for id in defined {
            let global = &mut self.module.globals[id];
            let local = if global.name.starts_with(".L") { Linkage::Private } else { Linkage::Internal };
            global.linkage = self.bindings.remove(&id).unwrap_or(local);
        }
        for (id, linkage) in self.bindings {
            let global = &mut self.module.globals[id];
            global.linkage = match (global.is_defined(), linkage) {
                (false, Linkage::Weak) => Linkage::ExternWeak,
                (true, _) if linkage == Linkage::Weak || global.is_local() => linkage,
                _ => global.linkage,
            };
        }
    }
}
