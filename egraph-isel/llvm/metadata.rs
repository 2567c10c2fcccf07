//! Reads metadata nodes and attachments.

use super::lexer::{Token, unescape};
use super::parser::{Mention, Parser, show};
use super::types::is_type_word;
use crate::diagnostic::{Fault, Result};
use crate::ir::metadata::*;
use crate::requests::Kind;

impl Parser<'_> {
    /// `!7 = ...` or `!name = ...`
    pub fn metadata_definition(&mut self) -> Result<()> {
        let (offset, is_named) = (self.offset(), self.token == Token::MetaName);
        let spelling = self.text();
        let id = if is_named { self.new_node(MetaNode::default()) } else { self.mention_node() };
        self.advance();
        if is_named {
            self.module.named_metadata.push((show(&spelling[1..]).into_owned(), id));
            self.request(Kind::NamedMetadata, &spelling[1..], b"", offset);
        } else if self
            .numbered_metadata
            .insert(spelling, Mention { id, offset, defined: true })
            .is_some_and(|old| old.defined)
        {
            return Err(Fault::at(offset, format!("`{}` is defined twice", show(spelling))));
        }
        self.expect(b'=')?;
        self.eat_word("distinct");
        self.module.metadata[id] = self.node_body()?;
        Ok(())
    }

    /// `!kind !node`
    pub fn attachment(&mut self, attachments: &mut Attachments) -> Result<()> {
        let (offset, name) = (self.offset(), self.take(Token::MetaName, "a metadata attachment")?);
        self.request(Kind::Attachment, &name[1..], b"", offset);
        let kind = match name {
            b"!dbg" => Some(Attachment::Debug),
            b"!llvm.preserve.access.index" => Some(Attachment::AccessIndex),
            b"!fpmath" => Some(Attachment::Accuracy),
            b"!llvm.loop" => Some(Attachment::Loop),
            b"!prof" => Some(Attachment::Profile),
            b"!kcfi_type" => Some(Attachment::TypeHash),
            b"!func_sanitize" => Some(Attachment::Signature),
            b"!associated" => Some(Attachment::Associated),
            b"!exclude" => Some(Attachment::Exclude),
            b"!section_prefix" => Some(Attachment::SectionPrefix),
            b"!absolute_symbol" => Some(Attachment::Absolute),
            _ => None,
        };
        if let (Meta::Node(node), Some(kind)) = (self.metadata()?, kind) {
            attachments.0.push((kind, node));
        }
        Ok(())
    }

    pub fn metadata(&mut self) -> Result<Meta> {
        self.eat_word("distinct");
        let token = self.token;
        Ok(match token {
            Token::MetaNumber => {
                let id = self.mention_node();
                self.advance();
                Meta::Node(id)
            }
            Token::Punctuation(b'!') if self.peek() == Some(Token::String) => {
                self.advance();
                self.metadata()?
            }
            Token::MetaName | Token::Punctuation(b'!') => {
                let node = self.nested(Self::node_body)?;
                Meta::Node(self.new_node(node))
            }
            Token::String => Meta::Text(show(&unescape(self.advance())).into()),
            // No field that the compiler reads needs more than 128 bits.
            Token::Integer => Meta::Number(show(self.advance()).parse().unwrap_or(i128::MAX)),
            Token::Word if self.eat_word("null") => Meta::Null,
            Token::Word if !is_type_word(self.word()) => {
                let mut words = show(self.advance()).into_owned();
                while self.eat(b'|') {
                    words.push('|');
                    words.push_str(&show(self.advance()));
                }
                Meta::Word(words.into())
            }
            _ => {
                let ty = self.value_type()?;
                // A debug intrinsic may name a value that no longer exists, so this is not a use.
                if self.token == Token::Local {
                    self.advance();
                    return Ok(Meta::Null);
                }
                Meta::Constant(self.constant(ty)?)
            }
        })
    }

    fn node_body(&mut self) -> Result<MetaNode> {
        let offset = self.offset();
        let (kind, close) = if self.token == Token::MetaName {
            let kind = show(&self.advance()[1..]).into();
            self.expect(b'(')?;
            (kind, b')')
        } else {
            self.expect(b'!')?;
            self.expect(b'{')?;
            (Box::default(), b'}')
        };
        let fields = self.list(close, |parser| {
            let label = if parser.token == Token::Label { parser.advance() } else { b":" };
            Ok((show(&label[..label.len() - 1]).into(), parser.metadata()?))
        })?;
        Ok(MetaNode { kind, fields, offset })
    }

    fn new_node(&mut self, node: MetaNode) -> MetaId {
        self.module.metadata.push(node);
        MetaId::new(self.module.metadata.len() - 1)
    }

    fn mention_node(&mut self) -> MetaId {
        if let Some(mention) = self.numbered_metadata.get(self.text()) {
            return mention.id;
        }
        let id = self.new_node(MetaNode::default());
        self.numbered_metadata.insert(self.text(), Mention { id, offset: self.offset(), defined: false });
        id
    }
}
