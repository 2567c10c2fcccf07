//! The processors and their features.

use std::collections::BTreeSet;

use crate::driver::Needs;
use crate::rules::{Features, Isa};
use crate::support::{Fault, Result};
use crate::target::Processor;

const VERSIONS: [u32; 14] = [5, 55, 60, 62, 65, 66, 67, 68, 69, 71, 73, 75, 79, 81];

pub fn version(cpu: &str) -> Result<u32> {
    let number = match cpu {
        "" => Some(68),
        "generic" => Some(60),
        _ => cpu.strip_prefix("hexagonv").and_then(|number| number.parse().ok()),
    };
    number.filter(|number| VERSIONS.contains(number)).ok_or_else(|| {
        Fault::nowhere(format!("`{cpu}` is not a supported Hexagon processor")).help("use `hexagonv5` to `hexagonv81`")
    })
}

/// The numbers of the registers that `-ffixed-` keeps from the compiler.
pub fn reserved<'p>(processor: &'p Processor) -> impl Iterator<Item = usize> + 'p {
    let switches = processor.switches.iter().flat_map(|list| list.split(','));
    let named =
        switches.filter(|switch| switch.starts_with("+reserved-r") && processor.switch(&switch[1..]) == Some(true));
    named.filter_map(|switch| switch["+reserved-r".len()..].parse().ok()).filter(|&number| number < 32)
}

/// The newest of a module's processors, with the extensions that any has.
pub fn assembler_flags(processors: &[Processor]) -> Vec<String> {
    let functions = if processors.len() > 1 { &processors[1..] } else { processors };
    let newest = functions.iter().filter_map(|own| version(own.cpu).ok()).max().unwrap_or(68);
    let switches = functions.iter().flat_map(|own| own.switches).flat_map(|list| list.split(','));
    let extensions =
        BTreeSet::from_iter(switches.filter(|own| own.starts_with("+hvx") || ["+audio", "+zreg"].contains(own)));
    let features = extensions.into_iter().flat_map(|own| ["-target-feature".into(), own.into()]);
    features.chain(["-target-cpu".into(), format!("hexagonv{newest}")]).collect()
}

/// The length of the HVX registers that a module is compiled with.
pub fn vector_length(needs: &Needs) -> Option<u32> {
    let mut intrinsics = needs.intrinsics.iter().filter(|name| name.starts_with("llvm.hexagon.V6."));
    let by_name = intrinsics.next().map(|name| if name.contains(".128B") { 128 } else { 64 });
    let is_used = needs.has_vectors || needs.assembly_has("v");
    let stated = [128, 64].into_iter().find(|bytes| needs.switches_on(&format!("+hvx-length{bytes}b")));
    stated.filter(|_| is_used || needs.everything).or(by_name).or(needs.everything.then_some(128))
}

/// `loaded` is the length of the HVX registers in `isa`.
pub fn features(isa: &Isa, processor: &Processor, loaded: Option<u32>) -> Result<Features> {
    processor.expect_no_abi()?;
    let (own, is_on) = (version(processor.cpu)?, |name: &str| processor.switch(name) == Some(true));
    if let Some(lacking) =
        VERSIONS.iter().find(|&&first| first <= own && processor.switch(&format!("v{first}")) == Some(false))
    {
        return Err(Fault::nowhere(format!("the target feature `-v{lacking}` is not supported on `hexagonv{own}`"))
            .help("name an older processor instead"));
    }
    let length = [128, 64].into_iter().find(|bytes| is_on(&format!("hvx-length{bytes}b")));
    if length.zip(loaded).is_some_and(|(wanted, loaded)| wanted != loaded) {
        return Err(Fault::nowhere("the functions of this module differ in the length of HVX vectors")
            .help("compile each length as a module of its own"));
    }
    let named = VERSIONS.into_iter().rfind(|version| is_on(&format!("hvxv{version}")));
    let hvx =
        named.or(is_on("hvx").then_some(own)).filter(|_| length.is_some() && processor.switch("hvx") != Some(false));
    let hvx = hvx.unwrap_or(0);
    let (has_qfloat, has_ieee) =
        (hvx >= 68 && processor.switch("hvx-qfloat") != Some(false), hvx >= 68 && is_on("hvx-ieee-fp"));
    let mut switches = vec![
        ("audio".into(), is_on("audio")),
        ("long-calls".into(), is_on("long-calls")),
        ("pic".into(), processor.position_independent),
        ("hvx".into(), hvx >= 60),
        ("hvx-qfloat".into(), has_qfloat),
        ("hvx-ieee-fp".into(), has_ieee),
        ("hvx-floats".into(), has_qfloat || has_ieee),
    ];
    for first in VERSIONS {
        switches.extend([(format!("v{first}"), own >= first), (format!("hvxv{first}"), hvx >= first)]);
    }
    Ok(isa.features_where(&Vec::from_iter(switches.iter().map(|(name, is_on): &(String, bool)| (&**name, *is_on)))))
}
