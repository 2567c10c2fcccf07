//! Where in the source each bundle of finished code stands, and the tree of scopes and inlined calls around it.

use std::ops::Range;

use crate::code::Code;
use crate::ir::{self, Attachment, MetaId, Module};
use crate::support::{MAX_NESTING, Map, Set};

/// How many bundles after a branch are searched for one with a location.
const FURTHEST_LEAD: usize = 16;

/// A scope, and the call by which its function has been inlined.
pub type ScopeKey = (MetaId, Option<MetaId>);

pub struct Scope {
    pub node: MetaId,
    pub inlined_at: Option<MetaId>,
    /// It comes earlier. The first scope is the function, and has none.
    pub parent: Option<usize>,
    /// Its instructions, and those of the scopes inside it.
    pub ranges: Vec<Range<usize>>,
}

/// A place where a debugger can stop: an instruction, or a bundle.
pub struct Point {
    pub insts: Range<usize>,
    /// `None` where the code stands for no one line.
    pub location: Option<MetaId>,
    /// Whether one of its own instructions has that location.
    pub is_own: bool,
    /// The offset in the IR whose variables hold here, if that is certain.
    pub position: Option<u32>,
    pub scope: usize,
}

pub struct Scopes<'m> {
    module: &'m Module,
    /// The blocks that declare something. Any other is a part of the scope around it.
    declaring: &'m Set<MetaId>,
    pub all: Vec<Scope>,
    numbers: Map<ScopeKey, usize>,
}

/// The function or the declaring block that a scope is, or is in.
pub fn enclosing(module: &Module, declaring: &Set<MetaId>, scope: MetaId) -> MetaId {
    let is_skipped = |id: &MetaId| module.metadata[*id].kind.starts_with("DILexicalBlock") && !declaring.contains(id);
    let outward =
        std::iter::successors(Some(scope), |id| module.metadata[*id].node("scope").filter(|_| is_skipped(id)));
    outward.take(MAX_NESTING as usize).last().unwrap_or(scope)
}

/// By the offsets of the instructions.
fn locations(function: &ir::Function) -> Map<u32, MetaId> {
    function.insts().filter_map(|inst| Some((inst.offset, inst.attachments.get(Attachment::Debug)?))).collect()
}

impl<'m> Scopes<'m> {
    pub fn new(module: &'m Module, declaring: &'m Set<MetaId>, subprogram: MetaId) -> Self {
        let root = Scope { node: subprogram, inlined_at: None, parent: None, ranges: Vec::new() };
        Self { module, declaring, all: vec![root], numbers: Map::from_iter([((subprogram, None), 0)]) }
    }

    /// `holder` is a location or a variable.
    fn key(&self, holder: MetaId, inlined_at: Option<MetaId>) -> Option<ScopeKey> {
        Some((enclosing(self.module, self.declaring, self.module.metadata[holder].node("scope")?), inlined_at))
    }

    fn key_of_location(&self, location: MetaId) -> Option<ScopeKey> {
        self.key(location, self.module.metadata[location].node("inlinedAt"))
    }

    /// The scope of a variable, if any code is in it.
    pub fn of_variable(&self, variable: MetaId, inlined_at: Option<MetaId>) -> Option<usize> {
        self.numbers.get(&self.key(variable, inlined_at)?).copied()
    }

    /// A location that is not in this function counts as its outermost scope.
    fn of_location(&mut self, location: MetaId) -> usize {
        let (mut missing, mut next) =
            (indexmap::IndexSet::<ScopeKey, fxhash::FxBuildHasher>::default(), self.key_of_location(location));
        while let Some(key @ (node, inlined_at)) = next.filter(|key| !self.numbers.contains_key(key)) {
            next = match &*self.module.metadata[node].kind {
                _ if !missing.insert(key) => None,
                "DISubprogram" => inlined_at.and_then(|call| self.key_of_location(call)),
                "DILexicalBlock" => self.key(node, inlined_at),
                _ => None,
            };
        }
        let Some(known) = next else { return 0 };
        missing.into_iter().rev().fold(self.numbers[&known], |parent, key @ (node, inlined_at)| {
            self.all.push(Scope { node, inlined_at, parent: Some(parent), ranges: Vec::new() });
            self.numbers.insert(key, self.all.len() - 1);
            self.all.len() - 1
        })
    }

    pub fn outward(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&own| self.all[own].parent)
    }

    /// Code without a location of its own continues what comes before it, or after a label leads up to what follows.
    pub fn points(&mut self, function: &ir::Function, code: &Code, offsets: &[u64]) -> Vec<Point> {
        let (locations, indices) = (locations(function), Vec::from_iter(0..code.own_length()));
        let point = |bundle: &[usize]| {
            let (insts, members) =
                (bundle[0]..bundle[0] + bundle.len(), || bundle.iter().rev().map(|&index| &code.insts[index]));
            // A bundle's last instruction is its call, if it has one.
            let leader = members().find(|inst| inst.source.1.is_merged() || locations.contains_key(&inst.source.0));
            let located = leader.filter(|inst| !inst.source.1.is_merged());
            let position = located.filter(|inst| inst.flags.guard.is_none()).map(|inst| inst.source.0);
            Point {
                insts,
                location: located.map(|inst| locations[&inst.source.0]),
                is_own: leader.is_some(),
                position,
                scope: 0,
            }
        };
        let bundles = indices.chunk_by(|&one, &next| offsets[one] == offsets[next]);
        let mut points =
            Vec::from_iter(bundles.map(point).filter(|own| offsets[own.insts.start] < offsets[own.insts.end]));
        let (is_labelled, has_branched) = (code.labelled(), |point: &Point| {
            code.insts[point.insts.clone()].iter().flat_map(|inst| &inst.operands).any(|own| own.as_label().is_some())
        });
        for run in points.chunk_by_mut(|last, next| !(last.insts.end..next.insts.end).any(|index| is_labelled[index])) {
            let mut model = run.iter().position(|point| point.is_own);
            for index in 0..run.len() {
                // What follows a branch belongs to the side that it falls into.
                if run[index].is_own || index > 0 && has_branched(&run[index - 1]) {
                    model = (index..run.len()).take(FURTHEST_LEAD).find(|&later| run[later].is_own).or(model);
                }
                let Some(model) = model else { continue };
                (run[index].location, run[index].position) = (run[model].location, run[model].position);
            }
        }
        // The prologue is in no inner scope.
        let body = points.iter().position(|point| point.is_own).unwrap_or(points.len());
        for (index, point) in points.iter_mut().enumerate() {
            point.scope = point.location.filter(|_| index >= body).map_or(0, |location| self.of_location(location));
        }
        for same in points.chunk_by(|one, next| one.scope == next.scope) {
            self.extend(same[0].scope, same[0].insts.start..same[same.len() - 1].insts.end);
        }
        points
    }

    /// For code that is known only by the offsets in the IR of its parts.
    pub fn cover(&mut self, function: &ir::Function, sources: &[u32]) {
        let locations = locations(function);
        for (index, source) in sources.iter().enumerate() {
            let scope = locations.get(source).map_or(0, |&location| self.of_location(location));
            self.extend(scope, index..index + 1);
        }
    }

    fn extend(&mut self, scope: usize, insts: Range<usize>) {
        let mut next = Some(scope);
        while let Some(own) = next.map(|scope| &mut self.all[scope]) {
            match own.ranges.last_mut() {
                Some(last) if last.end == insts.start => last.end = insts.end,
                _ => own.ranges.push(insts.clone()),
            }
            next = own.parent;
        }
    }
}
