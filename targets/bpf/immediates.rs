//! Keeps a constant in a register where it goes into a stack object that the program reads back.
//!
//! Before Linux 6.3, a verifier remembers what a register stores on the stack, but not what an immediate does.

use crate::ops::{Facts, Op};
use crate::scalar::{Effect, Function, SlotId, Statement, Value};
use crate::support::{Map, Set};
use crate::target::Subtarget;

/// The helpers that pass a pointer on to a function of the program: `for_each_map_elem`, `find_vma`, `loop` and
/// `user_ringbuf_drain`.
const CALLING_BACK: [u64; 4] = [164, 180, 181, 209];

pub fn hide_stored_constants(function: &mut Function, subtarget: &Subtarget) {
    if !subtarget.forgets_stored_immediates {
        return;
    }
    let read = read_objects(function);
    for id in 0..function.blocks.len() {
        let mut hidden = Map::<Value, Value>::default();
        for statement in std::mem::take(&mut function.blocks[id].body) {
            match &statement {
                &Statement::Effect(Effect { action: Some(store), .. }) if function.values[store].op == Op::Store => {
                    let (address, value) = (function.values[store].args[0], function.values[store].args[1]);
                    if function.constant(value).is_some()
                        && object_at(function, address).is_some_and(|own| read.contains(&own))
                    {
                        function.values[store].args[1] =
                            *hidden.entry(value).or_insert_with(|| pin(function, id, value));
                    }
                }
                // A constant is made again after a call.
                Statement::Effect(_) => hidden.clear(),
                _ => {}
            }
            function.blocks[id].body.push(statement);
        }
    }
}

fn pin(function: &mut Function, block: usize, value: Value) -> Value {
    let ty = function.ty(value);
    let result = function.add(Op::Opaque, ty, &[], function.values[value].source);
    function.promised.insert(result, Facts::unknown(ty));
    function.blocks[block].body.push(Statement::Pin { value, result });
    result
}

fn object_at(function: &Function, address: Value) -> Option<SlotId> {
    function.object(function.displaced(address).0)
}

/// The objects whose addresses go anywhere but into stores and helpers.
fn read_objects(function: &Function) -> Set<SlotId> {
    let mut used = Vec::new();
    for (index, definition) in function.values.iter().enumerate() {
        let is_address = definition.op == Op::Add && object_at(function, Value::new(index)).is_some();
        used.extend(definition.args.iter().skip(usize::from(is_address || definition.op == Op::Store)));
    }
    let calls_plain_helper = |effect: &Effect| {
        let call = effect.action.map(|action| &function.values[action]).filter(|action| action.op == Op::Call);
        call.and_then(|call| function.constant(call.args[0])).is_some_and(|helper| !CALLING_BACK.contains(&helper))
    };
    for block in &function.blocks {
        let mut effects = Vec::from_iter(&block.exit);
        for statement in &block.body {
            match statement {
                Statement::Pin { value, .. } => used.push(*value),
                Statement::Effect(effect) if !calls_plain_helper(effect) => effects.push(effect),
                _ => {}
            }
        }
        used.extend(effects.iter().flat_map(|effect| &effect.inputs).map(|input| input.0));
        used.extend(effects.iter().flat_map(|effect| &effect.assembly).flat_map(|assembly| &assembly.1));
        used.extend(block.edges.iter().flat_map(|edge| &edge.args));
    }
    used.into_iter().filter_map(|value| object_at(function, value)).collect()
}
