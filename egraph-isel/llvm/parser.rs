//! The reader's state, and its moves over tokens.

use logos::{Lexer, Logos};

use super::lexer::{Token, unescape};
use super::names::{Mention, Name, Scope, decode_name, show};
use crate::ir::{Attributes, ConstId, GlobalId, MetaId, Module, Request, RequestKind, TypeId};
use crate::support::{BlockId, Fault, MAX_NESTING, Map, Result, Set};

pub struct Parser<'s> {
    lexer: Lexer<'s, Token>,
    pub token: Token,
    depth: u32,
    pub module: Module,
    pub named_types: Map<Name<'s>, Mention<TypeId>>,
    /// The integer types up to 64 bits, which make up most mentions of a type.
    pub small_ints: [Option<TypeId>; 65],
    pub globals: Map<Name<'s>, GlobalId>,
    /// Constants of one token, by their spelling.
    pub literals: Map<(TypeId, &'s [u8]), ConstId>,
    pub numbered_metadata: Map<&'s [u8], Mention<MetaId>>,
    pub attribute_groups: Map<u32, Attributes>,
    pub block_addresses: Vec<(ConstId, Name<'s>, u32)>,
    pub labels: Map<GlobalId, Map<Name<'s>, BlockId>>,
    pub scope: Scope<'s>,
    /// The comdats of which every copy is kept.
    pub kept_comdats: Set<String>,
    requested: Set<(RequestKind, &'s [u8], &'s [u8])>,
}

impl<'s> Parser<'s> {
    pub fn new(text: &'s [u8]) -> Self {
        let mut parser = Self {
            lexer: Token::lexer(text),
            token: Token::End,
            depth: 0,
            module: Module::default(),
            requested: Set::default(),
            named_types: Map::default(),
            small_ints: [None; 65],
            globals: Map::default(),
            literals: Map::default(),
            numbered_metadata: Map::default(),
            attribute_groups: Map::default(),
            block_addresses: Vec::new(),
            labels: Map::default(),
            scope: Scope::default(),
            kept_comdats: Default::default(),
        };
        parser.advance();
        parser
    }

    pub fn text(&self) -> &'s [u8] {
        self.lexer.slice()
    }

    pub fn offset(&self) -> u32 {
        self.lexer.span().start as u32
    }

    /// Moves on, and returns the text of the token that it leaves.
    pub fn advance(&mut self) -> &'s [u8] {
        let text = self.text();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        text
    }

    /// The token after the current one.
    pub fn peek(&self) -> Option<Token> {
        self.lexer.clone().next()?.ok()
    }

    /// The current token if it is a keyword, and otherwise the empty string.
    pub fn word(&self) -> &'s str {
        if self.token == Token::Word { str::from_utf8(self.text()).unwrap_or_default() } else { "" }
    }

    pub fn at(&self, punctuation: u8) -> bool {
        self.token == Token::Punctuation(punctuation)
    }

    pub fn eat(&mut self, punctuation: u8) -> bool {
        self.at(punctuation).then(|| self.advance()).is_some()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        (self.token == Token::Word && self.text() == word.as_bytes()).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(punctuation)))) }
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn take(&mut self, token: Token, what: &str) -> Result<&'s [u8]> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn expected(&self, what: &str) -> Fault {
        match self.token {
            Token::End => self.fault(format!("expected {what}, but the file ends here")),
            _ => self.fault(format!("expected {what}, found `{}`", show(&self.text()[..self.text().len().min(40)]))),
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::at(self.offset(), message)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let offset = self.offset();
        let digits = self.take(Token::Integer, "a number")?;
        show(digits).parse().map_err(|_| Fault::at(offset, "this number is out of range"))
    }

    pub fn string(&mut self) -> Result<String> {
        Ok(show(&unescape(self.take(Token::String, "a string")?)).into_owned())
    }

    /// Notes what the module asks for, by its spelling.
    pub fn request(&mut self, kind: RequestKind, name: &'s [u8], value: &'s [u8], offset: u32) {
        if self.requested.insert((kind, name, value)) {
            let [name, value] = [name, value].map(|text| show(&unescape(text)).into_owned());
            self.module.requests.push(Request::new(kind, name, value, Some(offset)));
        }
    }

    /// Takes a word that asks for something.
    pub fn take_request(&mut self, kind: RequestKind) {
        self.request(kind, self.text(), b"", self.offset());
        self.advance();
    }

    /// Takes a name that starts with a sigil.
    pub fn name(&mut self, token: Token, what: &str) -> Result<Name<'s>> {
        Ok(decode_name(&self.take(token, what)?[1..]))
    }

    /// Reads `item, item, ...` up to and including `close`.
    pub fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
            items.push(item(self)?);
        }
        items.shrink_to_fit();
        Ok(items)
    }

    /// Skips a parenthesised group, if one starts here.
    pub fn skip_group(&mut self) -> Result<()> {
        let mut depth = u32::from(self.eat(b'('));
        while depth > 0 {
            match self.token {
                Token::Punctuation(b'(') => depth += 1,
                Token::Punctuation(b')') => depth -= 1,
                Token::End => return Err(self.expected("`)`")),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    /// Runs a recursive step under the limit on nesting.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.fault(format!("this is nested deeper than the limit of {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }
}
