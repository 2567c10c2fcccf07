//! LoongArch, under QEMU.
//!
//! One generated program runs every case, and writes out each result with the memory that the case could touch.

use std::fmt::Write;
use std::process::Command;

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::encodings::{sample_operands, spelled};
use super::super::support::{run, unpacked};
use super::{CONTENTS, Machine, is_specified, literals, register_value};
use crate::ops::{Op, Ty};
use crate::rules::{Expr, Instruction, Isa, Kind, Role};

const CASES: usize = 300;
/// The linker is told to put the cell here. It is also the symbol that instructions name.
const CELL: u64 = 0x3000_0c40;

struct Case {
    description: String,
    ty: Ty,
    result: u64,
    cell: u64,
    /// Arithmetic may yield any NaN.
    any_nan: bool,
}

/// Appends the code of one case, unless the meaning leaves its result unspecified.
fn add_case(
    isa: &Isa,
    record: &Instruction,
    mut operands: Vec<(String, u64)>,
    case: usize,
    source: &mut Gen,
    code: &mut String,
) -> Option<Case> {
    let register = |ty: Ty, index: usize| {
        format!(
            "{}{index}",
            if ty.is_int() {
                "a"
            } else if ty.is_float() {
                "fa"
            } else {
                "fcc"
            }
        )
    };
    for (index, (info, operand)) in record.operands.iter().zip(&mut operands).enumerate() {
        *operand = match info.role {
            Role::Def { ty, .. } => (register(ty, 0), 0),
            Role::Use { ty, tied, .. } => {
                (register(ty, if tied { 0 } else { index + 1 }), register_value(ty, index, case, source))
            }
            Role::Symbol => ("cell".into(), CELL),
            Role::Label(_) => ("1f".into(), 0),
            Role::Immediate(_) | Role::Patched => continue,
        };
    }
    let machine = |operands: &[(String, u64)]| Machine::new(operands.iter().map(|operand| operand.1));
    let mut trial = machine(&operands);
    record.meaning.evaluate(&mut trial)?;
    if let Some((address, base)) = trial.accessed.zip(record.operands.iter().position(|operand| operand.name == "rj")) {
        operands[base].1 = operands[base].1.wrapping_add(CELL).wrapping_sub(address);
    }
    let literals = literals(record, operands.iter().map(|operand| operand.1));
    let is_float_nan =
        |value: &Expr| matches!(value.kind, Kind::Literal(bits) if value.ty.is_float() && is_nan(value.ty, bits));
    // The hardware quietens a signalling NaN where `fmin` would ignore it, and LLVM allows both.
    if !is_specified(isa, record, &literals)
        || matches!(record.meaning.op(), Some(Op::FMin | Op::FMax))
            && literals.iter().any(|value| is_float_nan(value) && !is_quiet(value))
    {
        return None;
    }
    let mut machine = machine(&operands);
    let result = record.meaning.evaluate(&mut machine)?;
    let _ = writeln!(code, "li.d $t0, {}\nst.d $t0, $s1, 0", CONTENTS as i64);
    for (info, (name, value)) in record.operands.iter().zip(&operands) {
        if let Role::Use { ty, .. } = info.role {
            let _ = writeln!(
                code,
                "li.d $t0, {}\n{} ${name}, $t0",
                *value as i64,
                if ty.is_int() {
                    "move"
                } else if ty.is_float() {
                    "movgr2fr.d"
                } else {
                    "movgr2cf"
                }
            );
        }
    }
    let (text, ty) = (spelled(record, &operands, isa), record.meaning.ty);
    let fetch = match ty {
        Ty::Effect if record.effect == Some(Op::Branch) => "li.d $t0, 0\n1:",
        Ty::Effect => "li.d $t0, 0",
        Ty::Flag => "movcf2gr $t0, $fcc0",
        Ty::F32 | Ty::F64 => "movfr2gr.d $t0, $fa0",
        _ => "move $t0, $a0",
    };
    let _ = writeln!(
        code,
        "li.d $t0, 1\n{text}\n{fetch}\nst.d $t0, $s0, 0\nld.d $t0, $s1, 0\nst.d $t0, $s0, 8\naddi.d $s0, $s0, 16"
    );
    let any_nan = record.meaning.op().is_some_and(|op| {
        (op.name().starts_with('f') || op.shape() == Op::Ceil.shape()) && !matches!(op, Op::FNeg | Op::FAbs)
    });
    Some(Case { description: format!("{text} with {operands:x?}"), ty, result, cell: machine.cell, any_nan })
}

fn is_nan(ty: Ty, bits: u64) -> bool {
    ty == Ty::F32 && f32::from_bits(bits as u32).is_nan() || ty == Ty::F64 && f64::from_bits(bits).is_nan()
}

fn is_quiet(nan: &Expr) -> bool {
    matches!(nan.kind, Kind::Literal(bits) if bits >> if nan.ty == Ty::F32 { 22 } else { 51 } & 1 == 1)
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn under_qemu() {
    let rules = super::super::built_in("loongarch64");
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    let (mut code, mut cases) = (String::new(), Vec::new());
    // Calls, returns and the stack pointer have no result to compare; the whole programs run them.
    let has_result = |record: &&Instruction| {
        record.size > 0 && matches!(record.effect, None | Some(Op::Load | Op::Store | Op::Branch))
    };
    for record in rules.isa.instructions.iter().filter(has_result) {
        let before = cases.len();
        for case in 0..CASES {
            let operands = sample_operands(&rules.isa, record, case % 20, &mut random);
            cases.extend(add_case(&rules.isa, record, operands, case, &mut source, &mut code));
        }
        assert!(cases.len() - before > CASES / 20, "{} is seldom specified", record.name);
    }
    let size = 16 * cases.len();
    let program = format!(
        ".globl _start\n_start:\nla.pcrel $s0, results\nla.pcrel $s1, cell\n{code}\
         li.d $a0, 1\nla.pcrel $a1, results\nli.d $a2, {size}\nli.d $a7, 64\nsyscall 0\nli.d $a0, 0\nli.d $a7, 93\nsyscall 0\n\
         .section .cell, \"aw\"\ncell: .zero 8\nresults: .zero {size}\n"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.s"), program).unwrap();
    run(Command::new("llvm-mc-22").current_dir(&folder).args([
        "-triple=loongarch64",
        "-mattr=+d",
        "-filetype=obj",
        "all.s",
        "-o",
        "all.o",
    ]));
    run(Command::new("ld.lld-22").current_dir(&folder).args([
        "all.o",
        "-o",
        "all",
        &format!("--section-start=.cell={CELL:#x}"),
    ]));
    let output = run(Command::new(unpacked("qemu/usr/bin/qemu-loongarch64")).arg(folder.path().join("all")));
    assert_eq!(output.len(), size);
    for (case, bytes) in cases.iter().zip(output.chunks(16)) {
        let [result, cell] = [0, 8].map(|start| u64::from_le_bytes(bytes[start..][..8].try_into().unwrap()));
        let result = if case.any_nan && is_nan(case.ty, result) && is_nan(case.ty, case.result) {
            case.result
        } else {
            result & case.ty.mask()
        };
        assert!(
            (result, cell) == (case.result, case.cell),
            "{}: QEMU gives {result:#x} and {cell:#x}, not {:#x} and {:#x}",
            case.description,
            case.result,
            case.cell
        );
    }
}
