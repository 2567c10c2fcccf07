//! Reads and links any compiler's code.

use super::packet::{EXTENDER_FIELD, FormTable};
use crate::code::Inst;
use crate::code::Operand::{Immediate, Register as Reg};
use crate::rules::{Isa, deposit};
use crate::target::{Decoder, Formula, Origin, Packet, Referent, Runtime, Step, Undecoded};

pub struct HexagonDecoder<'i> {
    table: FormTable<'i>,
    runtime: Runtime,
}

/// How a value goes into the bytes, by the ABI's table of relocations.
#[derive(Clone, Copy)]
enum Patch {
    Data(usize),
    /// The instruction's field gets the value without so many low bits.
    Scaled(u32),
    /// An extender gets the upper 26 bits, and the instruction after it the other six.
    Extender,
    Extended,
}

fn relocation(kind: u32) -> Option<(Referent, Origin, Patch)> {
    use {Origin::*, Patch::*, Referent::*};
    Some(match kind {
        0 => (Symbol, Zero, Data(0)),
        1..=3 | 14 | 15 | 36 => (Symbol, Place, Scaled(2)),
        4 | 5 => (Symbol, Zero, Scaled(16 * (kind - 4))),
        6..=8 => (Symbol, Zero, Data(4 >> (kind - 6))),
        9..=12 => (Symbol, GlobalPointer, Scaled(kind - 9)),
        16 => (Symbol, Place, Extender),
        17 => (Symbol, Zero, Extender),
        18..=22 | 65 => (Symbol, Place, Extended),
        23..=30 => (Symbol, Zero, Extended),
        31 => (Symbol, Place, Data(4)),
        66 => (Symbol, Table, Extender),
        67 | 68 => (Symbol, Table, Extended),
        69 | 75 => (Entry, Table, Extender),
        70 | 71 | 76 | 77 => (Entry, Table, Extended),
        78 => (ThreadOffsetEntry, Zero, Extender),
        79 => (ThreadOffsetEntry, Zero, Extended),
        80 => (ThreadOffsetEntry, Table, Extender),
        81 | 82 => (ThreadOffsetEntry, Table, Extended),
        83 => (ThreadOffset, Zero, Extender),
        84 | 85 => (ThreadOffset, Zero, Extended),
        _ => return None,
    })
}

impl<'i> HexagonDecoder<'i> {
    pub fn new(isa: &'i Isa) -> Self {
        let [link, here, next, thread, global] =
            ["r31", "pc", "next-pc", "ugp", "gp"].map(|name| isa.registers.list(name)[0]);
        let runtime = Runtime {
            link: Some(link),
            counters: Some([here, next]),
            thread_pointer: Some(thread),
            global_pointer: Some(global),
            needs_alignment: true,
            ..Runtime::default()
        };
        Self { table: FormTable::new(isa), runtime }
    }
}

impl Decoder for HexagonDecoder<'_> {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded> {
        self.table.decode(bytes)
    }

    fn formula(&self, kind: u32) -> Option<Formula> {
        relocation(kind).map(|(referent, origin, _)| Formula(referent, origin))
    }

    fn patch(&self, kind: u32, bytes: &mut [u8], value: u64, _place: u64) {
        let (word, value) = (bytes.first_chunk().copied().map_or(0, u32::from_le_bytes), value as u32);
        let field = |is_extended| self.table.relocated_field(word, is_extended).unwrap_or(0);
        // A linker ors the value in, so a bit that is already set is wrong at some address.
        let (size, patched) = match relocation(kind).map_or(Patch::Data(0), |own| own.2) {
            Patch::Data(size) => (size, value),
            Patch::Scaled(shift) => (4, word ^ deposit(value >> shift, field(false))),
            Patch::Extender => (4, word ^ deposit(value >> 6, EXTENDER_FIELD)),
            Patch::Extended => (4, word ^ deposit(value & 63, field(true))),
        };
        bytes.iter_mut().zip(&patched.to_le_bytes()[..size]).for_each(|(place, &byte)| *place = byte);
    }

    fn usual_name(&self, name: &str) -> String {
        match name.strip_prefix("__hexagon_") {
            Some(rest) if rest.starts_with("memcpy_") => "memcpy".into(),
            Some("sqrtf") => "sqrtf".into(),
            Some(rest) => format!("__{rest}"),
            None => name.into(),
        }
    }

    /// Pairs from r17:16 on lie below the frame pointer, in order.
    fn frame_routine(&self, name: &str) -> Option<Vec<Step>> {
        let isa = self.table.isa;
        let (action, rest) = name.strip_prefix("__")?.split_once("_r16_through_r")?;
        let (last, suffix) = rest.split_at_checked(2)?;
        let (access, endings): (_, &[&str]) = match (action, suffix) {
            ("save", "") => ("std", &["return"]),
            ("restore", "_and_deallocframe") => ("ldd", &["dealloc-return"]),
            ("restore", "_and_deallocframe_before_tailcall") => ("ldd", &["deallocframe", "return"]),
            _ => return None,
        };
        let base = Reg(isa.registers.find("r30")?);
        let pair = |low: i64| {
            let pair = Reg(isa.registers.find(&format!("r{}:{low}", low + 1))?);
            Some(Inst::new(isa.built_in(access), [pair, base, Immediate(-4 * (low - 14))]))
        };
        let mut insts: Vec<Inst> = (16..last.parse().ok()?).step_by(2).map(pair).collect::<Option<_>>()?;
        insts.extend(endings.iter().map(|name| Inst::new(isa.built_in(name), [])));
        let mut steps = Vec::from_iter(insts.into_iter().flat_map(|inst| Step::from(inst).expand(isa)));
        steps.push(Inst::new(isa.built_in("spoil"), [Reg(isa.registers.find("r28")?)]).into());
        Some(steps)
    }
}
