//! The limits on IR. Input beyond one is refused, with its name.

/// Offsets into the source are 32-bit.
pub const MAX_FILE_BYTES: usize = 1 << 31;

/// How deep types, constants and metadata may nest.
pub const MAX_NESTING: u32 = 200;

/// The widest integer or vector, in bits.
pub const MAX_WIDTH: u32 = 1 << 16;

/// The most machine values that one value of the source may become.
pub const MAX_PARTS: u64 = 1 << 16;

/// Offsets into the frame are 32-bit.
pub const MAX_FRAME_BYTES: u64 = 1 << 30;

/// No object is larger, so sums and products of sizes stay far from overflow.
pub const MAX_OBJECT_BYTES: u64 = 1 << 62;
