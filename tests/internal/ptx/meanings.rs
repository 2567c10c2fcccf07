//! A kernel for each instruction that computes a value. Its operands come from memory, so that `ptxas` folds nothing.

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::encodings::sample_operands;
use super::super::meanings::emulated::is_nan;
use super::super::meanings::{Machine, is_specified, literals, register_value};
use crate::ops::Ty;
use crate::rules::{Instruction, Isa, Piece, Role};

const CASES: usize = 64;

pub struct Check {
    pub kernel: String,
    /// The type of the result, and the operands and the result of each case.
    ty: Ty,
    cases: Vec<(Vec<u64>, u64)>,
}

impl Check {
    pub fn compare(&self, out: &[u8]) {
        for ((operands, wanted), bytes) in self.cases.iter().zip(out.chunks(8)) {
            let result = u64::from_le_bytes(bytes.try_into().unwrap()) & self.ty.mask();
            let agrees = result == *wanted || is_nan(self.ty, result) && is_nan(self.ty, *wanted);
            assert!(agrees, "{} of {operands:x?} gives {result:#x}, not {wanted:#x}", self.kernel);
        }
    }
}

fn register(ty: Ty, index: usize) -> String {
    format!("%b{}_{index}", if ty == Ty::I8 { 32 } else { ty.bits() })
}

/// Appends the code of one case, and the words that it reads.
fn write_case(record: &Instruction, values: &[u64], case: usize, code: &mut String, data: &mut Vec<u64>) {
    let name = |index: usize| match record.operands[index].role {
        Role::Def { ty, .. } | Role::Use { ty, .. } => register(ty, index),
        _ => values[index].to_string(),
    };
    for (index, info) in record.operands.iter().enumerate() {
        let Role::Use { ty, .. } = info.role else { continue };
        *code += &format!("ld.volatile.global.b64 %b64_0, [in+{}];\n", 8 * data.len());
        *code += &match ty {
            Ty::I1 => format!("and.b64 %b64_0, %b64_0, 1; setp.ne.u64 {}, %b64_0, 0;\n", name(index)),
            _ => format!("cvt.u{}.u64 {}, %b64_0;\n", if ty == Ty::I8 { 32 } else { ty.bits() }, name(index)),
        };
        data.push(values[index]);
    }
    let piece = |piece: &Piece| match *piece {
        Piece::Text(ref text) => text.clone(),
        Piece::Operand(index, _) => name(index),
    };
    let ty = if record.meaning.ty == Ty::I1 { Ty::I32 } else { record.meaning.ty };
    *code += &(record.syntax.iter().map(piece).collect::<String>() + ";\n");
    *code += if record.meaning.ty == Ty::I1 { "selp.b32 %b32_0, 1, 0, %b1_0;\n" } else { "" };
    *code += &format!("st.global.b{} [out+{}], {};\n", ty.bits(), 8 * case, register(ty, 0));
}

pub fn kernels(isa: &Isa) -> (String, Vec<Check>) {
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    let (mut code, mut data, mut checks) = (String::new(), Vec::new(), Vec::new());
    // Accesses and addresses are run by whole kernels.
    let computes = |record: &&Instruction| {
        record.effect.is_none() && !record.syntax.is_empty() && !record.name.starts_with("cvta")
    };
    for record in isa.instructions.iter().filter(computes).filter(|record| record.name != "local") {
        let mut check = Check {
            kernel: format!("check_{}", record.name.replace(['.', '-'], "_")),
            ty: record.meaning.ty,
            cases: Vec::new(),
        };
        code += &format!(".visible .entry {}() {{\n.reg .pred %b1_<5>;\n", check.kernel);
        code.extend([16, 32, 64].map(|bits| format!(".reg .b{bits} %b{bits}_<5>;\n")));
        for case in 0..CASES {
            let samples = sample_operands(isa, record, case, &mut random);
            let value = |(index, sample): (usize, &(String, u64))| match record.operands[index].role {
                Role::Use { ty, .. } => register_value(ty, index, case, &mut source),
                _ => sample.1,
            };
            let values: Vec<u64> = samples.iter().enumerate().map(value).collect();
            // The hardware's quotient by zero is its own.
            let is_division = record.name.starts_with("div.") || record.name.starts_with("rem.");
            if is_specified(isa, record, &literals(record, values.clone()))
                && !(is_division && values[2] & check.ty.mask() == 0)
            {
                write_case(record, &values, check.cases.len(), &mut code, &mut data);
                check.cases.push((values.clone(), record.meaning.evaluate(&mut Machine::new(values)).unwrap()));
            }
        }
        assert!(!check.cases.is_empty(), "{} is never specified", record.name);
        code += "}\n";
        checks.push(check);
    }
    let words: Vec<String> = data.iter().map(|word| format!("{word:#x}")).collect();
    let data =
        format!(".global .u64 in[{}] = {{{}}};\n.visible .global .u64 out[{CASES}];", words.len(), words.join(", "));
    (format!(".version 8.0\n.target sm_90\n.address_size 64\n{data}\n{code}"), checks)
}
