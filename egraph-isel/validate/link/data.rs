//! Finds each global in the image, and compares its first contents with its initialiser.
//!
//! A private constant may have no symbol. It is found through the data that points to it, or else by its contents.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::image::{Contents, Image};
use crate::ir::{
    ConstId, ConstKind, DefUse, Flags, GlobalId, GlobalKind, Layout, Linkage, Module, Opcode, Type, Value,
};
use crate::support::{Map, Result};
use crate::symbolic::{Term, Terms};
use crate::validate::source::{Object, Semantics, constant};

/// A declaration may state less than a variable's size.
pub const DECLARED_BYTES: u64 = 1 << 16;

#[derive(Default)]
pub struct Globals {
    /// One for each global, and for each label that data holds.
    pub addresses: Map<Object, u64>,
    /// The contents of the constants whose addresses are only guessed. `None` stands for any byte.
    pub guessed: Map<GlobalId, Vec<Option<u8>>>,
    /// The variables that the object has no trace of.
    pub missing: Vec<GlobalId>,
    /// For a global with the wrong contents: where, and the right byte with the one that is there.
    pub wrong: Map<GlobalId, (u64, u8, u8)>,
    pub functions: Map<u64, GlobalId>,
    /// Where each variable starts and ends.
    pub variables: std::collections::BTreeMap<u64, u64>,
    set_by_loader: Vec<Range<u64>>,
}

impl Globals {
    /// Whether it is in a constant whose contents are not the object's to say.
    pub fn is_set_by_loader(&self, address: u64) -> bool {
        self.set_by_loader.iter().any(|range| range.contains(&address))
    }

    pub fn nearest(&self, address: u64, layout: &Layout, module: &Module) -> Option<(GlobalId, u64)> {
        (0..module.globals.len()).map(GlobalId::new).find_map(|id| {
            let offset = address.checked_sub(*self.addresses.get(&Object::Global(id))?)?;
            (offset < layout.size(module.globals[id].value_type).max(1)).then_some((id, offset))
        })
    }

    /// The size and the alignment that an undefined symbol's variable gets.
    pub fn room(module: &Module, layout: &Layout, id: GlobalId) -> Option<(u64, u64)> {
        let global = &module.globals[id];
        let (size, align) = (layout.size(global.value_type), global.align.unwrap_or(layout.align(global.value_type)));
        let least = if global.is_defined() { 1 } else { DECLARED_BYTES };
        matches!(global.kind, GlobalKind::Variable { .. }).then_some((size.max(least), align))
    }
}

struct Matcher<'a> {
    module: &'a Module,
    layout: &'a Layout<'a>,
    image: &'a Image,
    addresses: RefCell<Map<Object, u64>>,
    /// The globals whose initialisers are yet to be compared.
    pending: Vec<GlobalId>,
}

/// Unless the image `has_data`, variables get room in it.
pub fn match_globals(module: &Module, layout: &Layout, image: &mut Image, has_data: bool) -> Result<Globals> {
    let ids = || {
        (0..module.globals.len())
            .map(GlobalId::new)
            .filter(|&id| !matches!(module.globals[id].kind, GlobalKind::Alias(_)))
    };
    let (mut globals, mut nameless) = (Globals::default(), Vec::new());
    for (id, global) in ids().map(|id| (id, &module.globals[id])) {
        let name = global.name.trim_start_matches('\u{1}');
        let names = if global.linkage == Linkage::Private { [".L", ".L_", ""] } else { [""; 3] };
        let found = names.iter().find_map(|prefix| image.symbols.get(&format!("{prefix}{name}")));
        let address = match (found, Globals::room(module, layout, id)) {
            (Some(range), _) => range.start,
            (None, Some(_))
                if global.is_defined()
                    && !name.starts_with("llvm.")
                    && (has_data || matches!(global.kind, GlobalKind::Variable { constant: true, .. })) =>
            {
                nameless.push(id);
                continue;
            }
            (None, Some((size, align))) => image.add(Contents::Writable, size, align, Vec::new())?,
            (None, None) => image.add_stub(name)?,
        };
        globals.addresses.insert(Object::Global(id), address);
    }
    let pending = ids()
        .filter(|id| has_data && !nameless.contains(id) && !module.globals[*id].name.starts_with("llvm."))
        .collect();
    let mut matcher = Matcher { module, layout, image, addresses: RefCell::new(globals.addresses), pending };
    globals.addresses = Map::default();
    matcher.compare_pending(&mut globals.wrong);
    for &id in &nameless {
        matcher.search(id, &mut globals.guessed);
        matcher.compare_pending(&mut globals.wrong);
    }
    globals.addresses = matcher.addresses.into_inner();
    nameless.retain(|&id| !globals.addresses.contains_key(&Object::Global(id)));
    add_copies(module, layout, image, &nameless, &mut globals)?;
    let functions = ids().filter(|&id| module.globals[id].function().is_some());
    globals.functions = functions.map(|id| (globals.addresses[&Object::Global(id)], id)).collect();
    let range = |id: GlobalId| Some(globals.addresses[&Object::Global(id)]).zip(Globals::room(module, layout, id));
    // A constant may be the tail of a longer one, or a part of it.
    let (mut extents, mut reach) = (Vec::from_iter(ids().filter_map(range)), 0);
    extents.sort_unstable();
    let variables = extents.into_iter().map(|(start, room)| {
        reach = reach.max(start + room.0);
        (start, reach)
    });
    globals.variables = variables.collect();
    globals.set_by_loader =
        open_constants(module).into_iter().filter_map(range).map(|(start, room)| start..start + room.0).collect();
    Ok(globals)
}

