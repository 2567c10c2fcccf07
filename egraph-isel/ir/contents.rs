//! The bytes of constant data that holds no address.

use super::layout::Layout;
use super::module::{ConstKind, GlobalId, GlobalKind, Module};
use super::types::ConstId;

impl Module {
    /// Up to `limit` of the first bytes of a constant variable that no other module can replace or patch.
    pub fn fixed_bytes(&self, layout: &Layout, id: GlobalId, limit: u64) -> Option<Vec<u8>> {
        let global = &self.globals[id];
        let GlobalKind::Variable { initialiser: Some(contents), constant: true } = global.kind else { return None };
        if !global.is_local() || global.is_externally_initialised {
            return None;
        }
        let mut bytes = vec![0; layout.size(global.value_type).min(limit) as usize];
        self.write_bytes(layout, contents, &mut bytes).map(|()| bytes)
    }

    /// Writes as much of a constant as `out` has room for.
    fn write_bytes(&self, layout: &Layout, id: ConstId, out: &mut [u8]) -> Option<()> {
        let (ty, room) = (self.constants[id].ty, out.len() as u64);
        let mut fill = |bytes: &[u8]| out.iter_mut().zip(bytes).for_each(|(place, &byte)| *place = byte);
        match &self.constants[id].kind {
            ConstKind::Zero | ConstKind::Undefined => {}
            ConstKind::Bytes(bytes) => fill(bytes),
            ConstKind::Bits(bits) => fill(&layout.model.bytes_of(bits, layout.bits(ty).div_ceil(8) as usize)),
            ConstKind::Aggregate(members) if self.types.lanes(ty).is_none() => {
                for (&member, (offset, _)) in members.iter().zip(layout.members(ty)).take_while(|pair| pair.1.0 < room)
                {
                    self.write_bytes(layout, member, &mut out[offset as usize..])?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}
