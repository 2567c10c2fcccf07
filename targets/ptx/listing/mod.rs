//! Selected code as validation reads it: each instruction has an address, and what goes by name goes in registers.

mod model;
mod packets;

use std::sync::OnceLock;

use super::target::Ptx;
use super::transfer::space;
use crate::code::MachineFunction;
use crate::driver::Listing;
use crate::ir::{DataModel, Global, GlobalId, Layout, Module};
use crate::rules::{Features, Isa, Register};
use crate::support::{Fault, Result};
use crate::target::{
    Abi, Arguments, Builtin, ByValue, Conventions, Decoder, Formula, Location, Packet, Part, Place, Runtime, Subtarget,
    Undecoded,
};
use model::Model;

pub struct PtxListing<'a> {
    target: &'a Ptx<'a>,
    model: Model<'a>,
    code: &'a [Option<MachineFunction>],
    runtime: Runtime,
    /// By global: the number of its first packet.
    firsts: Vec<usize>,
    packets: OnceLock<Vec<Result<Packet, String>>>,
}

impl<'a> PtxListing<'a> {
    pub fn new(
        target: &'a Ptx,
        isa: &'a Isa,
        module: &'a Module,
        layout: &'a Layout,
        code: &'a [Option<MachineFunction>],
    ) -> Self {
        let model = Model::new(isa, module, layout);
        let runtime = Runtime {
            readings: model.readings.iter().map(|reading| isa.registers.units(reading.1)).collect(),
            ..Runtime::default()
        };
        let mut firsts = vec![0];
        code.iter().for_each(|function| {
            firsts.push(
                firsts[firsts.len() - 1]
                    + function.as_ref().and_then(|own| packets::block_starts(own).pop()).unwrap_or(0),
            )
        });
        Self { target, model, code, runtime, firsts, packets: OnceLock::new() }
    }
}

impl Listing for PtxListing<'_> {
    fn conventions(&self) -> &Conventions {
        &self.model.conventions
    }

    fn bytes(&self, function: GlobalId) -> Vec<u8> {
        (self.firsts[function.index()]..self.firsts[function.index() + 1])
            .flat_map(|number| (number as u32).to_le_bytes())
            .collect()
    }

    fn link(&self, address: &dyn Fn(GlobalId) -> Option<u64>) {
        let functions =
            self.code.iter().enumerate().filter_map(|(id, function)| Some((GlobalId::new(id), function.as_ref()?)));
        self.packets.get_or_init(|| {
            functions.flat_map(|(id, function)| packets::of_function(&self.model, id, function, address)).collect()
        });
    }

    fn builtin(&self, global: &Global) -> Option<Builtin> {
        match self.model.isa.intrinsics.get(&global.name) {
            Some(entry) => self.model.reading(&entry.0.template).map(Builtin::Reading),
            None => global.name.starts_with("__nvvm_reflect").then_some(Builtin::Number(None)),
        }
    }
}

impl Decoder for PtxListing<'_> {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded> {
        let number = bytes.first_chunk().copied().map(u32::from_le_bytes).ok_or(Undecoded::Unknown)?;
        self.packets.get().ok_or(Undecoded::Unknown)?[number as usize].clone().map_err(Undecoded::Unmodelled)
    }

    fn formula(&self, _: u32) -> Option<Formula> {
        None
    }

    fn patch(&self, _: u32, _: &mut [u8], _: u64, _: u64) {}

    fn virtual_registers(&self, function: GlobalId) -> usize {
        self.code[function].as_ref().map_or(0, |function| function.banks.len())
    }
}

impl Abi for PtxListing<'_> {
    fn data_model(&self) -> DataModel {
        self.target.data_model()
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        Subtarget { by_value: ByValue::AmongStackArguments, ..self.target.subtarget(features) }
    }

    /// An object keeps its register's number, though it lies on the stack.
    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        let mut stack_bytes: u32 = 0;
        let place = |(part, &register): (&Part, &Register)| {
            let location = part.by_value.map_or(Location::Register(register), |(size, align)| {
                stack_bytes = stack_bytes.next_multiple_of(align) + size;
                Location::Stack(stack_bytes - size)
            });
            Place { location, as_integer: false, upper_word: None }
        };
        let places = Vec::from_iter(parts.iter().zip(&self.model.passed).map(place));
        let has_long_pointers = self.data_model().short_spaces == 1 << space::IR_TENSOR;
        let is_modelled = places.len() == parts.len() && has_long_pointers;
        is_modelled
            .then_some(Arguments { places, stack_bytes, spare_registers: Vec::new() })
            .ok_or_else(|| Fault::nowhere("they do not fit"))
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        Some(
            self.model
                .passed
                .iter()
                .take(parts.len())
                .map(|&register| Place { location: Location::Register(register), as_integer: false, upper_word: None })
                .collect(),
        )
    }
}
