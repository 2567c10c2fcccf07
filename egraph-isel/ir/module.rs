//! Modules, their global values and their constants.

use num_bigint::BigUint;

use super::function::{Attributes, Function, Inst, Opcode, Signature, Traits, Value};
use super::intrinsic::Intrinsic;
use super::metadata::{Attachment, Attachments, Meta, MetaId, MetaNode};
use super::request::Request;
use super::types::{ConstId, TypeId, Types};
use crate::support::{BlockId, MAX_NESTING, Set, SourceLine, index_type};

index_type!(GlobalId);
#[derive(Default)]
pub struct Module {
    pub source_name: Option<String>,
    /// With its offset in the source.
    pub triple: Option<(String, u32)>,
    pub data_layout: Option<(String, u32)>,
    /// Each attribute, keyword and kind of metadata, at its first mention.
    pub requests: Vec<Request>,
    pub types: Types,
    /// In the order of their first mention.
    pub globals: Vec<Global>,
    pub constants: Vec<Constant>,
    pub metadata: Vec<MetaNode>,
    pub named_metadata: Vec<(String, MetaId)>,
    /// The lines of `module asm`, each with its offset in the source.
    pub assembly: Vec<(String, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Local, and absent from the symbol table.
    Private,
    Internal,
    Weak,
    Common,
    /// A declaration whose address may be null.
    ExternWeak,
    /// A body for optimisers only.
    AvailableExternally,
    Appending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How a thread-local variable is found, from the most general way to the quickest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadModel {
    Dynamic,
    InitialExec,
    LocalExec,
}

#[derive(Default)]
pub struct Global {
    pub name: String,
    pub kind: GlobalKind,
    /// The type of the variable's contents, or the function's type.
    pub value_type: TypeId,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub unnamed_address: bool,
    pub thread_local: Option<ThreadModel>,
    pub address_space: u32,
    pub align: Option<u64>,
    pub section: Option<String>,
    /// The group that the linker keeps one copy of.
    pub comdat: Option<String>,
    /// The linker keeps every copy of that group, but each only whole.
    pub keeps_duplicates: bool,
    /// The address may need more bits than the module's code model gives it.
    pub is_far: bool,
    /// Something outside the program may change it before the program starts.
    pub is_externally_initialised: bool,
    /// It stands for a thread-local variable, which the runtime finds by it.
    pub emulates_thread_local: bool,
    /// It is an alias of a resolver, and stands for the function that the resolver returns to the loader.
    pub is_ifunc: bool,
    /// Holds a variable's attributes.
    pub signature: Signature,
    pub intrinsic: Option<Intrinsic>,
    pub attachments: Attachments,
    pub offset: u32,
}

#[derive(Default)]
pub enum GlobalKind {
    /// Mentioned, but not yet read.
    #[default]
    Unknown,
    Variable {
        initialiser: Option<ConstId>,
        constant: bool,
    },
    Function(Box<Function>),
    Alias(ConstId),
}

impl Global {
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn attributes(&self) -> &Attributes {
        &self.function().map_or(&self.signature, |function| &function.signature).attributes
    }

    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// Whether this module's object file defines it.
    pub fn is_defined(&self) -> bool {
        self.linkage != Linkage::AvailableExternally
            && match &self.kind {
                GlobalKind::Variable { initialiser, .. } => initialiser.is_some(),
                GlobalKind::Function(function) => !function.blocks.is_empty(),
                GlobalKind::Alias(_) => true,
                GlobalKind::Unknown => false,
            }
    }

    /// Whether its address is fixed when the program or library is linked.
    pub fn binds_locally(&self) -> bool {
        self.linkage != Linkage::ExternWeak
            && (self.dso_local || self.is_local() || self.visibility != Visibility::Default)
    }
}

pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstKind,
}

pub enum ConstKind {
    /// The bits of an integer or a float.
    Bits(BigUint),
    /// `zeroinitializer` or `null`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Bytes(Vec<u8>),
    Aggregate(Vec<ConstId>),
    Global(GlobalId),
    BlockAddress(GlobalId, BlockId),
    Expression(Box<Inst>),
    Assembly(Box<InlineAssembly>),
    /// A `metadata` argument of an intrinsic.
    Metadata(Meta),
}

pub struct InlineAssembly {
    pub template: String,
    pub constraints: String,
    pub has_effects: bool,
}

impl Module {
    pub fn constant(&self, value: Value) -> Option<&ConstKind> {
        if let Value::Const(id) = value { Some(&self.constants[id].kind) } else { None }
    }

