//! A module with its target and rules, and what is done to it as a whole.

use super::description::{BackEnd, Description, Target};
use super::options::{Options, Selector};
use super::processors::{is_position_independent, processor};
use super::registry::Targets;
use crate::emit::{self, Arrangement};
use crate::ir::{self, GlobalId, Layout, Module, Traits};
use crate::rules::{Features, Isa, RuleSet};
use crate::select::{RuleIndex, SelectionTarget, Strategy};
use crate::support::{Fault, Map, Result};
use crate::translate::SharedBase;

/// A section whose variables share an address starts at a whole word, so that their alignment is known.
pub const SHARED_SECTION_ALIGN: u64 = 8;

/// A module that has been read and judged.
pub struct Input<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    pub module: &'a Module,
    pub triple: &'a str,
    pub model: ir::DataModel,
    pub warnings: Vec<Fault>,
    /// Its inline and module assembly pass through unread, and clang's assembler makes the object.
    pub is_verbatim: bool,
    pub targets: &'a Targets,
    pub description: &'a Description,
}

/// A module, with the target and the rules that it is compiled by.
pub struct Compilation<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub target: &'a dyn Target,
    pub triple: &'a str,
    pub layout: Layout<'a>,
    /// The functions that are defined, in source order.
    pub functions: Vec<Job<'a>>,
    pub rules: &'a RuleSet,
    indices: Map<Features, RuleIndex<'a>>,
    pub bases: Map<GlobalId, SharedBase>,
    pub input: Input<'a>,
}

pub struct Job<'a> {
    pub id: GlobalId,
    pub source: &'a ir::Function,
    pub features: Features,
    /// How long its passes took, once they have run.
    pub time: std::sync::OnceLock<std::time::Duration>,
}

impl<'a> Compilation<'a> {
    pub fn new(input: Input<'a>, options: &'a Options, rules: &'a RuleSet, target: &'a dyn Target) -> Result<Self> {
        let Input { module, triple, .. } = input;
        let has_far_globals = module.globals.iter().any(|global| global.is_far);
        let features = |function: &ir::Function| {
            let attributes = &function.signature.attributes;
            let mut processor = processor(module, options, attributes);
            if has_far_globals && module.mentions(function, &|global| global.is_far) {
                processor.code_model = "large";
            }
            let goal =
                if attributes.traits.contains(Traits::OPTIMISE_SIZE) { Features::SIZE } else { Features::default() };
            let added = rules.isa.added_features.iter().map(|name| (&**name, processor.switch(name) == Some(true)));
            let added = rules.isa.features_where(&Vec::from_iter(added));
            target.features(&processor).map(|features| features.with(goal).with(added))
        };
        features(&ir::Function::default())?;
        let (mut functions, mut indices) = (Vec::new(), Map::default());
        for (id, global) in module.source_order().into_iter().map(|id| (id, &module.globals[id])) {
            let (Some(function), true) = (global.function(), global.is_defined()) else { continue };
            let features = features(function).map_err(|fault| fault.or_at(global.offset).in_function(&global.name))?;
            indices.entry(features).or_insert_with(|| RuleIndex::new(rules, features));
            functions.push(Job { id, source: function, features, time: Default::default() });
        }
        let layout = Layout::new(&module.types, input.model);
        let is_short =
            |&ty: &ir::TypeId| layout.stored_bits(module.types.lane(ty)) < layout.bits(module.types.lane(ty));
        if let Some(ty) = module.types.ids().filter(|&ty| module.types.lanes(ty).is_some()).find(is_short) {
            return Err(Fault::at(0, format!("`{}` is not supported with short pointers", module.types.show(ty))));
        }
        let mut compilation =
            Self { module, options, target, triple, layout, functions, rules, indices, bases: Map::default(), input };
        compilation.bases = compilation.shared_bases()?;
        Ok(compilation)
    }

