//! What a target's object files look like.

/// What a target's object files look like.
#[derive(Clone, Copy)]
pub struct Format {
    pub architecture: object::Architecture,
    pub flags: u32,
    /// For each size of a datum, the relocation that makes it an address, and the one that makes it a distance.
    pub absolute: &'static [(u8, u32)],
    pub relative: &'static [(u8, u32)],
    /// The relocations that name the word before their own, whose relocation they complete.
    pub second_halves: &'static [u32],
    /// A variable of at most so many bytes goes where other compilers reach it from a global pointer.
    pub small_data: u64,
    pub code_align: u64,
    /// Even an empty object gets an address of its own.
    pub pads_empty_objects: bool,
    /// A system linker reads the object, so it may have thread-local variables and retained sections.
    pub has_system_linker: bool,
    /// What the section of the variables in another address space is called, before that space's number.
    pub space_section: Option<&'static str>,
    /// For relocations that keep their addend in the bytes that they patch.
    pub write_addend: Option<AddendWriter>,
    /// The relocation of a call, if one within a section is to be resolved here.
    pub local_call: Option<u32>,
    /// Turns a little-endian instruction word into a big-endian one.
    pub reorder_word: fn(&mut [u8]),
    /// An instruction that does nothing, to fill the gaps in code.
    pub padding: &'static [u8],
    pub relaxation: Option<&'static Relaxation>,
}

/// Takes the kind of relocation, the addend, the bytes from its place on, and whether they are big-endian.
pub type AddendWriter = fn(u32, i64, &mut [u8], bool);

/// The relocations of a target whose linker does that.
pub struct Relaxation {
    /// It goes with each relocation of such a pair.
    pub mark: u32,
    /// Those that a pair may start with.
    pub pairs: &'static [u32],
    /// By the furthest distance of a branch, what makes the linker aim it anew.
    pub branches: &'static [(i64, u32)],
    /// By the size of a datum: what adds an address to it, and what subtracts one.
    pub differences: &'static [(u8, [u32; 2])],
}
