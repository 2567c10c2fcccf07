//! CO-RE relocations, which clang passes as loads of globals with telling names.

use crate::ir::{Attachment, Global, MetaId};
use crate::ops::Op;

const FIELD_OFFSET: u32 = 0;
/// The kinds whose values take 64 bits: both type ids, and an enumerator's existence and value.
const WIDE_KINDS: [u32; 4] = [LOCAL_TYPE_ID, 7, 10, 11];
const LOCAL_TYPE_ID: u32 = 6;

pub struct Relocation<'g> {
    pub kind: u32,
    /// What holds for the types that the program was compiled with. A type's id is known only with the BTF.
    pub value: u64,
    pub access: &'g str,
    pub root: MetaId,
}

impl<'g> Relocation<'g> {
    /// Reads `llvm.TYPE:KIND:VALUE$ACCESS` or `llvm.btf_type_id.N$KIND`.
    pub fn of(global: &'g Global) -> Option<Self> {
        let root = global.attachments.get(Attachment::AccessIndex)?;
        let (head, access) = global.name.strip_prefix("llvm.")?.rsplit_once('$')?;
        let mut fields = head.rsplitn(3, ':');
        match (fields.next(), fields.next()) {
            (Some(value), Some(kind)) => {
                Some(Self { kind: kind.parse().ok()?, value: value.parse::<i128>().ok()? as u64, access, root })
            }
            _ => Some(Self { kind: access.parse().ok()?, value: 0, access: "0", root }),
        }
    }

    pub fn is_type_id(&self) -> bool {
        WIDE_KINDS[..2].contains(&self.kind)
    }

    pub fn leaf(&self) -> Op {
        match self.kind {
            FIELD_OFFSET if i16::try_from(self.value).is_ok() => Op::PatchedShort,
            // Only a kernel's id may come to name its module too.
            LOCAL_TYPE_ID => Op::Patched,
            kind if WIDE_KINDS.contains(&kind) => Op::PatchedWide,
            _ => Op::Patched,
        }
    }
}
