//! One Z3 process, which answers many small questions. Its limit counts work and not time, so that answers repeat.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use symbolic_expressions::Sexp;

use crate::prove::smt;

pub struct Session {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// What is yet to be sent.
    script: String,
    /// In Z3's own units.
    pub work: u64,
}

/// What tells the solver on the `PATH` from any other, if there is one.
pub fn identity() -> Option<String> {
    let output = Command::new("z3").arg("--version").output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Session {
    /// The process ends by itself after `lifetime`.
    pub fn start(lifetime: Duration) -> Option<Self> {
        let mut command = Command::new("z3");
        command.args(["-in", "-memory:2048", &format!("-T:{}", lifetime.as_secs() + 1)]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (input, output) = (child.stdin.take()?, BufReader::new(child.stdout.take()?));
        let mut session = Self { child, input, output, script: String::new(), work: 0 };
        session.send(&smt!("set-logic" "QF_BV"));
        Some(session)
    }

    pub fn send(&mut self, command: &Sexp) {
        self.script += &command.to_string();
        self.script.push('\n');
    }

    /// `None` if the process has ended.
    fn ask(&mut self, command: &Sexp) -> Option<String> {
        self.send(command);
        self.input.write_all(std::mem::take(&mut self.script).as_bytes()).ok()?;
        let (mut answer, mut depth) = (String::new(), 0);
        loop {
            let start = answer.len();
            self.output.read_line(&mut answer).ok().filter(|&length| length > 0)?;
            depth += answer[start..].matches('(').count() as isize - answer[start..].matches(')').count() as isize;
            if depth <= 0 {
                return Some(answer);
            }
        }
    }

    /// Whether the assertions can hold, if that is found within so much work.
    pub fn check(&mut self, limit: u64) -> Option<bool> {
        self.send(&smt!("set-option" ":rlimit" {limit.to_string()}));
        let answer = self.ask(&smt!("check-sat-using" ("then" "simplify" "propagate-values" "solve-eqs" "elim-uncnstr" "simplify" "bit-blast" "sat")))?;
        self.send(&smt!("set-option" ":rlimit" "0"));
        let work = self.ask(&smt!("get-info" ":rlimit"))?;
        self.work = work.trim_matches(|sign: char| !sign.is_ascii_digit()).parse().unwrap_or(self.work + limit);
        match answer.trim() {
            "sat" => Some(true),
            "unsat" => Some(false),
            _ => None,
        }
    }

    pub fn values(&mut self, names: Vec<Sexp>) -> Option<Vec<u128>> {
        if names.is_empty() {
            return Some(Vec::new());
        }
        let pairs = symbolic_expressions::parser::parse_str(&self.ask(&smt!("get-value" {Sexp::List(names)}))?).ok()?;
        let value = |pair: &Sexp| {
            let (prefix, digits) = pair.list().ok()?.get(1)?.string().ok()?.split_at_checked(2)?;
            u128::from_str_radix(digits, if prefix == "#x" { 16 } else { 2 }).ok()
        };
        pairs.list().ok()?.iter().map(value).collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
