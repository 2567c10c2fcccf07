//! Makes a long constant or address from a nearby one that a register holds, by one addition.

use crate::machine::prelude::*;
use crate::rules::Kind;
use crate::scalar::SymbolId;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Zero,
    /// What this instruction makes of a symbol.
    Symbol(InstId, SymbolId),
    Register(Register),
}

/// A register, which holds an origin plus a number.
#[derive(Clone, Copy)]
struct Sum {
    register: Register,
    origin: Origin,
    offset: i64,
}

pub const DERIVE_VALUES: MachinePass = ("derive-values", derive_values);

fn derive_values(function: &mut MachineFunction, machine: &dyn Machine) {
    let (isa, cfg) = (machine.isa(), function.cfg());
    let mut exits: Vec<Vec<Sum>> = vec![Vec::new(); function.blocks.len()];
    for &id in &cfg.order {
        let mut sums = if let [only] = cfg.predecessors[id][..] { exits[only].clone() } else { Vec::new() };
        let mut rest = std::mem::take(&mut function.blocks[id].insts).into_iter().peekable();
        while let Some(inst) = rest.next() {
            let made = sum_of(&inst, rest.peek(), machine);
            let shorter = made.and_then(|(sum, _)| {
                let bank = |register: Register| isa.registers.all[register].bank;
                let near = |known: &&Sum| known.origin == sum.origin && bank(known.register) == bank(sum.register);
                let step =
                    |known: &Sum| machine.displace(sum.register, known.register, sum.offset.checked_sub(known.offset)?);
                sums.iter().rev().filter(near).find_map(step)
            });
            // A test may show a verifier more about an origin than it knows of the older sums.

            let written =
                if inst.record(isa).is_some() { machine.writes(&inst) | inst.own_writes(isa) } else { inst.clobbers() };
            let stale = written | machine.verifier().narrowed(&inst);
            let is_in = |register: Register, units: BitSet| isa.registers.units(register).intersects(units);
            sums.retain(|sum| {
                let is_stale = matches!(sum.origin, Origin::Register(origin) if is_in(origin, stale));
                !is_in(sum.register, written) && !is_stale && !matches!(inst.opcode, Opcode::Assembly(_))
            });
            let second = rest.next_if(|_| made.is_some_and(|made| made.1));
            sums.extend(made.map(|made| made.0).filter(|sum| !machine.conventions().scratch.contains(&sum.register)));
            match shorter {
                // A verifier refuses even this sum on a map.
                Some(step) if step.operands[0] == step.operands[1] && step.operands[2] == Operand::Immediate(0) => {}
                Some(step) => function.blocks[id].insts.push(step.from_source(inst.source.0)),
                None => function.blocks[id].insts.extend([inst].into_iter().chain(second)),
            }
        }
        exits[id] = sums;
    }
}

/// The sum that `inst` makes in several words, and whether it takes the next instruction to finish it.
fn sum_of(inst: &Inst, next: Option<&Inst>, machine: &dyn Machine) -> Option<(Sum, bool)> {
    let isa = machine.isa();
    let (Opcode::Machine(id), Some(Operand::Register(register))) = (inst.opcode, inst.result(isa)) else { return None };
    let record = Some(&isa[id])
        .filter(|record| record.effect.is_none() && !record.is_patched() && record.meaning.ty.is_int())?;
    let is_long = inst.length(isa) > 1;
    let adds = |next: &Inst| {
        let amount = next.operands.last()?.as_immediate()?;
        (machine.displace(register, register, amount).as_ref() == Some(next)).then_some(amount)
    };
    let is_identity = matches!(record.meaning.kind, Kind::Variable(_));
    let (origin, offset, is_pair) = match *inst.sources(isa) {
        [Operand::Symbol(symbol, offset)] if is_long => (Origin::Symbol(id, symbol), offset.into(), false),
        [Operand::Immediate(value)] if is_long => {
            (Origin::Zero, record.meaning.ty.signed(record.meaning.evaluate(&mut &[0, value as u64][..])?), false)
        }
        [Operand::Register(from)] if is_identity && from != register => (Origin::Register(from), adds(next?)?, true),
        _ => return None,
    };
    Some((Sum { register, origin, offset }, is_pair))
}
