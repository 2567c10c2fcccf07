//! Writes a module as PTX.

mod body;
mod declarations;
mod denormals;
mod module;
mod operands;
mod variables;
