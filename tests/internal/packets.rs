//! Hexagon's packets, of every instruction alone and of random mixtures: `llvm-mc` accepts their text, and makes of it
//! what their bytes disassemble to. It may order a packet otherwise, or miss a duplex.

use std::process::Command;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::built_in;
use super::encodings::sample_operands;
use super::support::run;
use crate::code::{Encoded, Guard, Inst, Operand};
use crate::ops::Op;
use crate::rules::{InstId, Instruction, Isa, OperandInfo, Piece, Role};
use crate::support::ENTRY;
use crate::target::Bundler;
use crate::tests::find_target;

const SAMPLES: usize = 8;
const MIXTURES: usize = 60_000;
const VECTOR_MIXTURES: usize = 40_000;
/// Few registers and small numbers make dependences, duplexes and compounds likely.
const COMMON_REGISTERS: &str = "r0 r1 r2 r3 r17 r29 r9 r1:0 r3:2 r17:16 p0 p1 p2 v0 v1 v2 v3 v1:0 v3:2 q0 q1";
const FEATURES: &str = "-mattr=+audio,+hvxv81,+hvx-length128b,+hvx-qfloat,+hvx-ieee-fp";
const COMMON_NUMBERS: [i64; 12] = [0, 0, 1, 1, -1, 2, 3, 4, 8, 24, 255, 0x12345678];

fn instance(isa: &Isa, id: InstId, sample: Option<usize>, random: &mut SmallRng) -> Inst {
    let record = &isa[id];
    let samples = sample_operands(isa, record, sample.unwrap_or(SAMPLES), random);
    let operand = |(info, (text, number)): (&OperandInfo, (String, u64))| match info.role {
        Role::Def { class, .. } | Role::Use { class, .. } => {
            let common = isa.registers.list(COMMON_REGISTERS);
            let common = common.into_iter().filter(|one| isa.registers.classes[class].members.contains(one.index()));
            let common = common.collect::<Vec<_>>().choose(random).copied().filter(|_| sample.is_none());
            Operand::Register(common.or(isa.registers.find(&text)).unwrap())
        }
        Role::Immediate(range) => {
            let common = COMMON_NUMBERS.choose(random).copied().filter(|&number| range.admits(number));
            Operand::Immediate(common.filter(|_| sample.is_none()).unwrap_or(number as i64))
        }
        _ => Operand::Label(ENTRY),
    };
    let mut inst = Inst::new(id, record.operands.iter().zip(samples).map(operand).collect::<Vec<_>>());
    record.tied_operand().into_iter().for_each(|tied| inst.operands[tied] = inst.operands[0]);
    (inst.flags.for_size, inst.flags.is_likely) = (random.random(), random.random());
    inst
}

pub fn takes_only_symbols(record: &Instruction) -> bool {
    record.syntax.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('@')))
}

/// Those with relocations, and those that need another instruction first, are left to whole programs.
fn stands_alone(record: &Instruction) -> bool {
    let is_branch = record.effect == Some(Op::Branch) && record.name != "endloop0";
    let is_relocated = ["call", "tail", "call.far", "tail.far"].contains(&&*record.name) || takes_only_symbols(record);
    let follows = record.name.starts_with("jump.") || record.name.ends_with(".gathered");
    (is_branch || !record.forms.is_empty()) && !is_relocated && !follows
}

