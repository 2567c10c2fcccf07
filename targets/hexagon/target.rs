//! The processors, their features and their conventions.

use super::branches::test_of;
use super::decoder::HexagonDecoder;
use super::lowering::lowering;
use super::names::Names;
use super::processors::{assembler_flags, features, reserved, version};
use crate::driver::{BackEnd, Native, Options, Target};
use crate::rules::{Features, InstId, Isa, Register};
use crate::support::{BitSet, Result};
use crate::target::{Conventions, Decoder, Format, FrameRecord, Halving, Processor};
use crate::translate::{Context, Lowering};

/// In the order of their declaration. Those from `Flags` on are loaded only where they are needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bank {
    Word,
    Pair,
    Flag,
    Flags,
    Vector,
    VectorPair,
    VectorFlags,
}

impl Bank {
    pub const ALL: [Self; 7] =
        [Self::Word, Self::Pair, Self::Flag, Self::Flags, Self::Vector, Self::VectorPair, Self::VectorFlags];
}

pub struct Hexagon<'i> {
    pub isa: &'i Isa,
    pub conventions: Conventions,
    pub names: Names,
    /// By instruction: for a branch, the comparison that it starts with, if any, and the outcome that it takes.
    pub tests: Vec<Option<(Option<InstId>, bool)>>,
    pub halvings: Vec<(InstId, Halving)>,
    pub is_musl: bool,
    /// The length of HVX's registers, if those are loaded.
    pub vector_bytes: Option<u32>,
    /// Some function may lie further from a callee than a plain call reaches.
    pub has_long_calls: bool,
    small_data: u64,
    assembler_flags: Vec<String>,
}

pub fn build<'i>(isa: &'i Isa, triple: &str, options: &Options, processors: &[Processor]) -> Box<dyn Target + 'i> {
    let list = |names: &str| isa.registers.list(names);
    let preserved = list("r31:30 r17:16 r19:18 r21:20 r23:22 r25:24 r27:26");
    let untouched = preserved[1..].iter().copied().chain(list("r29 r30")).map(|register| isa.registers.units(register));
    let mut conventions = Conventions {
        // First come the registers that duplexes and compounds can name.
        order: vec![
            list("r7 r6 r5 r4 r3 r2 r1 r0 r16 r17 r18 r19 r20 r21 r22 r23 r8 r9 r10 r11 r12 r13 r28 r24 r25 r26 r27"),
            list("r7:6 r5:4 r3:2 r1:0 r9:8 r11:10 r13:12 r17:16 r19:18 r21:20 r23:22 r25:24 r27:26"),
            list("p1 p2 p3"),
        ],
        other_orders: Vec::new(),
        // A routine saves them in pairs.
        other_opening_cost: 0.7,
        scratch: list("r14 r15:14 p0"),
        clobbered: isa.registers.all_units().without(untouched.collect()),
        preserved,
        reserved: Default::default(),
        stack_pointer: list("r29")[0],
        frame_pointer: list("r30")[0],
        stack_align: 8,
        fixed_frame: None,
        jumps: vec![isa.built_in("jump")],
        frame_record: Some(FrameRecord {
            depth: 8,
            is_implied: true,
            link: 0,
            return_address: 4,
            exception: [0, 1].map(Register),
        }),
    };
    // The first predicate and the last vector are scratch registers too.
    if let Some(flags) = isa.registers.members("flags") {
        conventions.order.push(flags[1..].into());
        conventions.scratch.push(flags[0]);
    }
    let vectors = isa.registers.members("hvx");
    if let [Some(vectors), Some(pairs), Some(flags)] =
        ["hvx", "hvx-pair", "hvx-flags"].map(|own| isa.registers.members(own))
    {
        conventions.order.extend([vectors[..31].into(), pairs[..15].into(), flags]);
        conventions.scratch.push(vectors[31]);
    }
    // A pair is saved whole, which would undo a callee's write to one half, so the other is not used either.
    conventions.reserved = processors.iter().flat_map(reserved).map(BitSet::of).collect();
    let pairs = conventions.preserved.iter().map(|&pair| isa.registers.units(pair));
    let unused = conventions.reserved | pairs.filter(|pair| pair.intersects(conventions.reserved)).collect();
    conventions.order.iter_mut().for_each(|order| order.retain(|&own| !isa.registers.units(own).intersects(unused)));
    let vector_bytes = vectors.map(|vectors| isa.registers.widest(vectors[0]).bytes());
    let tests = isa.instructions.iter().map(|record| test_of(isa, record)).collect();
    let usual_small_data = if triple.ends_with("-elf") { 8 } else { 0 };
    Box::new(Hexagon {
        isa,
        conventions,
        tests,
        names: Names::new(isa),
        halvings: halvings(isa),
        is_musl: triple.ends_with("-musl"),
        vector_bytes,
        has_long_calls: processors.iter().any(|own| own.switch("long-calls") == Some(true)),
        small_data: options
            .target_settings
            .get("hexagon-small-data-threshold")
            .map_or(usual_small_data, |&bytes| bytes.into()),
        assembler_flags: assembler_flags(processors),
    })
}

