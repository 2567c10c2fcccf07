//! Errors and warnings: what went wrong, where, and what to do about it.
//!
//! Passes report a [`Fault`], which knows only a byte offset. It becomes an [`Error`] once it meets its source text.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::text::encode;

/// How much of a long source line, or of a name quoted in a message, is shown.
const EXCERPT_BYTES: usize = 120;
const MESSAGE_CHARS: usize = 400;

/// Why a compilation failed. `Display` gives the message with its source line, as the command prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    position: Option<(usize, usize)>,
    rendered: String,
}

impl Error {
    /// The message alone, without its location and notes.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line of the input that is at fault, from 1. Errors about options have none.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }

    /// The column, in characters from 1, that goes with [`Error::line`].
    pub fn column(&self) -> Option<usize> {
        self.position.map(|(_, column)| column)
    }

    /// Several errors as one, which takes its message and location from the first.
    pub(crate) fn join(errors: Vec<Self>) -> Self {
        let join = |first: Self, next: Self| Self { rendered: format!("{}\n\n{next}", first.rendered), ..first };
        errors.into_iter().reduce(join).unwrap_or_else(|| Self::plain("an unknown error"))
    }

    pub(crate) fn plain(message: impl Into<String>) -> Self {
        Fault::nowhere(message).unplaced()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl std::error::Error for Error {}

/// Something that a compilation went on after. `Display` gives one line in clang's form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    message: String,
    group: Option<&'static str>,
    /// In the program's own source, if debug information tells.
    pub(crate) origin: Option<SourceLine>,
    pub(crate) in_input: Option<SourceLine>,
}

impl Warning {
    /// The message alone, without its location.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line of the input that it concerns, from 1.
    pub fn line(&self) -> Option<usize> {
        self.in_input.as_ref().map(|place| place.line as usize)
    }

    /// The name that clang's `-W` flags have for such a warning, such as `frame-larger-than`.
    pub fn group(&self) -> Option<&str> {
        self.group
    }

