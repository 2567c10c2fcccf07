//! Every instruction's encoding and relocations are what `llvm-mc` makes of its text.

use std::process::Command;

use object::{Object, ObjectSection};
use rand::rngs::SmallRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use super::built_in;
use super::support::run;
use crate::code::{Inst, Operand, syntax_text};
use crate::emit::encode_inst;
use crate::rules::{Instruction, Isa, Kind, OperandInfo, Role};
use crate::support::BlockId;
use crate::tests::find_target;

const SAMPLES: usize = 40;

/// The number of LoongArch's scratch register.
const T8: u64 = 20;

/// The text and the number of each operand. The first two samples take the ends of every range.
pub fn sample_operands(isa: &Isa, record: &Instruction, sample: usize, random: &mut SmallRng) -> Vec<(String, u64)> {
    let operand = |info: &OperandInfo| match info.role {
        Role::Def { class, .. } | Role::Use { class, .. } => {
            // Virtual registers have no names.
            let register =
                isa.registers.classes[class].members.iter().choose(random).map(|index| &isa.registers.all[index]);
            register.map_or_else(Default::default, |register| (register.name.clone(), register.number.into()))
        }
        Role::Immediate(mut range) | Role::Label(mut range) => {
            // As a number, llvm-mc takes only a short distance for a long jump.
            if record.name == "gotol" {
                (range.min, range.max) = (-0x3fff8, 0x40000);
            }
            // An operand that always has an extender.
            if range.min > range.max {
                (range.min, range.max) = (i32::MIN.into(), i32::MAX.into());
            }
            let any = random.random_range(range.min / range.step..=range.max / range.step) * range.step;
            let value = [range.min, range.max].get(sample).copied().unwrap_or(any);
            (value.to_string(), value as u64)
        }
        Role::Symbol => ("symbol".into(), 0),
        Role::Patched => ("8".into(), 8),
    };
    record.operands.iter().map(operand).collect()
}

/// An instruction's text. An operand that is no register and no number is written as it is.
pub fn spelled(record: &Instruction, operands: &[(String, u64)], isa: &Isa) -> String {
    let operand = |(index, (text, _)): (usize, &(String, u64))| match (isa.registers.find(text), text.parse()) {
        (Some(register), _) => Operand::Register(register),
        (_, Ok(number)) => Operand::Immediate(number),
        _ => Operand::Label(BlockId::new(index)),
    };
    let name = |operand| if let Operand::Label(index) = operand { Ok(operands[index].0.clone()) } else { Err(0) };
    let inst = Inst::new(isa.built_in(&record.name), operands.iter().enumerate().map(operand));
    syntax_text(&record.syntax, &inst, isa, None, &mut { name })
}

fn check(architecture: &str, flags: &[&str]) {
    let rules = built_in(architecture);
    let target = (find_target(architecture).build)(&rules.isa, architecture, &Default::default(), &[]);
    let reorder = target.data_model().big_endian.then_some(target.back_end().native().unwrap().format().reorder_word);
    let mut random = SmallRng::seed_from_u64(0);
    // llvm-mc picks the fewest words for each number.
    let is_shortened = |record: &Instruction| record.name.starts_with("li.");
    let (mut cases, mut relocations, mut size) = (Vec::new(), Vec::new(), 0);
    for record in rules.isa.instructions.iter().filter(|record| record.size > 0 && !is_shortened(record)) {
        let before = cases.len();
        for sample in 0..SAMPLES {
            let operands = sample_operands(&rules.isa, record, sample, &mut random);
            let numbers: Vec<u64> = operands.iter().map(|operand| operand.1).collect();
            // The assembler refuses immediates for which the meaning is unspecified, such as an inverted field.
            if record.meaning.kind == Kind::Provided
                && record.words.len() == 1
                && record.meaning.args[0].evaluate(&mut &numbers[..]) == Some(0)
            {
                continue;
            }
            // It also refuses an atomic update whose result shares a register with an operand.
            let result = if record.name.starts_with("amcas") { T8 } else { numbers.first().copied().unwrap_or(0) };
            if record.name.starts_with("am") && numbers[1..].contains(&result) {
                continue;
            }
            let mut bytes = Vec::new();
            encode_inst(record, &numbers, reorder, &mut bytes);
            for word in &record.words {
                relocations.extend(word.relocation.map(|(kind, _)| (size, kind)));
                size += u64::from(word.bytes);
            }
            cases.push((spelled(record, &operands, &rules.isa), bytes));
        }
        assert!(cases.len() > before, "no sample of {} is valid", record.name);
    }
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("all.s");
    std::fs::write(&source, cases.iter().map(|case| format!("{}\n", case.0)).collect::<String>()).unwrap();
    let object =
        run(Command::new("llvm-mc-22").args(["-triple", architecture, "-filetype=obj"]).args(flags).arg(source));
    let object = object::File::parse(&*object).unwrap();
    let text = object.section_by_name(".text").unwrap();
    let mut expected = text.data().unwrap();
    for (line, bytes) in &cases {
        assert_eq!(bytes, expected.split_off(..bytes.len()).unwrap(), "{line}");
    }
    let kind = |flags| if let object::RelocationFlags::Elf { r_type } = flags { r_type.0 } else { 0 };
    assert_eq!(
        relocations,
        text.relocations().map(|(at, relocation)| (at, kind(relocation.flags()))).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn loongarch64() {
    check("loongarch64", &["-mattr=+d,+lasx,+frecipe,-relax"]);
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn bpf() {
    check("bpfel", &["-mcpu=v4"]);
    check("bpfeb", &["-mcpu=v4"]);
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn loongarch32() {
    check("loongarch32", &["-mattr=+d,-32s,+frecipe,-relax"]);
}