/// A compiler may have used up a constant. The IR then reads a copy.
fn add_copies(
    module: &Module,
    layout: &Layout,
    image: &mut Image,
    ids: &[GlobalId],
    globals: &mut Globals,
) -> Result<()> {
    for &id in ids {
        let (size, align) = Globals::room(module, layout, id).unwrap_or((1, 1));
        globals.addresses.insert(Object::Global(id), image.add(Contents::ReadOnly, size, align, Vec::new())?);
    }
    for &id in ids {
        let addresses = RefCell::new(std::mem::take(&mut globals.addresses));
        let matcher = Matcher { module, layout, image, addresses, pending: Vec::new() };
        let contents = matcher.constant_contents(id);
        globals.addresses = matcher.addresses.into_inner();
        let Some(contents) = contents else {
            globals.missing.push(id);
            continue;
        };
        image.write(
            globals.addresses[&Object::Global(id)],
            &Vec::from_iter(contents.iter().map(|byte| byte.unwrap_or(0))),
        );
        globals.guessed.insert(id, contents);
    }
    Ok(())
}

/// The constants that another module defines or may replace, and those that are read as `volatile`.
fn open_constants(module: &Module) -> Vec<GlobalId> {
    let mut volatile = Vec::new();
    for function in module.globals.iter().filter_map(|global| global.function()) {
        let uses = DefUse::new(function);
        let operand = |&value: &Value| match module.constant(value) {
            Some(ConstKind::Expression(inst)) => inst.operands.first().copied(),
            _ => uses
                .definition(value)
                .filter(|inst| matches!(inst.opcode, Opcode::ElementPointer(_)))
                .map(|inst| inst.operands[0]),
        };
        let loads = function
            .insts()
            .filter(|inst| inst.flags.contains(Flags::VOLATILE) && matches!(inst.opcode, Opcode::Load(_)));
        volatile.extend(
            loads.filter_map(|load| {
                module.global(std::iter::successors(Some(load.operands[0]), operand).take(16).last()?)
            }),
        );
    }
    let is_open = |&id: &GlobalId| {
        let global = &module.globals[id];
        let is_foreign = !global.is_defined() || global.linkage == Linkage::Weak || global.is_externally_initialised;
        matches!(global.kind, GlobalKind::Variable { constant: true, .. }) && (is_foreign || volatile.contains(&id))
    };
    (0..module.globals.len()).map(GlobalId::new).filter(is_open).collect()
}

/// A run of an initialiser: zeros, or these bytes with the object without an address that they refer to.
enum Run {
    Zeros(u64),
    Bytes(Vec<u8>, Option<Object>),
    Unknown,
}

