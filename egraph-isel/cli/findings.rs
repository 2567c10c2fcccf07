//! Reports what `rules check`, `rules test` and `rules prove` found.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::files::{self, Status};
use crate::prove::{Finding, Outcome};
use crate::rules::RuleSet;
use crate::support::Error;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

const STATUSES: [&str; 4] = ["passed", "failed", "skipped", "assumed"];

#[derive(Default)]
pub struct Tally {
    /// In the order of [`STATUSES`].
    counts: [usize; 4],
    listed: String,
    errors: String,
    results: Vec<Value>,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.results.is_empty()
    }

    pub fn add(&mut self, target: &str, set: &RuleSet, findings: Vec<Finding>) {
        for Finding { name, outcome } in findings {
            let mut result = json!({"target": target, "name": name});
            let status = match outcome {
                Outcome::Passed => 0,
                Outcome::Relative(routines) => {
                    result["contracts"] = routines.into();
                    0
                }
                Outcome::Failed(fault, counterexample) => {
                    result["file"] = fault.offset().map(|offset| set.file_at(offset).0.name.as_ref()).into();
                    let error = set.locate(fault);
                    (result["message"], result["line"], result["column"]) =
                        (error.message().into(), error.line().into(), error.column().into());
                    if let Some(counterexample) = counterexample {
                        let input = |(name, value): &(String, String)| json!({"name": name, "value": value});
                        let inputs: Vec<Value> = counterexample.inputs.iter().map(input).collect();
                        let [left, right] = counterexample.results.map_or([None, None], |results| results.map(Some));
                        result["counterexample"] = json!({"inputs": inputs, "left": left, "right": right});
                    }
                    self.errors += &format!("{error}\n\n");
                    1
                }
                Outcome::Skipped(ref reason) | Outcome::Assumed(ref reason) => {
                    let status = if matches!(outcome, Outcome::Skipped(_)) { 2 } else { 3 };
                    self.listed += &format!("{} {name}: {reason}\n", STATUSES[status]);
                    result["message"] = reason.as_str().into();
                    status
                }
            };
            self.counts[status] += 1;
            result["status"] = STATUSES[status].into();
            self.results.push(result);
        }
    }

    /// The outcome of a file test.
    pub fn add_file(&mut self, target: &str, name: &str, outcome: Result<(), Error>) {
        let status = usize::from(outcome.is_err());
        let mut result = json!({"target": target, "name": name, "status": STATUSES[status]});
        if let Err(error) = outcome {
            (result["file"], result["message"]) = (name.into(), error.message().into());
            (result["line"], result["column"]) = (error.line().into(), error.column().into());
            self.errors += &format!("{error}\n\n");
        }
        self.counts[status] += 1;
        self.results.push(result);
    }

    pub fn print(self, format: Format) -> Status {
        let [passed, failed, skipped, assumed] = self.counts;
        let text = if format == Format::Json {
            format!(
                "{:#}\n",
                json!({"passed": passed, "failed": failed, "skipped": skipped, "assumed": assumed, "results": self.results})
            )
        } else {
            let assumed = if assumed > 0 { format!("{assumed} assumed\n") } else { String::new() };
            let skipped = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
            let relative = match self.results.iter().filter(|result| result.get("contracts").is_some()).count() {
                0 => String::new(),
                count => format!("{count} proven relative to the contracts of library routines\n"),
            };
            format!("{}{}{relative}{assumed}{passed} passed, {failed} failed{skipped}\n", self.listed, self.errors)
        };
        files::write(Path::new("-"), text.as_bytes())?;
        Ok(if failed > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
