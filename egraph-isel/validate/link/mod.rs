//! Gives the object and the module one address space.

mod data;
mod image;
mod program;
pub mod regions;

pub use data::Globals;
pub use image::Contents;
pub use program::{Platform, Program};
