//! Adds instructions to a function that has been read.

use crate::ir::{
    Access, ConstKind, Function, Global, GlobalId, GlobalKind, Inst, Intrinsic, LocalId, Module, Opcode, Signature,
    Traits, Type, TypeId, Types, Value,
};
use crate::support::Map;

pub struct Expander<'m> {
    pub module: &'m mut Module,
    /// It is out of the module meanwhile.
    pub function: Function,
    /// The block so far.
    pub insts: Vec<Inst>,
    pub offset: u32,
    pub has_changed: bool,
    /// What goes to the start of the function.
    pub at_entry: Vec<Inst>,
    /// Filled when it is first needed.
    by_name: Map<String, GlobalId>,
}

impl<'m> Expander<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        let (function, insts, offset, has_changed, at_entry, by_name) = Default::default();
        Self { module, function, insts, offset, has_changed, at_entry, by_name }
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.function.type_of(value, self.module)
    }

    pub fn int_type(&mut self, bits: u32) -> TypeId {
        self.module.types.intern(Type::Int(bits))
    }

    pub fn constant(&mut self, ty: TypeId, kind: ConstKind) -> Value {
        Value::Const(self.module.add_constant(ty, kind))
    }

    pub fn int(&mut self, bits: u32, value: u64) -> Value {
        let ty = self.int_type(bits);
        self.constant(ty, ConstKind::Bits(value.into()))
    }

    pub fn emit(&mut self, opcode: Opcode, ty: TypeId, operands: &[Value]) -> Value {
        let local = LocalId::new(self.function.locals.len());
        self.function.locals.push(ty);
        let result = (ty != Types::VOID).then_some(local);
        self.insts.push(Inst { ty, result, operands: operands.into(), ..Inst::new(opcode, self.offset) });
        self.has_changed = true;
        Value::Local(local)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(Opcode::Select, self.type_of(then), &[condition, then, otherwise])
    }

    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        let (ty, index) = (self.module.types.lane(self.type_of(vector)), self.int(32, index.into()));
        self.emit(Opcode::ExtractElement, ty, &[vector, index])
    }

    pub fn load(&mut self, ty: TypeId, address: Value) -> Value {
        self.emit(Opcode::Load(Access { align: None, ordering: None }), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value) {
        self.emit(Opcode::Store(Access { align: None, ordering: None }), Types::VOID, &[value, address]);
    }

    /// A variable in the function's frame.
    pub fn temporary(&mut self, element: TypeId) -> Value {
        let address = self.emit(Opcode::Alloca { element, align: None }, Types::POINTER, &[]);
        self.at_entry.extend(self.insts.pop());
        address
    }

    /// The global of that name, which `new` makes if there is none.
    pub fn global(&mut self, name: &str, new: impl FnOnce(&mut Self) -> Global) -> Value {
        if self.by_name.is_empty() {
            self.by_name.extend(self.module.globals.iter().zip(0..).map(|(own, id)| (own.name.clone(), GlobalId(id))));
        }
        let id = self.by_name.get(name).copied().unwrap_or_else(|| {
            let global =
                Global { name: name.into(), offset: self.offset, intrinsic: Intrinsic::named(name), ..new(self) };
            self.module.globals.push(global);
            self.by_name.insert(name.into(), GlobalId::new(self.module.globals.len() - 1));
            GlobalId::new(self.module.globals.len() - 1)
        });
        self.constant(Types::POINTER, ConstKind::Global(id))
    }

    pub fn function_type(&mut self, result: TypeId, arguments: &[Value]) -> TypeId {
        let params = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        self.module.types.intern(Type::Function { result, params, variadic: false })
    }

    /// Calls an intrinsic, whose name needs no types, or a routine that throws nothing.
    pub fn call(&mut self, name: &str, result: TypeId, arguments: &[Value]) -> Value {
        let value_type = self.function_type(result, arguments);
        let mut signature = Signature { params: vec![Default::default(); arguments.len()], ..Signature::default() };
        signature.attributes.traits = Traits::NO_UNWIND;
        let declaration = Function { signature: signature.clone(), ..Function::default() };
        let callee = self.global(name, |_| Global {
            kind: GlobalKind::Function(declaration.into()),
            value_type,
            ..Global::default()
        });
        self.emit(Opcode::Call(value_type, signature.into()), result, &[&[callee], arguments].concat())
    }

    /// Makes the instructions from `start` on take the place of a call.
    pub fn stand_for(&mut self, call: &Inst, start: usize) {
        self.insts[start..].iter_mut().for_each(|inst| inst.attachments = call.attachments.clone());
        if let (Some(last), Some(_)) = (self.insts[start..].last_mut(), call.result) {
            (last.result, last.ty) = (call.result, call.ty);
        }
    }

    pub fn finish_entry(&mut self) {
        let entry = &mut self.function.blocks[0].insts;
        let offset = entry[0].offset;
        entry.splice(..0, self.at_entry.drain(..).map(|inst| Inst { offset, ..inst }));
    }
}
