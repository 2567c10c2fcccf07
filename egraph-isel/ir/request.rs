//! What a module asks of the compiler besides code: attributes, flags, features and the like.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequestKind {
    Attribute,
    Convention,
    /// A word on a global, an instruction or inline assembly.
    Keyword,
    Attachment,
    NamedMetadata,
    ModuleFlag,
    TriplePart,
    Feature,
    FrontEndFlag,
}

impl RequestKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Attribute => "attribute",
            Self::Convention => "calling convention",
            Self::Keyword => "keyword",
            Self::Attachment => "metadata kind",
            Self::NamedMetadata => "named metadata",
            Self::ModuleFlag => "module flag",
            Self::TriplePart => "triple part",
            Self::Feature => "target feature",
            Self::FrontEndFlag => "flag",
        }
    }
}

/// Something that the input asks for, at its first mention.
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: RequestKind,
    pub name: String,
    pub value: String,
    pub offset: Option<u32>,
}

impl Request {
    pub fn new(kind: RequestKind, name: impl Into<String>, value: impl Into<String>, offset: Option<u32>) -> Self {
        Self { kind, name: name.into(), value: value.into(), offset }
    }
}
