//! One self-contained web page. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use super::drawing;
use super::explanation::{Explanation, RuleUse, Step};

/// Shows the explanations of one function, one below the other.
pub fn explanation_page(explanations: &[Explanation]) -> String {
    let title = escape(&explanations[0].function);
    let sections: String = explanations.iter().map(section).collect();
    let link = |own: &Explanation| format!(" <a href=\"#{0}\">{0}</a>: {1}.", own.selector, own.summary());
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>@{title}</title>\n<style>\n{}</style>\n\
         <h1>@{title}</h1>\n<nav>{}</nav>\n\
         <p>Each box is a class of equal values, with its <span class=\"key chosen\">chosen node</span>, its \
         <span class=\"key candidate\">other candidates</span> and its <span class=\"key operation\">operations</span>. \
         Costs count simple instructions. Choose an instruction, by a click or the arrow keys, to see its class and its \
         line.</p>\n<main>\n{sections}</main>\n<script>\n{}</script>\n</html>\n",
        include_str!("page.css"),
        explanations.iter().map(link).collect::<String>(),
        include_str!("page.js")
    )
}

fn section(explanation: &Explanation) -> String {
    let Explanation { selector, instructions, source, code, .. } = explanation;
    let rows: String = instructions.iter().map(|step| row(selector, step)).collect();
    let line = |(number, text): &(usize, String)| {
        format!("<div id=\"{selector}-line{number}\">{number:>4} {}</div>", escape(text))
    };
    let pane = |name: &str, title: &str, body: String| {
        format!(
            "<div class=\"pane {name}\" tabindex=\"0\" role=\"region\" aria-label=\"{title}\"><h3>{title}</h3>{body}</div>\n"
        )
    };
    let table = format!("<table>\n<tr><th>Instruction<th>Cost<th>Rules<th>Alternatives that lost</tr>\n{rows}</table>");
    let panes = [
        pane("selected", "Selected code", table),
        pane("finished", "Finished code", format!("<pre>{}</pre>", escape(&code.join("\n")))),
        pane("lines", "Source", format!("<pre>{}</pre>", source.iter().map(line).collect::<String>())),
        pane("graph", "E-graph", drawing::svg(explanation)),
    ];
    format!(
        "<section id=\"{selector}\">\n<h2>{selector} <small>{}</small></h2>\n{}</section>\n",
        explanation.summary(),
        panes.concat()
    )
}

fn row(selector: &str, step: &Step) -> String {
    let named =
        |rule: &RuleUse| format!("<span title=\"{}:{}\">{}</span>", escape(&rule.file), rule.line, escape(&rule.name));
    let rules: Vec<String> = step.rules.iter().map(named).collect();
    let lost = step.alternatives.iter().map(|rival| (escape(&rival.text), rival.extra));
    let lost: String = lost.map(|(text, extra)| format!("<div><code>{text}</code> {extra:+.2}</div>")).collect();
    let line = step.line.map_or(String::new(), |line| format!(" data-line=\"{selector}-line{line}\""));
    let link = format!("<a href=\"#{selector}-c{}\"{line}><code>{}</code></a>", step.class, escape(&step.text));
    format!("<tr><td>{link}<td>{:.2}<td>{}<td>{lost}</tr>\n", step.cost, rules.join(", "))
}
