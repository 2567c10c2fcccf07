//! Turns the fields of LLVM's nodes into the attributes and the children of their entries.

use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId as EntryId};

use super::entries::{Entries, named};
use crate::emit::prelude::*;
use crate::ir::{ConstKind, Meta, MetaId, MetaNode};
use crate::support::MAX_NESTING;

/// LLVM's entry for `btf_decl_tag` and `btf_type_tag`, which `pahole` reads.
const ANNOTATION: DwTag = DwTag(0x6000);

const FLAGS: [(&str, DwAt); 11] = [
    ("DIFlagArtificial", DW_AT_artificial),
    ("DIFlagExplicit", DW_AT_explicit),
    ("DIFlagPrototyped", DW_AT_prototyped),
    ("DIFlagNoReturn", DW_AT_noreturn),
    ("DIFlagFwdDecl", DW_AT_declaration),
    ("DIFlagEnumClass", DW_AT_enum_class),
    ("DIFlagVector", DW_AT_GNU_vector),
    ("DIFlagExportSymbols", DW_AT_export_symbols),
    ("DIFlagLValueReference", DW_AT_reference),
    ("DIFlagRValueReference", DW_AT_rvalue_reference),
    ("DISPFlagMainSubprogram", DW_AT_main_subprogram),
];

/// Until no entry names one that is not filled.
pub fn fill_all(entries: &mut Entries) {
    while !entries.unfilled.is_empty() {
        std::mem::take(&mut entries.unfilled).into_iter().for_each(|(node, entry)| fill(entries, node, entry));
    }
}

fn fill(entries: &mut Entries, id: MetaId, entry: EntryId) {
    let (node, tag) = (&entries.module.metadata[id], entries.unit.get(entry).tag());
    if tag == DW_TAG_lexical_block {
        return;
    }
    let declaration = node.node("declaration").filter(|_| tag == DW_TAG_subprogram || tag == DW_TAG_variable);
    entries.refer(entry, DW_AT_specification, declaration);
    entries.set_text(entry, DW_AT_name, if declaration.is_none() { node.text("name") } else { "" });
    entries.set_text(entry, DW_AT_linkage_name, node.text("linkageName"));
    entries.set_place(entry, [DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column], id);
    FLAGS.iter().for_each(|&(flag, name)| entries.set_flag(entry, name, node.has_flag(flag)));
    let access = [
        ("DIFlagPublic", DW_ACCESS_public),
        ("DIFlagProtected", DW_ACCESS_protected),
        ("DIFlagPrivate", DW_ACCESS_private),
    ];
    if let Some(&(_, access)) = access.iter().find(|own| node.has_flag(own.0)) {
        entries.set(entry, DW_AT_accessibility, Value::Accessibility(access));
    }
    if node.number("align") >= 8 {
        entries.set(entry, DW_AT_alignment, Value::Udata(node.number("align") as u64 / 8));
    }
    match &*node.kind {
        "DISubprogram" => subprogram(entries, id, entry),
        "DISubroutineType" => signature(entries, Some(id), entry, true),
        "DIDerivedType" => derived_type(entries, node, entry, tag),
        "DICompositeType" => composite_type(entries, id, entry, tag),
        _ => leaf(entries, node, entry),
    }
    entries.listed(id, "templateParams").for_each(|parameter| _ = entries.copy(entry, parameter));
    for pair in entries.listed(id, "annotations") {
        if let [name, value] = entries.module.metadata[pair].texts()[..] {
            let annotation = entries.unit.add(entry, ANNOTATION);
            entries.set_text(annotation, DW_AT_name, name);
            entries.set_text(annotation, DW_AT_const_value, value);
        }
    }
}

fn set_size(entries: &mut Entries, node: &MetaNode, entry: EntryId) {
    entries.set(entry, DW_AT_byte_size, Value::Udata((node.number("size") as u64).div_ceil(8)));
}

