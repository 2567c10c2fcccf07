//! One self-contained web page, without scripts. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use super::{Explanation, Step, drawing};

/// Shows the explanations of one function side by side.
pub fn page(explanations: &[Explanation<'_>]) -> String {
    let title = escape(&explanations[0].function);
    let sections: String = explanations.iter().map(section).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>@{title}</title>\n<style>\n{}</style>\n\
         <h1>@{title}</h1>\n\
         <p>Each box is a class of equal values, with its <span class=\"key chosen\">chosen node</span>, its \
         <span class=\"key candidate\">other candidates</span> and its <span class=\"key operation\">operations</span>. \
         Costs count simple instructions. An instruction links to its class.</p>\n<main>\n{sections}</main>\n</html>\n",
        include_str!("page.css")
    )
}

fn section(explanation: &Explanation<'_>) -> String {
    let rows: String = explanation.instructions.iter().map(|step| row(&explanation.selector, step)).collect();
    format!(
        "<section>\n<h2>{} <small>{}</small></h2>\n<div class=\"code\"><table>\n\
         <tr><th>Instruction<th>Cost<th>Rules<th>Alternatives that lost</tr>\n{rows}</table></div>\n\
         <div class=\"graph\">{}</div>\n</section>\n",
        explanation.selector,
        explanation.summary(),
        drawing::svg(explanation)
    )
}

fn row(selector: &str, step: &Step) -> String {
    let rules: Vec<String> = step
        .rules
        .iter()
        .map(|rule| format!("<span title=\"{}:{}\">{}</span>", escape(&rule.file), rule.line, escape(&rule.name)))
        .collect();
    let lost: String = step
        .alternatives
        .iter()
        .map(|rival| format!("<div><code>{}</code> {:+.2}</div>", escape(&rival.text), rival.extra))
        .collect();
    let source =
        step.line.map_or(String::new(), |line| format!("<div class=\"source\">{line}: {}</div>", escape(&step.source)));
    format!(
        "<tr><td><a href=\"#{selector}-c{}\"><code>{}</code></a>{source}<td>{:.2}<td>{}<td>{lost}</tr>\n",
        step.class,
        escape(&step.text),
        step.cost,
        rules.join(", ")
    )
}
