//! A module with its code, and what the checks of all its functions share.

use object::Object;

use super::data::{Globals, match_globals};
use super::image::{Contents, Image};
use super::regions::Regions;
use crate::ir::{Global, GlobalId, Layout, Module};
use crate::rules::{Features, Isa, Register};
use crate::support::{Fault, Map, Result};
use crate::symbolic::RegisterFile;
use crate::target::{Abi, Builtin, Conventions, Decoder, Machine};

/// The target, as validation sees it.
#[derive(Clone, Copy)]
pub struct Platform<'a> {
    pub abi: &'a dyn Abi,
    pub conventions: &'a Conventions,
    /// For inline assembly.
    pub machine: Option<&'a dyn Machine>,
    pub reorder_word: Option<fn(&mut [u8])>,
    /// With the records that the decoder needs.
    pub isa: &'a Isa,
    pub decoder: &'a dyn Decoder,
    pub builtin: &'a (dyn Fn(&Global) -> Option<Builtin> + Sync),
    /// What the options permit for all arithmetic on floats.
    pub permitted: crate::ir::Flags,
    pub features: &'a (dyn Fn(GlobalId) -> Features + Sync),
}

pub struct Program<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout<'a>,
    pub platform: Platform<'a>,
    pub file: RegisterFile,
    pub regions: Regions,
    pub image: Image,
    pub globals: Globals,
    /// By cell: whether a call leaves it as it is.
    pub is_kept: Vec<bool>,
}

impl<'a> Program<'a> {
    pub fn of_object(
        module: &'a Module,
        layout: &'a Layout,
        platform: Platform<'a>,
        bytes: &[u8],
        architecture: object::Architecture,
    ) -> Result<Self> {
        let is_fitting = |file: object::File| {
            file.architecture() == architecture
                && file.is_little_endian() != layout.model.big_endian
                && file.kind() == object::ObjectKind::Relocatable
        };
        if !object::File::parse(bytes).is_ok_and(is_fitting) {
            return Err(Fault::nowhere("the object is no relocatable ELF file for the module's target"));
        }
        let named = module
            .globals
            .iter()
            .enumerate()
            .map(|(index, global)| (global.name.trim_start_matches('\u{1}'), GlobalId::new(index)));
        let ids: Map<&str, GlobalId> = named.collect();
        let declared = |name: &str| Globals::room(module, layout, *ids.get(name)?);
        let image = Image::link(
            Regions::new(layout.model.pointer_bits).image,
            bytes,
            layout.model,
            platform.decoder,
            &declared,
        )?;
        Self::new(module, layout, platform, image)
    }

    /// For code that is not in an object, by function. Its data is taken to be right.
    pub fn of_code(
        module: &'a Module,
        layout: &'a Layout,
        platform: Platform<'a>,
        code: impl Fn(GlobalId) -> Vec<u8>,
    ) -> Result<Self> {
        let mut image = Image::new(Regions::new(layout.model.pointer_bits).image);
        for (id, global) in
            module.globals.iter().enumerate().filter(|own| own.1.function().is_some() && own.1.is_defined())
        {
            let bytes = code(GlobalId::new(id));
            let (size, name) = (bytes.len() as u64, global.name.trim_start_matches('\u{1}'));
            let start = image.add(Contents::Code, size, 4, bytes)?;
            image.symbols.insert(name.into(), start..start + size);
        }
        Self::new(module, layout, platform, image)
    }

    fn new(module: &'a Module, layout: &'a Layout, platform: Platform<'a>, mut image: Image) -> Result<Self> {
        let (file, conventions, runtime) =
            (RegisterFile::new(platform.isa), platform.conventions, platform.decoder.runtime());
        let is_kept = |cell: usize| {
            let unit = file.units[cell];
            let is_pointer = [runtime.thread_pointer, runtime.global_pointer].contains(&Some(Register::new(unit)));
            let is_allocated = platform.isa.registers.all[unit].bank.index() < conventions.order.len();
            // Of a vector register, only the float that it extends is kept.
            is_pointer
                || is_allocated && !conventions.clobbered.contains(unit) && (cell == 0 || file.units[cell - 1] != unit)
        };
        let (is_kept, globals) = (
            (0..file.units.len()).map(is_kept).collect(),
            match_globals(module, layout, &mut image, platform.machine.is_some())?,
        );
        Ok(Self {
            module,
            layout,
            platform,
            file,
            regions: Regions::new(layout.model.pointer_bits),
            image,
            globals,
            is_kept,
        })
    }

    pub fn address(&self, global: GlobalId) -> Option<u64> {
        self.globals.addresses.get(&crate::validate::source::Object::Global(global)).copied()
    }

    pub fn pointer_bits(&self) -> u32 {
        self.layout.model.pointer_bits
    }

    /// The byte at an address, if the object fixes it.
    pub fn constant_byte(&self, address: u64) -> Option<u8> {
        let is_fixed = self.image.contents(address)? != Contents::Writable && !self.globals.is_set_by_loader(address);
        is_fixed.then(|| self.image.byte(address))
    }

    /// Whether no store and no call changes the byte at an address.
    pub fn is_read_only(&self, address: u64) -> bool {
        self.image
            .contents(address)
            .is_some_and(|own| own != Contents::Writable || self.globals.is_set_by_loader(address))
    }

    pub fn is_in_one_variable(&self, address: u64, size: u64) -> bool {
        self.globals.variables.range(..=address).next_back().is_some_and(|(_, &end)| address + size <= end)
    }

    /// An address as people know it.
    pub fn describe(&self, address: u64) -> String {
        let below = self.regions.stack.end.wrapping_sub(address) as i64;
        match self.globals.nearest(address, self.layout, self.module) {
            Some((id, 0)) => format!("@{}", self.module.globals[id].name),
            Some((id, offset)) => format!("@{}+{offset}", self.module.globals[id].name),
            None if below.unsigned_abs() < 1 << 20 => format!("sp{:+}", -below),
            None => self.image.stubs.get(&address).cloned().unwrap_or_else(|| format!("{address:#x}")),
        }
    }
}
