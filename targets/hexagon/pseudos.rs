//! The instructions that a pseudo-instruction stands for.

use super::target::{Bank, Hexagon};
use crate::code::Operand::{Immediate, Register as Reg};
use crate::machine::prelude::*;
use crate::scalar::{FunctionInfo, Symbol};

/// Misaligned, so that a load from it faults.
const CRASH_ADDRESS: i64 = -2;

pub fn expand(hexagon: &Hexagon, inst: Inst, info: &mut FunctionInfo, out: &mut Vec<Inst>) {
    let mut table = |result| {
        let table = info.symbol(Symbol::Library("_GLOBAL_OFFSET_TABLE_".into()));
        hexagon.inst("pcrel", [result, Operand::Symbol(table, 0)])
    };
    match (inst.record(hexagon.isa).map(|record| record.name.as_str()), &inst.operands[..]) {
        (Some("got"), &[result, symbol]) => {
            out.extend([table(result), hexagon.inst("ldw.got", [result, result, symbol]).private()]);
        }
        (Some("thread-local"), &[result, symbol]) => {
            out.extend([hexagon.inst("read-ugp", [result]), hexagon.inst("addi.tprel", [result, result, symbol])]);
        }
        (Some("gd-entry"), &[result, symbol]) => {
            out.extend([table(result), hexagon.inst("addi.gdgot", [result, result, symbol])]);
        }
        (Some("thread-got"), &[result, symbol]) => {
            out.extend([table(result), hexagon.inst("ldw.iegot", [result, result, symbol]).private()]);
            out.extend([
                hexagon.inst("read-ugp", [hexagon.scratch()]),
                hexagon.inst("add", [result, result, hexagon.scratch()]),
            ]);
        }
        (Some("crash"), _) => {
            out.push(hexagon.inst("ldd.abs", [Reg(hexagon.conventions.scratch[1]), Immediate(CRASH_ADDRESS)]))
        }
        (Some("vload.pool"), &[result, base, offset]) => out.push(hexagon.inst("vload", [result, base, offset])),
        (Some("read-sp"), &[result]) => out.push(hexagon.inst("tfr", [result, hexagon.stack_pointer()])),
        (Some("write-sp"), &[value]) => out.push(hexagon.inst("tfr", [hexagon.stack_pointer(), value])),
        (Some("add.carry" | "sub.carry"), &[result, left, right, carry]) if !inst.flags.is_written => {
            let copy = Reg(hexagon.conventions.scratch[2]);
            out.push(hexagon.inst("p.or", [copy, carry, carry]));
            out.push(Inst { operands: [result, left, right, copy].into(), ..inst });
        }
        (Some(name), &[register, base, offset]) if name.starts_with("spill.") || name.starts_with("reload.") => {
            out.extend(
                spill_steps(hexagon, name, [register, base, offset])
                    .into_iter()
                    .map(|step| Inst { flags: inst.flags, ..step }),
            );
        }
        _ => out.push(inst),
    }
}

/// Predicates go by way of other registers. The address may be in r14, so they take r15.
fn spill_steps(hexagon: &Hexagon, name: &str, [register, base, offset]: [Operand; 3]) -> Vec<Inst> {
    let (word, access) = (Reg(hexagon.word(15)), |name, value| hexagon.inst(name, [value, base, offset]));
    let vector = || Reg(hexagon.conventions.scratch[Bank::Vector as usize]);
    let ones = hexagon.inst("tfri", [word, Immediate(-1)]);
    match name {
        "spill.flags" => vec![hexagon.inst("from-flags", [word, register]), access("stb", word)],
        "reload.flags" => vec![access("ldub", word), hexagon.inst("to-flags", [register, word])],
        "spill.v" => vec![access("vstore", register)],
        "reload.v" => vec![access("vload", register)],
        "spill.q" => vec![ones, hexagon.inst("V6.vandqrt", [vector(), register, word]), access("vstore", vector())],
        _ => vec![ones, access("vload", vector()), hexagon.inst("V6.vandvrt", [register, vector(), word])],
    }
}