    /// The value of a constant integer that fits 64 bits, zero-extended.
    pub fn integer(&self, value: Value) -> Option<u64> {
        match self.constant(value)? {
            ConstKind::Bits(bits) => bits.try_into().ok(),
            ConstKind::Zero => Some(0),
            _ => None,
        }
    }

    /// The field that an index of `getelementptr` picks; in a vector of indices, every lane picks the same.
    pub fn field_index(&self, index: Value) -> Option<u64> {
        match self.constant(index)? {
            ConstKind::Aggregate(lanes) => self.integer(Value::Const(*lanes.first()?)),
            _ => self.integer(index),
        }
    }

    pub fn global(&self, value: Value) -> Option<GlobalId> {
        if let ConstKind::Global(id) = self.constant(value)? { Some(*id) } else { None }
    }

    /// The globals in an array of constants. `None` stands for any other constant.
    pub fn listed_globals(&self, list: ConstId) -> Vec<Option<GlobalId>> {
        let ConstKind::Aggregate(members) = &self.constants[list].kind else { return Vec::new() };
        members.iter().map(|&member| self.global(Value::Const(member))).collect()
    }

    /// Whether a function's code names a global that passes `test`.
    pub fn mentions(&self, function: &Function, test: &dyn Fn(&Global) -> bool) -> bool {
        let insts = function.blocks.iter().flat_map(|block| &block.insts);
        let mut pending: Vec<Value> = insts.flat_map(|inst| inst.operands.clone()).collect();
        while let Some(value) = pending.pop() {
            match self.constant(value) {
                Some(&ConstKind::Global(id)) if test(&self.globals[id]) => return true,
                Some(ConstKind::Expression(inst)) => pending.extend(&inst.operands),
                Some(ConstKind::Aggregate(members)) => pending.extend(members.iter().copied().map(Value::Const)),
                _ => {}
            }
        }
        false
    }

    /// The traits of a call, with those of the function that it calls.
    pub fn call_traits(&self, inst: &Inst) -> Traits {
        let Opcode::Call(_, signature) = &inst.opcode else { return Traits::empty() };
        let callee = self.global(inst.operands[0]).and_then(|id| self.globals[id].function());
        signature.attributes.traits | callee.map_or(Traits::empty(), |callee| callee.signature.attributes.traits)
    }

    /// A function with several indirect branches numbers its labels, and each branch becomes a switch: a label with
    /// an address can hold the register moves of only one edge.
    pub fn label_number(&self, function: GlobalId, block: BlockId) -> Option<u64> {
        self.globals[function].function().filter(|function| function.numbers_labels).map(|_| block.0.into())
    }

    /// The ids of all globals, in the order in which the source defines them.
    pub fn source_order(&self) -> Vec<GlobalId> {
        let mut ids: Vec<GlobalId> = (0..self.globals.len()).map(GlobalId::new).collect();
        ids.sort_by_key(|&id| self.globals[id].offset);
        ids
    }

    /// The nodes of the tuple in a field; a `null` is `None`.
    pub fn list(&self, node: &MetaNode, field: &str) -> impl Iterator<Item = Option<MetaId>> + use<'_> {
        let items = node.node(field).into_iter().flat_map(|tuple| self.metadata[tuple].items());
        items.map(|item| if let Meta::Node(id) = item { Some(*id) } else { None })
    }

