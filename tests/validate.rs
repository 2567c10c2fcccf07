//! `egraph-isel validate` refutes wrong objects, even on one input in billions, and no right ones.

mod support;

use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::Value;
use support::{BINARY, musl_headers, run};
use tempfile::TempDir;

const ARCHITECTURES: [&str; 3] = ["loongarch64", "hexagon", "bpfel"];

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn command(folder: &TempDir) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(folder).env("XDG_CACHE_HOME", folder.path());
    command
}

/// The verdicts. The exit status must go with them.
fn validate(command: &mut Command, flags: &[&str]) -> Vec<Value> {
    let output = command.args(["validate", "in.ll", "--format=json"]).args(flags).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let functions = report["functions"].as_array().unwrap().clone();
    assert_eq!(output.status.code(), Some(functions.iter().any(|function| function["status"] == "refuted").into()));
    functions
}

/// Validates the code of one module against another.
fn against(architecture: &str, claimed: &str, compiled: &str) -> Value {
    let (folder, triple) =
        (folder_with(&[("in.ll", claimed), ("other.ll", compiled)]), format!("-march={architecture}"));
    run(command(&folder).args(["other.ll", &triple, "-filetype=obj", "-o", "in.o"]));
    validate(&mut command(&folder), &[&triple, "--object=in.o", "--function=f"]).remove(0)
}

/// In each body, `A|B` is A in the IR and B in the object.
fn two_versions(body: &str) -> [String; 2] {
    let declared =
        "@g = global i32 0\n@t = constant [2 x i32] [i32 5, i32 6]\ndeclare i32 @h(i32)\ndeclare void @k(ptr)\n";
    let module =
        format!("{declared}define i32 @f(i32 %x, i32 %y, ptr %p, ptr %q) {{\n{}\n}}\n", body.replace("; ", "\n"));
    [0, 1].map(|side| module.split_inclusive([' ', '\n']).map(|word| pick(word, side)).collect())
}

fn pick(word: &str, side: usize) -> String {
    let Some((first, second)) = word.split_once('|') else { return word.into() };
    let ending = second.trim_start_matches(|sign: char| !" \n,)".contains(sign));
    if side == 0 { format!("{first}{ending}") } else { second.into() }
}

