//! Which record gives each variable its value at each instruction of the IR.
//!
//! A variable is cut into *atoms* wherever one of its fragments starts or ends. At a join, an atom keeps a binding only if
//! every path has that one.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::expression::Expression;
use crate::ir::{self, Attachment, DebugKind, DebugRecord, MetaId, Module, Opcode, Value};
use crate::support::{BlockId, Cfg, Dominators, MAX_NESTING, Map};

/// A variable with more is described only while it is in memory as a whole.
const MOST_ATOMS: usize = 64;
/// Once so many bindings have been passed from block to block, a block knows only its own.
const MOST_PASSED: usize = 1 << 26;

/// An expression with its operands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub values: SmallVec<[Value; 1]>,
    pub expression: Expression,
    /// The byte of the variable at which its result starts.
    pub start: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Unknown,
    /// In the memory that the variable has been given.
    Home,
    Value(u32),
}

pub struct Atom {
    pub bytes: Range<u64>,
    /// The recipe for the address of its home.
    pub home: Option<u32>,
    pub stays_home: bool,
}

pub struct Variable {
    pub node: MetaId,
    pub inlined_at: Option<MetaId>,
    pub atoms: Range<usize>,
}

type State = Rc<Vec<(u32, Binding)>>;

pub struct Bindings {
    pub variables: Vec<Variable>,
    pub atoms: Vec<Atom>,
    pub recipes: indexmap::IndexSet<Recipe, fxhash::FxBuildHasher>,
    /// The offset of each instruction, in order, with its block.
    blocks: Vec<(u32, BlockId)>,
    /// By block: what holds at its start, and each atom's changes with the first offset that they hold for. Both are sorted.
    entries: Vec<State>,
    changes: Vec<Vec<(u32, u32, Binding)>>,
}

pub fn type_bits(module: &Module, variable: MetaId) -> u64 {
    let chain = std::iter::successors(module.metadata[variable].node("type"), |&ty| {
        module.metadata[ty].node("baseType").filter(|_| *module.metadata[ty].kind == *"DIDerivedType")
    });
    let size = chain.take(MAX_NESTING as usize).map(|ty| module.metadata[ty].number("size")).find(|&bits| bits > 0);
    size.map_or(0, |bits| bits.min(1 << 60) as u64)
}

/// A record with its expression and the atoms that it concerns.
struct Entry<'f> {
    record: &'f DebugRecord,
    expression: Expression,
    atoms: Range<usize>,
}

impl Bindings {
    pub fn new(module: &Module, function: &ir::Function) -> Self {
        let placed = function.blocks.iter().enumerate();
        let mut blocks = Vec::from_iter(
            placed.flat_map(|(id, own)| own.insts.iter().map(move |inst| (inst.offset, BlockId::new(id)))),
        );
        let (cfg, count) = (function.cfg(), function.blocks.len());
        blocks.sort_by_key(|&(offset, block)| (offset, cfg.rank[block]));
        let (variables, atoms, recipes) = Default::default();
        let mut own = Self {
            variables,
            atoms,
            recipes,
            blocks,
            entries: vec![State::default(); count],
            changes: vec![Vec::new(); count],
        };
        let entries = own.cut_atoms(module, &function.debug_records);
        own.bind(module, function, &entries, &cfg);
        own.propagate(&cfg);
        own
    }

    /// The block of the first instruction from an offset on.
    pub fn block_at(&self, offset: u32) -> BlockId {
        self.blocks[self.blocks.partition_point(|own| own.0 < offset).min(self.blocks.len() - 1)].1
    }

    /// Just before the instruction at an offset in a block.
    pub fn at(&self, atom: usize, block: BlockId, offset: u32) -> Binding {
        let (changes, entry, atom) = (&self.changes[block], &self.entries[block], atom as u32);
        let last = changes[..changes.partition_point(|own| (own.0, own.1) <= (atom, offset))].last();
        let on_entry =
            || entry.binary_search_by_key(&atom, |own| own.0).map_or(Binding::Unknown, |found| entry[found].1);
        last.filter(|own| own.0 == atom).map_or_else(on_entry, |own| own.2)
    }

