//! The guesses about the finished code by which selection prices and places instructions.
//!
//! No one guess suits every function. Where size is all that counts, each is finished and the smallest result kept.

use crate::scalar::Goal;

/// Costs are in simple instructions.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// For keeping a value across a call, shared among its uses.
    pub across_call: f32,
    /// For keeping a value beyond its last use in the source.
    pub lengthening: f32,
    /// For each further stretch between calls in which the source computes an offset or a comparison.
    pub repetition: f32,
    /// The share of what a short form saves that it is credited with. It may lack a partner or the right registers.
    pub short_form_share: f32,
    /// A cheap value with up to so many operands is computed again after a call, if those are alive anyway.
    pub recomputed_operands: usize,
    /// Whether equal values are computed once even with a call between them.
    pub shares_across_calls: bool,
    /// Whether a value with one operand waits for its first use.
    pub sinks: bool,
    /// A constant is kept across calls when so many stretches use it: one of several instructions, and any.
    pub long_constant_regions: usize,
    pub constant_regions: usize,
    /// Whether the sides of a branch share a constant. Without, their tails stay alike.
    pub hoists_constants: bool,
    /// It is tried only on functions of up to so many instructions. On longer ones it gains too little for its time.
    pub longest: usize,
}

impl Tuning {
    pub const FOR_SPEED: Self = Self {
        across_call: 0.0,
        lengthening: 0.0,
        repetition: 0.0,
        short_form_share: 0.3,
        recomputed_operands: 0,
        shares_across_calls: false,
        sinks: true,
        long_constant_regions: 3,
        constant_regions: usize::MAX,
        hoists_constants: true,
        longest: usize::MAX,
    };

    /// The first is the best on average. The others are those that most often beat it.
    pub const FOR_SIZE: [Self; 3] = [
        Self {
            across_call: 0.7,
            repetition: 0.7,
            short_form_share: 0.7,
            recomputed_operands: 1,
            shares_across_calls: true,
            constant_regions: 3,
            ..Self::FOR_SPEED
        },
        Self {
            repetition: 0.7,
            short_form_share: 1.0,
            shares_across_calls: true,
            sinks: false,
            long_constant_regions: 4,
            longest: 250,
            ..Self::FOR_SPEED
        },
        Self {
            across_call: 1.0,
            lengthening: 0.1,
            repetition: 1.0,
            short_form_share: 0.3,
            recomputed_operands: 2,
            long_constant_regions: usize::MAX,
            hoists_constants: false,
            longest: 2000,
            ..Self::FOR_SPEED
        },
    ];

    /// Values that stay where the source has them repeat more often, and the outliner makes up for a third attempt.
    pub const FOR_OUTLINING: [Self; 2] = [Self { sinks: false, ..Self::FOR_SIZE[0] }, Self::FOR_SIZE[1]];

    pub fn usual(goal: Goal) -> Self {
        if goal == Goal::Size { Self::FOR_SIZE[0] } else { Self::FOR_SPEED }
    }
}