const LOOP: &str =
    "br label %l; l:; %i = phi i32 [ 0, %0 ], [ %n, %l ]; %s = phi i32 [ %y, %0 ], [ %t, %l ]; %m = xor i32 %s, %i";

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn wrong_code_is_refuted() {
    let looping = format!(
        "{LOOP}; %t = add i32 %m, 1|2; %n = add i32 %i, 1; %c = icmp ult i32 %n, %x; br i1 %c, label %l, label %e; e:; ret i32 %t"
    );
    let cases = [
        (
            "%a = mul i32 %x, 40503; %c = icmp eq i32 %a, 1234567891|1234567893; %r = zext i1 %c to i32; ret i32 %r",
            "the result",
        ),
        ("store i32 %x|%y, ptr %p; ret i32 0", "at 0x"),
        (
            "store i32 1, ptr %p|%q; store i32 2, ptr %q|%p; store i32 1|2, ptr %p; store i32 2|1, ptr @g; ret i32 0",
            "at ",
        ),
        ("%r = call i32 @h(i32 %x|%y ); ret i32 %r", "argument 1 of @h"),
        ("%a = alloca i32; store i32 3|4, ptr %a; call void @k(ptr %a); ret i32 0", "at sp"),
        ("store i32 %x, ptr %p; %a = load i32, ptr %q|%p; ret i32 %a", "the result"),
        (&looping, "the result"),
    ];
    for (architecture, (body, what)) in ARCHITECTURES.into_iter().flat_map(|own| cases.map(|case| (own, case))) {
        let [claimed, compiled] = two_versions(body);
        let verdict = against(architecture, &claimed, &compiled);
        let example = &verdict["counterexample"];
        assert!(example["what"].as_str().is_some_and(|own| own.contains(what)), "{architecture}: {body}: {verdict}");
        assert!(
            example["line"].as_u64() > Some(5)
                && example["instruction"] != ""
                && example["inputs"][0]["name"] == "argument 1",
            "{verdict}"
        );
        assert_ne!(against(architecture, &claimed, &claimed)["status"], "refuted");
    }
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn vectors_are_followed_through_their_registers() {
    for (architecture, features, ty) in [
        ("loongarch64", "+lsx", "<4 x i32>"),
        ("loongarch64", "+lsx", "<16 x i16>"),
        ("hexagon", "", "<4 x i16>"),
        ("hexagon", "+hvxv68,+hvx-length64b", "<32 x i16>"),
        ("hexagon", "+hvxv68,+hvx-length128b", "<64 x i32>"),
    ] {
        let [claimed, compiled] = ["%y", "%z"].map(|second| {
            format!(
                "define {ty} @f({ty} %x, i32 %n, {ty} %y, {ty} %z) \"target-features\"=\"{features}\" {{\n\
                 %r = sub {ty} %x, {second}\nret {ty} %r\n}}\n"
            )
        });
        assert_eq!(against(architecture, &claimed, &compiled)["status"], "refuted", "{features} {ty}");
        assert_eq!(against(architecture, &claimed, &claimed)["status"], "proven", "{features} {ty}");
    }
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn what_the_ir_leaves_open_permits_anything() {
    let cases = [
        "%a = add nsw|nuw i32 %x, 1; %c = icmp sgt i32 %a, %x; %r = select i1 %c, i32 7, i32 8|7; ret i32 %r",
        "ret i32 undef|%x",
        "%c = icmp eq i32 %y, 0; %d = udiv i32 %x, %y; %r = select i1 %c, i32 1|2, i32 %d; ret i32 %r",
        "%a = alloca i32; store i32 1|2, ptr %a; ret i32 %x",
        "%a = load i32, ptr %p, !range !{i32 0, i32 4}; %r = and i32 %a, -1|3; ret i32 %r",
    ];
    for (architecture, body) in ARCHITECTURES.into_iter().flat_map(|own| cases.map(|case| (own, case))) {
        let [claimed, compiled] = two_versions(body);
        let verdict = against(architecture, &claimed, &compiled);
        assert_eq!(verdict["status"], "proven", "{architecture}: {body}: {verdict}");
    }
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn a_loop_is_bounded_and_a_late_fault_is_not_proven_away() {
    let body = |step: &str| {
        format!(
            "{LOOP}; %z = icmp eq i32 %i, 987654; %t = select i1 %z, i32 {step}, i32 %m; %n = add i32 %i, 1; %c = icmp ult i32 %n, %x; br i1 %c, label %l, label %e; e:; ret i32 %t"
        )
    };
    for architecture in ARCHITECTURES {
        let [claimed, compiled] = two_versions(&body("5|6"));
        let verdict = against(architecture, &claimed, &compiled);
        assert_eq!((&verdict["status"], &verdict["bound"]), (&"bounded".into(), &2.into()), "{architecture}");
    }
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn wrong_data_is_refuted() {
    let [claimed, _] = two_versions("%a = getelementptr i32, ptr @t, i32 %x; %r = load i32, ptr %a; ret i32 %r");
    let verdict = against("loongarch64", &claimed, &claimed.replace("i32 6]", "i32 9]"));
    assert_eq!(verdict["counterexample"]["what"], "the first contents of @t+4");
}

fn emit_ir(folder: &TempDir, architecture: &str, level: &str, source: &Path) {
    let target = format!("--target={architecture}-linux-musl");
    run(Command::new("clang-22")
        .args([&target, level, "-w", "-fno-vectorize", "-fno-slp-vectorize", "-S", "-emit-llvm"])
        .arg("-nostdlibinc")
        .args(musl_headers(architecture))
        .arg(source)
        .arg("-o")
        .arg(folder.path().join("in.ll")));
}

#[test]
#[ignore = "needs clang, llc and Z3; `tests/run` runs it"]
fn right_programs_are_decided() {
    for (architecture, level) in
        ["loongarch64", "hexagon"].into_iter().flat_map(|own| ["-Oz", "-O2"].map(|level| (own, level)))
    {
        let folder = folder_with(&[]);
        emit_ir(&folder, architecture, level, "tests/programs/language.c".as_ref());
        run(Command::new("llc-22").current_dir(&folder).args(["in.ll", "-filetype=obj", "-relocation-model=pic"]));
        for object in [None, Some("--object=in.o")] {
            let verdicts = validate(&mut command(&folder), &Vec::from_iter(object.into_iter().chain(["--timeout=2"])));
            let share = |status: &str| {
                verdicts.iter().filter(|own| own["status"] == status).count() as f64 / verdicts.len() as f64
            };
            let worst = Vec::from_iter(
                verdicts.iter().filter(|own| own["status"] == "refuted" || own["status"] == "unsupported"),
            );
            assert!(
                share("refuted") == 0.0 && share("unsupported") < 0.1 && share("proven") > 0.3,
                "{architecture} {level} {object:?}: {} {worst:?}",
                share("proven")
            );
        }
    }
}

#[test]
#[ignore = "needs clang, llc and Z3; `tests/run` runs it"]
fn the_manual_refutes_llc() {
    let manual = std::fs::read_to_string("docs/validation.md").unwrap();
    let block = |start: &str| manual.split_once(start).unwrap().1.split_once("```").unwrap().0;
    let folder = folder_with(&[("spin.c", block("```c\n"))]);
    let (script, expected) = (block("```sh\n").replace("egraph-isel", BINARY), block("```text\n"));
    let output = Command::new("sh")
        .args(["-c", &script])
        .current_dir(&folder)
        .env("XDG_CACHE_HOME", folder.path())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stdout).unwrap()), (Some(1), expected.into()));
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn ptx_is_validated_as_selected() {
    let kernel = "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\ndeclare void @llvm.nvvm.barrier0()\n\
        define ptx_kernel void @f(ptr %p, i32 %n) {\n  %t = call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n\
        %a = getelementptr i32, ptr %p, i32 %t\n  %v = load i32, ptr %a\n  %w = mul i32 %v, 10\n  %s = add i32 %w, %n\n\
        call void @llvm.nvvm.barrier0()\n  store i32 %s, ptr %a\n  ret void\n}\n";
    let folder = folder_with(&[("in.ll", kernel)]);
    assert_eq!(validate(&mut command(&folder), &["-march=nvptx64"])[0]["status"], "proven");
    let refused = command(&folder).args(["validate", "in.ll", "-march=nvptx64", "--object=in.ll"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn a_build_fails_on_a_refutation() {
    // No test of the rule hits its one wrong input.
    let rule = "(version 1)\n(rule own (eq i64 (mul i64 ?x (const 6700417)) (mul i64 (add i64 ?x (const 8191)) (const 6700415))) => (const 0))";
    let source = "define i1 @f(i64 %x) {\n  %a = mul i64 %x, 6700417\n  %b = add i64 %x, 8191\n  %c = mul i64 %b, 6700415\n  %r = icmp eq i64 %a, %c\n  ret i1 %r\n}\n".replace("8191", "8190");
    let folder = folder_with(&[("in.ll", &source), ("own.rules", &rule.replace("8191", "8190"))]);
    let compile = |flags: &[&str]| {
        command(&folder)
            .args(["in.ll", "-march=loongarch64", "-filetype=obj", "-o", "in.o", "--validate"])
            .args(flags)
            .output()
            .unwrap()
    };
    let refuted = compile(&["--rules=own.rules"]);
    let message = String::from_utf8_lossy(&refuted.stderr);
    assert!(
        message.contains("the code for `f` does not do what its IR says") && message.contains("in.ll:6"),
        "{message}"
    );
    assert!(refuted.status.code() == Some(1) && !folder.path().join("in.o").exists());
    assert!(compile(&[]).status.success() && folder.path().join("in.o").exists());
}

#[test]
fn without_a_solver_it_tests_and_says_so() {
    let [claimed, _] = two_versions("%r = add i32 %x, %y; ret i32 %r");
    let folder = folder_with(&[("in.ll", &claimed)]);
    let output = command(&folder).env("PATH", "").args(["validate", "in.ll", "-march=bpf"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("`z3` is not on the `PATH`"));
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stdout).starts_with("tested      f: tests reach 100%")
    );
}

#[test]
fn verdicts_are_kept_by_content() {
    let [claimed, other] = two_versions("%r = add|sub i32 %x, %y; ret i32 %r");
    let folder = folder_with(&[("in.ll", &claimed)]);
    let status = || validate(command(&folder).env("PATH", ""), &["-march=bpf", "--cache=kept"])[0]["status"].clone();
    assert_eq!(status(), "tested");
    let entry = std::fs::read_dir(folder.path().join("kept")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(entry, r#"{"name": "f", "status": "bounded"}"#).unwrap();
    assert_eq!(status(), "bounded");
    std::fs::write(folder.path().join("in.ll"), other).unwrap();
    assert_eq!(status(), "tested");
}

#[test]
fn a_distance_between_labels_refutes_nothing() {
    let label = |name| format!("i16 ptrtoint (ptr blockaddress(@f, %{name}) to i16)");
    let body = format!(
        "store i16 sub ({}, {}), ptr %p; call void @k(ptr %p); indirectbr ptr %q, [label %a, label %b]; a:; ret i32 %x; b:; ret i32 %y",
        label("a"),
        label("b")
    );
    let module = &two_versions(&body)[0];
    for architecture in ["loongarch64", "hexagon"] {
        assert_ne!(against(architecture, module, module)["status"], "refuted", "{architecture}");
    }
}

#[test]
fn addresses_that_pair_two_relocations_are_followed() {
    let module = |stored| {
        format!(
            "@near = dso_local global i32 0\n@far = external global i32\n@own = external thread_local(initialexec) global i32
             define void @f() {{\nstore i32 1, ptr @near\nstore i32 2, ptr @own\nstore i32 3, ptr {stored}\nret void\n}}
             !llvm.module.flags = !{{!0}}\n!0 = !{{i32 8, !\"PIC Level\", i32 2}}\n"
        )
    };
    let right = against("loongarch32", &module("@far"), &module("@far"));
    assert!(right["status"] == "proven" || right["status"] == "tested", "{right}");
    assert_eq!(against("loongarch32", &module("@far"), &module("@near"))["status"], "refuted");
}

#[test]
fn a_symbol_that_claims_too_many_bytes_ends_with_its_section() {
    let folder = folder_with(&[("in.ll", include_str!("../fuzz/subject.ll"))]);
    run(command(&folder).args(["in.ll", "-march=bpfel", "-filetype=obj"]));
    let mut bytes = std::fs::read(folder.path().join("in.o")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let table = file.section_by_name(".symtab").unwrap().file_range().unwrap().0 as usize;
    // The size is the last 8 of an entry's 24 bytes.
    let size = table + 24 * file.symbol_by_name("sum").unwrap().index().0 + 16;
    bytes[size..][..8].copy_from_slice(&(1_u64 << 48).to_le_bytes());
    std::fs::write(folder.path().join("in.o"), bytes).unwrap();
    let verdict = validate(command(&folder).env("PATH", ""), &["-march=bpfel", "--object=in.o"]).remove(0);
    assert!(verdict["status"] == "tested" && verdict["reached"] == 1.0, "{verdict}");
}

#[test]
fn a_relocation_may_lie_at_any_address() {
    const R_LARCH_PCALA64_HI12: u32 = 74;
    let decode = egraph_isel::internal::decoder("loongarch64").unwrap();
    let spelled = decode(&mut 0x0300_0084_u32.to_le_bytes(), R_LARCH_PCALA64_HI12).unwrap();
    assert_eq!(spelled, ["lu52i.d $a0, $a0, 0"]);
}

#[test]
fn what_cannot_be_validated_is_an_error() {
    let folder = folder_with(&[("in.ll", &two_versions("ret i32 0")[0])]);
    for (flag, message) in [
        ("--function=g", "defines no function `g`"),
        ("--object=in.ll", "no relocatable ELF file"),
        ("--object=none.o", "none.o"),
    ] {
        let output = command(&folder).args(["validate", "in.ll", "-march=bpf", flag]).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(message),
            "{output:?}"
        );
    }
}
