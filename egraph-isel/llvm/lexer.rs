//! The tokens of LLVM's text format. It works on bytes, since comments may be in any encoding.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[logos(skip(br";[^\n\r]*", allow_greedy = true))]
#[logos(skip b"\xef\xbb\xbf")]
pub enum Token {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_.]*")]
    Word,
    #[regex(br#"([-a-zA-Z$._0-9]+|"[^"]*"):"#)]
    Label,
    #[regex(br#"%([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Local,
    #[regex(br#"@([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Global,
    #[regex(br#"\$([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Comdat,
    #[regex(r"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetaName,
    #[regex(r"![0-9]+")]
    MetaNumber,
    #[regex(r"#[0-9]+")]
    AttributeGroup,
    #[regex(r"#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    Summary,
    #[regex(r"-?[0-9]+")]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    Decimal,
    #[regex(r"0x[KLMHR]?[0-9a-fA-F]+")]
    Hexadecimal,
    #[regex(br#""[^"]*""#)]
    String,
    #[regex(br#"c"[^"]*""#)]
    Bytes,
    #[token("...")]
    Ellipsis,
    #[regex(r"[=,*!|:()\[\]{}<>]", |lexer| lexer.slice()[0])]
    Punctuation(u8),
    Invalid,
    End,
}

/// Decodes the `\\` and `\XX` escapes of a string or name, and drops its quotes if it has them.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    let mut rest = unquote(text);
    let mut bytes = Vec::with_capacity(rest.len());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let [first, tail @ ..] = rest {
        let (byte, next) = match (first, tail) {
            (b'\\', [b'\\', next @ ..]) => (b'\\', next),
            (b'\\', [high, low, next @ ..]) => match digit(high).zip(digit(low)) {
                Some((high, low)) => ((high << 4 | low) as u8, next),
                None => (*first, tail),
            },
            _ => (*first, tail),
        };
        bytes.push(byte);
        rest = next;
    }
    bytes
}

pub fn unquote(text: &[u8]) -> &[u8] {
    if let [b'"', inner @ .., b'"'] = text { inner } else { text }
}