/// A number, or a constant of the IR, of some type.
fn constant(entries: &Entries, value: Option<&Meta>, ty: Option<MetaId>) -> Option<Value> {
    let module = entries.module;
    let chain = std::iter::successors(ty, |&own| module.metadata[own].node("baseType")).take(MAX_NESTING as usize);
    let is_signed = chain.last().is_some_and(|own| module.metadata[own].word("encoding").starts_with("DW_ATE_signed"));
    match *value? {
        Meta::Number(number) if number < 0 => Some(Value::Sdata(number as i64)),
        Meta::Number(number) => u64::try_from(number).ok().map(Value::Udata),
        Meta::Constant(id) => match (&module.constants[id].kind, &module.types[module.constants[id].ty]) {
            (ConstKind::Bits(_) | ConstKind::Zero, &ir::Type::Int(bits @ 1..=64)) if is_signed => {
                Some(Value::Sdata((module.integer(ir::Value::Const(id))? << (64 - bits)) as i64 >> (64 - bits)))
            }
            _ => module.integer(ir::Value::Const(id)).map(Value::Udata),
        },
        _ => None,
    }
}

fn set_constant(entries: &mut Entries, entry: EntryId, name: DwAt, value: Option<&Meta>, ty: Option<MetaId>) {
    match value {
        Some(&Meta::Node(variable)) => entries.refer(entry, name, Some(variable)),
        _ => constant(entries, value, ty).into_iter().for_each(|value| entries.set(entry, name, value)),
    }
}

/// A node that has no children of its own.
fn leaf(entries: &mut Entries, node: &MetaNode, entry: EntryId) {
    entries.refer(entry, DW_AT_type, node.node("type").or(node.node("baseType")));
    entries.refer(entry, DW_AT_import, node.node("entity"));
    if let Some(encoding) = named(node.word("encoding"), (1..0x13).map(DwAte), DwAte::static_string) {
        entries.set(entry, DW_AT_encoding, Value::Encoding(encoding));
        set_size(entries, node, entry);
    }
    for (field, name) in [("count", DW_AT_count), ("lowerBound", DW_AT_lower_bound), ("upperBound", DW_AT_upper_bound)]
    {
        // An array of unknown length has the count -1.
        let bound = node.field(field).filter(|own| field != "count" || !matches!(own, Meta::Number(..0)));
        set_constant(entries, entry, name, bound, None);
    }
    match node.field("value") {
        Some(&Meta::Node(pack)) => entries.module.metadata[pack].nodes().for_each(|own| _ = entries.copy(entry, own)),
        value => set_constant(entries, entry, DW_AT_const_value, value, node.node("type")),
    }
    entries.set_flag(entry, DW_AT_export_symbols, node.word("exportSymbols") == "true");
    entries.set_flag(entry, DW_AT_external, node.word("isLocal") == "false");
    entries.set_flag(entry, DW_AT_declaration, node.word("isDefinition") == "false");
}

fn derived_type(entries: &mut Entries, node: &MetaNode, entry: EntryId, tag: DwTag) {
    let (base, offset) = (node.node("baseType"), node.number("offset") as u64);
    entries.refer(entry, DW_AT_type, base);
    if node.has_flag("DIFlagStaticMember") {
        [DW_AT_external, DW_AT_declaration].into_iter().for_each(|name| entries.set_flag(entry, name, true));
        set_constant(entries, entry, DW_AT_const_value, node.field("extraData"), base);
    } else if node.has_flag("DIFlagBitField") {
        entries.set(entry, DW_AT_bit_size, Value::Udata(node.number("size") as u64));
        entries.set(entry, DW_AT_data_bit_offset, Value::Udata(offset));
    } else if tag == DW_TAG_inheritance && node.has_flag("DIFlagVirtual") {
        // The offset of a virtual base lies so many bytes before the table that the object points to.
        let mut base = Expression::new();
        [DW_OP_dup, DW_OP_deref].into_iter().for_each(|op| base.op(op));
        base.op_constu(offset);
        [DW_OP_minus, DW_OP_deref, DW_OP_plus].into_iter().for_each(|op| base.op(op));
        entries.set(entry, DW_AT_data_member_location, Value::Exprloc(base));
        entries.set(entry, DW_AT_virtuality, Value::Virtuality(DW_VIRTUALITY_virtual));
    } else if tag == DW_TAG_member || tag == DW_TAG_inheritance {
        let mut sum = Expression::new();
        sum.op_plus_uconst(offset / 8);
        let location = if entries.unit.version() == 2 { Value::Exprloc(sum) } else { Value::Udata(offset / 8) };
        entries.set(entry, DW_AT_data_member_location, location);
    } else if tag == DW_TAG_ptr_to_member_type {
        entries.refer(entry, DW_AT_containing_type, node.node("extraData"));
    }
}