fn halvings(isa: &Isa) -> Vec<(InstId, Halving)> {
    let kinds = [
        (["low", "V6.lo"], Halving { whole: 1, halves: [Some(0), None] }),
        (["high", "V6.hi"], Halving { whole: 1, halves: [None, Some(0)] }),
        (["combine", "V6.vcombine"], Halving { whole: 0, halves: [Some(2), Some(1)] }),
    ];
    let named = kinds.into_iter().flat_map(|(names, halving)| names.map(|name| (name, halving)));
    named.filter_map(|(name, halving)| Some((isa.find(name)?, halving))).collect()
}

impl Hexagon<'_> {
    pub fn number(&self, register: Register) -> u32 {
        self.isa.registers.all[register].number
    }

    pub fn bank(&self, register: Register) -> Bank {
        Bank::ALL[self.isa.registers.all[register].bank.index()]
    }

    /// The word registers come first, in their order, and then the pairs.
    pub fn word(&self, number: u32) -> Register {
        Register(number)
    }

    pub fn pair(&self, low: u32) -> Register {
        Register(32 + low / 2)
    }
}

impl Target for Hexagon<'_> {
    fn features(&self, processor: &Processor) -> Result<Features> {
        features(self.isa, processor, self.vector_bytes)
    }

    fn llc_flags(&self) -> &'static [&'static str] {
        &["-hexagon-small-data-threshold=0"]
    }

    fn lowering(&self, cx: &Context) -> Result<Lowering> {
        Ok(lowering(cx))
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Native(self)
    }
}

impl Native for Hexagon<'_> {
    /// The version is written as if its digits were hexadecimal.
    fn elf_flags(&self, cpu: &str) -> u32 {
        version(cpu).map_or(0, |version| if version < 60 { 4 + version / 55 } else { version / 10 * 16 + version % 10 })
    }

    fn assembler_flags(&self) -> Vec<String> {
        self.assembler_flags.clone()
    }

    fn decoder<'d>(&self, isa: &'d Isa) -> Box<dyn Decoder + 'd> {
        Box::new(HexagonDecoder::new(isa))
    }

    fn format(&self) -> Format {
        Format {
            architecture: object::Architecture::Hexagon,
            flags: 0,
            absolute: &[(1, 8), (2, 7), (4, 6)],
            relative: &[(4, 31)],
            second_halves: &[],
            small_data: self.small_data,
            code_align: 4,
            pads_empty_objects: true,
            has_system_linker: true,
            space_section: None,
            write_addend: None,
            local_call: None,
            reorder_word: <[u8]>::reverse,
            padding: &[0, 0xc0, 0, 0x7f],
            relaxation: None,
        }
    }
}
