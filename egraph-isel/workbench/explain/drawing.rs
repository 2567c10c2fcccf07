//! Draws the e-graph: each class is a box with a row for each of its nodes, above the classes that they use.

use std::fmt::Write;

use html_escape::encode_safe as escape;

use super::explanation::Explanation;
use crate::select::{ClassReport, NodeKind, Report};

const ROW: usize = 18;
const CHARACTER: usize = 7;
const GAP: (usize, usize) = (18, 44);
/// A layer goes on in another row beyond this, so that the drawing fits its pane.
const WIDEST: usize = 860;
const LONGEST_LABEL: usize = 40;

/// How a node is marked, as the name of its style.
fn style(class: &ClassReport, index: usize) -> &'static str {
    match class.nodes[index].kind {
        _ if class.chosen == Some(index) => "chosen",
        NodeKind::Operation => "operation",
        _ => "candidate",
    }
}

fn label(report: &Report, class: usize, index: usize) -> String {
    let text = report.text(&report.classes[class].nodes[index], false);
    text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).take(LONGEST_LABEL).collect()
}

pub fn dot(explanation: &Explanation) -> String {
    let (report, mut text) =
        (&explanation.report, String::from("digraph egraph {\n  node [shape=plain, fontname=monospace];\n"));
    for (number, class) in report.classes.iter().enumerate() {
        let row = |index: usize| {
            let colour = match style(class, index) {
                "chosen" => "palegreen",
                "operation" => "gray92",
                _ => "white",
            };
            let label = label(report, number, index).replace('\\', "\\\\");
            format!("<tr><td port=\"n{index}\" bgcolor=\"{colour}\">{}</td></tr>", html_escape::encode_text(&label))
        };
        let rows: String = (0..class.nodes.len()).map(row).collect();
        let head = format!("<tr><td><b>c{number}: {}</b></td></tr>", class.ty);
        let _ = writeln!(text, "  c{number} [label=<<table cellspacing=\"0\">{head}{rows}</table>>];");
        for (index, operand) in class.edges() {
            let look = if class.chosen == Some(index) { "color=darkgreen, penwidth=2" } else { "color=gray70" };
            let _ = writeln!(text, "  c{number}:n{index} -> c{operand} [{look}];");
        }
    }
    text + "}\n"
}

/// The classes by their distance from the roots. Each is below its chosen users, and below whoever else found it first.
fn layers(report: &Report) -> Vec<Vec<usize>> {
    let mut depths: Vec<Option<usize>> = vec![None; report.classes.len()];
    let mut pending: std::collections::VecDeque<usize> = report.roots.iter().copied().collect();
    report.roots.iter().for_each(|&root| depths[root] = Some(0));
    let mut order = Vec::new();
    while let Some(number) = pending.pop_front() {
        let (class, below) = (&report.classes[number], depths[number].map(|depth| depth + 1));
        order.push(number);
        for (index, operand) in class.edges() {
            if depths[operand].is_none() || class.chosen == Some(index) && depths[operand] < below {
                depths[operand] = below;
                pending.push_back(operand);
            }
        }
    }
    let mut layers = vec![Vec::new(); depths.iter().flatten().max().map_or(0, |deepest| deepest + 1)];
    order.sort_by_key(|&number| report.classes[number].chosen.is_none());
    for number in order {
        depths[number].take().inspect(|&depth| layers[depth].push(number));
    }
    layers
}

pub fn svg(explanation: &Explanation) -> String {
    let report = &explanation.report;
    // The left, the top and the width of each box.
    let mut boxes = vec![(0, 0, 0); report.classes.len()];
    let (mut top, mut right) = (GAP.0, 0);
    for layer in layers(report) {
        let (mut left, mut height) = (GAP.0, 0);
        for number in layer {
            let rows = report.classes[number].nodes.len();
            let longest = (0..rows).map(|index| label(report, number, index).chars().count()).max();
            let width = (longest.unwrap_or(0).max(12) + 2) * CHARACTER;
            if left + width > WIDEST {
                (left, top, height) = (GAP.0, top + height, 0);
            }
            boxes[number] = (left, top, width);
            (left, height) = (left + width + GAP.0, height.max((rows + 1) * ROW + GAP.1));
            right = right.max(left);
        }
        top += height;
    }
    let (mut edges, mut shapes) = (String::new(), String::new());
    for (number, class) in report.classes.iter().enumerate() {
        let ((x, y, width), needed) = (boxes[number], if class.chosen.is_some() { "needed" } else { "unneeded" });
        let height = (class.nodes.len() + 1) * ROW;
        let _ = write!(shapes, r#"<g class="class {needed}" id="{}-c{number}">"#, explanation.selector);
        let _ = write!(shapes, r#"<rect class="frame" x="{x}" y="{y}" width="{width}" height="{height}"/>"#);
        let _ = write!(shapes, r#"<text class="name" x="{}" y="{}">c{number}: {}</text>"#, x + 6, y + 13, class.ty);
        for (index, node) in class.nodes.iter().enumerate() {
            let (row, style) = (y + (index + 1) * ROW, style(class, index));
            let hint = node.cost.map_or("not a candidate".into(), |cost| format!("cost {cost:.2}"));
            let _ = write!(shapes, r#"<g class="node {style}"><title>{hint}</title>"#);
            let _ = write!(shapes, r#"<rect x="{}" y="{row}" width="{}" height="{}"/>"#, x + 1, width - 2, ROW - 1);
            let label = label(report, number, index);
            let _ = write!(shapes, r#"<text x="{}" y="{}">{}</text></g>"#, x + 6, row + 13, escape(&label));
            for (to_x, to_y, to_width) in node.classes().map(|operand| boxes[operand]) {
                let ((from_x, from_y), to_x) = ((x + width, row + ROW / 2), to_x + to_width / 2);
                let bends = format!("{} {} {to_x} {}", from_x + 24, from_y + 30, to_y.saturating_sub(40));
                let _ = write!(edges, r#"<path class="{style}" d="M{from_x} {from_y}C{bends} {to_x} {to_y}"/>"#);
            }
        }
        shapes += "</g>\n";
    }
    let width = right + GAP.0;
    format!(
        "<svg width=\"{width}\" height=\"{top}\" viewBox=\"0 0 {width} {top}\" role=\"img\" aria-label=\"e-graph\">{edges}\n{shapes}</svg>"
    )
}
