//! One self-contained web page, without scripts. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use super::drawing;
use super::explanation::{Explanation, RuleUse, Step};

/// Shows the explanations of one function side by side.
pub fn explanation_page(explanations: &[Explanation]) -> String {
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

fn section(explanation: &Explanation) -> String {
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
    let named =
        |rule: &RuleUse| format!("<span title=\"{}:{}\">{}</span>", escape(&rule.file), rule.line, escape(&rule.name));
    let rules: Vec<String> = step.rules.iter().map(named).collect();
    let lost = step.alternatives.iter().map(|rival| (escape(&rival.text), rival.extra));
    let lost: String = lost.map(|(text, extra)| format!("<div><code>{text}</code> {extra:+.2}</div>")).collect();
    let source =
        step.line.map_or(String::new(), |line| format!("<div class=\"source\">{line}: {}</div>", escape(&step.source)));
    let link = format!("<a href=\"#{selector}-c{}\"><code>{}</code></a>", step.class, escape(&step.text));
    format!("<tr><td>{link}{source}<td>{:.2}<td>{}<td>{lost}</tr>\n", step.cost, rules.join(", "))
}
