//! The table of types and its strings.

use crate::ir::{MetaId, MetaNode, Module};
use crate::support::{Fault, Map, Result, Set, encode_name};

const MAX_MEMBERS: usize = 0xffff;
const KIND_FLAG: u32 = 1 << 31;
/// What a declaration tag has for a member's index when it belongs to the whole.
const WHOLE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Int = 1,
    Pointer,
    Array,
    Struct,
    Union,
    Enum,
    Forward,
    Typedef,
    Volatile,
    Const,
    Restrict,
    Function,
    Prototype,
    Variable,
    DataSection,
    Float,
    DeclarationTag,
    TypeTag,
    Enum64,
}

pub struct Types<'m> {
    module: &'m Module,
    whole: Set<MetaId>,
    /// The words of each type. Its id is its index plus one, since 0 is `void`.
    entries: Vec<Vec<u32>>,
    ids: Map<MetaId, u32>,
    /// Types that have an id but no words yet, which is how cycles end and recursion is avoided.
    unwritten: Vec<(u32, MetaId)>,
    index_type: Option<u32>,
    strings: Vec<u8>,
    offsets: Map<String, u32>,
    too_many_members: bool,
    /// The first number that its field could not hold.
    overflow: Option<Fault>,
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module, whole: Set<MetaId>) -> Self {
        let (entries, ids, unwritten, offsets) = Default::default();
        let (index_type, strings, too_many_members, overflow) = Default::default();
        let mut types =
            Self { module, whole, entries, ids, unwritten, index_type, strings, offsets, too_many_members, overflow };
        types.string("");
        types
    }

    pub fn string(&mut self, text: &str) -> u32 {
        if let Some(&offset) = self.offsets.get(text) {
            return offset;
        }
        let offset = self.strings.len() as u32;
        self.strings.extend(encode_name(text).into_iter().chain([0]));
        self.offsets.insert(text.into(), offset);
        offset
    }

    /// The words of all types, and the strings.
    pub fn finish(mut self) -> Result<(Vec<u32>, Vec<u8>)> {
        while let Some((id, node)) = self.unwritten.pop() {
            self.entries[id as usize - 1] = self.describe(id, node);
        }
        if self.too_many_members {
            let message = format!("BTF cannot describe a type or a section with over {MAX_MEMBERS} members");
            return Err(Fault::nowhere(message));
        }
        self.overflow.map_or(Ok((self.entries.concat(), self.strings)), Err)
    }

    /// The id of a debug type. No type is `void`.
    pub fn of(&mut self, node: Option<MetaId>) -> u32 {
        let metadata = &self.module.metadata;
        let atomic = |&node: &MetaId| {
            if metadata[node].word("tag") == "DW_TAG_atomic_type" { metadata[node].node("baseType") } else { None }
        };
        let Some(node) = std::iter::successors(node, atomic).take(metadata.len()).last() else { return 0 };
        *self.ids.entry(node).or_insert_with(|| {
            self.entries.push(Vec::new());
            self.unwritten.push((self.entries.len() as u32, node));
            self.entries.len() as u32
        })
    }

    pub fn add(&mut self, kind: Kind, name: &str, count: usize, value: u32, rest: Vec<u32>) -> u32 {
        let words = self.words(kind, name, count, value, rest);
        self.entries.push(words);
        self.entries.len() as u32
    }

    pub fn variable(&mut self, name: &str, node: MetaId, linkage: u32) -> u32 {
        let node = &self.module.metadata[node];
        let ty = self.of(node.node("type"));
        let id = self.add(Kind::Variable, name, 0, ty, vec![linkage]);
        self.tag(node, id, WHOLE);
        id
    }

    pub fn function(&mut self, node: MetaId, linkage: u32) -> u32 {
        let (module, node) = (self.module, &self.module.metadata[node]);
        let locals = module.list(node, "retainedNodes").flatten().map(|local| &module.metadata[local]);
        let params: Vec<(u32, &MetaNode)> =
            locals.filter_map(|local| Some(((local.number("arg") as u32).checked_sub(1)?, local))).collect();
        let names = if linkage == EXTERN { &[] } else { &params[..] };
        let prototype = self.prototype(node.node("type").map_or(node, |ty| &module.metadata[ty]), names);
        self.entries.push(prototype);
        let id = self.add(Kind::Function, node.text("name"), linkage as usize, self.entries.len() as u32, Vec::new());
        self.tag(node, id, WHOLE);
        params.into_iter().for_each(|(index, param)| self.tag(param, id, index));
        id
    }

    fn words(&mut self, kind: Kind, name: &str, count: usize, value: u32, rest: Vec<u32>) -> Vec<u32> {
        self.too_many_members |= count > MAX_MEMBERS;
        [vec![self.string(name), (kind as u32) << 24 | count as u32, value], rest].concat()
    }

    /// A number of `node` for a field of so many bits.
    fn fit(&mut self, node: &MetaNode, what: &str, number: u64, bits: u32) -> u32 {
        if number >> bits != 0 && self.overflow.is_none() {
            let message = format!("BTF has {bits} bits for {what}, which cannot hold {number}");
            self.overflow =
                Some(Fault::at(node.offset, message).help("make the type smaller, or compile without `-g`"));
        }
        number as u32
    }

    /// The values of a node's annotations of one kind.
    fn annotations(&self, node: &'m MetaNode, kind: &str) -> Vec<&'m str> {
        let pairs = self.module.list(node, "annotations").flatten().map(|pair| self.module.metadata[pair].texts());
        pairs.filter_map(|pair| if pair.first() == Some(&kind) { pair.get(1).copied() } else { None }).collect()
    }

    fn tag(&mut self, node: &'m MetaNode, owner: u32, member: u32) {
        for value in self.annotations(node, "btf_decl_tag") {
            self.add(Kind::DeclarationTag, value, 0, owner, vec![member]);
        }
    }

    fn describe(&mut self, id: u32, meta: MetaId) -> Vec<u32> {
        let node = &self.module.metadata[meta];
        let (name, bytes) = (node.text("name"), (node.number("size") as u32).div_ceil(8));
        let kind = match (&*node.kind, node.word("tag")) {
            ("DISubroutineType", _) => return self.prototype(node, &[]),
            ("DIBasicType", _) if node.word("encoding") == "DW_ATE_float" => {
                return self.words(Kind::Float, name, 0, bytes, Vec::new());
            }
            ("DIBasicType", _) => {
                let encoding = if node.word("encoding") == "DW_ATE_boolean" { 4 } else { u32::from(is_signed(node)) };
                let bits = self.fit(node, "the width of an integer", node.number("size") as u64, 8);
                return self.words(Kind::Int, name, 0, bytes, vec![encoding << 24 | bits]);
            }
            (_, "DW_TAG_structure_type") => return self.record(Kind::Struct, id, meta),
            (_, "DW_TAG_union_type") => return self.record(Kind::Union, id, meta),
            (_, "DW_TAG_enumeration_type") => return self.enumeration(node, bytes),
            (_, "DW_TAG_array_type") => return self.array(node),
            (_, "DW_TAG_typedef") => Kind::Typedef,
            (_, "DW_TAG_const_type") => Kind::Const,
            (_, "DW_TAG_volatile_type") => Kind::Volatile,
            (_, "DW_TAG_restrict_type") => Kind::Restrict,
            _ => Kind::Pointer,
        };
        let mut base = self.of(node.node("baseType"));
        for tag in self.annotations(node, "btf_type_tag") {
            base = self.add(Kind::TypeTag, tag, 0, base, Vec::new());
        }
        self.tag(node, id, WHOLE);
        self.words(kind, if kind == Kind::Typedef { name } else { "" }, 0, base, Vec::new())
    }

    fn prototype(&mut self, node: &'m MetaNode, names: &[(u32, &MetaNode)]) -> Vec<u32> {
        let mut types = self.module.list(node, "types");
        let result = self.of(types.next().flatten());
        let name = |index| names.iter().find(|named| named.0 == index).map_or("", |named| named.1.text("name"));
        let params: Vec<[u32; 2]> = types.zip(0..).map(|(ty, index)| [self.string(name(index)), self.of(ty)]).collect();
        self.words(Kind::Prototype, "", params.len(), result, params.concat())
    }

    fn record(&mut self, kind: Kind, id: u32, meta: MetaId) -> Vec<u32> {
        let (module, node) = (self.module, &self.module.metadata[meta]);
        if node.word("flags").contains("DIFlagFwdDecl") || !self.whole.contains(&meta) {
            let mut words = self.words(Kind::Forward, node.text("name"), 0, 0, Vec::new());
            words[1] |= if kind == Kind::Union { KIND_FLAG } else { 0 };
            return words;
        }
        let members = module.list(node, "elements").flatten().map(|member| &module.metadata[member]);
        let members: Vec<&MetaNode> = members.filter(|member| member.word("tag") == "DW_TAG_member").collect();
        let is_bit_field = |member: &MetaNode| member.word("flags").contains("DIFlagBitField");
        self.tag(node, id, WHOLE);
        let mut rest = Vec::new();
        let has_bit_fields = members.iter().copied().any(is_bit_field);
        for (member, index) in members.iter().zip(0..) {
            let width = if is_bit_field(member) { member.number("size") as u64 } else { 0 };
            let width = self.fit(member, "the width of a bit-field", width, 8);
            let room = if has_bit_fields { 24 } else { 32 };
            let offset = self.fit(member, "a member's offset in bits", member.number("offset") as u64, room);
            rest.extend([self.string(member.text("name")), self.of(member.node("baseType")), width << 24 | offset]);
            self.tag(member, id, index);
        }
        let bytes = self.fit(node, "the size of a type", node.number("size") as u64 / 8, 32);
        let mut words = self.words(kind, node.text("name"), members.len(), bytes, rest);
        words[1] |= if has_bit_fields { KIND_FLAG } else { 0 };
        words
    }

    fn enumeration(&mut self, node: &'m MetaNode, bytes: u32) -> Vec<u32> {
        let module = self.module;
        let values: Vec<&MetaNode> =
            module.list(node, "elements").flatten().map(|value| &module.metadata[value]).collect();
        let mut rest = Vec::new();
        for value in &values {
            let number = value.number("value");
            rest.extend([self.string(value.text("name")), number as u32]);
            rest.extend((bytes > 4).then_some((number >> 32) as u32));
        }
        let mut words =
            self.words(if bytes > 4 { Kind::Enum64 } else { Kind::Enum }, node.text("name"), values.len(), bytes, rest);
        words[1] |=
            if node.node("baseType").is_some_and(|base| is_signed(&module.metadata[base])) { KIND_FLAG } else { 0 };
        words
    }

    /// BTF has one dimension to an array, so the inner ones become types of their own.
    fn array(&mut self, node: &'m MetaNode) -> Vec<u32> {
        let index = self.index_type.unwrap_or_else(|| self.add(Kind::Int, "__ARRAY_SIZE_TYPE__", 0, 4, vec![32]));
        self.index_type = Some(index);
        let module = self.module;
        let counts = module.list(node, "elements").flatten().map(|range| module.metadata[range].number("count").max(0));
        let counts = Vec::from_iter(counts.map(|count| self.fit(node, "the length of an array", count as u64, 32)));
        let mut element = self.of(node.node("baseType"));
        for &count in counts.iter().skip(1).rev() {
            element = self.add(Kind::Array, "", 0, 0, vec![element, index, count]);
        }
        self.words(Kind::Array, "", 0, 0, vec![element, index, counts.first().copied().unwrap_or(0)])
    }
}

fn is_signed(node: &MetaNode) -> bool {
    node.word("encoding").starts_with("DW_ATE_signed")
}

pub const EXTERN: u32 = 2;