fn composite_type(entries: &mut Entries, id: MetaId, entry: EntryId, tag: DwTag) {
    let node = &entries.module.metadata[id];
    entries.refer(entry, DW_AT_type, node.node("baseType"));
    entries.refer(entry, DW_AT_containing_type, node.node("vtableHolder"));
    if !node.has_flag("DIFlagFwdDecl") && ![DW_TAG_array_type, DW_TAG_variant_part].contains(&tag) {
        set_size(entries, node, entry);
    }
    let passing =
        [("DIFlagTypePassByValue", DW_CC_pass_by_value), ("DIFlagTypePassByReference", DW_CC_pass_by_reference)];
    if let Some(&(_, how)) = passing.iter().find(|own| node.has_flag(own.0)) {
        entries.set(entry, DW_AT_calling_convention, Value::CallingConvention(how));
    }
    let discriminator = node.node("discriminator");
    if let Some(member) = discriminator.and_then(|own| entries.copy(entry, own)) {
        entries.set(entry, DW_AT_discr, Value::UnitRef(member));
    }
    for element in entries.listed(id, "elements") {
        let own = &entries.module.metadata[element];
        if tag == DW_TAG_variant_part && *own.kind == *"DIDerivedType" {
            let variant = entries.unit.add(entry, DW_TAG_variant);
            let ty = discriminator.and_then(|own| entries.module.metadata[own].node("baseType"));
            set_constant(entries, variant, DW_AT_discr_value, own.field("extraData"), ty);
            entries.member(variant, element);
        } else if matches!(&*own.kind, "DISubrange" | "DIEnumerator") {
            entries.copy(entry, element);
        } else {
            entries.member(entry, element);
        }
    }
}

/// A definition has its parameters as variables.
fn signature(entries: &mut Entries, ty: Option<MetaId>, entry: EntryId, has_parameters: bool) {
    let module = entries.module;
    let list = ty.and_then(|ty| module.metadata[ty].node("types"));
    let types = list.into_iter().flat_map(|list| module.metadata[list].items());
    for (index, ty) in types.map(|item| if let Meta::Node(id) = item { Some(*id) } else { None }).enumerate() {
        match ty {
            _ if index == 0 => entries.refer(entry, DW_AT_type, ty),
            None => _ = entries.unit.add(entry, DW_TAG_unspecified_parameters),
            Some(ty) if has_parameters => {
                let parameter = entries.unit.add(entry, DW_TAG_formal_parameter);
                entries.refer(parameter, DW_AT_type, Some(ty));
                entries.set_flag(parameter, DW_AT_artificial, module.metadata[ty].has_flag("DIFlagArtificial"));
            }
            Some(_) => {}
        }
    }
    let is_type = entries.unit.get(entry).tag() == DW_TAG_subroutine_type;
    let has_no_prototype = list.is_some_and(|list| matches!(module.metadata[list].fields[..], [_, (_, Meta::Null)]));
    entries.set_flag(entry, DW_AT_prototyped, is_type && !has_no_prototype);
}

fn subprogram(entries: &mut Entries, id: MetaId, entry: EntryId) {
    let node = &entries.module.metadata[id];
    let is_definition = node.has_flag("DISPFlagDefinition") || node.word("isDefinition") == "true";
    signature(entries, node.node("type"), entry, !is_definition);
    entries.set_flag(entry, DW_AT_declaration, !is_definition);
    entries.set_flag(entry, DW_AT_external, !node.has_flag("DISPFlagLocalToUnit") && node.word("isLocal") != "true");
    if is_definition && entries.unit.get(entry).get(DW_AT_low_pc).is_none() {
        entries.set(entry, DW_AT_inline, Value::Inline(DW_INL_inlined));
    }
    let kinds = [("DISPFlagVirtual", DW_VIRTUALITY_virtual), ("DISPFlagPureVirtual", DW_VIRTUALITY_pure_virtual)];
    if let Some(&(_, kind)) = kinds.iter().find(|own| node.has_flag(own.0)) {
        let mut index = Expression::new();
        index.op_constu(node.number("virtualIndex") as u64);
        entries.set(entry, DW_AT_virtuality, Value::Virtuality(kind));
        entries.set(entry, DW_AT_vtable_elem_location, Value::Exprloc(index));
        entries.refer(entry, DW_AT_containing_type, node.node("containingType"));
    }
}
