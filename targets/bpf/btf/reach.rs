//! Decides which structs BTF describes in full.
//!
//! Following every pointer would bring in most of the kernel's types. So a struct that members only point to is
//! declared, not defined; a map's members are the exception, since their types are its key and value.

use crate::ir::{MetaId, Module};
use crate::support::{Map, Set};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Path {
    Direct,
    Member,
    MemberPointer,
    Map,
}

/// `roots` are subprograms, variables and types, each with whether it defines a map.
pub fn whole_structs(module: &Module, roots: impl Iterator<Item = (MetaId, bool)>) -> Set<MetaId> {
    let mut pending: Vec<(MetaId, Path)> =
        roots.map(|(node, is_map)| (node, if is_map { Path::Map } else { Path::Direct })).collect();
    let (mut visits, mut whole) = (Map::<_, u32>::default(), Set::default());
    let is_alias = |id: MetaId| {
        ["DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type"]
            .contains(&module.metadata[id].word("tag"))
    };
    while let Some((id, path)) = pending.pop() {
        let visit = *visits.entry((id, path)).and_modify(|count| *count += 1).or_insert(1);
        if visit > 1 + u32::from(path == Path::Member) {
            continue;
        }
        let node = &module.metadata[id];
        let mut follow = |next: Option<MetaId>, path| pending.extend(next.map(|next| (next, path)));
        match node.word("tag") {
            "DW_TAG_structure_type" | "DW_TAG_union_type"
                if path == Path::MemberPointer && !node.text("name").is_empty() => {}
            "DW_TAG_structure_type" | "DW_TAG_union_type" if !whole.insert(id) && path != Path::Map => {}
            "DW_TAG_structure_type" | "DW_TAG_union_type" => {
                for member in module.list(node, "elements").flatten() {
                    let ty = module.metadata[member].node("baseType");
                    // The values of a map of maps are maps again, and each member may stand behind a pointer.
                    follow(ty, if path == Path::Map { Path::Map } else { Path::Member });
                }
            }
            // A tag says something about the target, as that it is a kernel pointer, so the verifier needs all of it.
            "DW_TAG_pointer_type" if node.node("annotations").is_some() => follow(node.node("baseType"), Path::Direct),
            // llc looks behind a qualifier or a typedef for the second member that points to it. Tools may rely on that.
            "DW_TAG_pointer_type" if visit > 1 && node.node("baseType").is_some_and(is_alias) => {
                follow(node.node("baseType"), path)
            }
            "DW_TAG_pointer_type" => follow(
                node.node("baseType"),
                if matches!(path, Path::Member | Path::MemberPointer) { Path::MemberPointer } else { Path::Direct },
            ),
            "DW_TAG_array_type" => follow(node.node("baseType"), if path == Path::Map { path } else { Path::Direct }),
            _ => {
                follow(node.node("baseType").or(node.node("type")), path);
                module.list(node, "types").for_each(|ty| follow(ty, Path::Direct));
            }
        }
    }
    whole
}
