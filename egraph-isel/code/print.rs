//! Machine code as text: in the target's syntax, and as `--print-after` shows it.

use super::finished::Code;
use super::function::MachineFunction;
use super::inst::{Inst, Operand, Virtual};
use crate::rules::{Isa, Piece, Register, Role, Spelling};
use crate::support::Result;

pub fn list_function(function: &MachineFunction, isa: &Isa) -> String {
    let list =
        |registers: &[Virtual]| Vec::from_iter(registers.iter().map(|register| format!("v{}", register.0))).join(", ");
    let mut text = String::new();
    for id in function.cfg().order {
        let block = &function.blocks[id];
        text += &format!("b{}({}): ; runs {:.2} times\n", id.0, list(&block.params), block.frequency);
        text.extend(block.insts.iter().map(|inst| list_inst(inst, isa, function.banks.is_empty())));
        text.extend(block.edges.iter().map(|edge| format!("  -> b{}({})\n", edge.target.0, list(&edge.args))));
    }
    text
}

pub fn list_code(code: &Code, isa: &Isa) -> String {
    let mut lines = Vec::from_iter(code.insts.iter().map(|inst| list_inst(inst, isa, true)).chain([String::new()]));
    for (label, index) in code.labels.iter().enumerate() {
        index.iter().for_each(|&index| lines[index].insert_str(0, &format!("b{label}:\n")));
    }
    lines.concat()
}

fn list_inst(inst: &Inst, isa: &Isa, is_allocated: bool) -> String {
    let name =
        inst.record(isa).map_or_else(|| format!("{:?}", inst.opcode).to_lowercase(), |record| record.name.clone());
    let fixed = |arrow: &'static str| {
        move |&(value, register): &(Virtual, Register)| {
            let name = &isa.registers.all[register].name;
            if is_allocated { format!("{arrow}{name}") } else { format!("v{}{arrow}{name}", value.0) }
        }
    };
    let operands = inst.operands.iter().map(|&operand| match operand {
        Operand::Virtual(register) => format!("v{}", register.0),
        Operand::Register(register) => isa.registers.all[register].name.clone(),
        Operand::Immediate(value) => value.to_string(),
        Operand::Symbol(id, offset) => format!("symbol{}{offset:+}", id.0),
        Operand::Slot(id, offset) => format!("slot{}{offset:+}", id.0),
        Operand::Label(block) => format!("b{}", block.0),
    });
    let all = operands.chain(inst.inputs().iter().map(fixed("->"))).chain(inst.outputs().iter().map(fixed("<-")));
    let guard = inst.flags.guard.map_or(String::new(), |guard| {
        format!("if {}{} ", if guard.sense { "" } else { "!" }, isa.registers.all[guard.register].name)
    });
    format!("  {guard}{name} {}", Vec::from_iter(all).join(", ")).trim_end().to_owned() + "\n"
}

/// A symbol or a label by its name, or a symbol that stands for a number.
pub type Spelled = Result<String, i64>;
pub type Namer<'a> = &'a mut dyn FnMut(Operand) -> Spelled;

/// The lines of one instruction. An `extended` immediate has its sign doubled, as in `##1`.
pub fn syntax_text(syntax: &[Piece], inst: &Inst, isa: &Isa, extended: Option<usize>, name: Namer) -> String {
    let (record, operands) = (inst.record(isa).expect("only an instruction has syntax"), &inst.operands);
    let mut piece = |piece: &Piece| {
        let (index, spelling) = match *piece {
            Piece::Text(ref text) => return text.clone(),
            Piece::Operand(index, spelling) => (index, spelling),
        };
        let number = match operands[index] {
            Operand::Register(register) if spelling == Spelling::Number => isa.registers.all[register].number.into(),
            Operand::Register(register) => return isa.registers.all[register].name.clone(),
            Operand::Immediate(value) => value,
            other => match name(other) {
                Ok(name) => return name,
                Err(number) => number,
            },
        };
        match record.operands[index].role {
            Role::Label(range) if spelling == Spelling::Steps => {
                format!("{:+}", (number - i64::from(record.size)) / range.step)
            }
            Role::Immediate(range) if spelling == Spelling::Scaled => (number / range.step).to_string(),
            _ if spelling == Spelling::Signed => {
                format!("{} {}", if number < 0 { '-' } else { '+' }, number.unsigned_abs())
            }
            _ => number.to_string(),
        }
    };
    let marked = |own: &Piece| match (own, extended) {
        (&Piece::Operand(index, _), Some(extended)) if index == extended => {
            (if operands[index].as_label().is_some() { "##" } else { "#" }).to_owned() + &piece(own)
        }
        _ => piece(own),
    };
    syntax.iter().map(marked).collect()
}
