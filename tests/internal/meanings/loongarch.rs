//! LoongArch, under QEMU.

use std::fmt::Write;

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::built_in;
use super::super::encodings::{sample_operands, spelled};
use super::emulated::{CELL, Case, check};
use super::{CONTENTS, register_value};
use crate::ops::{Op, Shape, Ty};
use crate::rules::{Instruction, Isa, Role};

const CASES: usize = 300;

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
    let mut values: Vec<u64> = operands.iter().map(|operand| operand.1).collect();
    let case = Case::new(isa, record, &mut values, record.operands.iter().position(|operand| operand.name == "rj"))?;
    let _ = writeln!(code, "li.d $t0, {}\nst.d $t0, $s1, 0", CONTENTS as i64);
    for ((info, (name, _)), value) in record.operands.iter().zip(&operands).zip(&values) {
        if let Role::Use { ty, .. } = info.role {
            // LA64 runs LA32's instructions on registers that hold their signs above.
            let value = &if ty.is_int() { isa.pointer().signed(*value) as u64 } else { *value };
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
        Ty::EFFECT if record.effect == Some(Op::Branch) => "li.d $t0, 0\n1:",
        Ty::EFFECT => "li.d $t0, 0",
        Ty::FLAG => "movcf2gr $t0, $fcc0",
        Ty::F32 | Ty::F64 => "movfr2gr.d $t0, $fa0",
        _ => "move $t0, $a0",
    };
    let _ = writeln!(
        code,
        "li.d $t0, 1\n{text}\n{fetch}\nst.d $t0, $s0, 0\nld.d $t0, $s1, 0\nst.d $t0, $s0, 8\naddi.d $s0, $s0, 16"
    );
    Some(case)
}

/// LA32's instructions are assembled for LA64, which has them all.
fn under_qemu(architecture: &str) {
    let rules = built_in(architecture);
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    let (mut code, mut cases) = (String::new(), Vec::new());
    // Calls, returns, threads, vectors, the stack pointer, and near and reduced addresses have no result to compare;
    // whole programs run them. QEMU 10.0 lacks the LA664's atomics.
    let has_result = |record: &&Instruction| {
        let is_vector = |role| matches!(role, Role::Def { ty, .. } | Role::Use { ty, .. } if ty.is_vector());
        let is_tested_elsewhere = record.name.contains(".tls.")
            || record.name.ends_with(".reduced")
            || record.name == "la.near"
            || record.operands.iter().any(|own| is_vector(own.role));
        let accesses = |op: Op| matches!(op.shape(), Shape::Load | Shape::Store | Shape::Update(_));
        let is_emulated = !["lam-bh", "lamcas"].iter().any(|feature| rules.isa.has(record.requires, feature));
        record.size > 0
            && is_emulated
            && !is_tested_elsewhere
            && record.effect.is_none_or(|op| op == Op::Branch || accesses(op))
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
    let code = format!(
        "la.pcrel $s0, results\nla.pcrel $s1, cell\n{code}\
         li.d $a0, 1\nla.pcrel $a1, results\nli.d $a2, {size}\nli.d $a7, 64\nsyscall 0\nli.d $a0, 0\nli.d $a7, 93\nsyscall 0\n"
    );
    check("loongarch64", "-mattr=+d", &code, &cases);
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn la64() {
    under_qemu("loongarch64");
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn la32() {
    under_qemu("loongarch32");
}
