//! One constant from another: `b = a + d` is an equality like any other, once it is in the graph.

use super::saturate::Saturator;
use crate::select::prelude::*;

/// Any target makes a smaller number in one instruction, and none adds a greater one in one.
const LARGE: u64 = 1 << 11;
const NEAR: u64 = 1 << 15;
/// Whatever uses one constant of a group may use all, and extraction copies the group for each use.
const GROUP: usize = 4;

/// Relates each large constant of the source to the next one, at each type that rules have given both.
pub fn relate_constants(function: &Function, saturator: &mut Saturator) -> Result<()> {
    let written = function.values.iter().filter(|own| own.op == Op::Const);
    let written = Set::from_iter(written.flat_map(|own| [own.immediate as i64, own.ty.signed(own.immediate)]));
    let nodes = saturator.graph.nodes().iter().filter(|node| node.op() == Some(Op::Const) && node.ty.is_int());
    let mut constants = Vec::from_iter(nodes.map(|node| (node.ty, node.ty.signed(node.immediates[0]))));
    constants.retain(|constant| constant.1.unsigned_abs() > LARGE && written.contains(&constant.1));
    constants.sort_unstable();
    constants.dedup();
    let runs = constants.chunk_by(|low, high| low.0 == high.0 && low.1.abs_diff(high.1) < NEAR);
    for pair in runs.flat_map(|run| run.chunks(GROUP)).flat_map(|group| group.windows(2)) {
        let [low, high] = [0, 1].map(|index| {
            saturator.input(Node::leaf(Op::Const, pair[0].0, pair[index].1 as u64 & pair[0].0.mask()), None)
        });
        let (low, high, gap) = (low?, high?, pair[1].1.wrapping_sub(pair[0].1) as u64);
        saturator.add_sum(high, low, gap)?;
        saturator.add_sum(low, high, gap.wrapping_neg())?;
    }
    saturator.rebuild();
    Ok(())
}
