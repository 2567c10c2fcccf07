//! Hexagon's decoder reads words as `llvm-objdump` does.

use std::process::Command;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::packets::normalised;
use super::support::run;
use super::{decoding, find_target};
use crate::code::syntax_text;
use crate::target::{Decoder, Undecoded};

const ENDS_PACKET: u32 = 0xc000;

/// The text of each word as a packet of its own, if it is one.
fn disassembled(words: &[u32]) -> Vec<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.s"), words.iter().map(|word| format!(".word {word}\n")).collect::<String>())
        .unwrap();
    run(Command::new("llvm-mc-22").current_dir(&folder).args([
        "-triple=hexagon",
        "-mcpu=hexagonv73",
        "-filetype=obj",
        "all.s",
        "-o",
        "all.o",
    ]));
    let flags = ["-dz", "--mattr=+audio", "--no-show-raw-insn", "--no-leading-addr", "--no-print-imm-hex", "all.o"];
    let listing = String::from_utf8(run(Command::new("llvm-objdump-22").current_dir(&folder).args(flags))).unwrap();
    let lines = listing.lines().skip_while(|line| !line.ends_with(">:")).skip(1).filter(|line| !line.trim().is_empty());
    let texts = Vec::from_iter(
        lines.map(|line| Some(line.split_once('{')?.1.replace('}', "")).filter(|text| !text.contains("<unknown>"))),
    );
    assert_eq!(texts.len(), words.len());
    texts
}

#[test]
#[ignore = "needs llvm-mc; `tests/run` runs it"]
fn hexagon() {
    let (isa, mut random) = (decoding("hexagon"), SmallRng::seed_from_u64(0));
    let target = (find_target("hexagon").build)(&isa, "hexagon", &Default::default(), &[]);
    let decoder = target.back_end().native().unwrap().decoder(&isa);
    let forms = isa.instructions.iter().flat_map(|record| &record.forms).filter(|form| form.width == 32);
    let samples = forms.flat_map(|form| std::iter::repeat_n(form, if form.kind == "region" { 1500 } else { 8 }));
    let words = Vec::from_iter(samples.map(|form| form.bits | random.random::<u32>() & !form.fixed | ENDS_PACKET));
    let (mut compared, mut wrong) = (0, Vec::new());
    for (word, expected) in words.iter().zip(disassembled(&words)) {
        match (decoder.decode(&word.to_le_bytes()), expected) {
            (Err(Undecoded::Illegal("a reserved encoding")), Some(text))
                if !text.contains("##") && !is_unextended(&text) && !has_odd_pair(*word, &text, &*decoder) =>
            {
                wrong.push(format!("{word:08x} is `{text}`"))
            }
            (Ok(packet), Some(text)) if packet.insts.len() == 1 => {
                let inst = &packet.insts[0];
                let record = inst.record(&isa).unwrap();
                let guard = inst.flags.guard.map(|own| {
                    format!(
                        "if ({}{}{}) ",
                        if own.sense { "" } else { "!" },
                        isa.registers.all[own.register].name,
                        if packet.steps[0].new_guard { ".new" } else { "" }
                    )
                });
                let own = guard.unwrap_or_default() + &syntax_text(&record.syntax, inst, &isa, None, &mut |_| Err(0));
                // Labels and aliases are spelled otherwise.
                let is_plain = record.label().is_none() && !text.contains("dealloc") && !text.contains("allocframe");
                let [own, text] = [own, text.replace(":nt", "").replace(":t ", " ")].map(|text| spelled(&text));
                compared += usize::from(is_plain);
                wrong.extend((is_plain && own != text).then(|| format!("{word:08x} is {text:?}, not {own:?}")));
            }
            _ => {}
        }
    }
    assert!(
        wrong.is_empty() && compared > 8000,
        "{compared} compared; {}\n{}",
        wrong.len(),
        wrong[..wrong.len().min(60)].join("\n")
    );
}

/// The manual demands an extender of these, which a disassembler does not.
fn is_unextended(text: &str) -> bool {
    ["memb(#", "memub(#", "memh(#", "memuh(#", "memw(#", "memd(#"].iter().any(|access| text.contains(access))
}

/// A disassembler ignores the lowest bit of a pair's number, which the manual reserves.
fn has_odd_pair(word: u32, text: &str, decoder: &dyn Decoder) -> bool {
    let even = (1..8).map(|odd| word & !(odd & 1 | (odd & 2) << 7 | (odd & 4) << 14));
    text.contains(':') && even.into_iter().any(|word| decoder.decode(&word.to_le_bytes()).is_ok())
}

/// One spelling for each meaning.
fn spelled(text: &str) -> Option<String> {
    let text = normalised(&text.to_lowercase())?;
    Some(
        text.strip_suffix(" 255")
            .filter(|_| text.contains("= and "))
            .map_or(text.clone(), |own| own.replace("and", "zxtb")),
    )
}
