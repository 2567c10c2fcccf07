//! The state of both sides when the function is entered.

use std::rc::Rc;

use super::access::{Place, SourceMemory};
use super::context::Context;
use super::convention::{self, Layout, Passed};
use super::input::{Hint, Name};
use super::state::{Activation, Life, Local, Memories, Path, Processor, State};
use crate::ir::{LocalId, Type};
use crate::support::ENTRY;
use crate::symbolic::{Term, bytes_of};
use crate::target::Location;
use crate::validate::source::{Object, Scalar, Stop};

/// The scalars that the function is passed, and for each parameter where its own start.
fn parameters(cx: &Context) -> Result<(Vec<Passed>, Vec<usize>), Stop> {
    let (module, function) = (cx.program.module, cx.subject.function);
    let Type::Function { result, .. } = module.types[module.globals[cx.subject.id].value_type] else {
        unreachable!("it is a function")
    };
    let in_memory =
        convention::results(cx, &convention::describe(cx, result, function.signature.result, false)?).is_none();
    let (mut passed, mut starts) =
        (Vec::from_iter(in_memory.then(|| Passed::plain((cx.program.pointer_bits(), false)))), Vec::new());
    for (&ty, &attributes) in function.locals.iter().zip(&function.signature.params) {
        starts.push(passed.len());
        passed.extend(convention::describe(cx, ty, attributes, false)?);
    }
    Ok((passed, starts))
}

pub fn enter<'a>(cx: &Context) -> Result<State<'a>, Stop> {
    let (program, function, top) = (cx.program, cx.subject.function, cx.program.regions.stack.end);
    let ((passed, starts), runtime) = (parameters(cx)?, program.platform.decoder.runtime());
    let layout = convention::arguments(cx, &passed)?;
    let is_variadic = matches!(
        program.module.types[program.module.globals[cx.subject.id].value_type],
        Type::Function { variadic: true, .. }
    );
    if is_variadic && layout.stack_bytes > 0 && !layout.spare_registers.is_empty() {
        cx.doubt.set(Some("a variadic function may move its named arguments, to save registers beside the others"));
    }
    let (locals, trips, is_exposed, inline, choices, explored) = Default::default();
    let (values, unplaced) = (vec![None; function.locals.len()], program.regions.unplaced.start);
    let mut source =
        Activation { block: ENTRY, index: 0, values, locals, unplaced, trips, is_exposed, inline, choices, explored };
    let mut memories = Memories { frame_end: top + u64::from(layout.stack_bytes), ..Memories::default() };
    let mut machine = Processor::new(cx, cx.subject.address);
    machine.cells.resize(machine.cells.len() + program.platform.decoder.virtual_registers(cx.subject.id), None);
    let fixed = [
        (Some(program.platform.conventions.stack_pointer), top),
        (runtime.link, program.regions.return_address),
        (runtime.thread_pointer, program.image.thread_pointer),
        (runtime.global_pointer, program.image.global_pointer),
    ];
    fixed
        .into_iter()
        .for_each(|(register, value)| register.into_iter().for_each(|own| machine.set(cx, own, cx.pointer(value))));
    let mut path = Path::default();
    let is_first = starts.first().copied().unwrap_or(passed.len()) == 0;
    let mut scalars =
        Vec::from_iter((!is_first).then(|| cx.variable(Name::ResultAddress, program.pointer_bits(), Hint::Pointer)));
    for (id, &attributes) in function.signature.params.iter().enumerate().map(|(index, own)| (LocalId::new(index), own))
    {
        let (terms, value) =
            convention::make_up(cx, function.locals[id], attributes, |index| Name::Argument(id, index))?;
        let origin = attributes.is_unaliased.then_some(Object::Unaliased(id));
        source.values[id] = Some(value.iter().map(|&scalar| Scalar { origin, ..scalar }).collect());
        cx.note(|| {
            (
                format!("argument {}", id.0 + 1),
                Vec::from_iter(terms.iter().map(|term| format!("{:#x}", term.offset))).join(", "),
            )
        });
        path.landmarks
            .extend(terms.iter().filter(|_| matches!(program.module.types[function.locals[id]], Type::Pointer(_))));
        scalars.extend(terms);
    }
    for piece in &layout.pieces {
        let (Some((size, align)), Location::Stack(offset)) = (passed[piece.scalar].on_stack, piece.location) else {
            piece.write(cx, &mut machine, &mut memories, top, scalars[piece.scalar]);
            continue;
        };
        let (id, start) =
            (LocalId::new(starts.partition_point(|&start| start <= piece.scalar) - 1), top + u64::from(offset));
        let (object, range) = (Object::Local(id, 0), start..start + u64::from(size));
        memories.shared.push(range.clone());
        source.locals.push(Local {
            object,
            range,
            align: align.into(),
            is_placed: true,
            life: Life::Shared,
            bytes: Rc::default(),
        });
        source.values[id] = Some([Scalar { origin: Some(object), ..cx.pointer(start).into() }].into());
    }
    cx.subject.reached_blocks.borrow_mut()[ENTRY] |= cx.s.is_concrete;
    Ok(State { path, source, machine, memories, pending: None, pending_since: 0 })
}

/// What `va_start` puts into a list: where the next argument is, and then perhaps where the saved registers end and
/// where the stack's arguments go on. The registers are saved just below those.
pub fn variadic_pointers(memory: &mut SourceMemory) -> Result<Vec<Scalar>, Stop> {
    let (cx, top, count) =
        (memory.cx, memory.cx.program.regions.stack.end, memory.cx.subject.subtarget.va_list_pointers);
    let Layout { spare_registers, stack_bytes, .. } = convention::arguments(cx, &parameters(cx)?.0)?;
    let (word, overflow) = (u64::from(cx.program.pointer_bits() / 8), cx.pointer(top + u64::from(stack_bytes)));
    let saved = word * spare_registers.len() as u64;
    if !memory.activation.locals.iter().any(|local| local.object == Object::Frame) {
        if saved > 0 {
            cx.subject.places.borrow_mut().insert(Object::Frame, top - saved);
        }
        let start = memory.activation.allocate(cx, Object::Frame, saved, word)?;
        memory.escape(&[start]);
        let place = Place::Private(memory.activation.locals.len() - 1, start.term.offset as u64);
        let arrived = spare_registers.iter().map(|&register| Processor::new(cx, 0).register(cx, 0, register));
        memory.write(place, 0, &Vec::from_iter(arrived.flat_map(|term| bytes_of(term, cx.big_endian()))));
    }
    let frame = memory
        .activation
        .locals
        .iter()
        .find(|local| local.object == Object::Frame)
        .map_or(0..0, |local| local.range.clone());
    let pointers: &[Term] = &if count == 1 && saved == 0 {
        [overflow; 3]
    } else {
        [cx.pointer(frame.start), cx.pointer(frame.end), overflow]
    };
    Ok(pointers[..count].iter().map(|&pointer| pointer.into()).collect())
}
