//! Reads metadata nodes and attachments.

use super::prelude::*;
use super::types::{is_type_word, value_type};
use crate::ir::{Attachment, Attachments, Meta, MetaId, MetaNode};

/// `!7 = ...` or `!name = ...`
pub fn metadata_definition(parser: &mut Parser) -> Result<()> {
    let (offset, is_named) = (parser.offset(), parser.token == Token::MetaName);
    let spelling = parser.text();
    let id = if is_named { new_node(parser, MetaNode::default()) } else { mention_node(parser) };
    parser.advance();
    if is_named {
        parser.module.named_metadata.push((show(&spelling[1..]).into_owned(), id));
        parser.request(RequestKind::NamedMetadata, &spelling[1..], b"", offset);
    } else if parser
        .numbered_metadata
        .insert(spelling, Mention { id, offset, defined: true })
        .is_some_and(|old| old.defined)
    {
        return Err(Fault::at(offset, format!("`{}` is defined twice", show(spelling))));
    }
    parser.expect(b'=')?;
    parser.eat_word("distinct");
    parser.module.metadata[id] = node_body(parser)?;
    Ok(())
}

/// `!kind !node`
pub fn read_attachment(parser: &mut Parser, attachments: &mut Attachments) -> Result<()> {
    let (offset, name) = (parser.offset(), parser.take(Token::MetaName, "a metadata attachment")?);
    parser.request(RequestKind::Attachment, &name[1..], b"", offset);
    let kind = match name {
        b"!dbg" => Some(Attachment::Debug),
        b"!DIAssignID" => Some(Attachment::Assignment),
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
        b"!range" => Some(Attachment::Range),
        b"!invariant.load" => Some(Attachment::Invariant),
        b"!nonnull" => Some(Attachment::NonNull),
        b"!tbaa" => Some(Attachment::AccessType),
        b"!noalias" | b"!alias.scope" => Some(Attachment::Scopes),
        _ => None,
    };
    if let (Meta::Node(node), Some(kind)) = (read_metadata(parser)?, kind) {
        attachments.0.push((kind, node));
    }
    Ok(())
}

pub fn read_metadata(parser: &mut Parser) -> Result<Meta> {
    parser.eat_word("distinct");
    let token = parser.token;
    Ok(match token {
        Token::MetaNumber => {
            let id = mention_node(parser);
            parser.advance();
            Meta::Node(id)
        }
        Token::Punctuation(b'!') if parser.peek() == Some(Token::String) => {
            parser.advance();
            read_metadata(parser)?
        }
        Token::MetaName | Token::Punctuation(b'!') => {
            let node = parser.nested(node_body)?;
            Meta::Node(new_node(parser, node))
        }
        Token::String => Meta::Text(show(&unescape(parser.advance())).into()),
        // No field that the compiler reads needs more than 128 bits.
        Token::Integer => Meta::Number(show(parser.advance()).parse().unwrap_or(i128::MAX)),
        Token::Word if parser.eat_word("null") => Meta::Null,
        Token::Word if !is_type_word(parser.word()) => {
            let mut words = show(parser.advance()).into_owned();
            while parser.eat(b'|') {
                words.push('|');
                words.push_str(&show(parser.advance()));
            }
            Meta::Word(words.into())
        }
        _ => {
            let ty = value_type(parser)?;
            // A debug intrinsic may name a value that no longer exists, so this is not a use.
            if parser.token == Token::Local {
                let name = parser.name(Token::Local, "a value")?;
                parser.scope.described.push((name, ty));
                return Ok(Meta::Local(parser.scope.described.len() as u32 - 1));
            }
            Meta::Constant(parser.constant(ty)?)
        }
    })
}

fn node_body(parser: &mut Parser) -> Result<MetaNode> {
    let offset = parser.offset();
    let (kind, close) = if parser.token == Token::MetaName {
        let kind = show(&parser.advance()[1..]).into();
        parser.expect(b'(')?;
        (kind, b')')
    } else {
        parser.expect(b'!')?;
        parser.expect(b'{')?;
        (Box::default(), b'}')
    };
    let fields = parser.list(close, |parser| {
        let label = if parser.token == Token::Label { parser.advance() } else { b":" };
        Ok((show(&label[..label.len() - 1]).into(), read_metadata(parser)?))
    })?;
    Ok(MetaNode { kind, fields, offset })
}

fn new_node(parser: &mut Parser, node: MetaNode) -> MetaId {
    parser.module.metadata.push(node);
    MetaId::new(parser.module.metadata.len() - 1)
}

fn mention_node(parser: &mut Parser) -> MetaId {
    if let Some(mention) = parser.numbered_metadata.get(parser.text()) {
        return mention.id;
    }
    let id = new_node(parser, MetaNode::default());
    parser.numbered_metadata.insert(parser.text(), Mention { id, offset: parser.offset(), defined: false });
    id
}
