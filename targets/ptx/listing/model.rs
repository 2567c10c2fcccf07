//! The registers and the stack that selected code is taken to run on.

use crate::ir::{Layout, Module};
use crate::rules::{Isa, Register};
use crate::target::Conventions;
use crate::targets::ptx::target::STACK_ALIGN;

/// The code of a function is the numbers of its packets.
pub const PACKET_BYTES: u64 = 4;

pub struct Model<'a> {
    pub isa: &'a Isa,
    pub module: &'a Module,
    pub layout: &'a Layout<'a>,
    pub conventions: Conventions,
    /// The registers of arguments and results.
    pub passed: Vec<Register>,
    /// The template of each thing that never changes, with its register.
    pub readings: Vec<(&'a str, Register)>,
}

impl<'a> Model<'a> {
    pub fn new(isa: &'a Isa, module: &'a Module, layout: &'a Layout) -> Self {
        let bank = |first: &str| {
            let bank = isa.registers.all[isa.registers.list(first)[0]].bank;
            Vec::from_iter(
                (0..isa.registers.all.len()).map(Register::new).filter(|&own| isa.registers.all[own].bank == bank),
            )
        };
        let (passed, frame) = (bank("a0"), isa.registers.list("%frame")[0]);
        let conventions = Conventions {
            order: vec![Vec::new(); isa.registers.banks.len()],
            other_orders: Vec::new(),
            other_opening_cost: 0.0,
            scratch: Vec::new(),
            preserved: Vec::new(),
            clobbered: passed.iter().map(|&register| isa.registers.units(register)).collect(),
            reserved: Default::default(),
            stack_pointer: frame,
            frame_pointer: frame,
            stack_align: STACK_ALIGN,
            fixed_frame: Some(u32::MAX.into()),
            jumps: Vec::new(),
            frame_record: None,
        };
        let entries = module.globals.iter().filter_map(|global| isa.intrinsics.get(&global.name)).map(|entry| &entry.0);
        let templates = entries
            .filter(|entry| !entry.has_effects && !entry.constraints.contains(','))
            .map(|entry| entry.template.as_str());
        let readings = Vec::from_iter(templates.zip(bank("s0")));
        Self { isa, module, layout, conventions, passed, readings }
    }

    pub fn reading(&self, template: &str) -> Option<Register> {
        self.readings.iter().find(|reading| reading.0 == template).map(|reading| reading.1)
    }
}
