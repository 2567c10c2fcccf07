//! The GPUs and the versions of PTX, and what each has.

use crate::rules::{Features, Isa};
use crate::support::{Fault, Result};
use crate::target::Processor;

/// The number of each generation, with the first version of PTX that knows it.
#[rustfmt::skip]
const GENERATIONS: [(u32, u32); 27] = [
    (20, 32), (21, 32), (30, 32), (32, 40), (35, 32), (37, 41), (50, 40), (52, 41), (53, 42), (60, 50), (61, 50), (62, 50),
    (70, 60), (72, 61), (75, 63), (80, 70), (86, 71), (87, 74), (88, 90), (89, 78), (90, 78),
    (100, 86), (101, 86), (103, 88), (110, 90), (120, 87), (121, 88),
];
const USUAL: &str = "sm_70";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Variant {
    /// Every later GPU runs its code.
    Portable,
    /// With the suffix `f`: the later ones of its family do.
    Family,
    /// With the suffix `a`: no other does.
    Specific,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu {
    pub number: u32,
    variant: Variant,
    pub least_version: u32,
}

impl Gpu {
    pub fn all() -> impl Iterator<Item = Self> {
        let variants = [(Variant::Portable, 0, 0), (Variant::Family, 100, 88), (Variant::Specific, 90, 80)];
        GENERATIONS.into_iter().flat_map(move |(number, least)| {
            let own = variants.into_iter().filter(move |&(_, first, _)| number >= first);
            own.map(move |(variant, _, version)| Self { number, variant, least_version: least.max(version) })
        })
    }

    pub fn named(name: &str) -> Result<Self> {
        let wanted = if name.is_empty() { USUAL } else { name };
        let number = wanted.strip_prefix("sm_").and_then(|rest| rest.trim_end_matches(['a', 'f']).parse().ok());
        Self::all().find(|gpu| Some(gpu.number) == number && gpu.to_string() == wanted).ok_or_else(|| {
            Fault::nowhere(format!("`{name}` is not a supported GPU")).help("use one from `sm_20` to `sm_121`")
        })
    }

    /// With all versions of PTX up to `newest`. `processors.isa` says what each name stands for.
    pub fn features(self, isa: &Isa, newest: Option<u32>) -> Features {
        let (number, newest, is_special) = (self.number, newest.unwrap_or(u32::MAX), self.variant != Variant::Portable);
        let has = |name: &str| match name {
            "sm_90a" => is_special && number == 90,
            "sm_100f" => is_special && matches!(number, 100 | 103),
            "sm_120f" => is_special && matches!(number, 120 | 121),
            "with-suffix" => is_special,
            "with-suffix-a" => self.variant == Variant::Specific,
            "tensor-memory" => is_special && (100..120).contains(&number),
            "lockstep" => number < 70 || newest < 64,
            _ if let Some(first) = numbered(name, "sm_") => first <= number,
            _ => numbered(name, "ptx").is_some_and(|version| version <= newest),
        };
        isa.features_where(&Vec::from_iter(isa.features.iter().map(|name| (&**name, has(name)))))
    }
}

impl std::fmt::Display for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "sm_{}{}", self.number, ["", "f", "a"][self.variant as usize])
    }
}

fn numbered(name: &str, stem: &str) -> Option<u32> {
    name.strip_prefix(stem)?.parse().ok()
}

/// The newest version that a list of switches asks for.
pub fn stated_version(switches: &str) -> Option<u32> {
    switches.split(',').filter_map(|switch| numbered(switch, "+ptx")).max()
}

/// The version of the options is a limit. That of a function's attributes is only the least that is written.
pub fn features_of(isa: &Isa, processor: &Processor) -> Result<Features> {
    let (gpu, limit) = (Gpu::named(processor.cpu)?, stated_version(processor.switches[1]));
    if let Some(version) = limit.filter(|&version| version < gpu.least_version) {
        let message = format!("`{gpu}` needs PTX {}, but {} is asked for", dotted(gpu.least_version), dotted(version));
        return Err(Fault::nowhere(message).help(format!("use `-mattr=+ptx{}`", gpu.least_version)));
    }
    Ok(gpu.features(isa, limit))
}

pub fn dotted(version: u32) -> String {
    format!("{}.{}", version / 10, version % 10)
}

/// The first version that has all of some features.
pub fn version_for(isa: &Isa, needs: Features) -> u32 {
    isa.names_of(needs).into_iter().filter_map(|name| numbered(name, "ptx")).max().unwrap_or(0)
}

/// The newest generation among some features.
pub fn generation_of(isa: &Isa, features: Features) -> u32 {
    isa.names_of(features).into_iter().filter_map(|name| numbered(name, "sm_")).max().unwrap_or(0)
}

pub fn named_features(isa: &Isa, names: &[&str]) -> Features {
    isa.features_where(&Vec::from_iter(names.iter().map(|&name| (name, true))))
}

/// Names the first GPU or version that has `what`, if the one at hand does not.
pub fn require(isa: &Isa, has: Features, needs: Features, what: &str) -> Result<()> {
    if has.contains(needs) {
        return Ok(());
    }
    let (lacking, version) = (isa.names_of(needs.without(has)), version_for(isa, needs));
    let first = Gpu::all().find(|gpu| gpu.features(isa, None).contains(needs));
    let (needed, flag) = match first {
        _ if lacking.iter().all(|name| numbered(name, "ptx").is_some()) => {
            (format!("PTX {}", dotted(version)), format!("-mattr=+ptx{version}"))
        }
        Some(gpu) => (format!("`{gpu}`"), format!("-mcpu={gpu}")),
        None => (format!("the feature `{}`", lacking[0]), format!("-mattr=+{}", lacking[0])),
    };
    Err(Fault::nowhere(format!("{what} needs {needed}")).help(format!("compile with `{flag}`")))
}

/// What a module's text has asked of the GPU and of the version so far.
pub struct Demands<'i> {
    isa: &'i Isa,
    allowed: Features,
    pub made: Features,
}

impl<'i> Demands<'i> {
    pub fn new(isa: &'i Isa, allowed: Features) -> Self {
        Self { isa, allowed, made: Features::default() }
    }

    pub fn add(&mut self, names: &[&str], what: &str) -> Result<()> {
        let needs = named_features(self.isa, names);
        self.made = self.made.with(needs);
        require(self.isa, self.allowed, needs, what)
    }
}
