//! Proves claims about products and quotients over the integers, where a search through their bits would not end.
//!
//! Each word becomes a polynomial. Sides that are the same polynomial are equal without a solver. What remains goes to Z3
//! as linear arithmetic, in which each product is a number of its own, together with the laws that relate those.

mod atoms;
mod polynomial;
mod regions;
mod script;
mod words;

#[cfg(test)]
pub use regions::misreads;
pub use regions::regions;
pub use script::{lemma, script};
