//! Reads the instruction sequences of another compiler's function, as trees.

use crate::code::{Inst, Opcode, Operand};
use crate::ops::Ty;
use crate::rules::{Expr, InstId, Isa, Kind, Register, Role};
use crate::support::{Map, index_of};
use crate::target::Decoder;

const MOST_INSTRUCTIONS: usize = 3;
/// Of the trees that end in one instruction.
const MOST_TREES: usize = 12;

/// Each tree's variables count from 0. Control flow is ignored, since a tree is only a guess that is then proven.
pub fn sequences(mut bytes: &[u8], decoder: &dyn Decoder, isa: &Isa) -> Vec<Expr> {
    let (mut held, mut all) = (Map::<Register, Vec<Expr>>::default(), Vec::new());
    let mut values = 0;
    let mut unknown = || {
        values += 1;
        Expr::leaf(Kind::Variable(values), Ty::I64)
    };
    for (id, record) in isa.instructions.iter().enumerate() {
        held.extend(record.register.map(|register| (register, vec![Expr::leaf(Kind::Inst(InstId::new(id)), Ty::I64)])));
    }
    let fixed = Vec::from_iter(held.keys().copied());
    while let Ok(packet) = decoder.decode(bytes) {
        for step in &packet.steps {
            let mut read = |register| held.entry(register).or_insert_with(|| vec![unknown()]).clone();
            let trees = trees(&step.inst, isa, &mut read).unwrap_or_default();
            all.extend(trees.iter().filter(|tree| length(tree, isa) > 1).map(|tree| renumbered(tree, &mut Vec::new())));
            if let Some(Operand::Register(result)) = step.inst.record(isa).and_then(|_| step.inst.result(isa))
                && !fixed.contains(&result)
            {
                held.insert(result, [unknown()].into_iter().chain(trees).collect());
            }
        }
        bytes = bytes.get(packet.size as usize..).unwrap_or_default();
    }
    all
}

fn trees(inst: &Inst, isa: &Isa, read: &mut dyn FnMut(Register) -> Vec<Expr>) -> Option<Vec<Expr>> {
    let Opcode::Machine(id) = inst.opcode else { return None };
    let mut trees = vec![Expr::leaf(Kind::Inst(id), isa[id].meaning.ty)];
    for (info, &operand) in isa[id].operands.iter().zip(&inst.operands).filter(|(info, _)| info.role.is_input()) {
        let choices = match (info.role, operand) {
            (Role::Use { .. }, Operand::Register(register)) => read(register),
            (Role::Immediate(_), Operand::Immediate(number)) => vec![Expr::leaf(Kind::Literal(number as u64), Ty::I64)],
            _ => return None,
        };
        let with = |tree: &Expr, choice: &Expr| Expr {
            args: [&tree.args[..], std::slice::from_ref(choice)].concat(),
            ..*tree
        };
        let grown = trees.iter().flat_map(|tree| choices.iter().map(move |choice| with(tree, choice)));
        trees = grown.filter(|tree| length(tree, isa) <= MOST_INSTRUCTIONS).take(MOST_TREES).collect();
    }
    Some(trees)
}

fn length(tree: &Expr, isa: &Isa) -> usize {
    let own = if let Kind::Inst(id) = tree.kind { isa[id].length() } else { 0 };
    own + tree.args.iter().map(|arg| length(arg, isa)).sum::<usize>()
}

fn renumbered(tree: &Expr, seen: &mut Vec<usize>) -> Expr {
    let kind = if let Kind::Variable(value) = tree.kind { Kind::Variable(index_of(seen, value)) } else { tree.kind };
    Expr { kind, ty: tree.ty, args: tree.args.iter().map(|arg| renumbered(arg, seen)).collect() }
}
