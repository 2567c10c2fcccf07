//! Reads a function's blocks, and resolves the names of its values and labels.

use super::lexer::Token;
use super::parser::{Mention, Name, Parser, decode_name, require_defined, show};
use crate::collections::Map;
use crate::diagnostic::{Fault, Result};
use crate::graph::BlockId;
use crate::ir::*;

/// The names inside one function.
#[derive(Default)]
pub struct Scope<'s> {
    values: Map<Name<'s>, Mention<LocalId>>,
    types: Vec<TypeId>,
    /// Labels are numbered as they are mentioned, and renumbered in source order at the end.
    labels: Map<Name<'s>, Mention<BlockId>>,
    /// What the next unnamed value or block is called.
    next_number: u64,
}

impl<'s> Scope<'s> {
    fn claim(&mut self, name: Option<Name<'s>>) -> Name<'s> {
        let name = name.unwrap_or_else(|| self.next_number.to_string().into_bytes().into());
        if name.first().is_some_and(u8::is_ascii_digit)
            && let Ok(number) = show(&name).parse::<u32>()
        {
            self.next_number = u64::from(number) + 1;
        }
        name
    }

    fn label(&mut self, name: Name<'s>, offset: u32) -> &mut Mention<BlockId> {
        let id = BlockId::new(self.labels.len());
        self.labels.entry(name).or_insert(Mention { id, offset, defined: false })
    }
}

impl<'s> Parser<'s> {
    pub fn body(&mut self, id: GlobalId, function: &mut Function) -> Result<()> {
        self.expect(b'{')?;
        let mut mentioned_as = Vec::new();
        while function.blocks.is_empty() || !self.eat(b'}') {
            let offset = self.offset();
            let name =
                (self.token == Token::Label).then(|| self.advance()).map(|text| decode_name(&text[..text.len() - 1]));
            let name = self.scope.claim(name);
            let label = self.scope.label(name.clone(), offset);
            if std::mem::replace(&mut label.defined, true) {
                return Err(Fault::at(offset, format!("the label `%{}` is defined twice", show(&name))));
            }
            mentioned_as.push(label.id);
            function.blocks.push(self.block()?);
        }
        require_defined(&self.scope.values, "the value `%")?;
        require_defined(&self.scope.labels, "the label `%")?;
        let mut renumbered = mentioned_as.clone();
        mentioned_as.iter().enumerate().for_each(|(place, &old)| renumbered[old] = BlockId::new(place));
        let insts = function.blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.flat_map(|inst| &mut inst.blocks).for_each(|block| *block = renumbered[*block]);
        let scope = std::mem::take(&mut self.scope);
        self.labels.insert(id, scope.labels.into_iter().map(|(name, label)| (name, renumbered[label.id])).collect());
        function.locals = scope.types;
        let exits = function.blocks.iter().map(|block| &block.terminator().opcode);
        function.indirect_branches = exits.filter(|opcode| matches!(opcode, Opcode::IndirectBranch)).count();
        Ok(())
    }

    pub fn define_local(&mut self, name: Option<Name<'s>>, ty: TypeId, offset: u32) -> Result<LocalId> {
        let name = self.scope.claim(name);
        let mention = self.mention_local(name.clone(), ty, offset)?;
        if std::mem::replace(&mut mention.defined, true) {
            return Err(Fault::at(offset, format!("the value `%{}` is defined twice", show(&name))));
        }
        Ok(mention.id)
    }

    pub fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.token != Token::Local {
            return self.constant(ty).map(Value::Const);
        }
        let offset = self.offset();
        let name = self.name(Token::Local, "a value")?;
        Ok(Value::Local(self.mention_local(name, ty, offset)?.id))
    }

    pub fn label_name(&mut self) -> Result<BlockId> {
        let offset = self.offset();
        let name = self.name(Token::Local, "a label")?;
        Ok(self.scope.label(name, offset).id)
    }

    fn mention_local(&mut self, name: Name<'s>, ty: TypeId, offset: u32) -> Result<&mut Mention<LocalId>> {
        let Scope { values, types, .. } = &mut self.scope;
        let mention = values.entry(name.clone()).or_insert_with(|| {
            types.push(ty);
            Mention { id: LocalId::new(types.len() - 1), offset, defined: false }
        });
        if types[mention.id] != ty {
            let [here, before] = [ty, types[mention.id]].map(|ty| self.module.types.show(ty));
            let message = format!("`%{}` has the type `{here}` here, but `{before}` earlier", show(&name));
            return Err(Fault::at(offset, message));
        }
        Ok(mention)
    }

    fn block(&mut self) -> Result<Block> {
        let mut insts: Vec<Inst> = Vec::new();
        while !insts.last().is_some_and(Inst::is_terminator) {
            if self.token == Token::DebugRecord {
                self.advance();
                self.skip_group()?;
                continue;
            }
            if self.at(b'}') || self.token == Token::Label {
                return Err(self.fault("the block before this has no terminator, such as `br` or `ret`"));
            }
            let offset = self.offset();
            let name = (self.token == Token::Local).then(|| decode_name(&self.advance()[1..]));
            if name.is_some() {
                self.expect(b'=')?;
            }
            let mut inst = self.operation(false)?;
            while self.eat(b',') {
                self.attachment(&mut inst.attachments)?;
            }
            if inst.ty != Types::VOID {
                inst.result = Some(self.define_local(name, inst.ty, offset)?);
            } else if name.is_some() {
                return Err(Fault::at(offset, "this instruction has no result to name"));
            }
            insts.push(inst);
        }
        insts.shrink_to_fit();
        Ok(Block { insts, address_taken: false })
    }
}
