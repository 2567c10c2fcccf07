//! How often each rule matches and is extracted on real code, and what it costs.

use std::collections::BTreeMap;

use crate::driver::{Compilation, report};
use crate::support::Result;

#[derive(Default)]
pub struct Usage {
    pub matched: u64,
    /// The chosen nodes that it helped to derive.
    pub extracted: u64,
    pub nodes: u64,
    pub microseconds: f64,
}

/// Adds a module's figures to `usage`, by the names of the rules.
pub fn measure(compilation: &Compilation, usage: &mut BTreeMap<String, Usage>) -> Result<()> {
    for rule in &compilation.rules.rules {
        usage.entry(rule.name.clone()).or_default();
    }
    for function in &compilation.functions {
        let report = report(compilation, function, compilation.options.selector, &[])?;
        for (&rule, effort) in &report.efforts {
            let usage = usage.entry(compilation.rules.rules[rule].name.clone()).or_default();
            usage.matched += effort.matches;
            usage.nodes += effort.nodes;
            usage.microseconds += effort.time.as_secs_f64() * 1e6;
        }
        for rule in report.classes.iter().flat_map(|class| &class.nodes).flat_map(|node| &node.rules) {
            usage.entry(rule.name.clone()).or_default().extracted += 1;
        }
    }
    Ok(())
}
