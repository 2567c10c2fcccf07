//! Hexagon, under QEMU.

use std::fmt::Write;

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::decoding;
use super::super::encodings::sample_operands;
use super::super::packets::takes_only_symbols;
use super::emulated::{Case, check};
use super::vectors::has_vectors;
use super::{CONTENTS, register_value};
use crate::code::{Inst, Operand};
use crate::ops::{Op, Ty};
use crate::rules::{InstId, Instruction, Isa, Kind, OperandInfo, Role};
use crate::support::ENTRY;
use crate::target::Bundler;
use crate::tests::find_target;

const CASES: usize = 120;

fn set_pair(code: &mut String, low: usize, value: u64) {
    let _ = writeln!(code, "{{ r{low} = ##{}; r{} = ##{} }}", value as i32, low + 1, (value >> 32) as i32);
}

/// Each input has the pair of registers, or the predicate, of its index. r16 points to the results and r17 to the cell.
fn write_case(isa: &Isa, bundler: &dyn Bundler, id: InstId, values: &[u64], code: &mut String) {
    let (record, mut operands) = (&isa[id], Vec::new());
    set_pair(code, 12, CONTENTS);
    *code += "{ memd(r17+#0) = r13:12; r1:0 = combine(#0,#0) }\n";
    for (index, (info, &value)) in record.operands.iter().zip(values).enumerate() {
        let (Role::Def { ty, .. } | Role::Use { ty, .. }) = info.role else {
            let is_label = matches!(info.role, Role::Label(_));
            operands.push(if is_label { Operand::Label(ENTRY) } else { Operand::Immediate(value as i64) });
            continue;
        };
        let low = if matches!(info.role, Role::Use { tied: false, .. }) { 2 * index + 2 } else { 0 };
        let name = match ty {
            Ty::FLAG => format!("p{}", index.min(3)),
            Ty::I64 | Ty::F64 => format!("r{}:{low}", low + 1),
            _ => format!("r{low}"),
        };
        operands.push(Operand::Register(isa.registers.find(&name).unwrap()));
        if info.role.is_input() {
            set_pair(code, low, if ty == Ty::FLAG { value.wrapping_neg() } else { value });
            *code += &if ty == Ty::FLAG { format!("{name} = r{low}\n") } else { String::new() };
        }
    }
    let text = bundler.text(&[&Inst::new(id, operands)], &mut |_| Ok("1f".into()));
    let _ = match record.meaning.ty {
        _ if record.effect == Some(Op::Branch) => writeln!(code, "r0 = #1\n{text}\nr0 = #0\n1:"),
        // Selects of pairs rely on a predicate's eight bits being the same.
        Ty::FLAG => {
            writeln!(code, "{text}\nr0 = p0\nr1 = sxtb(r0)\nr1 = add(r1,#1)\np1 = cmp.gtu(r1,#1)\nif (p1) jumpr r1")
        }
        _ => writeln!(code, "{text}"),
    };
    *code += "{ r3:2 = memd(r17+#0); memd(r16++#8) = r1:0 }\nmemd(r16++#8) = r3:2\n";
}

/// The others are run by whole programs: calls, frames, addresses, and what is made with the packets.
fn has_result(isa: &Isa, record: &Instruction) -> bool {
    let is_ordinary = |info: &OperandInfo| match info.role {
        Role::Def { class, .. } | Role::Use { class, .. } => {
            !["mask", "global-pointer"].contains(&&*isa.registers.classes[class].name)
        }
        _ => true,
    };
    let is_plain = record.operands.iter().all(is_ordinary)
        && !has_vectors(record)
        && !record.forms.is_empty()
        && record.label().is_none()
        && !["read-ugp", "F2.dfmpyhh", "sffma.scale"].contains(&&*record.name)
        && !record.meaning.any(&mut |own| matches!(own.kind, Kind::Unmodelled(_)))
        && !record.name.ends_with(".set")
        && !takes_only_symbols(record);
    match record.effect {
        None | Some(Op::Load | Op::Store) => is_plain,
        effect => effect == Some(Op::Branch) && record.operands.len() > 1,
    }
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn under_qemu() {
    let isa = &decoding("hexagon");
    let target = (find_target("hexagon").build)(isa, "hexagon", &Default::default(), &[]);
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    let (mut code, mut cases) = (String::new(), Vec::new());
    for (id, record) in isa.instructions.iter().enumerate().filter(|(_, record)| has_result(isa, record)) {
        let before = cases.len();
        let named = |name| record.operands.iter().position(|operand| operand.name == name);
        for case in 0..CASES {
            let samples = sample_operands(isa, record, case % 20, &mut random);
            let value = |(index, sample): (usize, &(String, u64))| match record.operands[index].role {
                Role::Use { ty, .. } => register_value(ty, index, case, &mut source),
                _ => sample.1,
            };
            let mut values: Vec<u64> = samples.iter().enumerate().map(value).collect();
            if let Some(case) = Case::new(isa, record, &mut values, named("s").or(named("n"))) {
                write_case(
                    isa,
                    target.back_end().native().unwrap().bundler().unwrap(),
                    InstId::new(id),
                    &values,
                    &mut code,
                );
                cases.push(case);
            }
        }
        assert!(cases.len() - before > CASES / 20, "{} is seldom specified", record.name);
    }
    let code = format!(
        "r16 = ##results\nr17 = ##cell\n{code}\
         r0 = #1\nr1 = ##results\nr2 = ##{}\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #93\ntrap0(#1)\n",
        16 * cases.len()
    );
    check("hexagon", "-mattr=+v68,+audio", &code, &cases);
}
