//! What a profile says about how often functions ran.

use super::metadata::{Attachment, Meta, MetaNode};
use super::module::{Global, Module};

/// The blocks that together have this many millionths of all counts are hot, as in LLVM.
const HOT_SHARE: u64 = 990_000;

#[derive(Clone, Copy)]
pub struct Profile {
    /// A block that ran so often is hot.
    pub hot_count: u64,
    /// It was counted, and not sampled, so what has a count of 0 never ran.
    pub is_exact: bool,
}

impl Profile {
    pub fn of(module: &Module) -> Option<Self> {
        let nodes = |node: &MetaNode| {
            let ids = node.items().filter_map(|item| if let Meta::Node(id) = *item { Some(id) } else { None });
            Vec::from_iter(ids.map(|id| &module.metadata[id]))
        };
        let &Meta::Node(summary) = module.flag("ProfileSummary")? else { return None };
        let fields = nodes(&module.metadata[summary]);
        let field = |name| fields.iter().copied().find(|field| field.texts().first() == Some(&name));
        let numbers = |node: &MetaNode| Vec::from_iter(node.items().filter_map(|item| module.number(item)));
        let mut rows = nodes(nodes(field("DetailedSummary")?).first()?).into_iter().map(numbers);
        let hot_count = *rows.find(|row| row.first() >= Some(&HOT_SHARE))?.get(1)?;
        let is_partial = field("IsPartialProfile").is_some_and(|node| numbers(node) != [0]);
        Some(Self {
            hot_count: hot_count.max(1),
            is_exact: !is_partial && field("ProfileFormat")?.texts().get(1) != Some(&"SampleProfile"),
        })
    }

    /// How often a function was entered.
    pub fn entries(module: &Module, function: &Global) -> Option<u64> {
        let node = &module.metadata[function.attachments.get(Attachment::Profile)?];
        // A sampled profile has -1 for a function that it knows nothing of.
        module
            .number(node.items().nth(1)?)
            .filter(|&count| count != u64::MAX && node.texts() == ["function_entry_count"])
    }
}
