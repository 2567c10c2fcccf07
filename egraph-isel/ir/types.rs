//! Types, interned so that equal types have equal ids.

use crate::support::{Map, index_type};

index_type!(TypeId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
    Quad,
}

impl FloatKind {
    pub const NAMES: [(&str, Self); 5] = [
        ("half", Self::Half),
        ("bfloat", Self::BFloat),
        ("float", Self::Single),
        ("double", Self::Double),
        ("fp128", Self::Quad),
    ];

    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::Quad => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Metadata,
    Int(u32),
    Float(FloatKind),
    /// A pointer into an address space.
    Pointer(u32),
    Vector(u32, TypeId),
    Array(u64, TypeId),
    Struct {
        fields: Box<[TypeId]>,
        packed: bool,
    },
    /// A named struct that has no body, or none yet.
    Opaque,
    Function {
        result: TypeId,
        params: Box<[TypeId]>,
        variadic: bool,
    },
}

pub struct Types {
    types: Vec<Type>,
    interned: Map<Type, TypeId>,
    names: Map<TypeId, String>,
    has_vectors: bool,
}

impl Default for Types {
    fn default() -> Self {
        Self::new()
    }
}

impl Types {
    pub const VOID: TypeId = TypeId(0);
    pub const BOOL: TypeId = TypeId(1);
    pub const POINTER: TypeId = TypeId(2);
    pub const FLOAT: TypeId = TypeId(3);
    pub const DOUBLE: TypeId = TypeId(4);
    pub const HALF: TypeId = TypeId(5);

    pub fn new() -> Self {
        let mut types = Self { types: Vec::new(), interned: Map::default(), names: Map::default(), has_vectors: false };
        let floats = [FloatKind::Single, FloatKind::Double, FloatKind::Half].map(Type::Float);
        for ty in [Type::Void, Type::Int(1), Type::Pointer(0)].into_iter().chain(floats) {
            types.intern(ty);
        }
        types
    }

    pub fn intern(&mut self, ty: Type) -> TypeId {
        *self.interned.entry(ty).or_insert_with_key(|ty| {
            self.has_vectors |= matches!(ty, Type::Vector(..));
            self.types.push(ty.clone());
            TypeId::new(self.types.len() - 1)
        })
    }

    /// Adds a named struct, which differs from every other type.
    pub fn declare(&mut self, name: String) -> TypeId {
        let id = TypeId::new(self.types.len());
        self.types.push(Type::Opaque);
        self.names.insert(id, name);
        id
    }

    pub fn define(&mut self, named: TypeId, body: Type) {
        self.types[named] = body;
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = TypeId> + use<> {
        (0..self.types.len()).map(TypeId::new)
    }

    /// The type of one lane of a vector; any other type is its own lane.
    pub fn lane(&self, ty: TypeId) -> TypeId {
        if let Type::Vector(_, lane) = self[ty] { lane } else { ty }
    }

    pub fn has_vectors(&self) -> bool {
        self.has_vectors
    }

    pub fn lanes(&self, ty: TypeId) -> Option<u32> {
        if let Type::Vector(lanes, _) = self[ty] { Some(lanes) } else { None }
    }

    /// The type of an aggregate's `index`th member.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match &self[ty] {
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            &Type::Array(length, element) => (index < length).then_some(element),
            &Type::Vector(lanes, lane) => (index < u64::from(lanes)).then_some(lane),
            _ => None,
        }
    }

    pub fn member_count(&self, ty: TypeId) -> Option<u64> {
        match &self[ty] {
            Type::Struct { fields, .. } => Some(fields.len() as u64),
            &Type::Array(length, _) => Some(length),
            &Type::Vector(lanes, _) => Some(lanes.into()),
            _ => None,
        }
    }

    /// The type as LLVM writes it.
    pub fn show(&self, ty: TypeId) -> String {
        if let Some(name) = self.names.get(&ty) {
            return format!("%{name}");
        }
        let list = |types: &[TypeId]| types.iter().map(|&ty| self.show(ty)).collect::<Vec<_>>().join(", ");
        match &self[ty] {
            Type::Void => "void".into(),
            Type::Metadata => "metadata".into(),
            Type::Opaque => "opaque".into(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(kind) => {
                FloatKind::NAMES.iter().filter(|named| named.1 == *kind).map(|named| named.0).collect()
            }
            Type::Pointer(0) => "ptr".into(),
            Type::Pointer(space) => format!("ptr addrspace({space})"),
            Type::Vector(lanes, lane) => format!("<{lanes} x {}>", self.show(*lane)),
            Type::Array(length, element) => format!("[{length} x {}]", self.show(*element)),
            Type::Struct { fields, packed: false } => format!("{{ {} }}", list(fields)),
            Type::Struct { fields, packed: true } => format!("<{{ {} }}>", list(fields)),
            Type::Function { result, params, variadic } => {
                format!("{} ({}{})", self.show(*result), list(params), if *variadic { ", ..." } else { "" })
            }
        }
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

index_type!(ConstId);
