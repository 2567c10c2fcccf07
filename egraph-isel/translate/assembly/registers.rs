//! Registers by name, and prefetches.

use super::inline::{apply_assembly, empty_assembly};
use crate::ir::Meta;
use crate::rules::Register;
use crate::translate::memory::set_stack_pointer;
use crate::translate::prelude::*;
use crate::translate::values::{int_operand, resize_int};

/// `None` is the stack pointer.
pub fn named_register(cx: &Context, name: ir::Value) -> Result<Option<Register>> {
    let name = match cx.module.constant(name) {
        Some(&ConstKind::Metadata(Meta::Node(id))) => cx.module.metadata[id].texts().first().copied(),
        _ => None,
    };
    let (name, registers) = (name.unwrap_or_default().trim_start_matches('$'), &cx.isa.registers);
    let register = registers.find(name).filter(|&register| registers.widest(register) == cx.subtarget.word);
    let register =
        register.ok_or_else(|| Fault::nowhere(format!("there is no register `{name}` that holds a word")))?;
    if !cx.abi.is_reserved(register) && registers.find("sp") != Some(register) {
        return Err(unsupported(format!("a variable in `{name}`, which the compiler itself uses,")));
    }
    Ok(Some(register).filter(|&register| registers.find("sp") != Some(register)))
}

fn touch_register(b: &mut Builder, effect: Effect) {
    let Effect { assembly, .. } = empty_assembly(b);
    b.push(Statement::Effect(Effect { assembly, ..effect }));
}

pub fn read_register(t: &mut Translator, name: ir::Value, bits: u32) -> Result<Parts> {
    let value = match named_register(t.cx, name)? {
        None => t.b.compute(Op::StackPointer, t.b.pointer, &[]),
        Some(register) => {
            let value = t.b.opaque(t.cx.subtarget.word);
            touch_register(t.b, Effect { outputs: vec![(value, register)], ..Effect::default() });
            value
        }
    };
    Ok(resize_int(t.b, &int_operand(t.b, value), bits, Signedness::Unsigned).limbs)
}

pub fn write_register(t: &mut Translator, name: ir::Value, value: ir::Value) -> Result<()> {
    let value = t.scalar(value)?.int();
    let value = resize_int(t.b, &value, t.cx.subtarget.word.bits(), Signedness::Unsigned).top();
    match named_register(t.cx, name)? {
        None => set_stack_pointer(t.b, value),
        Some(register) => touch_register(t.b, Effect { inputs: vec![(value, register)], ..Effect::default() }),
    }
    Ok(())
}

/// A target without an entry for it, and a prefetch of code, get no instruction.
pub fn prefetch(t: &mut Translator, args: &[ir::Value]) -> Result<Parts> {
    let is_set = |index: usize| args.get(index).is_some_and(|&flag| t.cx.module.integer(flag) == Some(1));
    let (Some(entry), true) = (t.cx.entry(if is_set(1) { "prefetch.write" } else { "prefetch.read" }), is_set(3))
    else {
        return Ok(Parts::new());
    };
    let address = t.single(args[0])?;
    apply_assembly(t, entry, address).map(one)
}
