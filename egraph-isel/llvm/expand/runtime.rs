//! What stands for calls of a library or a profiler.

use super::builder::Expander;
use crate::ir::{
    Attributes, Block, CastOp, ConstKind, Flags, Function, Global, GlobalId, GlobalKind, Inst, Linkage, LocalId,
    Opcode, Traits, Type, TypeId, Types, Value,
};

const ENTRY_HOOKS: [&str; 2] = ["instrument-function-entry", "instrument-function-entry-inlined"];
const EXIT_HOOKS: [&str; 2] = ["instrument-function-exit", "instrument-function-exit-inlined"];

pub fn other(expander: &mut Expander, name: &str, ty: TypeId, arguments: &[Value]) -> Option<()> {
    match (name, arguments) {
        ("get.fpenv" | "get.fpmode", []) if ty != Types::VOID => {
            let state = expander.temporary(ty);
            expander.call(&name.replace("get.fp", "feget"), Types::VOID, &[state]);
            expander.load(ty, state)
        }
        ("set.fpenv" | "set.fpmode", &[value]) => {
            let state = expander.temporary(expander.type_of(value));
            expander.store(value, state);
            expander.call(&name.replace("set.fp", "feset"), Types::VOID, &[state])
        }
        // `FE_DFL_ENV` and `FE_DFL_MODE` are -1.
        ("reset.fpenv" | "reset.fpmode", []) => {
            let ones = expander.int(64, u64::MAX);
            let default = expander.emit(Opcode::Cast(CastOp::IntToPointer), Types::POINTER, &[ones]);
            expander.call(&name.replace("reset.fp", "feset"), Types::VOID, &[default])
        }
        (_, &[to, from, length, size]) if let Some(stem) = name.strip_suffix(".element.unordered.atomic") => {
            let routine = format!("__llvm_{stem}_element_unordered_atomic_{}", expander.module.integer(size)?);
            expander.call(&routine, Types::VOID, &[to, from, length])
        }
        ("stackguard", []) => {
            let kind = GlobalKind::Variable { initialiser: None, constant: false };
            let guard = expander.global("__stack_chk_guard", |_| Global {
                kind,
                value_type: Types::POINTER,
                ..Global::default()
            });
            expander.load(Types::POINTER, guard)
        }
        ("stackprotector", &[guard, slot]) => {
            expander.store(guard, slot);
            guard
        }
        _ => return None,
    };
    Some(())
}

pub fn is_instrumented(attributes: &Attributes) -> bool {
    ENTRY_HOOKS.iter().chain(&EXIT_HOOKS).any(|key| attributes.get(key).is_some())
}

/// Calls the routines that `-pg` and `-finstrument-functions-after-inlining` name.
pub fn instrument(expander: &mut Expander, id: GlobalId) {
    let attributes = expander.function.signature.attributes.clone();
    if attributes.traits.contains(Traits::NAKED) {
        return;
    }
    let hooks = |expander: &mut Expander, keys: [&str; 2]| {
        for routine in keys.into_iter().filter_map(|key| attributes.get(key)) {
            let (depth, own) = (expander.int(32, 0), expander.constant(Types::POINTER, ConstKind::Global(id)));
            let caller = expander.call("llvm.returnaddress", Types::POINTER, &[depth]);
            let takes_both = ["__cyg_profile_func_enter", "__cyg_profile_func_exit"].contains(&routine);
            expander.call(routine, Types::VOID, &[own, caller][usize::from(!takes_both)..]);
        }
        std::mem::take(&mut expander.insts)
    };
    let first = hooks(expander, ENTRY_HOOKS);
    expander.at_entry.extend(first);
    for block in 0..expander.function.blocks.len() {
        let insts = &expander.function.blocks[block].insts;
        let leaves = |inst: &Inst| matches!(inst.opcode, Opcode::Return) || inst.flags.contains(Flags::MUST_TAIL);
        let Some(exit) = insts.iter().position(leaves) else { continue };
        expander.offset = insts[exit].offset;
        let last = hooks(expander, EXIT_HOOKS);
        expander.function.blocks[block].insts.splice(exit..exit, last);
    }
}

/// `eh.return` leaves the frame, which restores what an unwinder has written there, by a tail call of a function that
/// moves the stack and jumps. The registers of that one's first four parameters hold the exception meanwhile.
pub fn return_to_handler(expander: &mut Expander, id: GlobalId, arguments: &[Value], next: &Inst) -> Option<()> {
    let (&[offset, handler], Opcode::Return | Opcode::Unreachable) = (arguments, &next.opcode) else { return None };
    let Type::Function { result, .. } = expander.module.types[expander.module.globals[id].value_type] else {
        return None;
    };
    let skipped = expander.constant(Types::POINTER, ConstKind::Undefined);
    let arguments = [skipped, skipped, skipped, skipped, offset, handler];
    let (ty, mut signature) = (expander.function_type(result, &arguments), expander.function.signature.clone());
    (signature.params, signature.attributes) = (vec![Default::default(); arguments.len()], Attributes::default());
    let stub = expander.global("eh.return.", |expander| jumping_function(expander, ty));
    expander.call("llvm.eh.unwind.init", Types::VOID, &[]);
    let returned = expander.emit(Opcode::Call(ty, signature.into()), result, &[&[stub], &arguments[..]].concat());
    expander.insts.last_mut()?.flags |= Flags::TAIL | Flags::MUST_TAIL;
    expander.emit(Opcode::Return, Types::VOID, &[returned][..usize::from(result != Types::VOID)]);
    expander.function.signature.attributes.add("disable-tail-calls".into(), "true".into());
    expander.function.returns_to_handler = true;
    Some(())
}

/// The target's table of intrinsics has the jump.
fn jumping_function(expander: &mut Expander, value_type: TypeId) -> Global {
    let Type::Function { params, .. } = &expander.module.types[value_type] else { unreachable!("it is a function") };
    let mut stub = Function { locals: params.to_vec(), ..Function::default() };
    stub.signature.params = vec![Default::default(); params.len()];
    stub.signature.attributes.traits = Traits::NO_UNWIND;
    stub.signature.attributes.add("frame-pointer".into(), "none".into());
    for key in ["target-cpu", "target-features"] {
        let own = expander.function.signature.attributes.get(key);
        own.inspect(|&own| stub.signature.attributes.add(key.into(), own.into()));
    }
    let (caller, block) = (std::mem::replace(&mut expander.function, stub), std::mem::take(&mut expander.insts));
    expander.call("llvm.eh.return", Types::VOID, &[4, 5].map(|index| Value::Local(LocalId(index))));
    expander.emit(Opcode::Unreachable, Types::VOID, &[]);
    let mut stub = std::mem::replace(&mut expander.function, caller);
    stub.blocks.push(Block { insts: std::mem::replace(&mut expander.insts, block), address_taken: false });
    Global { kind: GlobalKind::Function(stub.into()), value_type, linkage: Linkage::Internal, ..Global::default() }
}
