//! Keeps the values that debug records name, so that selection can say where they end up.

use super::prelude::*;
use crate::ir::{Attachment, DebugKind};

pub fn name_values(t: &mut Translator) {
    let (cx, function) = (t.cx, &mut t.b.function);
    let subprogram = cx.module.globals[cx.id].attachments.get(Attachment::Debug);
    function.info.is_debugged = subprogram.is_some() && cx.module.compile_units().next().is_some();
    if !function.info.is_debugged || cx.source.debug_records.is_empty() {
        return;
    }
    let addresses = cx.source.debug_records.iter().map(|record| match record.kind {
        DebugKind::Assign { address, .. } => address,
        _ => None,
    });
    let values = cx.source.debug_records.iter().flat_map(|record| record.values.iter().copied()).chain(addresses);
    let mut locals = Vec::from_iter(values.filter_map(|value| value?.as_local()));
    locals.sort_unstable();
    locals.dedup();
    for local in locals {
        let (ty, parts) = (cx.source.locals[local], &t.locals[local]);
        let fills = |lane| parts.iter().all(|&part| function.ty(part).bits() == cx.layout.bits(lane));
        let is_plain = match cx.module.types[ty] {
            Type::Int(_) | Type::Float(_) | Type::Pointer(_) => true,
            Type::Vector(_, lane) => fills(lane) && cx.layout.bits(lane) >= 8,
            _ => false,
        };
        if is_plain && !parts.is_empty() {
            function.named.push((local, parts.clone(), cx.layout.bits(ty)));
        }
    }
    function.info.notes = Some(Default::default());
}
