//! Block parameters of 64 bits that only ever hold a word, on a target where a word is cheaper.
//!
//! clang often keeps a counter twice, as a word and extended. Once both are words, they are one.

use crate::ops::{Op, Ty};
use crate::scalar::{Definition, Function, Statement, Value, known_facts};
use crate::support::{BlockId, Map};
use crate::target::{ScalarPass, Subtarget};

pub const NARROW_PARAMETERS: ScalarPass = ("narrow-parameters", narrow_parameters);

pub fn narrow_parameters(function: &mut Function, _: &Subtarget) {
    let cfg = function.cfg();
    let facts = known_facts(function, &cfg);
    for &id in &cfg.order {
        let mut sources = cfg.predecessors[id].to_vec();
        sources.dedup();
        let edges_of = |from: &BlockId| {
            (0..function.blocks[*from].edges.len()).map({
                let from = from.index();
                move |edge| (from, edge)
            })
        };
        let is_arrival = |&(from, edge): &(usize, usize)| function.blocks[from].edges[edge].target == id;
        let edges = Vec::from_iter(sources.iter().flat_map(edges_of).filter(is_arrival));
        let (mut known, mut definitions, mut params) = (Map::default(), Vec::new(), Vec::new());
        let mut columns: Vec<Vec<Value>> = Vec::new();
        for (place, param) in function.blocks[id].params.clone().into_iter().enumerate() {
            let is_word = function.ty(param) == Ty::I64 && facts[param].zeros >> 32 == u64::from(u32::MAX);
            let mut args: Vec<Value> =
                edges.iter().map(|&(from, edge)| function.blocks[from].edges[edge].args[place]).collect();
            if is_word {
                args.iter_mut().zip(&edges).for_each(|(arg, &(from, _))| *arg = low_word(function, *arg, from));
            }
            let key: Vec<_> = args.iter().map(|&arg| (function.ty(arg), function.constant(arg).ok_or(arg))).collect();
            let source = function.values[param].source;
            let kept = *known.entry(key).or_insert_with(|| {
                params.push(if is_word { function.add(Op::Opaque, Ty::I32, &[], source) } else { param });
                columns.push(args);
                params[params.len() - 1]
            });
            if kept != param {
                let (op, args) = if is_word { (Op::Zext, vec![kept]) } else { (Op::Select, same_as(function, kept)) };
                function.values[param] = Definition { op, args: args.into(), ..function.values[param].clone() };
                definitions.push(Statement::Compute(param));
            }
        }
        for (row, &(from, edge)) in edges.iter().enumerate() {
            function.blocks[from].edges[edge].args = columns.iter().map(|args| args[row]).collect();
        }
        function.blocks[id].params = params;
        function.blocks[id].body.splice(..0, definitions);
    }
}

/// The operands of a select that is simply `value`.
fn same_as(function: &mut Function, value: Value) -> Vec<Value> {
    vec![function.add(Op::Const, Ty::I1, &[], 0), value, value]
}

fn low_word(function: &mut Function, value: Value, block: usize) -> Value {
    let Definition { op, ref args, immediate, source, .. } = function.values[value];
    match op {
        Op::Zext | Op::ZextNonneg if function.ty(args[0]) == Ty::I32 => args[0],
        Op::Const => {
            let word = function.add(Op::Const, Ty::I32, &[], source);
            function.values[word].immediate = immediate & Ty::I32.mask();
            word
        }
        _ => {
            let word = function.add(Op::Trunc, Ty::I32, &[value], source);
            function.blocks[block].body.push(Statement::Compute(word));
            word
        }
    }
}