    /// With `error` in place of `warning`, as `-Werror` has it.
    pub(crate) fn render(&self, is_error: bool) -> String {
        let place = match self.origin.as_ref().or(self.in_input.as_ref()) {
            Some(SourceLine { file, line: 0, .. }) => shorten(file),
            Some(SourceLine { file, line, column }) => format!("{}:{line}:{}", shorten(file), column.max(&1)),
            None => "egraph-isel".into(),
        };
        let (level, promotion) = if is_error { ("error", "-Werror,") } else { ("warning", "") };
        let group = self.group.map(|group| format!(" [{promotion}-W{group}]")).unwrap_or_default();
        format!("{place}: {level}: {}{group}", self.message)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Turns faults into warnings, in one pass over the text.
pub fn warnings(mut faults: Vec<Fault>, file: &str, text: &[u8]) -> Vec<Warning> {
    faults.sort_by_key(Fault::offset);
    let (mut line, mut start) = (1, 0);
    let warning = |Fault(details): Fault| {
        let Details { message, offset, help, origin, group, .. } = *details;
        let in_input = offset.map(|offset| {
            let before = &text[start..(offset as usize).min(text.len())];
            let last = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            line += line_of(before, before.len()) as u32 - 1;
            start += before.len() - last.len();
            SourceLine { file: file.into(), line, column: last.len() as u32 + 1 }
        });
        let message = shorten(&message) + &help.map(|help| format!("; {help}")).unwrap_or_default();
        Warning { message, group, origin, in_input }
    };
    let mut warnings: Vec<Warning> = faults.into_iter().map(warning).collect();
    warnings.dedup();
    warnings
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// An error that has not met its source text yet. Boxed, so that results stay small.
#[derive(Clone, Debug)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    offset: Option<u32>,
    notes: Vec<String>,
    help: Option<String>,
    origin: Option<SourceLine>,
    group: Option<&'static str>,
    /// The message only says why the target cannot do something that is yet to be named.
    is_reason: bool,
    /// It only says that the built-in assembler does not know some text.
    is_for_assembler: bool,
}

impl Fault {
    pub fn at(offset: u32, message: impl Into<String>) -> Self {
        Self::nowhere(message).or_at(offset)
    }

    pub fn nowhere(message: impl Into<String>) -> Self {
        let (offset, notes, help, origin, group, is_reason, is_for_assembler) = Default::default();
        Self(Box::new(Details {
            message: message.into(),
            offset,
            notes,
            help,
            origin,
            group,
            is_reason,
            is_for_assembler,
        }))
    }

    /// For a pass that knows why the target cannot do something, but not what the source calls that.
    pub fn because(reason: impl Into<String>) -> Self {
        let mut fault = Self::nowhere(reason);
        fault.0.is_reason = true;
        fault
    }

    /// Completes a fault from [`Fault::because`].
    pub fn about(mut self, construct: impl FnOnce() -> String) -> Self {
        if std::mem::take(&mut self.0.is_reason) {
            self.0.message = format!("{} is not supported on this target: {}", construct(), self.0.message);
        }
        self
    }

    /// The last word on this assembly is that of clang's assembler.
    pub fn for_assembler(mut self) -> Self {
        self.0.is_for_assembler = true;
        self
    }

    pub fn is_for_assembler(&self) -> bool {
        self.0.is_for_assembler
    }

    /// A fault of the compiler, and not of its input.
    pub fn internal(message: impl fmt::Display) -> Self {
        let help = "report it to the project with the command and the input, which `llvm-extract -func` can cut down";
        let help = format!("this is a fault in egraph-isel {}; {help}", env!("CARGO_PKG_VERSION"));
        Self::nowhere(format!("internal error: {message}")).help(help)
    }

    /// Gives the fault a location unless it has one.
    pub fn or_at(mut self, offset: u32) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    pub fn offset(&self) -> Option<u32> {
        self.0.offset
    }

    pub fn moved_to(mut self, offset: u32) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn in_function(self, name: &str) -> Self {
        self.note(format!("in `@{name}`"))
    }

    /// Says where the program's own source has the construct.
    pub fn originating(mut self, origin: Option<SourceLine>) -> Self {
        self.0.origin = origin;
        self
    }

    /// Names the `-W` flag of clang that controls it as a warning.
    pub fn in_group(mut self, group: &'static str) -> Self {
        self.0.group = Some(group);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// For a fault that belongs to no file.
    pub fn unplaced(self) -> Error {
        self.locate("", b"")
    }

    pub fn locate(self, file: &str, text: &[u8]) -> Error {
        let Details { message, offset, mut notes, help, origin, .. } = *self.0;
        let file = &shorten(file);
        notes.extend(origin.map(|origin| format!("from {}:{}", origin.file, origin.line)));
        let message = shorten(&message);
        let excerpt = offset.map(|offset| Excerpt::around(text, offset as usize));
        let mut group = annotate_snippets::Group::with_title(Level::ERROR.primary_title(&message));
        if let Some(excerpt) = &excerpt {
            let marked = AnnotationKind::Primary.span(excerpt.marked.clone());
            let snippet = Snippet::source(&excerpt.text).line_start(excerpt.line).annotation(marked);
            // The column of a clipped line is not the one that the renderer would count.
            group = if excerpt.clipped {
                let origin = annotate_snippets::Origin::path(file).line(excerpt.line).char_column(excerpt.column);
                group.element(origin).element(snippet)
            } else {
                group.element(snippet.path(file))
            };
        }
        let notes = notes.iter().map(|note| Level::NOTE.message(shorten(note)));
        let group = group.elements(notes).elements(help.map(|help| Level::HELP.message(help)));
        let rendered = Renderer::plain().render(&[group]);
        Error { position: excerpt.as_ref().map(|excerpt| (excerpt.line, excerpt.column)), rendered, message }
    }
}

/// The line, from 1, that holds byte `offset`.
pub fn line_of(text: &[u8], offset: usize) -> usize {
    1 + text[..offset.min(text.len())].iter().filter(|&&byte| byte == b'\n').count()
}

/// Bounds a message and keeps the input's control characters away from the terminal.
fn shorten(message: &str) -> String {
    let message = String::from_utf8_lossy(&encode(message)).into_owned();
    let printable = message.chars().map(|c| if c.is_control() && c != '\n' { char::REPLACEMENT_CHARACTER } else { c });
    let ellipsis = message.chars().nth(MESSAGE_CHARS).map(|_| '…');
    printable.take(MESSAGE_CHARS).chain(ellipsis).collect()
}

struct Excerpt {
    text: String,
    marked: Range<usize>,
    line: usize,
    column: usize,
    clipped: bool,
}

impl Excerpt {
    fn around(text: &[u8], offset: usize) -> Self {
        let offset = offset.min(text.trim_ascii_end().len());
        let (before, after) = text.split_at(offset);
        let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let after = after.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        let shown_before = String::from_utf8_lossy(&before[before.len().saturating_sub(EXCERPT_BYTES)..]);
        let shown_after = String::from_utf8_lossy(&after[..after.len().min(EXCERPT_BYTES)]);
        let word = shown_after.char_indices().skip(1).find(|&(_, c)| c.is_whitespace() || ",()[]{}<>".contains(c));
        let word = word.map_or(shown_after.len(), |(end, _)| end);
        Self {
            marked: shown_before.len()..shown_before.len() + word,
            text: format!("{shown_before}{shown_after} "),
            line: line_of(text, offset),
            column: String::from_utf8_lossy(before).chars().count() + 1,
            clipped: before.len() > EXCERPT_BYTES,
        }
    }
}

/// Turns a panic into a fault, which then gets the place and the name of what was being compiled.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Fault::internal(text.unwrap_or("the compiler panicked")))
    })
}

pub fn unsupported(what: impl std::fmt::Display) -> Fault {
    Fault::nowhere(format!("{what} is not supported"))
}
