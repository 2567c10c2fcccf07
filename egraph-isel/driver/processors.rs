//! What the options, the module and each function say of the processor.

use super::options::{Options, RelocationModel};
use crate::ir::{self, Meta, Module, Traits};
use crate::target::Processor;

/// What the options ask for, and then each function that is defined.
pub fn processors<'a>(module: &'a Module, options: &'a Options) -> Vec<Processor<'a>> {
    static NONE: ir::Attributes = ir::Attributes { traits: Traits::empty(), strings: None };
    let (usual, globals) = (processor(module, options, &NONE), module.source_order().into_iter());
    let defined = globals.map(|id| &module.globals[id]).filter(|own| own.is_defined()).filter_map(ir::Global::function);
    [usual].into_iter().chain(defined.map(|own| processor(module, options, &own.signature.attributes))).collect()
}

pub fn processor<'a>(module: &'a Module, options: &'a Options, attributes: &'a ir::Attributes) -> Processor<'a> {
    let stated = module.triple.as_ref().map(|triple| &*triple.0);
    Processor {
        triple: options.triple.as_deref().filter(|triple| triple.contains('-')).or(stated).unwrap_or_default(),
        position_independent: is_position_independent(module, options),
        cpu: attributes.get("target-cpu").or(options.cpu.as_deref()).unwrap_or_default(),
        switches: [attributes.get("target-features").unwrap_or_default(), &options.features],
        abi: options.abi.as_deref().unwrap_or(if let Some(Meta::Text(abi)) = module.flag("target-abi") {
            abi
        } else {
            ""
        }),
        soft_float_abi: options.soft_float_abi,
        code_model: options.code_model.as_deref().unwrap_or_else(|| code_model(module)),
    }
}

pub fn is_position_independent(module: &Module, options: &Options) -> bool {
    options.relocation_model.map_or_else(|| module.flag("PIC Level").is_some(), |model| model == RelocationModel::Pic)
}

fn code_model(module: &Module) -> &'static str {
    let number = module.flag("Code Model").and_then(|number| module.number(number));
    number.and_then(|number| ["tiny", "small", "kernel", "medium", "large"].get(number as usize)).unwrap_or(&"")
}
