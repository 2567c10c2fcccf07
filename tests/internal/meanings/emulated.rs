//! What the tests under QEMU share.
//!
//! One generated program runs every case, and writes out each result with the memory that the case could touch.

use std::process::Command;

use super::super::support::{emulator, run};
use super::{Machine, is_specified, literals};
use crate::ops::{Op, Ty};
use crate::rules::{Expr, Instruction, Isa, Kind};

/// The linker is told to put the cell here. It is also the symbol that instructions name.
pub const CELL: u64 = 0x3000_0c40;

pub struct Case {
    description: String,
    ty: Ty,
    result: u64,
    cell: u64,
    /// Arithmetic may yield any NaN.
    any_nan: bool,
}

impl Case {
    /// Moves the operand `base` so that an access finds the cell. `None` if the meaning leaves the result unspecified.
    pub fn new(isa: &Isa, record: &Instruction, values: &mut [u64], base: Option<usize>) -> Option<Self> {
        let mut trial = Machine::new(values.iter().copied());
        record.meaning.evaluate(&mut trial)?;
        if let Some((address, base)) = trial.accessed.zip(base) {
            values[base] = values[base].wrapping_add(CELL).wrapping_sub(address) & isa.pointer().mask();
        }
        let literals = literals(record, values.iter().copied());
        // The hardware quietens a signalling NaN where `fmin` would ignore it, and LLVM allows both.
        if !is_specified(isa, record, &literals)
            || matches!(record.meaning.op(), Some(Op::FMin | Op::FMax)) && literals.iter().any(is_signalling)
        {
            return None;
        }
        let mut machine = Machine::new(values.iter().copied());
        let result = record.meaning.evaluate(&mut machine)?;
        let any_nan = record.meaning.op().is_some_and(|op| {
            (op.name().starts_with('f') || op.shape() == Op::Ceil.shape()) && !matches!(op, Op::FNeg | Op::FAbs)
        });
        let description = format!("`{}` of {values:x?}", record.name);
        Some(Self { description, ty: record.meaning.ty, result, cell: machine.cell, any_nan })
    }
}

pub fn is_nan(ty: Ty, bits: u64) -> bool {
    ty == Ty::F32 && f32::from_bits(bits as u32).is_nan() || ty == Ty::F64 && f64::from_bits(bits).is_nan()
}

pub fn quietened(ty: Ty, bits: u64) -> u64 {
    if is_nan(ty, bits) { bits | if ty == Ty::F32 { 1 << 22 } else { 1 << 51 } } else { bits }
}

fn is_signalling(value: &Expr) -> bool {
    matches!(value.kind, Kind::Literal(bits) if quietened(value.ty, bits) != bits)
}

/// `code` finds `inputs` under that name, and writes `size` bytes from `results` to the standard output.
pub fn execute(architecture: &str, flag: &str, code: &str, inputs: &[u8], size: usize) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let program = format!(
        ".globl _start\n_start:\n{code}.section .cell, \"aw\"\ncell: .zero 8\nresults: .zero {size}\n\
         inputs: .incbin \"inputs\"\n"
    );
    std::fs::write(folder.path().join("inputs"), inputs).unwrap();
    std::fs::write(folder.path().join("all.s"), program).unwrap();
    let assemble = ["-triple", architecture, flag, "-filetype=obj", "all.s", "-o", "all.o"];
    run(Command::new("llvm-mc-22").current_dir(&folder).args(assemble));
    let link = ["all.o", "-o", "all", &format!("--section-start=.cell={CELL:#x}")];
    run(Command::new("ld.lld-22").current_dir(&folder).args(link));
    let output = run(emulator(architecture).arg(folder.path().join("all")));
    assert_eq!(output.len(), size);
    output
}

/// `code` writes sixteen bytes for each case.
pub fn check(architecture: &str, flag: &str, code: &str, cases: &[Case]) {
    let output = execute(architecture, flag, code, &[], 16 * cases.len());
    let mut failures: Vec<String> = Vec::new();
    for (case, bytes) in cases.iter().zip(output.chunks(16)) {
        let [result, cell] = [0, 8].map(|start| u64::from_le_bytes(bytes[start..][..8].try_into().unwrap()));
        let is_any = case.any_nan && is_nan(case.ty, result) && is_nan(case.ty, case.result);
        let result = if is_any { case.result } else { result & case.ty.mask() };
        if (result, cell) != (case.result, case.cell) {
            let Case { description, result: wanted, cell: contents, .. } = case;
            failures.push(format!(
                "{description}: QEMU gives {result:#x} and {cell:#x}, not {wanted:#x} and {contents:#x}"
            ));
        }
    }
    failures.dedup_by_key(|failure| failure.split(' ').next().map(String::from));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
