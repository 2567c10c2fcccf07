//! Lays a rule file out in one way. It keeps the author's line breaks and comments, and adds breaks only to long lines.

use logos::Logos;

use super::sexp::parse;
use crate::support::Result;

const WIDTH: usize = 120;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"([^\S\r\n]|\u{feff})+")]
enum Token {
    #[regex(r"\r\n|\r|\n")]
    Break,
    #[regex(r";[^\n\r]*", allow_greedy = true)]
    Comment,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[regex(r#""[^"\n]*"|[^\s\u{feff}();"]+"#)]
    Word,
}

#[derive(Default)]
struct Layout {
    text: String,
    /// For each open list, the indentation of the line that it began on.
    open: Vec<usize>,
    indent: usize,
}

pub fn format(source: &str) -> Result<String> {
    parse(source, 0, &bumpalo::Bump::new())?;
    let tokens =
        Vec::from_iter(Token::lexer(source).spanned().filter_map(|(token, span)| Some((token.ok()?, &source[span]))));
    let (mut layout, mut breaks, mut previous) = (Layout::default(), 0, None);
    for (index, &(token, text)) in tokens.iter().enumerate() {
        if token == Token::Break {
            breaks += 1;
            continue;
        }
        let is_joined = previous == Some(Token::Open) && token != Token::Comment || token == Token::Close;
        let is_full = token != Token::Comment && layout.column() + 1 + room(&tokens[index..]) > WIDTH;
        match previous {
            None => {}
            Some(Token::Comment) => layout.break_line(breaks),
            _ if is_joined => {}
            _ if breaks > 0 || is_full || layout.open.is_empty() && token != Token::Comment => {
                layout.break_line(breaks)
            }
            _ => layout.text.push(' '),
        }
        layout.text += text.trim_end();
        match token {
            Token::Open => layout.open.push(layout.indent),
            Token::Close => drop(layout.open.pop()),
            _ => {}
        }
        (breaks, previous) = (0, Some(token));
    }
    Ok(layout.text + "\n")
}

/// The columns that the first item takes with the brackets that close after it. A long list counts only its start.
fn room(tokens: &[(Token, &str)]) -> usize {
    const LONGEST_WHOLE: usize = WIDTH / 2;
    let (mut depth, mut width, mut start) = (0, 0, None);
    let mut items = tokens.iter().filter(|own| own.0 != Token::Break).peekable();
    while let Some(&(token, text)) = items.next() {
        let next = items.peek().map(|own| own.0);
        depth += i32::from(token == Token::Open) - i32::from(token == Token::Close);
        width += text.chars().count();
        let is_spaced = token != Token::Open && next != Some(Token::Close);
        start = start.or(is_spaced.then_some(width));
        if is_spaced && (depth <= 0 || width > LONGEST_WHOLE) {
            return if depth <= 0 { width } else { start.unwrap_or(width) };
        }
        width += usize::from(is_spaced);
    }
    width
}

impl Layout {
    fn column(&self) -> usize {
        self.text.rsplit('\n').next().map_or(0, |line| line.chars().count())
    }

    fn break_line(&mut self, breaks: usize) {
        self.indent = self.open.last().map_or(0, |outer| outer + 2);
        self.text += &("\n".repeat(breaks.clamp(1, 2)) + &" ".repeat(self.indent));
    }
}
