//! What an author can change from files of their own: instructions, their costs, and tests of the code.

mod support;

use std::process::Command;

use support::{BINARY, fixtures, json, outcome, run, saved, text};

const MAC: &str = "(version 1)
(features xmac)
(processor dsp1 loongarch64 xmac)
(inst mac.d
  (requires xmac)
  (operands (def rd gpr) (tied total gpr) (use rj gpr) (use rk gpr))
  (asm \"mac.d ${rd}, ${rj}, ${rk}\") (encoding (bits 17 0x1f800) rk rj rd)
  (semantics (add i64 total (mul i64 rj rk))))
";
const SUM: &str = "target triple = \"loongarch64\"
define i64 @sum(i64 %total, i64 %x, i64 %y) {
  %product = mul i64 %x, %y
  %sum = add i64 %total, %product
  ret i64 %sum
}
";

#[test]
fn the_goldens_are_file_tests() {
    for target in ["bpfel", "hexagon", "loongarch64", "nvptx64"] {
        let folder = format!("tests/golden/{target}/");
        let (status, output) = outcome(
            Command::new(BINARY).args(["rules", "test", &folder]).args(std::env::var_os("BLESS").map(|_| "--bless")),
        );
        assert_eq!((status, output), (0, format!("{} passed, 0 failed\n", fixtures(&folder, "ll").len())));
    }
}

#[test]
fn a_file_test_points_at_the_difference_and_blessing_keeps_the_rest() {
    for end in ["\n", "\r\n"] {
        let with = |code: &str| {
            format!("\u{feff}{SUM}; asm:\n; sum:\n;   mul.d $t0, $a1, $a2\n;   {code}\n;   ret\n\n; A remark.\n")
                .replace('\n', end)
        };
        let (_folder, file) = saved("sum.ll", &with("nop"));
        let (status, output) = outcome(Command::new(BINARY).args(["rules", "test", &file]));
        assert!(status == 1 && output.contains("sum.ll:10:1") && output.contains("- nop"), "{output}");
        text(&["rules", "test", &file, "--bless"]);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), with("add.d $a0, $a0, $t0"));
    }
}

#[test]
fn a_vendors_feature_and_processor_select_its_instruction() {
    let ((_folder, isa), (_other, module)) = (saved("xmac.isa", MAC), saved("sum.ll", SUM));
    let selects =
        |flags: &[&str]| text(&[&[&*module, "--rules", &isa, "--verify", "-o", "-"], flags].concat()).contains("mac.d");
    let flags: [&[&str]; 4] = [&[], &["-mattr=+xmac"], &["-mcpu=dsp1"], &["-mcpu=dsp1", "-mattr=-xmac"]];
    assert_eq!(flags.map(selects), [false, true, true, false]);
    assert_eq!(text(&["rules", "check", &isa]), "2 passed, 0 failed\n");
    let listed = json(&["rules", "list", "mac.d", "--rules", &isa]);
    let own = &listed["entries"][0];
    assert_eq!((&own["kind"], &own["file"], &own["line"]), (&"inst".into(), &(*isa).into(), &4.into()));
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn a_stock_assembler_takes_a_vendors_instruction() {
    let hexagon = "(version 1)\n(inst xor-sum (operands (def d gpr) (use s gpr) (use t gpr)) (asm \"{d} = xorsum({s},{t})\")
        (encoding \"11110111 101sssss --1ttttt 111ddddd\") (slots 0 1 2 3) (semantics (add i32 (xor i32 s t) (and i32 s t))))";
    let pair = "target triple = \"hexagon\"\ndefine i32 @f(i32 %x, i32 %y) {\n%a = xor i32 %x, %y\n%b = and i32 %x, %y\n%c = add i32 %a, %b\nret i32 %c\n}";
    for (triple, isa, source, flag) in
        [("loongarch64", MAC, SUM, "-mcpu=dsp1"), ("hexagon", hexagon, pair, "-mcpu=hexagonv68")]
    {
        let ((folder, isa), (_other, module)) = (saved("own.isa", isa), saved("in.ll", source));
        let tool = |name: &str, words: &[&str]| run(Command::new(name).current_dir(&folder).args(words));
        tool(BINARY, &[&module, "--rules", &isa, flag, "-o", "own.s"]);
        assert!(std::fs::read_to_string(folder.path().join("own.s")).unwrap().contains(".byte"), "{triple}");
        tool(BINARY, &[&module, "--rules", &isa, flag, "-filetype=obj", "-o", "ours.o"]);
        tool("llvm-mc-22", &["-triple", triple, "-filetype=obj", "own.s", "-o", "theirs.o"]);
        let [ours, theirs] = ["ours.o", "theirs.o"]
            .map(|object| tool("llvm-objcopy-22", &["--dump-section=.text=/dev/stdout", object, "/dev/null"]));
        assert!(!ours.is_empty() && ours == theirs, "{triple}");
    }
}

#[test]
fn one_line_changes_a_cost_or_bans_an_instruction() {
    let compile = |line: &str| {
        let (_folder, file) = saved("erratum.rules", &format!("(version 1)\n{line}"));
        outcome(Command::new(BINARY).args(["examples/collatz.ll", "--rules", &file, "--verify", "-o", "-"]))
    };
    assert!(compile("").1.contains("alsl.d"));
    for line in ["(cost alsl.d 9)", "(ban \"of erratum 7\" alsl.d)"] {
        let (status, output) = compile(line);
        assert!(status == 0 && !output.contains("alsl.d"), "{output}");
    }
    let (status, output) = compile("(ban \"of erratum 8\" b)");
    assert!(status == 1 && output.contains("erratum 8"), "{output}");
    let (status, output) = compile("(cost alsl.q 9)");
    assert!(status == 1 && output.contains("erratum.rules:2:7"), "{output}");
}

#[test]
fn formatting_is_stable_and_keeps_comments() {
    let (_folder, file) = saved(
        "mine.rules",
        "(version   1) ; one\r\n\r\n\r\n( rule twice\r\n\t\t(add i64 ?x ?x)  =>\r\n (shl i64 ?x 1) )",
    );
    let check = || outcome(Command::new(BINARY).args(["rules", "fmt", "--check", &file]));
    assert_eq!(check(), (1, format!("{file}\n")));
    text(&["rules", "fmt", &file]);
    assert_eq!(
        std::fs::read_to_string(&file).unwrap(),
        "(version 1) ; one\n\n(rule twice\n  (add i64 ?x ?x) =>\n  (shl i64 ?x 1))\n"
    );
    assert_eq!(check(), (0, String::new()));
}
