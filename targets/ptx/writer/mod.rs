//! Writes a module as PTX.

mod body;
mod debug;
mod declarations;
mod module;
mod operands;
mod startup;
mod variables;
