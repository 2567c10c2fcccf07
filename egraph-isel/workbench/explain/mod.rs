//! Why each instruction of a function was chosen, as text, JSON, a Graphviz graph or a web page.

mod drawing;
mod explanation;
mod nodes;
mod page;
mod why_not;

pub use drawing::dot;
pub use explanation::explain;
pub use page::explanation_page;
