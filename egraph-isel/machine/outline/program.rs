//! The functions and routines that the outliner works on, as one list of items.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use fxhash::FxBuildHasher;
use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::code::{Row, Source};
use crate::ir::GlobalId;
use crate::machine::prelude::*;
use crate::scalar::{Symbol, SymbolId};
use crate::support::index_type;
use crate::target::Outlining;

index_type!(ShapeId);
index_type!(BodyId);
index_type!(Label);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pure,
    Load,
    Store,
    /// It goes on to the next instruction, and nothing moves across it.
    Effect,
    Call,
    Branch,
    /// To a label, always.
    Jump,
    /// It leaves the function, or jumps through a register.
    Exit,
    /// No instruction, but what follows the last of a body.
    End,
}

/// What equal instructions have in common.
pub struct Shape {
    /// Without its place in the source and its label. Its symbol is one of the program's.
    pub inst: Rc<Inst>,
    pub kind: Kind,
    pub bytes: i32,
    pub reads: BitSet,
    pub writes: BitSet,
    /// The units among the program's temporaries, in the order of the operands.
    pub temporaries_read: SmallVec<[u8; 8]>,
    pub temporaries_written: SmallVec<[u8; 8]>,
    /// It builds the frame or takes it down, so it cannot run in a routine that is called.
    pub takes_frame: bool,
    /// Equal for those that differ only in the names of temporaries. One that must stay has none.
    pub token: Option<u32>,
    /// The routine that it calls.
    pub callee: Option<BodyId>,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub shape: ShapeId,
    pub body: BodyId,
    pub source: Source,
    pub label: Option<Label>,
    pub target: Option<Label>,
    /// The units that are live after it. For a call or an exit, also those that are live before it.
    pub live: BitSet,
    /// The frame before it, as an index into the program's rows.
    pub row: u32,
    /// A call in its place would lose the return address.
    pub needs_link: bool,
    /// It depends on where the stack pointer is.
    pub uses_stack: bool,
    pub is_pinned: bool,
}

pub enum Role {
    Function {
        /// By the function's own numbers.
        labels: Vec<Option<Label>>,
        /// In a leaf function: a register that it never uses, and which can keep the return address.
        holder: Option<Register>,
        /// The moves that this takes, until it has paid for them.
        unpaid_moves: i32,
    },
    Routine {
        /// The call or the jump that enters it.
        entry: ShapeId,
        /// The function whose labels it branches to, and which it therefore follows.
        owner: Option<BodyId>,
        /// Another routine ends by entering it, and so can fall into it.
        is_followed_to: bool,
    },
}

pub struct Body {
    /// With the end.
    pub items: Range<usize>,
    pub role: Role,
    /// The first function that it runs for, and what any of them asks.
    pub user: GlobalId,
    pub unwinds: bool,
    pub has_ordered_accesses: bool,
}

/// What the functions that share routines have in common.
pub struct Setting<'a> {
    pub machine: &'a dyn Machine,
    /// For the routines of several functions, and for those that follow their only user.
    pub shared: &'a Outlining,
    pub private: &'a Outlining,
    /// Whether no other section may refer to a symbol.
    pub is_confined: &'a dyn Fn(&Symbol) -> bool,
}

pub struct Program<'a> {
    pub setting: &'a Setting<'a>,
    pub items: Vec<Item>,
    pub bodies: Vec<Body>,
    pub shapes: Vec<Shape>,
    pub symbols: IndexSet<Symbol, FxBuildHasher>,
    pub rows: IndexSet<Arc<Row>, FxBuildHasher>,
    /// How many branches go to each label, at most.
    pub label_uses: Vec<u32>,
    /// The units that a routine may have other names for than its user.
    pub temporaries: BitSet,
    pub ret: ShapeId,
    pub end: ShapeId,
    shape_of: Map<Rc<Inst>, ShapeId>,
    token_of: Map<Inst, u32>,
}