fn packets(isa: &Isa, bundler: &dyn Bundler) -> Vec<Vec<Inst>> {
    let random = &mut SmallRng::seed_from_u64(0);
    let all: Vec<InstId> = (0..isa.instructions.len()).map(InstId::new).filter(|&id| stands_alone(&isa[id])).collect();
    let is_pairable = |&id: &InstId| {
        let is_made_in_packets = [".step", "carry", "carryo"].iter().any(|end| isa[id].name.ends_with(end));
        isa[id].effect != Some(Op::Barrier) && !is_made_in_packets
    };
    let mixable: Vec<InstId> = all.iter().copied().filter(is_pairable).collect();
    let versatile: Vec<InstId> = mixable.iter().copied().filter(|&id| isa[id].forms.len() > 1).collect();
    let on_vectors: Vec<InstId> = mixable.iter().copied().filter(|&id| !isa[id].resources.is_empty()).collect();
    let accesses: Vec<InstId> = on_vectors.iter().copied().filter(|&id| isa[id].effect.is_some()).collect();
    let mut packets = Vec::new();
    for (&id, sample) in all.iter().flat_map(|id| (0..SAMPLES).map(move |sample| (id, sample))) {
        let inst = instance(isa, id, Some(sample), random);
        let units = |index: usize| isa.registers.units(inst.operands[index].as_register().unwrap());
        // A load cannot write the register that it steps.
        if !(bundler.text(&[&inst], &mut |_| Err(0)).contains("++") && units(0).intersects(units(1))) {
            packets.push(vec![inst]);
        }
    }
    for mixture in 0..MIXTURES + VECTOR_MIXTURES {
        let mut members = Vec::new();
        for _ in 0..random.random_range(2..=3 + usize::from(mixture >= MIXTURES)) {
            let choices = match mixture < MIXTURES {
                true if random.random_bool(0.8) => &versatile,
                true => &mixable,
                false => *[&on_vectors, &on_vectors, &accesses, &versatile].choose(random).unwrap(),
            };
            let mut inst = instance(isa, *choices.choose(random).unwrap(), None, random);
            if bundler.can_guard(&inst) && random.random_bool(0.2) {
                inst.flags.guard = Some(Guard { register: isa.registers.find("p1").unwrap(), sense: random.random() });
            }
            members.push(inst);
        }
        let refs: Vec<&Inst> = members.iter().collect();
        let is_telling =
            |size: u32| size != 4 * refs.len() as u32 || bundler.text(&refs, &mut |_| Err(0)).contains("new");
        if bundler.size(&refs).is_some_and(|size| is_telling(size) || random.random_bool(0.1)) {
            packets.push(members);
        }
    }
    packets
}

/// The instructions of each packet, in no order. Each packet has a section, so that its address is 0.
fn disassembled(packets: &[String]) -> Vec<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let section = |(index, text)| format!(".section .text.{index},\"ax\"\n0:\n{text}\n");
    std::fs::write(folder.path().join("all.s"), packets.iter().enumerate().map(section).collect::<String>()).unwrap();
    let assemble = ["-triple=hexagon", "-mcpu=hexagonv81", FEATURES, "-filetype=obj", "all.s", "-o", "all.o"];
    run(Command::new("llvm-mc-22").current_dir(&folder).args(assemble));
    let flags =
        ["-dz", &format!("-{FEATURES}"), "--no-show-raw-insn", "--no-leading-addr", "--no-print-imm-hex", "all.o"];
    let listing = String::from_utf8(run(Command::new("llvm-objdump-22").current_dir(&folder).args(flags))).unwrap();
    let instructions = |section: &str| {
        let statements = section.split_once('{').map_or(section, |parts| parts.1).split(['\n', ';', '}']);
        let mut all: Vec<String> = statements.filter_map(normalised).collect();
        all.sort();
        all
    };
    listing.split("Disassembly of section").skip(1).map(instructions).collect()
}

/// Without extenders, with numbers as 32 bits, and with the operands of a sum in order.
pub fn normalised(statement: &str) -> Option<String> {
    let statement = statement.split(" <").next()?.trim();
    let word = |word: &str| word.parse::<i64>().map_or(word.into(), |number| (number as i32).to_string());
    let mut words: Vec<String> =
        statement.split([' ', '(', ')', ',', '#']).filter(|word| !word.is_empty()).map(word).collect();
    if words.len() == 5 && words[2] == "add" {
        words[3..].sort();
    }
    (!words.is_empty() && words[0] != "immext").then(|| words.join(" "))
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn hexagon() {
    let isa = &built_in("hexagon").isa;
    let target = (find_target("hexagon").build)(isa, "hexagon", &Default::default(), &[]);
    let (bundler, mut texts, mut words) =
        (target.back_end().native().unwrap().bundler().unwrap(), Vec::new(), Vec::new());
    for (index, members) in packets(isa, bundler).iter().enumerate() {
        let (members, mut encoded): (Vec<&Inst>, _) = (members.iter().collect(), Encoded::default());
        let distance = 4 * (index as i64 % 64);
        bundler.encode(&members, &|_| distance, &mut encoded);
        texts.push(bundler.text(&members, &mut |_| Ok(format!("0b+{distance}"))));
        words.push(encoded.bytes.iter().map(|byte| format!(".byte {byte}\n")).collect::<String>());
        assert_eq!(bundler.fault(&members), None, "{}", texts[index]);
    }
    for (mark, least) in [(".new", 200), (".cur", 20)] {
        assert!(texts.iter().filter(|text| text.contains(mark)).count() > least, "{mark}");
    }
    let differences = disassembled(&words).into_iter().zip(disassembled(&texts)).filter(|pair| pair.0 != pair.1);
    let differences: Vec<String> = differences.map(|pair| format!("{:?}, not {:?}", pair.0, pair.1)).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