    /// Data is laid out before code, so that one address can serve the variables that lie within reach of it.
    fn shared_bases(&self) -> Result<Map<GlobalId, SharedBase>> {
        const REACH: u64 = 1 << 14;
        let mut bases = Map::default();
        let Some(native) = self.target.back_end().native().filter(|native| native.shares_base(".data")) else {
            return Ok(bases);
        };
        let no_code = Vec::from_iter(self.module.globals.iter().map(|_| None));
        let unit =
            emit::arrange(self.module, &self.layout, native.isa(), native.format(), &no_code, self.arrangement())?;
        let places = unit.places();
        let plain = unit.sections.iter().filter(|section| section.kind != emit::SectionKind::Strings);
        for section in plain.filter(|section| self.target.shares_base(&section.name)) {
            let mut base = None;
            for name in section.items.iter().filter_map(|item| item.name) {
                let emit::Anchor::Global(id) = name else { continue };
                let global = &self.module.globals[id];
                if global.linkage != ir::Linkage::Weak && self.layout.size(global.value_type) > 0 {
                    let offset = places[&name].1;
                    let (first, start) =
                        *base.insert(base.filter(|&(_, start)| offset - start < REACH).unwrap_or((id, offset)));
                    let align = 1 << (start | SHARED_SECTION_ALIGN).trailing_zeros();
                    bases.insert(id, SharedBase { global: first, align, distance: offset - start });
                }
            }
        }
        Ok(bases)
    }

    pub fn arrangement(&self) -> emit::Arrangement {
        let Options { function_sections, data_sections, no_zeros_in_bss, use_ctors, unoptimised, .. } = *self.options;
        let position_independent = is_position_independent(self.module, self.options);
        let section_prefixes = !unoptimised;
        Arrangement {
            position_independent,
            function_sections,
            data_sections,
            no_zeros_in_bss,
            use_ctors,
            section_prefixes,
        }
    }

    pub fn blame(&self, job: &Job, fault: Fault) -> Fault {
        let global = &self.module.globals[job.id];
        let construct = || match fault.offset().and_then(|offset| job.source.inst_at(offset)) {
            Some(inst) => self.module.describe(job.source, inst),
            None => "a parameter or a constant of this function".into(),
        };
        let origin = self.module.origin(global, fault.offset());
        fault.clone().about(construct).or_at(global.offset).in_function(&global.name).originating(origin)
    }

    pub fn selection(&self, job: &Job) -> SelectionTarget<'_> {
        let (rules, native) = (self.index(job), self.target.back_end().native());
        let Some(native) = native else { return SelectionTarget::plain(rules) };
        let saves_for_free = native.conventions().preserved.is_empty();
        SelectionTarget { rules, verifier: native.verifier(), saves_for_free }
    }

    /// The target's instructions by the same numbers, and after them what checks need.
    pub fn decoding(&self, is_foreign: bool) -> Result<&'a Isa> {
        self.input.targets.decoding(self.input.description, self.module, self.options, is_foreign)
    }

    /// The names that assembly, ours or llc's, may have for a function.
    pub fn spellings(&self, job: &Job) -> Vec<String> {
        let global = &self.module.globals[job.id];
        let plain = global.name.trim_start_matches('\u{1}');
        match self.target.back_end() {
            BackEnd::Portable(portable) => vec![portable.name(global), plain.into()],
            _ if global.linkage == ir::Linkage::Private => vec![format!(".L_{plain}"), format!(".L{plain}")],
            _ => vec![plain.into()],
        }
    }

    pub fn index(&self, job: &Job) -> &RuleIndex<'a> {
        &self.indices[&job.features]
    }

    pub fn strategy(&self, selector: Selector) -> Strategy {
        #[cfg(test)]
        if let Some(seed) = self.options.random_extraction {
            return Strategy::Random(seed);
        }
        match selector {
            Selector::Greedy => Strategy::Greedy,
            Selector::Tree => Strategy::Tree,
            Selector::Dag => Strategy::Dag,
        }
    }
}
