//! Reads a function's blocks, and resolves the names of its values and labels.

use super::debug::{Pending, from_call, read_record, resolve};
use super::metadata::read_attachment;
use super::names::{Local, Scope, require_defined};
use super::prelude::*;
use crate::ir::{Block, Function, GlobalId, Inst, LocalId, Opcode, Value};
use crate::support::BlockId;

pub fn read_body(parser: &mut Parser, id: GlobalId, function: &mut Function) -> Result<()> {
    parser.expect(b'{')?;
    let (mut mentioned_as, mut records) = (Vec::new(), Vec::new());
    while function.blocks.is_empty() || !parser.eat(b'}') {
        let offset = parser.offset();
        let name =
            (parser.token == Token::Label).then(|| parser.advance()).map(|text| decode_name(&text[..text.len() - 1]));
        let name = parser.scope.claim(name);
        let label = parser.scope.label(name.clone(), offset);
        if std::mem::replace(&mut label.defined, true) {
            return Err(Fault::at(offset, format!("the label `%{}` is defined twice", show(&name))));
        }
        mentioned_as.push(label.id);
        function.blocks.push(read_block(parser, &mut records)?);
    }
    require_defined(&parser.scope.values, "the value `%")?;
    require_defined(&parser.scope.labels, "the label `%")?;
    let mut renumbered = mentioned_as.clone();
    mentioned_as.iter().enumerate().for_each(|(place, &old)| renumbered[old] = BlockId::new(place));
    let insts = function.blocks.iter_mut().flat_map(|block| &mut block.insts);
    insts.flat_map(|inst| &mut inst.blocks).for_each(|block| *block = renumbered[*block]);
    function.debug_records =
        records.iter().filter_map(|own| resolve(parser, own).transpose()).collect::<Result<_>>()?;
    let scope = std::mem::take(&mut parser.scope);
    parser.labels.insert(id, scope.labels.into_iter().map(|(name, label)| (name, renumbered[label.id])).collect());
    function.locals = scope.types;
    let exits = function.blocks.iter().map(|block| &block.terminator().opcode);
    function.numbers_labels = exits.filter(|opcode| matches!(opcode, Opcode::IndirectBranch)).count() > 1;
    Ok(())
}

pub fn define_local<'s>(parser: &mut Parser<'s>, name: Option<Name<'s>>, ty: TypeId, offset: u32) -> Result<LocalId> {
    let name = parser.scope.claim(name);
    let mention = self::mention(parser, name.clone(), ty, offset)?;
    if std::mem::replace(&mut mention.defined, true) {
        return Err(Fault::at(offset, format!("the value `%{}` is defined twice", show(&name))));
    }
    Ok(mention.id)
}

pub fn read_value(parser: &mut Parser, ty: TypeId) -> Result<Value> {
    if parser.token != Token::Local {
        return parser.constant(ty).map(Value::Const);
    }
    let offset = parser.offset();
    let name = parser.name(Token::Local, "a value")?;
    Ok(Value::Local(mention(parser, name, ty, offset)?.id))
}

pub fn label_name(parser: &mut Parser) -> Result<BlockId> {
    let offset = parser.offset();
    let name = parser.name(Token::Local, "a label")?;
    Ok(parser.scope.label(name, offset).id)
}

fn mention<'p, 's>(parser: &'p mut Parser<'s>, name: Name<'s>, ty: TypeId, offset: u32) -> Result<&'p mut Local> {
    let Scope { values, types, .. } = &mut parser.scope;
    let mention = values.entry(name.clone()).or_insert_with(|| {
        types.push(ty);
        Mention { id: LocalId::new(types.len() - 1), offset, defined: false }
    });
    if types[mention.id] != ty {
        let [here, before] = [ty, types[mention.id]].map(|ty| parser.module.types.show(ty));
        let message = format!("`%{}` has the type `{here}` here, but `{before}` earlier", show(&name));
        return Err(Fault::at(offset, message));
    }
    Ok(mention)
}

fn read_block(parser: &mut Parser, records: &mut Vec<Pending>) -> Result<Block> {
    let mut insts: Vec<Inst> = Vec::new();
    while !insts.last().is_some_and(Inst::is_terminator) {
        if parser.token == Token::DebugRecord {
            records.push(read_record(parser)?);
            continue;
        }
        if parser.at(b'}') || parser.token == Token::Label {
            return Err(parser.fault("the block before this has no terminator, such as `br` or `ret`"));
        }
        let offset = parser.offset();
        let name = (parser.token == Token::Local).then(|| decode_name(&parser.advance()[1..]));
        if name.is_some() {
            parser.expect(b'=')?;
        }
        let mut inst = parser.operation(false)?;
        while parser.eat(b',') {
            read_attachment(parser, &mut inst.attachments)?;
        }
        if inst.ty != Types::VOID {
            inst.result = Some(define_local(parser, name, inst.ty, offset)?);
        } else if name.is_some() {
            return Err(Fault::at(offset, "this instruction has no result to name"));
        }
        match from_call(parser, &inst) {
            Some(record) => records.push(record),
            None => insts.push(inst),
        }
    }
    insts.shrink_to_fit();
    Ok(Block { insts, address_taken: false })
}