    fn cut_atoms<'f>(&mut self, module: &Module, records: &'f [DebugRecord]) -> Vec<Entry<'f>> {
        let mut by_variable = indexmap::IndexMap::<_, Vec<_>, fxhash::FxBuildHasher>::default();
        for record in records {
            let key = (record.variable, module.metadata[record.location].node("inlinedAt"));
            by_variable.entry(key).or_default().push((record, Expression::read(&module.metadata[record.expression])));
        }
        let mut entries = Vec::new();
        for ((node, inlined_at), records) in by_variable {
            // One of unknown size, such as an array of variable length, can still be in memory.
            let (size, first) = (type_bits(module, node).div_ceil(8).max(1), self.atoms.len());
            let bytes = |own: &Expression| {
                own.fragment.as_ref().map_or(0..size, |bits| (bits.start / 8).min(size)..bits.end.div_ceil(8).min(size))
            };
            let mut bounds = Vec::from_iter(
                records.iter().map(|own| bytes(&own.1)).flat_map(|own| [own.start, own.end]).chain([0, size]),
            );
            bounds.sort_unstable();
            bounds.dedup();
            if bounds.len() > MOST_ATOMS {
                bounds = vec![0, size];
            }
            self.atoms.extend(bounds.windows(2).map(|pair| Atom {
                bytes: pair[0]..pair[1],
                home: None,
                stays_home: true,
            }));
            self.variables.push(Variable { node, inlined_at, atoms: first..self.atoms.len() });
            for (record, expression) in records {
                let Range { start, end } = bytes(&expression);
                let atoms = first + bounds.partition_point(|&own| own <= start) - 1
                    ..first + bounds.partition_point(|&own| own < end);
                entries.push(Entry { record, expression, atoms });
            }
        }
        entries.sort_by_key(|entry| entry.record.offset);
        entries
    }

    /// `None` unless it has all its operands, and covers whole atoms.
    fn recipe(&mut self, entry: &Entry, values: &[Option<Value>], expression: &Expression) -> Option<u32> {
        let (atoms, bits) = (self.atoms.get(entry.atoms.clone())?, entry.expression.fragment.clone());
        let (start, end) = (atoms.first()?.bytes.start, atoms.last()?.bytes.end);
        let is_exact = bits.is_none_or(|bits| {
            bits.start == 8 * start
                && bits.end.div_ceil(8) == end
                && (bits.end.is_multiple_of(8) || bits.end == bits.start + 1)
        });
        let values = values.iter().copied().collect::<Option<_>>().filter(|_| is_exact)?;
        Some(self.recipes.insert_full(Recipe { values, expression: expression.clone(), start }).0 as u32)
    }

    fn change(&mut self, atoms: Range<usize>, block: BlockId, offset: u32, binding: Binding) {
        for atom in atoms {
            let binding = Some(binding).filter(|&own| own != Binding::Home || self.atoms[atom].home.is_some());
            self.atoms[atom].stays_home &= binding == Some(Binding::Home);
            self.changes[block].push((atom as u32, offset, binding.unwrap_or(Binding::Unknown)));
        }
    }

    /// An assignment is in memory once one of the stores that are marked as its own has run, and otherwise only a value.
    fn bind(&mut self, module: &Module, function: &ir::Function, entries: &[Entry], cfg: &Cfg) {
        let (dominators, mut stores) = (Dominators::new(cfg), Map::<MetaId, Vec<(BlockId, &ir::Inst)>>::default());
        for &block in &cfg.order {
            let marked = function.blocks[block]
                .insts
                .iter()
                .filter_map(|inst| Some((inst.attachments.get(Attachment::Assignment)?, inst)));
            marked.for_each(|(id, inst)| stores.entry(id).or_default().push((block, inst)));
        }
        let stores_of = |entry: &Entry| match entry.record.kind {
            DebugKind::Assign { id, address: Some(address), .. } if address.as_local().is_some() => {
                stores.get(&id).map_or(&[][..], Vec::as_slice)
            }
            _ => &[],
        };
        let mut is_declared = vec![false; self.atoms.len()];
        for entry in entries {
            let home = match entry.record.kind {
                DebugKind::Declare => self.recipe(entry, &entry.record.values, &entry.expression),
                DebugKind::Assign { address, address_expression, .. }
                    if stores_of(entry).iter().any(|own| matches!(own.1.opcode, Opcode::Alloca { .. })) =>
                {
                    self.recipe(entry, &[address], &Expression::read(&module.metadata[address_expression]))
                }
                _ => None,
            };
            for atom in entry.atoms.clone().filter(|_| home.is_some()) {
                (self.atoms[atom].home, is_declared[atom]) = (home, matches!(entry.record.kind, DebugKind::Declare));
            }
        }
        for entry in entries.iter().filter(|entry| !is_declared[entry.atoms.clone()].iter().all(|&own| own)) {
            let (block, offset) = (self.block_at(entry.record.offset), entry.record.offset);
            let dominates = |above: (BlockId, u32), below: (BlockId, u32)| {
                cfg.is_reachable(block)
                    && if above.0 == below.0 { above.1 < below.1 } else { dominators.dominates(above.0, below.0) }
            };
            let is_stored = stores_of(entry).iter().any(|own| dominates((own.0, own.1.offset), (block, offset)));
            let binding = match entry.record.kind {
                DebugKind::Declare => Binding::Unknown,
                _ if is_stored && self.atoms[entry.atoms.clone()].iter().all(|own| own.home.is_some()) => Binding::Home,
                _ => {
                    self.recipe(entry, &entry.record.values, &entry.expression).map_or(Binding::Unknown, Binding::Value)
                }
            };
            self.change(entry.atoms.clone(), block, offset, binding);
            for &(at, store) in
                stores_of(entry).iter().filter(|own| own.0 != block || own.1.offset > offset).take(MOST_ATOMS)
            {
                let is_early = dominates((at, store.offset), (block, offset));
                self.change(
                    entry.atoms.clone(),
                    at,
                    store.offset + 1,
                    if is_early { Binding::Unknown } else { Binding::Home },
                );
            }
        }
    }

    fn propagate(&mut self, cfg: &Cfg) {
        let stays_home = |atom: u32| self.atoms[atom as usize].stays_home;
        for changes in &mut self.changes {
            changes.retain(|own| !stays_home(own.0));
            changes.sort_by_key(|own| (own.0, own.1));
        }
        let (mut exits, mut passed, mut has_changed) = (vec![None::<State>; cfg.block_count()], 0, true);
        while std::mem::take(&mut has_changed) {
            for &block in &cfg.order {
                let arriving = cfg.predecessors[block].iter().filter_map(|&from| exits[from].clone());
                let entry =
                    if passed < MOST_PASSED { arriving.reduce(meet).unwrap_or_default() } else { State::default() };
                if exits[block].is_none() || entry != self.entries[block] {
                    passed += entry.len();
                    exits[block] = Some(after(&entry, &self.changes[block]));
                    (self.entries[block], has_changed) = (entry, true);
                }
            }
        }
    }
}

fn meet(one: State, other: State) -> State {
    if Rc::ptr_eq(&one, &other) {
        return one;
    }
    let is_shared = |own: &&(u32, Binding)| {
        other.binary_search_by_key(&own.0, |own| own.0).is_ok_and(|found| other[found] == **own)
    };
    Rc::new(one.iter().filter(is_shared).copied().collect())
}

fn after(entry: &State, changes: &[(u32, u32, Binding)]) -> State {
    if changes.is_empty() {
        return entry.clone();
    }
    let mut all = Vec::from_iter(changes.iter().rev().map(|own| (own.0, own.2)).chain(entry.iter().copied()));
    all.sort_by_key(|own| own.0);
    all.dedup_by_key(|own| own.0);
    all.retain(|own| own.1 != Binding::Unknown);
    Rc::new(all)
}
