//! Integers, floats and aggregates as machine values.

mod aggregates;
mod arithmetic;
mod casts;
mod fast_math;
mod floats;
mod formulas;
mod half_floats;
mod integer_intrinsics;
mod integers;
mod lanes;
mod pairs;
mod registers;
mod strict;
mod types;
mod wide;

pub use aggregates::{extract_value, freeze, insert_value};
pub use arithmetic::{apply, apply_with, int_arithmetic};
pub use casts::convert;
pub use fast_math::{contracted, contractible, estimated};
pub use floats::{
    float_arithmetic, float_class, float_compare, float_comparison, float_format, float_negate, float_resize,
    int_to_float, math_op, math_routine, math_to_int, multiply_add, saturating_to_int, with_exponent,
};
pub use formulas::{carryless_product, fixed_point};
pub use half_floats::{
    extend_half, half_arithmetic, half_operation, int_to_half_by_double, nan_box, nan_unbox, rounded, shorten_to_half,
    truncate_to_half, widen_half,
};
pub use integer_intrinsics::{integer_intrinsic, native, with_overflow};
pub use integers::{
    as_int, compare_with, fill_upper_bits, int_compare, int_comparison, int_constant, int_operand, narrow_int,
    reinterpret, resize_int, shift_by,
};
pub use lanes::{
    active_lanes, by_lane, by_lane_or_whole_select, extract_element, insert_element, is_whole, pack, packed_bits,
    rearrange, shuffle_lanes, trailing_zero_lanes, unpack,
};
pub use registers::{
    extract_lane, half, is_packed_type, join_all, join_halves, operands_of, register_type, regroup, same_bits, splat,
    split_vector, with_lane,
};
pub use strict::strict_instruction;
pub use types::{container_type, part_parameters, part_types, scalar_types, scalars_of, split_scalars};
