//! `--verify` finds each pass of the back half out when it is broken.

use std::process::Command;

use super::support::run;
use crate::code::{Code, Inst, MachineFunction, Operand, list_code};
use crate::driver::{self, Form, Options, Targets, with_compilation};
use crate::ops::Op;
use crate::rules::Isa;
use crate::support::BlockId;
use crate::targets::ALL;

const ARCHITECTURES: [&str; 3] = ["bpfel", "loongarch64", "hexagon"];
const MISMATCH: &str = "the finished code differs from the selected code";

/// Harms each function after a pass.
#[derive(Clone, Debug)]
pub struct Sabotage {
    pass: String,
    harm: fn(&mut Form, &Isa),
}

impl Sabotage {
    pub fn strike(&self, pass: &str, form: &mut Form, isa: &Isa) {
        if pass == self.pass {
            (self.harm)(form, isa);
        }
    }
}

fn module(architecture: &str, level: &str) -> String {
    let target = format!("--target={architecture}{}", if architecture == "bpfel" { "" } else { "-linux-musl" });
    let flags = [
        &target,
        level,
        "-fno-vectorize",
        "-fno-unroll-loops",
        "-S",
        "-emit-llvm",
        "-o-",
        "tests/programs/back-half.c",
    ];
    String::from_utf8(run(Command::new("clang-22").args(flags))).unwrap()
}

fn compile(source: &str, sabotage: Option<Sabotage>) -> Result<(), String> {
    let options = Options { sabotage, ..Options::default() };
    driver::compile_module(&Targets::new(ALL), "in.ll", source.as_bytes(), &options)
        .map(drop)
        .map_err(|error| error.to_string())
}

fn function(form: &mut Form) -> &mut MachineFunction {
    let (Form::Selected(function) | Form::Machine(function) | Form::Ordered(function, _)) = form else {
        panic!("it has no blocks")
    };
    function
}

fn insts(form: &mut Form) -> impl Iterator<Item = &mut Inst> {
    function(form).blocks.iter_mut().flat_map(|block| &mut block.insts)
}

fn drop_a_store(form: &mut Form, isa: &Isa) {
    let stores = |block: &crate::code::Block| block.insts.iter().rposition(|inst| inst.effect(isa) == Some(Op::Store));
    let blocks = function(form).blocks.iter_mut().rev();
    blocks
        .filter_map(|block| Some((stores(block)?, block)))
        .take(1)
        .for_each(|(index, block)| drop(block.insts.remove(index)));
}

fn misdirect_a_branch(form: &mut Form, _: &Isa) {
    // Allocation cannot take two equal edges, and a later pass that runs twice would undo an exchange.
    let is_allocated = !matches!(form, Form::Selected(_));
    for block in function(form).blocks.iter_mut().filter(|block| block.edges.len() == 2).take(1) {
        if is_allocated { block.edges[0] = block.edges[1].clone() } else { block.edges.swap(0, 1) }
    }
}

fn change_a_number(form: &mut Form, _: &Isa) {
    let numbers = insts(form).flat_map(|inst| &mut inst.operands).filter(|operand| **operand == Operand::Immediate(77));
    numbers.for_each(|operand| *operand = Operand::Immediate(78));
}

