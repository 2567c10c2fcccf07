//! What is found out about a function.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The code is right for all inputs.
    Proven,
    /// It is right for all inputs on which no loop runs more often than the bound.
    Bounded,
    Tested,
    Unsupported,
    Refuted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<u32>,
    /// The share of its instructions that tests have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached: Option<f64>,
    /// Why it is no better.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counterexample {
    /// In the order in which the IR reads them.
    pub inputs: Vec<NamedValue>,
    /// The first thing that differs, as the IR has it and as the code does.
    pub what: String,
    pub expected: String,
    pub found: String,
    /// The instruction that made it, and its distance from the function's start.
    pub instruction: String,
    pub offset: i64,
    /// The line of the IR, and where in the file that is.
    pub line: usize,
    #[serde(skip)]
    pub source: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedValue {
    pub name: String,
    pub value: String,
}

impl Verdict {
    pub fn new(name: &str, status: Status) -> Self {
        Self { name: name.into(), status, bound: None, reached: None, reason: None, counterexample: None }
    }
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Proven, Self::Bounded, Self::Tested, Self::Unsupported, Self::Refuted];

    pub fn name(self) -> &'static str {
        ["proven", "bounded", "tested", "unsupported", "refuted"][self as usize]
    }
}

impl std::fmt::Display for Counterexample {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.inputs.iter().try_for_each(|input| writeln!(f, "  {} = {}", input.name, input.value))?;
        writeln!(f, "  {}\n    in the IR:   {}\n    in the code: {}", self.what, self.expected, self.found)?;
        writeln!(f, "  IR line {}; at byte {} of the code: {}", self.line, self.offset, self.instruction)
    }
}
