//! Reads debug records, and the calls that older IR has in their place.

use super::metadata::read_metadata;
use super::prelude::*;
use crate::ir::{Attachment, ConstKind, DebugKind, DebugRecord, Inst, Meta, MetaId, Opcode, Value};

/// A record whose values may not be defined yet. Its location is its last operand.
pub struct Pending {
    name: String,
    operands: Vec<Meta>,
    offset: u32,
}

pub fn read_record(parser: &mut Parser) -> Result<Pending> {
    let (offset, name) = (parser.offset(), show(parser.advance()).trim_start_matches("#dbg_").into());
    parser.expect(b'(')?;
    Ok(Pending { name, operands: parser.list(b')', read_metadata)?, offset })
}

pub fn from_call(parser: &Parser, inst: &Inst) -> Option<Pending> {
    matches!(inst.opcode, Opcode::Call(..)).then_some(())?;
    let (module, (&callee, arguments)) = (&parser.module, inst.operands.split_first()?);
    let name =
        module.globals[module.global(callee).filter(|_| inst.ty == Types::VOID)?].name.strip_prefix("llvm.dbg.")?;
    let metadata = |&argument: &Value| match module.constant(argument) {
        Some(ConstKind::Metadata(metadata)) => Some(metadata.clone()),
        _ => None,
    };
    let location = inst.attachments.get(Attachment::Debug).map_or(Meta::Null, Meta::Node);
    let operands = arguments.iter().map(metadata).chain([Some(location)]).collect::<Option<_>>()?;
    Some(Pending { name: name.into(), operands, offset: inst.offset }).filter(|_| !inst.is_terminator())
}

/// Once the whole body has been read. A label says nothing about a variable, and has no record.
pub fn resolve(parser: &Parser, pending: &Pending) -> Result<Option<DebugRecord>> {
    let Pending { ref name, ref operands, offset } = *pending;
    let value = |metadata: &Meta| match *metadata {
        Meta::Constant(id) if !matches!(parser.module.constants[id].kind, ConstKind::Undefined) => {
            Some(Value::Const(id))
        }
        Meta::Local(index) => {
            let (name, ty) = parser.scope.described.get(index as usize)?;
            let local = parser.scope.values.get(name)?.id;
            (parser.scope.types[local] == *ty).then_some(Value::Local(local))
        }
        _ => None,
    };
    let malformed = || Fault::at(offset, format!("the operands of `#dbg_{name}` do not fit it"));
    let node = |index: usize| -> Result<MetaId> {
        if let Some(&Meta::Node(id)) = operands.get(index) { Ok(id) } else { Err(malformed()) }
    };
    let kind = match (&**name, &operands[..]) {
        ("label", _) | (_, [.., Meta::Null]) => return Ok(None),
        ("declare" | "addr", [_, _, _, _]) => DebugKind::Declare,
        ("value" | "declare_value", [_, _, _, _]) => DebugKind::Value,
        ("assign", [_, _, _, _, address, _, _]) => {
            DebugKind::Assign { id: node(3)?, address: value(address), address_expression: node(5)? }
        }
        _ => return Err(malformed()),
    };
    let values = match operands[0] {
        Meta::Node(list) => parser.module.metadata[list].items().map(value).collect(),
        ref only => [value(only)].into(),
    };
    let location = node(operands.len() - 1)?;
    Ok(Some(DebugRecord { kind, values, variable: node(1)?, expression: node(2)?, location, offset }))
}