impl Matcher<'_> {
    /// Visits each run with its offset. Objects without addresses count as being at 0.
    fn walk(&self, id: ConstId, offset: u64, visit: &mut dyn FnMut(u64, Run)) {
        let (ty, kind) = (self.module.constants[id].ty, &self.module.constants[id].kind);
        let is_packed =
            !self.layout.bits(self.module.types.lane(ty)).is_multiple_of(8) && self.module.types.lanes(ty).is_some();
        match kind {
            ConstKind::Undefined => {}
            ConstKind::Zero if matches!(self.module.types[ty], Type::Array(..)) => {
                visit(offset, Run::Zeros(self.layout.size(ty)))
            }
            ConstKind::Bytes(bytes) => visit(offset, Run::Bytes(bytes.clone(), None)),
            _ if is_packed => visit(offset, Run::Unknown),
            ConstKind::Zero if self.layout.bits(ty) == 0 => visit(offset, Run::Zeros(self.layout.size(ty))),
            ConstKind::Zero => visit(offset, Run::Zeros(self.layout.stored_bits(ty).div_ceil(8).into())),
            ConstKind::Aggregate(members) => members
                .iter()
                .zip(self.layout.members(ty))
                .for_each(|(&member, own)| self.walk(member, offset + own.0, visit)),
            ConstKind::Bits(bits) => visit(
                offset,
                Run::Bytes(self.layout.model.bytes_of(bits, self.layout.bits(ty).div_ceil(8) as usize), None),
            ),
            _ => visit(offset, self.expression(id)),
        }
    }

    fn expression(&self, id: ConstId) -> Run {
        let (terms, unplaced, count) = (Terms::default(), Cell::new(None), Cell::new(0));
        let address = |object: Object| {
            self.addresses.borrow().get(&object).copied().unwrap_or_else(|| {
                unplaced.set(Some(object));
                count.set(count.get() + 1);
                0
            })
        };
        let value = constant(&Semantics::new(self.module, self.layout, &terms, &address), id);
        match value.as_deref().map(|value| value[0].term) {
            Ok(Term { offset, bits, node: None }) if count.get() < 2 => {
                let size = self.layout.stored_bits(self.module.constants[id].ty).min(bits).div_ceil(8);
                Run::Bytes(self.layout.model.bytes_of(&offset.into(), size as usize), unplaced.get())
            }
            _ => Run::Unknown,
        }
    }

    fn compare_pending(&mut self, wrong: &mut Map<GlobalId, (u64, u8, u8)>) {
        while let Some(id) = self.pending.pop() {
            let global = &self.module.globals[id];
            let (GlobalKind::Variable { initialiser: Some(contents), .. }, true) = (&global.kind, global.is_defined())
            else {
                continue;
            };
            let (start, mut found) = (self.addresses.borrow()[&Object::Global(id)], Vec::new());
            self.walk(*contents, 0, &mut |offset, run| {
                let actual = self.image.bytes(start + offset).iter().copied();
                let difference = match run {
                    Run::Unknown => None,
                    Run::Zeros(count) => {
                        (offset..offset + count).zip(actual).find(|own| own.1 != 0).map(|own| (own.0, 0, own.1))
                    }
                    Run::Bytes(bytes, Some(object)) => {
                        found.push(self.locate(object, start + offset, &bytes));
                        None
                    }
                    Run::Bytes(bytes, None) => {
                        let pairs = (offset..).zip(bytes).zip(actual.chain(std::iter::repeat(0)));
                        pairs.map(|((at, right), own)| (at, right, own)).find(|own| own.1 != own.2)
                    }
                };
                difference.into_iter().for_each(|difference| _ = wrong.entry(id).or_insert(difference));
            });
            self.pending.extend(found.into_iter().flatten());
        }
    }

    /// Gives an object the address that makes the bytes at `place` right.
    fn locate(&self, object: Object, place: u64, from_zero: &[u8]) -> Option<GlobalId> {
        let model = self.layout.model;
        let actual = Vec::from_iter((place..).take(from_zero.len()).map(|address| self.image.byte(address)));
        let difference = model.number_in(&actual).wrapping_sub(model.number_in(from_zero));
        // A distance has only the low bits, and the rest are those of where it stands.
        let low = u64::MAX >> (64 - 8 * from_zero.len().min(8));
        self.addresses.borrow_mut().insert(object, difference & low | place & !low);
        if let Object::Global(id) = object { Some(id) } else { None }
    }

    fn constant_contents(&self, id: GlobalId) -> Option<Vec<Option<u8>>> {
        let global = &self.module.globals[id];
        let GlobalKind::Variable { initialiser: Some(contents), constant: true } = global.kind else { return None };
        let size = Some(self.layout.size(global.value_type)).filter(|&size| size < 1 << 24)?;
        let mut bytes = vec![None; size as usize];
        self.walk(contents, 0, &mut |offset, run| match run {
            Run::Zeros(count) => bytes[offset as usize..][..count as usize].fill(Some(0)),
            Run::Bytes(own, None) => {
                bytes[offset as usize..].iter_mut().zip(own).for_each(|(place, byte)| *place = Some(byte))
            }
            _ => {}
        });
        Some(bytes)
    }

    /// Looks first where relocations point.
    fn search(&mut self, id: GlobalId, guessed: &mut Map<GlobalId, Vec<Option<u8>>>) {
        let Some(contents) = self.constant_contents(id) else { return };
        let is_there = |&address: &u64| self.image.holds(address, &contents);
        let align = Globals::room(self.module, self.layout, id).map_or(1, |room| room.1) as usize;
        let constants = self.image.sections().iter().filter(|section| section.contents == Contents::ReadOnly);
        let anywhere = constants.flat_map(|section| section.range.clone().step_by(align));
        let is_known = self.addresses.borrow().contains_key(&Object::Global(id));
        // With addresses in it that are not known yet, it would fit too many places.
        let is_telling = contents.iter().flatten().count() * 2 > contents.len();
        if !is_known
            && is_telling
            && let Some(address) = self.image.targets.iter().copied().chain(anywhere).find(is_there)
        {
            self.addresses.borrow_mut().insert(Object::Global(id), address);
            self.pending.push(id);
        }
        guessed.insert(id, contents);
    }
}
