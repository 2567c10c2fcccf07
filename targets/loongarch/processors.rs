//! The processors, their features and their ABIs.

use crate::rules::{Features, Isa};
use crate::support::{Fault, Result};
use crate::target::Processor;

const LA64: [&str; 6] = ["generic-la64", "loongarch64", "la464", "la664", "la64v1.0", "la64v1.1"];
const LA32: [&str; 4] = ["generic-la32", "loongarch32", "la32v1.0", "la32rv1.0"];

/// In bits: the widest float that the processor computes, and the widest that the ABI passes in its registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Floats {
    pub computed: u32,
    pub passed: u32,
}

/// By the letter that ends the name of an ABI.
const PASSED: [(char, u32); 3] = [('s', 0), ('f', 32), ('d', 64)];

/// What the name of the ABI, or else the triple, says of floats.
fn stated(processor: &Processor) -> Option<u32> {
    let last = processor.triple.rsplit('-').next().unwrap_or_default();
    let is = |kinds: &[&str]| {
        kinds.iter().any(|kind| last.trim_start_matches("gnu").trim_start_matches("musl").starts_with(kind))
    };
    match PASSED.iter().find(|own| processor.abi.ends_with(own.0)) {
        Some(&(_, bits)) => Some(bits),
        None if processor.soft_float_abi || is(&["sf", "softfloat"]) => Some(0),
        None if is(&["f32"]) => Some(32),
        None => is(&["f64"]).then_some(64),
    }
}

impl Floats {
    pub const DOUBLE: Self = Self { computed: 64, passed: 64 };

    /// `all` is the whole module's, since it has one ABI. LA64 has both extensions unless something says otherwise.
    pub fn of(all: &[Processor], is_32_bit: bool) -> impl Fn(&Processor) -> Self + use<> {
        let usual = all.first().and_then(stated);
        let computed = move |own: &Processor| match (own.switch("f"), own.switch("d")) {
            (Some(false), _) => 0,
            (_, Some(true)) => 64,
            (_, None) if own.switch("lsx") == Some(true) || own.switch("lasx") == Some(true) => 64,
            (Some(true), None) if usual.is_none() && !is_32_bit => 64,
            (Some(true), None) => usual.unwrap_or(0).max(32),
            (Some(true), Some(false)) => 32,
            (None, has_double) => {
                usual.unwrap_or(if is_32_bit { 0 } else { 64 }).min(if has_double.is_some() { 32 } else { 64 })
            }
        };
        let functions = if all.len() > 1 { &all[1..] } else { all };
        let passed = usual.or(functions.iter().map(computed).min()).unwrap_or(if is_32_bit { 0 } else { 64 });
        move |own| Self { computed: computed(own), passed }
    }

    /// The most that any function of a module has.
    pub fn widest(all: &[Processor], is_32_bit: bool) -> Self {
        let (of, functions) = (Self::of(all, is_32_bit), if all.len() > 1 { &all[1..] } else { all });
        functions.iter().map(of).max_by_key(|own| own.computed).unwrap_or(Self::DOUBLE)
    }
}

/// The name of an ABI.
pub fn abi_name(passed: u32, is_32_bit: bool) -> String {
    let letter = PASSED.iter().find(|own| own.1 == passed).map_or('d', |own| own.0);
    format!("{}{letter}", if is_32_bit { "ilp32" } else { "lp64" })
}

fn check_names(processor: &Processor, is_32_bit: bool) -> Result<()> {
    let (family, names, models): (_, &[&str], &[&str]) = match is_32_bit {
        true => ("LA32", &LA32, &["normal", "medium"]),
        false => ("LA64", &LA64, &["normal", "medium", "extreme"]),
    };
    let choice = |names: &[&str]| format!("use one of `{}`", names.join("`, `"));
    if !["", "generic"].contains(&processor.cpu) && !names.contains(&processor.cpu) {
        return Err(Fault::nowhere(format!("`{}` is not an {family} processor", processor.cpu)).help(choice(names)));
    }
    let [own, other] = if is_32_bit { ["32bit", "64bit"] } else { ["64bit", "32bit"] };
    if processor.switch(own) == Some(false) || processor.switch(other) == Some(true) {
        return Err(Fault::nowhere(format!("these target features are not those of {family}"))
            .help("the triple chooses between `loongarch32` and `loongarch64`"));
    }
    let abis = PASSED.map(|own| abi_name(own.1, is_32_bit));
    if !processor.abi.is_empty() && !abis.iter().any(|known| known == processor.abi) {
        let message = format!("`{}` is not an ABI of {family}", processor.abi);
        return Err(Fault::nowhere(message).help(choice(&abis.each_ref().map(String::as_str))));
    }
    let model = match processor.code_model {
        "" | "small" => "normal",
        "large" => "extreme",
        other => other,
    };
    if !models.contains(&model) {
        let message = format!("the `{}` code model is not supported", processor.code_model);
        return Err(Fault::nowhere(message).help(choice(models)));
    }
    Ok(())
}

pub fn features(isa: &Isa, processor: &Processor, floats: Floats, is_32_bit: bool) -> Result<Features> {
    check_names(processor, is_32_bit)?;
    let (is_on, is_la664) =
        (|name| processor.switch(name) == Some(true), ["la664", "la64v1.1"].contains(&processor.cpu));
    let lsx = processor.switch("lsx").unwrap_or(is_on("lasx")) && floats.computed == 64;
    if is_32_bit && let Some(name) = ["lsx", "lasx", "tlsdesc"].into_iter().find(|name| is_on(name)) {
        return Err(Fault::nowhere(format!("the target feature `+{name}` is not supported on LA32")));
    }
    Ok(isa.features_where(&[
        ("32s", processor.switch("32s").unwrap_or(processor.cpu == "la32v1.0")),
        ("ual", processor.switch("ual").unwrap_or(!is_32_bit)),
        ("medium", processor.code_model == "medium" || processor.code_model.is_empty() && !is_32_bit),
        ("extreme", ["large", "extreme"].contains(&processor.code_model)),
        ("lsx", lsx),
        ("lasx", lsx && is_on("lasx")),
        ("relax", is_on("relax")),
        ("frecipe", is_on("frecipe") && floats.computed == 64),
        ("tlsdesc", is_on("tlsdesc")),
        ("lam-bh", processor.switch("lam-bh").unwrap_or(is_la664)),
        ("lamcas", processor.switch("lamcas").unwrap_or(is_la664)),
        ("soft-f32", floats.computed < 32),
        ("soft-f64", floats.computed < 64),
        ("soft-f32-abi", floats.passed < 32),
        ("soft-f64-abi", floats.passed < 64),
    ]))
}
