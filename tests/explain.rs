//! `egraph-isel explain`

mod support;

use std::process::Command;

use serde_json::Value;
use support::{BINARY, fixtures, in_browser, json, outcome, run, saved, text};

#[test]
fn explain_gives_rules_lines_and_alternatives() {
    let explanation = json(&["explain", "examples/collatz.ll", "--function", "collatz"]);
    let steps = explanation["instructions"].as_array().unwrap();
    let step = steps.iter().find(|step| step["text"].as_str().unwrap().contains("alsl.d")).unwrap();
    let rules: Vec<&Value> = step["rules"].as_array().unwrap().iter().map(|rule| &rule["name"]).collect();
    assert_eq!(
        (rules.first().unwrap().as_str(), rules.last().unwrap().as_str()),
        (Some("mul-two-bits"), Some("add-shifted"))
    );
    assert_eq!(step["source"], "%tripled = mul i64 %x, 3");
    assert!(
        step["alternatives"].as_array().unwrap().iter().any(|rival| rival["text"]
            .as_str()
            .unwrap()
            .starts_with("mul.d")
            && rival["extra"].as_f64() > Some(0.0))
    );
}

#[test]
fn explain_shows_what_compile_selects() {
    for path in fixtures("tests/golden/loongarch64", "ll") {
        let words = [path.to_str().unwrap(), "-march=loongarch64"];
        let (_, log) = outcome(Command::new(BINARY).args(words).args(["--print-after=select", "-o", "/dev/null"]));
        for listing in log.split("; @").skip(1) {
            let name = listing.split(' ').next().unwrap();
            let mnemonics = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
            let selected: Vec<&str> =
                mnemonics.filter(|word| !["entry", "copy", "jump", "->"].contains(word)).collect();
            let explanation = json(&["explain", words[0], words[1], "--function", name]);
            let steps =
                explanation["instructions"].as_array().unwrap().iter().map(|step| step["text"].as_str().unwrap());
            let explained: Vec<&str> =
                steps.map(|text| text.rsplit(" = ").next().unwrap().split(' ').next().unwrap()).collect();
            // A library routine is explained by its name.
            let explained =
                Vec::from_iter(explained.into_iter().map(|name| if name.starts_with("__") { "call36" } else { name }));
            assert_eq!(selected, explained, "@{name} in {}", path.display());
        }
    }
}

const HOSTILE: &str = "target triple = \"loongarch64\"\n@\"<img src=x>&\\22\" = dso_local global i64 0\n\
    define i64 @\"</title><script>x</script>\"(i64 %x) {\n  %y = load i64, ptr @\"<img src=x>&\\22\" ; <b>bold</b>\n  \
    %z = mul i64 %y, 9\n  ret i64 %z\n}";

#[test]
#[ignore = "needs Chromium; `tests/run` runs it"]
fn the_page_draws_both_graphs_and_keeps_names_as_text() {
    let (_folder, file) = saved("hostile.ll", HOSTILE);
    let page = text(&["explain", &file, "--function", "</title><script>x</script>", "--html"]);
    let script = "const fill = (query) => getComputedStyle(one(query)).fill;
        ({ injected: count('img, b, script') - 2, graphs: count('svg'), heading: one('h1').textContent,
          marked: fill('.chosen rect') !== fill('.candidate rect'),
          broken: [...document.querySelectorAll('td a')].filter((link) => !one(link.hash + ' .chosen')).length,
          spilling: [...document.querySelectorAll('.node')].filter((node) => node.lastChild.getBBox().width > node.children[1].getBBox().width).length,
          fetched: performance.getEntriesByType('resource').length })";
    let heading = "@</title><script>x</script>";
    assert_eq!(
        in_browser(&page, script),
        serde_json::json!({"injected": 0, "graphs": 2, "heading": heading, "marked": true, "broken": 0, "spilling": 0, "fetched": 0})
    );
}