    /// Where a `!DILocation` or a subprogram stands in the program's own source.
    pub fn source_line(&self, location: MetaId) -> Option<SourceLine> {
        let node = &self.metadata[location];
        let scopes = std::iter::successors(Some(node), |scope| Some(&self.metadata[scope.node("scope")?]));
        let file = self.file_path(scopes.take(MAX_NESTING as usize).find_map(|scope| scope.node("file"))?);
        Some(SourceLine { file, line: node.number("line") as u32, column: node.number("column") as u32 })
            .filter(|place| place.line > 0)
    }

    pub fn file_path(&self, file: MetaId) -> String {
        let file = &self.metadata[file];
        std::path::Path::new(file.text("directory")).join(file.text("filename")).display().to_string()
    }

    /// The nodes that a named list holds.
    pub fn named(&self, name: &str) -> impl Iterator<Item = MetaId> {
        let lists = self.named_metadata.iter().filter(move |named| named.0 == name);
        let items = lists.flat_map(|named| self.metadata[named.1].items());
        items.filter_map(|item| if let Meta::Node(id) = item { Some(*id) } else { None })
    }

    /// Those that ask for debug information.
    pub fn compile_units(&self) -> impl Iterator<Item = MetaId> {
        self.named("llvm.dbg.cu").filter(|&unit| self.metadata[unit].word("emissionKind") != "NoDebug")
    }

    /// The entries of `!llvm.module.flags`, each with its offset in the source.
    pub fn flags(&self) -> impl Iterator<Item = (&str, &Meta, u32)> {
        self.named("llvm.module.flags").map(|flag| &self.metadata[flag]).filter_map(|flag| match &flag.fields[..] {
            [_, (_, Meta::Text(key)), (_, value)] => Some((&**key, value, flag.offset)),
            _ => None,
        })
    }

    pub fn flag(&self, name: &str) -> Option<&Meta> {
        self.flags().find(|flag| flag.0 == name).map(|flag| flag.1)
    }

    pub fn number(&self, item: &Meta) -> Option<u64> {
        if let Meta::Constant(id) = *item { self.integer(Value::Const(id)) } else { None }
    }

    pub fn add_constant(&mut self, ty: TypeId, kind: ConstKind) -> ConstId {
        self.constants.push(Constant { ty, kind });
        ConstId::new(self.constants.len() - 1)
    }

    /// Where the program's own source has the instruction at an offset of a function, or else the global.
    pub fn origin(&self, global: &Global, offset: Option<u32>) -> Option<SourceLine> {
        let inst = global.function().zip(offset).and_then(|(function, offset)| function.inst_at(offset));
        let place = |attachments: &Attachments| {
            let node = attachments.get(Attachment::Debug)?;
            self.source_line(self.metadata[node].node("var").unwrap_or(node))
        };
        inst.and_then(|inst| place(&inst.attachments)).or_else(|| place(&global.attachments))
    }

    /// What sets a function's section apart from `.text`, so that a linker can gather the hot and the cold.
    pub fn section_prefix(&self, global: &Global) -> Option<&str> {
        let stated = global.attachments.get(Attachment::SectionPrefix);
        match global.attributes().traits {
            traits if traits.contains(Traits::HOT) => Some("hot"),
            traits if traits.contains(Traits::COLD) => Some("unlikely"),
            _ => stated.and_then(|node| self.metadata[node].texts().get(1).copied()),
        }
    }

    /// The globals that `llvm.used` lists.
    pub fn retained(&self) -> Set<GlobalId> {
        match self.globals.iter().find(|global| global.name == "llvm.used").map(|global| &global.kind) {
            Some(&GlobalKind::Variable { initialiser: Some(list), .. }) => {
                self.listed_globals(list).into_iter().flatten().collect()
            }
            _ => Set::default(),
        }
    }
}

impl Function {
    pub fn type_of(&self, value: Value, module: &Module) -> TypeId {
        match value {
            Value::Local(id) => self.locals[id],
            Value::Const(id) => module.constants[id].ty,
        }
    }
}
