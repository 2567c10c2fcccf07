//! Places the routines that several functions share.
//!
//! Where those have sections of their own, so does each chain of routines, which a linker can then drop. If it refers to
//! nothing local, its section is a COMDAT named for its contents, and the linker keeps one copy for the whole program.

use sha2::{Digest, Sha256};

use super::encode::encode_function;
use super::prelude::*;
use super::unit::Group;

/// A chain is named after those that it enters, so many levels deep.
const DEEPEST: usize = 16;

pub fn place_routines(unit: &mut Unit) {
    let (code, mut homes) = (unit.code, Map::default());
    for (number, section) in unit.sections.iter().enumerate() {
        homes.extend(section.items.iter().filter_map(Item::code).map(|id| (id, number)));
    }
    let kept = |id: GlobalId| code[id].as_ref().and_then(|own| own.folded_into).unwrap_or(id);
    let hosts = code.iter().enumerate().filter_map(|(id, own)| Some((GlobalId::new(id), kept(own.as_ref()?.serves?))));
    let is_shared = |name: &str| name == ".text" || name.ends_with('.');
    let (together, apart): (Vec<_>, Vec<_>) = hosts.partition(|(_, user)| is_shared(&unit.sections[homes[user]].name));
    let item = |unit: &Unit, host| Item {
        name: Some(Anchor::Routines(host)),
        align: unit.format.code_align,
        data: None,
        offset: 0,
    };
    for (host, user) in together {
        let item = item(unit, host);
        unit.sections[homes[&user]].items.push(item);
    }
    // Assembly may give a name another meaning in this module.
    for _ in (0..DEEPEST).filter(|_| unit.module.assembly.is_empty()) {
        let unnamed = apart.iter().filter(|own| !unit.digests.contains_key(&own.0));
        let named = Vec::from_iter(unnamed.filter_map(|&(host, _)| Some((host, digest(unit, host)?))));
        if named.is_empty() {
            break;
        }
        unit.digests.extend(named);
    }
    let mut seen = Set::default();
    for (host, user) in apart {
        // An object cannot have two groups of one name.
        if unit.digests.get(&host).is_some_and(|digest| !seen.insert(digest.clone())) {
            continue;
        }
        let name = unit.routine_name(host, 0);
        let prefix = unit.module.section_prefix(&unit.module.globals[user]).map(|prefix| format!("{prefix}."));
        let group = unit.digests.contains_key(&host).then(|| Group { name: name.clone(), is_comdat: true });
        let section = Section::new(
            &format!(".text.{}{name}", prefix.unwrap_or_default()),
            SectionKind::Code,
            vec![item(unit, host)],
        );
        unit.sections.push(Section { group, ..section });
    }
}

/// `None` if it refers to something that other modules do not have, or that has no name yet.
fn digest(unit: &Unit, host: GlobalId) -> Option<String> {
    let code = unit.code[host].as_ref()?;
    let offsets = code.offsets(unit.isa);
    let encoded = code.encoded.clone().unwrap_or_else(|| encode_function(unit, host, code, &offsets));
    let entries = Vec::from_iter(code.shared.iter().map(|&label| offsets[code.label_index(label)]));
    let mut text = format!("{:?} {entries:?} {:?} {}", encoded.bytes, code.rows, unit.is_relaxed(host));
    for fixup in &encoded.fixups {
        let name = match unit.anchor(host, &code.info.symbols[fixup.symbol]) {
            Anchor::Global(id) if !unit.module.globals[id].is_local() => unit.symbol_name(id),
            Anchor::Library(name) => name.into(),
            Anchor::Block(owner, label) if owner == host => label.0.to_string(),
            Anchor::Block(owner, label) => format!("{} {}", unit.digests.get(&owner)?, label.0),
            _ => return None,
        };
        text += &format!(" {} {} {name:?} {}", fixup.at, fixup.kind, fixup.addend);
    }
    Some(Sha256::digest(text)[..12].iter().map(|byte| format!("{byte:02x}")).collect())
}
