//! A function's own parameters and results.

use super::parts::{
    Passed, describe_argument, describe_parts, is_indirect, needs_no_bits, parts, plain, receive, send_all,
};
use super::variadic::receive_variadic;
use super::vectors::{incoming, outgoing, store_result};
use crate::rules::Register;
use crate::scalar::INCOMING;
use crate::target::Location;
use crate::translate::memory::load;
use crate::translate::prelude::*;
use crate::translate::vectors::Translated;

fn own_type<'m>(cx: &Context<'m>) -> (TypeId, &'m [TypeId], bool) {
    match &cx.module.types[cx.module.globals[cx.id].value_type] {
        Type::Function { result, params, variadic } => (*result, params, *variadic),
        _ => unreachable!("a function has a function's type"),
    }
}

fn own_results(t: &Translator) -> Result<Vec<Passed>> {
    describe_parts(t, own_type(t.cx).0, t.cx.source.signature.result, false)
}

pub fn receive_parameters(t: &mut Translator) -> Result<()> {
    let (_, params, variadic) = own_type(t.cx);
    let results = t.cx.abi.locate_results(&parts(&own_results(t)?));
    let through_memory = results.is_none();
    if t.cx.source.signature.result.preserves_most {
        let places = results.iter().flatten().flat_map(|place| [Some(place.location), place.upper_word]).flatten();
        let is_kept = |&register: &Register| {
            !places.clone().any(|place| matches!(place, Location::Register(own) if own == register))
        };
        t.b.function.info.also_preserved = t.cx.abi.mostly_preserved().into_iter().filter(is_kept).collect();
    }
    let mut passed = Vec::from_iter(through_memory.then_some(plain(t.b.pointer)));
    let mut ends = vec![passed.len()];
    for (&ty, attributes) in params.iter().zip(&t.cx.source.signature.params) {
        passed.extend(describe_argument(t, ty, *attributes, false)?);
        ends.push(passed.len());
    }
    let arguments = t.cx.abi.locate_arguments(&parts(&passed))?;
    let mut entry = Effect::default();
    let mut insts = t.cx.source.blocks.iter().flat_map(|block| &block.insts);
    let reads_list = variadic && insts.any(|inst| t.cx.called_intrinsic(inst) == Some(Intrinsic::VaStart));
    let spare = if reads_list { receive_variadic(t, &arguments, &mut entry) } else { Vec::new() };
    let values = receive(t, entry, &passed, &arguments.places)?;
    for (value, offset) in spare {
        let address = t.b.slot(INCOMING, offset);
        t.b.effect(Op::Store, &[address, value]);
    }
    t.frame.result_address = through_memory.then(|| values[0]);
    for (local, range) in ends.windows(2).enumerate() {
        if is_indirect(t.cx, params[local]) {
            let align = t.cx.layout.align(params[local]).min(t.cx.subtarget.word.bytes().into());
            t.locals[local] = load(t, params[local], Address::new(values[range[0]], align))?;
            continue;
        }
        match incoming(t, params[local], &values[range[0]..range[1]])? {
            Translated::Vector(vector) => drop(t.vectors.insert(ir::LocalId::new(local), vector)),
            Translated::Parts(parts) => t.locals[local] = parts,
        }
    }
    Ok(())
}

pub fn return_value(t: &mut Translator, value: Option<ir::Value>) -> Result<()> {
    let passed = own_results(t)?;
    let mut inputs = Vec::new();
    if let Some(address) = t.frame.result_address {
        let align = t.cx.layout.align(own_type(t.cx).0).min(t.cx.subtarget.stack_align);
        value.into_iter().try_for_each(|value| store_result(t, value, Address::new(address, align)))?;
    } else if !value.is_some_and(|value| needs_no_bits(t.cx, value, t.cx.source.signature.result)) {
        let places = t.cx.abi.locate_results(&parts(&passed)).unwrap_or_default();
        let values = value.map(|value| outgoing(t, value)).transpose()?.unwrap_or_default();
        inputs = send_all(t, &values, &passed, &places, None)?;
    }
    let action = t.b.action(Op::Return, &[]);
    t.b.leave(Some(Effect { inputs, ..Effect::of(action) }), Vec::new());
    Ok(())
}