fn exchange_operands(form: &mut Form, isa: &Isa) {
    for inst in insts(form).filter(|inst| {
        inst.record(isa).is_some_and(|record| record.name.starts_with("sub") && record.operands.len() == 3)
    }) {
        inst.operands[2] = inst.operands[1];
    }
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn each_pass_is_checked() {
    for architecture in ARCHITECTURES {
        let source = module(architecture, "-O2");
        assert_eq!(compile(&source, None), Ok(()));
        let options = Options { print_after: vec![crate::Pass::All], ..Options::default() };
        let log = driver::compile_module(&Targets::new(ALL), "in.ll", source.as_bytes(), &options).unwrap().log;
        let names =
            log.lines().filter_map(|line| line.strip_prefix("; @mix after ")).skip_while(|&name| name != "schedule");
        let passes = Vec::from_iter(names.take_while(|&name| name != "relax"));
        assert!(
            ["allocate", "remove-redundancy", "frame", "merge-tails", "order-blocks"]
                .iter()
                .all(|name| passes.contains(name)),
            "{passes:?}"
        );
        for pass in passes {
            for (number, harm) in
                [drop_a_store, misdirect_a_branch, change_a_number, exchange_operands].into_iter().enumerate()
            {
                let outcome = compile(&source, Some(Sabotage { pass: pass.into(), harm }));
                assert!(
                    outcome.as_ref().is_err_and(|error| error.contains(MISMATCH)),
                    "{architecture}, {pass}, harm {number}: {outcome:?}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn frames_and_guards_are_checked() {
    let overlap: fn(&mut Form, &Isa) =
        |form, _| function(form).info.slot_heights.iter_mut().skip(2).flatten().for_each(|height| *height = -16);
    let forget_restore: fn(&mut Form, &Isa) = |form, isa| {
        for block in function(form).blocks.iter_mut().filter(|block| block.edges.is_empty()) {
            let restore = block.insts.iter().rposition(|inst| inst.effect(isa) == Some(Op::Load) && inst.source.0 == 0);
            restore.into_iter().for_each(|index| drop(block.insts.remove(index)));
        }
    };
    let turn_guards: fn(&mut Form, &Isa) = |form, _| {
        insts(form).flat_map(|inst| &mut inst.flags.guard).take(1).for_each(|guard| *guard = guard.opposite())
    };
    let cases = [
        ("bpfel", "frame", overlap, "two objects in the frame overlap"),
        ("loongarch64", "frame", forget_restore, "a preserved register is not restored"),
        ("hexagon", "frame", forget_restore, "a preserved register is not restored"),
        ("hexagon", "convert-branches", turn_guards, MISMATCH),
    ];
    for (architecture, pass, harm, message) in cases {
        let outcome = compile(&module(architecture, "-O2"), Some(Sabotage { pass: pass.into(), harm }));
        assert!(outcome.as_ref().is_err_and(|error| error.contains(message)), "{architecture}, {pass}: {outcome:?}");
    }
}

/// Harms each finished function in every way that `harm` numbers, and returns how many of those there were.
fn harm_finished_code(architecture: &str, level: &str, harm: impl Fn(&mut Code, &Isa, usize) -> Option<bool>) -> usize {
    let attempts = |compilation: &driver::Compilation| {
        let (native, mut count) = (compilation.target.back_end().native().unwrap(), 0);
        let (right, _) = driver::native_code(compilation, native)?;
        for id in (0..right.len()).filter(|&id| right[id].is_some()) {
            for number in 0.. {
                let mut all = right.clone();
                let Some(is_harmed) = harm(all[id].as_mut().unwrap(), native.isa(), number) else { break };
                assert!(
                    !is_harmed || driver::verify(compilation, native, &all).is_err(),
                    "{architecture} {level}, harm {number}:\n{}",
                    list_code(all[id].as_ref().unwrap(), native.isa())
                );
                count += usize::from(is_harmed);
            }
        }
        Ok(count)
    };
    with_compilation(&Targets::new(ALL), "in.ll", module(architecture, level).as_bytes(), &Options::default(), attempts)
        .unwrap()
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_dropped_member_of_a_packet_is_found() {
    const NOP: u32 = 0x7f00_0000;
    const PARSE_BITS: u32 = 0xc000;
    let drop_member = |code: &mut Code, _: &Isa, number: usize| {
        let word = code.encoded.as_mut()?.bytes.as_chunks_mut::<4>().0.get_mut(number)?;
        let old = u32::from_le_bytes(*word);
        // A duplex ends its packet, and loses both halves.
        let new = NOP | if old & PARSE_BITS == 0 { PARSE_BITS } else { old & PARSE_BITS };
        *word = new.to_le_bytes();
        Some(new != old)
    };
    for level in ["-O2", "-Oz"] {
        assert!(harm_finished_code("hexagon", level, drop_member) > 60);
    }
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_wrong_count_of_a_hardware_loop_is_found() {
    let count_too_many = |code: &mut Code, isa: &Isa, number: usize| {
        let draft = code.draft.as_mut()?;
        let start = draft.insts.iter().position(|inst| inst.is(isa.built_in("loop0"))).filter(|_| number == 0)?;
        draft.insts[start].operands[1] = Operand::Register(isa.registers.find("r29")?);
        Some(true)
    };
    assert!(harm_finished_code("hexagon", "-O2", count_too_many) > 0);
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn layout_and_outlining_are_checked() {
    let misdirect = |code: &mut Code, _: &Isa, number: usize| {
        let start = code.new_label(0);
        let is_elsewhere =
            |operand: &&mut Operand| operand.as_label().is_some_and(|label| code.labels[label] != Some(0));
        let label = code.insts.get_mut(number)?.operands.iter_mut().find(is_elsewhere);
        Some(label.map(|label| *label = Operand::Label(start)).is_some())
    };
    assert!(["bpfel", "loongarch64"].into_iter().all(|architecture| harm_finished_code(
        architecture,
        "-O2",
        misdirect
    ) > 5));
    let skip_first = |code: &mut Code, isa: &Isa, number: usize| {
        let label: BlockId = *code.shared.get(number)?;
        // Of the two registers that a step of a shared frame restores, the function may not have changed the first.
        let restores = code.insts[code.label_index(label)].effect(isa) == Some(Op::Load);
        code.labels[label] = Some(code.label_index(label) + 1 + usize::from(restores));
        Some(true)
    };
    assert!(harm_finished_code("loongarch64", "-Oz", skip_first) > 0);
    let overwrite_link = |code: &mut Code, isa: &Isa, number: usize| {
        let first = code.label_index(*code.shared.get(number)?);
        let link = Operand::Register(isa.registers.find("ra")?);
        let sets_link = |inst: &Inst| inst.operands.first() == Some(&link) && inst.effect(isa) == Some(Op::Load);
        if code.insts[first].operands.first() == Some(&link) || code.insts[first..].iter().any(sets_link) {
            return Some(false);
        }
        code.insts.insert(first, Inst::new(isa.built_in("addi.d"), [link, link, Operand::Immediate(4)]));
        code.labels.iter_mut().flatten().filter(|index| **index > first).for_each(|index| *index += 1);
        Some(true)
    };
    assert!(harm_finished_code("loongarch64", "-Oz", overwrite_link) > 0);
}

#[test]
fn every_test_verifies() {
    assert!(Options::default().verifies());
}
