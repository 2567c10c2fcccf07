//! Writes a module as PTX.

mod body;
mod declarations;
mod module;
mod operands;
mod startup;
mod variables;