#[test]
#[ignore = "needs Chromium; `tests/run` runs it"]
fn the_page_of_a_long_function_fits_and_follows_clicks_and_keys() {
    let step = |n: usize| format!("%a{n} = mul i64 %v{n}, 9\n%v{} = xor i64 %a{n}, %y\n", n + 1);
    let body: String = (0..250).map(step).collect();
    let (_folder, file) = saved("long.ll", &format!("define i64 @long(i64 %v0, i64 %y) {{\n{body}ret i64 %v250\n}}\n"));
    let page = text(&["explain", &file, "-mtriple=loongarch64", "--function", "long", "--html"]);
    let script = "const lit = () => {
          const shows = (own) => { const [box, pane] = [own, own.closest('.pane')].map((part) => part.getBoundingClientRect());
            return box.top >= pane.top && box.top < pane.bottom; };
          return [one('.lines .lit').textContent.trim(), one('svg .lit .chosen').textContent.match(/alsl|xor/)[0],
            shows(one('.lines .lit')) && shows(one('svg .lit'))];
        };
        const rows = document.querySelectorAll('#dag tr:has(a)');
        one('[data-line=dag-line402]').click();
        const clicked = lit();
        document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowDown' }));
        ({ long: rows.length > 500, clicked, stepped: lit(),
          cut: [document.documentElement, ...document.querySelectorAll('.pane')].filter((own) => own.scrollWidth > own.clientWidth).length })";
    let (clicked, stepped) = (
        serde_json::json!(["402 %a200 = mul i64 %v200, 9", "alsl", true]),
        serde_json::json!(["403 %v201 = xor i64 %a200, %y", "xor", true]),
    );
    assert_eq!(
        in_browser(&page, script),
        serde_json::json!({"long": true, "clicked": clicked, "stepped": stepped, "cut": 0})
    );
}

#[test]
#[ignore = "needs Graphviz; `tests/run` runs it"]
fn graphviz_takes_the_graph() {
    let (folder, file) = saved("hostile.ll", HOSTILE);
    let graph = folder.path().join("graph.dot");
    text(&["explain", &file, "--function", "</title><script>x</script>", "--dot", "-o", graph.to_str().unwrap()]);
    let drawing = String::from_utf8(run(Command::new("dot").arg("-Tsvg").arg(graph))).unwrap();
    assert!(
        drawing.contains("alsl.d") && drawing.contains("@&lt;img src=x&gt;&amp;") && drawing.contains("palegreen"),
        "{drawing}"
    );
}

#[test]
fn the_size_is_that_of_the_finished_code() {
    let explanation = json(&["explain", "examples/collatz.ll", "--function", "collatz"]);
    let compared = json(&["compare", "examples/collatz.ll"]);
    assert_eq!(explanation["bytes"], compared["functions"][0]["figures"][2]["bytes"]);
    assert!(explanation["selected_bytes"].as_u64() < explanation["bytes"].as_u64());
    assert_eq!(explanation["code"].as_array().unwrap().last().unwrap(), " ret");
}

#[test]
fn why_not_says_how_far_a_rule_got() {
    for (rule, flag, verdict, reason) in [
        ("shift-twice", "--selector=dag", "mismatch", "1 of the pattern's 5 parts matched"),
        ("mul-pow2", "--selector=dag", "guard", "is false, where ?c = 3"),
        ("add-shifted", "--selector=dag", "immediate", "out of range, where ?k = 0"),
        ("add-shifted", "--selector=dag", "chosen", "won with `alsl.d"),
        ("divide-64", "--selector=dag", "lost", "lost to `srli.d v1, 1` by 1."),
        ("vector-blend", "-mattr=-lsx", "off", "it requires `lsx`"),
        ("shift-constant-out", "--selector=greedy", "off", "the greedy selector runs no `rule`"),
    ] {
        let (_folder, nothing) = saved("nothing.rules", "(version 1)");
        let report = json(&[
            "explain",
            "examples/collatz.ll",
            "--function",
            "collatz",
            "--rules",
            &nothing,
            "--why-not",
            rule,
            flag,
        ]);
        let says = |place: &Value| place["verdict"] == verdict && place["reason"].as_str().unwrap().contains(reason);
        assert!(report["why_not"]["places"].as_array().unwrap().iter().any(says), "{rule}: {}", report["why_not"]);
    }
    let (status, output) = outcome(Command::new(BINARY).args([
        "explain",
        "examples/collatz.ll",
        "--function",
        "collatz",
        "--why-not",
        "mul-pow3",
    ]));
    assert!(status == 1 && output.contains("the nearest name is `mul-pow2`"), "{output}");
}

#[test]
fn why_not_says_when_the_budget_has_run_out() {
    let source =
        "(version 1)\n(rule endless (add i64 ?x (const ?c)) => (add i64 (add i64 ?x (const (+ ?c 1))) (const -1)))";
    let (_folder, file) = saved("endless.rules", source);
    let report =
        json(&["explain", "examples/collatz.ll", "--function", "collatz", "--rules", &file, "--why-not", "endless"]);
    assert!(
        report["why_not"]["places"].as_array().unwrap().iter().any(|place| place["verdict"] == "budget"),
        "{}",
        report["why_not"]
    );
}
