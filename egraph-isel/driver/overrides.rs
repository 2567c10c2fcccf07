//! Writes the options that stand for attributes and flags of the IR into the module, so that passes read only that.

use clap::ValueEnum;

use super::options::{FpContract, Options};
use crate::ir::{
    ConstKind, DataModel, Flags, Function, Global, GlobalId, GlobalKind, Layout, Linkage, Module, Opcode, Profile,
    Traits, Type, Types, Value,
};
use crate::rules::Isa;

pub fn apply(module: &mut Module, options: &Options, model: DataModel) {
    for global in &mut module.globals {
        if let Some(section) = global.attributes().get("implicit-section-name") {
            global.section = global.section.clone().or(Some(section.into()));
        }
        if let GlobalKind::Function(function) = &mut global.kind {
            apply_to_function(function, options);
        }
    }
    if !options.unoptimised {
        shrink_unused(module);
    }
    if options.emulated_tls {
        emulate_thread_locals(module, model);
    }
}

/// What a profile never saw run is compiled for size.
fn shrink_unused(module: &mut Module) {
    if !Profile::of(module).is_some_and(|profile| profile.is_exact) {
        return;
    }
    for id in 0..module.globals.len() {
        if Profile::entries(module, &module.globals[id]) == Some(0)
            && let GlobalKind::Function(function) = &mut module.globals[id].kind
            && !function.signature.attributes.traits.contains(Traits::HOT)
        {
            function.signature.attributes.traits |= Traits::OPTIMISE_SIZE | Traits::MINIMISE_SIZE;
        }
    }
}

pub fn number_labels(module: &mut Module) {
    for global in &mut module.globals {
        if let GlobalKind::Function(function) = &mut global.kind {
            function.numbers_labels = true;
        }
    }
}

/// Spells each processor of an added file as the one that it extends, with its features. The front end knows no such
/// processor, so one in the options adds its features to every function.
pub fn expand_processors(module: &mut Module, options: &Options, isa: &Isa) -> Options {
    let expand = |cpu: Option<&str>, features: &str| {
        let (_, base, added) = isa.processors.iter().find(|own| Some(&*own.0) == cpu)?;
        Some((base.clone(), added.iter().map(|name| format!("+{name},")).collect::<String>() + features))
    };
    for global in &mut module.globals {
        let GlobalKind::Function(function) = &mut global.kind else { continue };
        let attributes = &mut function.signature.attributes;
        if let Some((cpu, features)) =
            expand(attributes.get("target-cpu"), attributes.get("target-features").unwrap_or_default())
        {
            attributes.add("target-cpu".into(), cpu);
            attributes.add("target-features".into(), features);
        }
    }
    match expand(options.cpu.as_deref(), &options.features) {
        Some((cpu, features)) => Options { cpu: Some(cpu), features, ..options.clone() },
        None => options.clone(),
    }
}

fn apply_to_function(function: &mut Function, options: &Options) {
    let frame_pointer = options.frame_pointer.and_then(|kind| Some(kind.to_possible_value()?.get_name().to_owned()));
    let attributes = &mut function.signature.attributes;
    for (key, value) in [("frame-pointer", frame_pointer), ("denormal-fp-math-f32", options.denormal_mode_f32.clone())]
    {
        if let (Some(value), None) = (value, attributes.get(key)) {
            attributes.add(key.into(), value);
        }
    }
    if options.fp_contract == FpContract::Fast {
        let insts = function.blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.filter(|inst| matches!(inst.opcode, Opcode::Float(_))).for_each(|inst| inst.flags |= Flags::CONTRACT);
    }
}

/// As libgcc and compiler-rt expect it: `__emutls_v.NAME` holds the size, the alignment, a word for the runtime, and
/// the address of the first contents, `__emutls_t.NAME`, unless those are zeros.
fn emulate_thread_locals(module: &mut Module, model: DataModel) {
    let layout = Layout::new(&module.types, model);
    let shape = |(index, global): (usize, &Global)| {
        let align = global.align.unwrap_or(layout.align(global.value_type));
        global.thread_local.map(|_| (GlobalId::new(index), layout.size(global.value_type), align))
    };
    let shapes: Vec<_> = module.globals.iter().enumerate().filter_map(shape).collect();
    let word = module.types.intern(Type::Int(model.pointer_bits));
    let fields = [word, word, Types::POINTER, Types::POINTER].into();
    let control = module.types.intern(Type::Struct { fields, packed: false });
    for (id, size, align) in shapes {
        let old = std::mem::take(&mut module.globals[id]);
        let named = |stem: &str| Global {
            name: format!("__emutls_{stem}.{}", old.name),
            linkage: if old.linkage == Linkage::Common { Linkage::Weak } else { old.linkage },
            visibility: old.visibility,
            dso_local: old.dso_local,
            comdat: old.comdat.as_ref().map(|_| format!("__emutls_{stem}.{}", old.name)),
            offset: old.offset,
            ..Global::default()
        };
        let kind = match old.kind {
            GlobalKind::Variable { initialiser: Some(contents), .. } => {
                let mut template = ConstKind::Zero;
                if !matches!(module.constants[contents].kind, ConstKind::Zero | ConstKind::Undefined)
                    && module.integer(Value::Const(contents)) != Some(0)
                {
                    template = ConstKind::Global(GlobalId::new(module.globals.len()));
                    let kind = GlobalKind::Variable { initialiser: Some(contents), constant: true };
                    module.globals.push(Global { kind, value_type: old.value_type, align: Some(align), ..named("t") });
                }
                let [size, align] = [size, align].map(|number| (word, ConstKind::Bits(number.into())));
                let members = [size, align, (Types::POINTER, ConstKind::Zero), (Types::POINTER, template)];
                let members = Vec::from(members.map(|(ty, kind)| module.add_constant(ty, kind)));
                let initialiser = Some(module.add_constant(control, ConstKind::Aggregate(members)));
                GlobalKind::Variable { initialiser, constant: false }
            }
            GlobalKind::Alias(named) => GlobalKind::Alias(named),
            _ => GlobalKind::Variable { initialiser: None, constant: false },
        };
        module.globals[id] = Global { kind, value_type: control, emulates_thread_local: true, ..named("v") };
    }
}
