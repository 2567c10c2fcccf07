//! Writes a compiled module as assembly text or as an ELF object.

mod assembly;
mod data;
mod dwarf;
mod elf;
mod elf_links;
mod encode;
mod handlers;
mod linker_notes;
pub mod prelude;
mod relaxation;
mod routines;
mod sections;
mod unit;

pub use assembly::{AssemblyText, write_assembly};
pub use data::Initialiser;
pub use dwarf::{Lines, Place, describe_frames, describe_outlines, describe_source};
pub use elf::{write_object, write_plain_object};
pub use encode::encode_inst;
pub use linker_notes::{add_linker_notes, add_stack_sizes};
pub use routines::place_routines;
pub use sections::{Arrangement, arrange};
pub use unit::{Address, Anchor, Chunk, Item, OUTLINED_PREFIX, Places, Section, SectionKind, Unit};
