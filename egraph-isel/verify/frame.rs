//! Where the selected code's objects have come to lie. All else in a frame is the finished code's own.

use std::ops::Range;

use crate::scalar::{FunctionInfo, INCOMING, OUTGOING, SlotId};
use crate::target::Conventions;

/// Heights count from the stack pointer at the entry.
pub struct Objects {
    heights: Vec<Option<i64>>,
    /// In order.
    extents: Vec<Range<i64>>,
    /// The stack pointer in the function's body.
    pub bottom: i64,
}

impl Objects {
    /// Fails with what is wrong with the layout.
    pub fn new(
        selected: &FunctionInfo,
        finished: &FunctionInfo,
        conventions: &Conventions,
    ) -> Result<Self, &'static str> {
        let (heights, size) = (finished.slot_heights[..selected.slots.len()].to_vec(), finished.frame_bytes as i64);
        let callers = -(selected.slots[INCOMING].size as i64)..i64::MAX;
        let mut extents = vec![callers];
        for (index, (slot, height)) in
            selected.slots.iter().zip(&heights).enumerate().filter(|own| own.0 != INCOMING.index())
        {
            let (Some(height), align) = (*height, slot.align.clamp(1, conventions.stack_align) as i64) else {
                continue;
            };
            if height % align != 0 || height < -size || index == OUTGOING.index() && height != -size {
                return Err("an object lies outside the frame, or is not aligned");
            }
            extents.extend((slot.size > 0).then(|| height..height + slot.size as i64));
        }
        extents.sort_by_key(|extent| extent.start);
        if extents.windows(2).any(|pair| pair[0].end > pair[1].start) {
            return Err("two objects in the frame overlap");
        }
        if heights[INCOMING] != Some(0) || size % conventions.stack_align as i64 != 0 {
            return Err("the frame does not fit its caller's");
        }
        Ok(Self { heights, extents, bottom: if conventions.fixed_frame.is_some() { 0 } else { -size } })
    }

    /// `None` for a slot that the finished code has no use for.
    pub fn height(&self, slot: SlotId) -> Option<i64> {
        self.heights[slot]
    }

    pub fn overlap(&self, height: i64, bytes: u32) -> bool {
        let next = self.extents.partition_point(|extent| extent.end <= height);
        self.extents.get(next).is_some_and(|extent| extent.start < height + i64::from(bytes))
    }
}