impl<'a> Program<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        let (registers, conventions) = (&setting.machine.isa().registers, setting.machine.conventions());
        let allocated: BitSet = conventions.order.iter().flatten().map(|&own| registers.units(own)).collect();
        let temporaries = (allocated & conventions.clobbered).without(registers.units(setting.shared.link));
        let (items, bodies, shapes, symbols, rows, label_uses, shape_of, token_of, ret, end) = Default::default();
        let mut program = Self {
            setting,
            items,
            bodies,
            shapes,
            symbols,
            rows,
            label_uses,
            temporaries,
            ret,
            end,
            shape_of,
            token_of,
        };
        program.rows.insert(Row::at_entry(conventions.stack_pointer));
        program.ret = program.shape(Inst::new(setting.shared.ret, []));
        program.end = program.shape(Inst::pseudo(Opcode::Jump));
        program
    }

    pub fn shape_at(&self, index: usize) -> &Shape {
        &self.shapes[self.items[index].shape]
    }

    pub fn is_plain_return(&self, index: usize) -> bool {
        let inst = &self.shape_at(index).inst;
        inst.is(self.setting.shared.ret) && inst.flags.guard.is_none()
    }

    /// Whether a return follows an item and takes the return address that the item has, so that a jump can do both.
    pub fn precedes_return(&self, index: usize) -> bool {
        self.is_plain_return(index + 1) && (self.items[index].needs_link || self.is_called(self.items[index].body))
    }

    /// Whether it is a routine that returns to its user.
    pub fn is_called(&self, body: BodyId) -> bool {
        matches!(self.bodies[body].role, Role::Routine { entry, .. } if self.shapes[entry].kind == Kind::Call)
    }

    /// The jump of the same reach as a call.
    pub fn jump_for(&self, index: usize) -> Option<InstId> {
        let call = &self.shape_at(index).inst;
        self.setting.shared.tail_forms.iter().find(|pair| call.is(pair.0)).map(|pair| pair.1)
    }

    pub fn new_label(&mut self, uses: u32) -> Label {
        self.label_uses.push(uses);
        Label::new(self.label_uses.len() - 1)
    }

    /// How a routine is entered.
    pub fn way_into(&self, owner: Option<BodyId>) -> &'a Outlining {
        if owner.is_some() { self.setting.private } else { self.setting.shared }
    }

    /// The function that a routine must follow.
    pub fn owner(&self, body: BodyId) -> Option<BodyId> {
        if let Role::Routine { owner, .. } = self.bodies[body].role { owner } else { None }
    }

    pub fn symbol(&mut self, symbol: &Symbol) -> SymbolId {
        SymbolId::new(self.symbols.get_index_of(symbol).unwrap_or_else(|| self.symbols.insert_full(symbol.clone()).0))
    }

    /// The call of a routine, or the jump to it.
    pub fn entry(&mut self, routine: BodyId, opcode: InstId) -> ShapeId {
        let shape = self.shape(Inst::new(opcode, [Operand::Immediate(routine.0.into())]));
        self.shapes[shape].callee = Some(routine);
        shape
    }

    pub fn shape(&mut self, inst: Inst) -> ShapeId {
        if let Some(&known) = self.shape_of.get(&inst) {
            return known;
        }
        let (machine, isa) = (self.setting.machine, self.setting.machine.isa());
        let reads = machine.reads(&inst) | inst.own_reads(isa);
        let writes = machine.writes(&inst) | inst.own_writes(isa);
        let scratch: BitSet = machine.conventions().scratch.iter().map(|&own| isa.registers.units(own)).collect();
        let kind = match inst.effect(isa) {
            _ if inst.record(isa).is_none() => Kind::End,
            Some(Op::Call) => Kind::Call,
            Some(Op::Return | Op::TailCall | Op::Jump) if inst.flags.guard.is_none() => Kind::Exit,
            Some(Op::Branch) if machine.conventions().jumps.iter().any(|&jump| inst.is(jump)) => Kind::Jump,
            Some(Op::Branch) => Kind::Branch,
            // Pseudo-instructions use the scratch registers without naming them.
            _ if inst.unwind.is_some() || inst.flags.guard.is_some() || (reads | writes).intersects(scratch) => {
                Kind::Effect
            }
            None => Kind::Pure,
            Some(Op::Load) => Kind::Load,
            Some(Op::Store) => Kind::Store,
            Some(_) => Kind::Effect,
        };
        let token = (kind != Kind::End && !self.must_stay(&inst)).then(|| self.token(&inst));
        let bytes = machine.likely_size(&inst, self.setting.shared.features) as i32;
        let id = ShapeId::new(self.shapes.len());
        let inst = Rc::new(inst);
        self.shape_of.insert(inst.clone(), id);
        let units = |operands: &[Operand], unnamed: Option<BitSet>| {
            let named = operands.iter().filter_map(|operand| Some(isa.registers.units(operand.as_register()?)));
            named.chain(unnamed).flat_map(|units| (units & self.temporaries).iter()).map(|unit| unit as u8).collect()
        };
        let temporaries_read = units(inst.sources(isa), inst.record(isa).map(|record| record.reads));
        let temporaries_written = units(inst.result(isa).as_slice(), inst.record(isa).map(|record| record.writes));
        let touches_link = (reads | writes).intersects(isa.registers.units(self.setting.shared.link));
        let takes_frame = inst.changes_frame() || touches_link && !matches!(kind, Kind::Call | Kind::Exit);
        let callee = None;
        self.shapes.push(Shape {
            inst,
            kind,
            bytes,
            reads,
            writes,
            temporaries_read,
            temporaries_written,
            takes_frame,
            token,
            callee,
        });
        id
    }

    fn must_stay(&self, inst: &Inst) -> bool {
        // Each function numbers its own tables and constants.
        let is_own = |operand: &Operand| {
            let Operand::Symbol(id, _) = *operand else { return false };
            let symbol = &self.symbols[id.index()];
            matches!(symbol, Symbol::Table(_) | Symbol::TableBase(_) | Symbol::Pool(_) | Symbol::Label(..))
                || (self.setting.is_confined)(symbol)
        };
        inst.operands.iter().any(is_own)
            || inst.flags.guard.is_some()
            || inst.flags.is_hot
            || inst.landing().is_some()
            || matches!(inst.effect(self.setting.machine.isa()), Some(Op::Jump | Op::SetStackPointer))
    }

    fn token(&mut self, inst: &Inst) -> u32 {
        let registers = &self.setting.machine.isa().registers;
        let mut key = Inst { fixed: None, address: None, ..inst.clone() };
        (key.flags.is_likely, key.flags.yields_number) = (false, false);
        for operand in &mut key.operands {
            if operand.as_register().is_some_and(|own| self.temporaries.includes(registers.units(own))) {
                *operand = Operand::Virtual(Virtual::default());
            }
        }
        let next = self.token_of.len() as u32;
        *self.token_of.entry(key).or_insert(next)
    }
}
