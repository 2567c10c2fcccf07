//! Switches: cases are gathered into ranges, jump tables and bit tests, which a tree of comparisons tells apart.

use super::Translator;
use crate::collections::Map;
use crate::diagnostic::Result;
use crate::ir::{self, IntPredicate, Opcode, Signedness};
use crate::ops::{Op, Ty};
use crate::scalar::{Edge, Symbol, Table, Value};

/// The fewest ranges that earn a table, and the least share of its entries that they fill: for speed, and for size.
const TABLE_RANGES: [usize; 2] = [4, 5];
const TABLE_DENSITY: [f64; 2] = [0.1, 0.4];
const LARGEST_TABLE: u64 = 1 << 16;
/// So many clusters are tested one after another. A tree is faster, but each of its forks is one more branch.
const LONGEST_CHAIN: [usize; 2] = [3, 8];

/// The values `low..=high` lead to one edge.
#[derive(Clone, Copy)]
pub struct Case {
    low: u64,
    high: u64,
    edge: usize,
    probability: f32,
}

impl Case {
    pub fn single(value: u64, edge: usize, probability: f32) -> Self {
        Self { low: value, high: value, edge, probability }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Range,
    Table,
    Bits,
}

struct Cluster<'c> {
    cases: &'c [Case],
    method: Method,
}

impl Cluster<'_> {
    fn bounds(&self) -> (u64, u64) {
        (self.cases[0].low, self.cases[self.cases.len() - 1].high)
    }

    fn probability(&self) -> f32 {
        self.cases.iter().map(|case| case.probability).sum()
    }
}

/// The switch being lowered. Case values are stored with `bias` added, so that their unsigned order is the one tested.
struct Switch<'e> {
    value: Value,
    bias: u64,
    edges: &'e [Edge],
    /// `None` if one of the cases always applies.
    default: Option<Edge>,
}

impl Switch<'_> {
    fn edge(&self, index: usize, probability: f32) -> Edge {
        Edge { probability, ..self.edges[index].clone() }
    }
}

impl Translator<'_> {
    pub fn switch_instruction(
        &mut self,
        inst: &ir::Inst,
        edges: &[Edge],
        indices: &[usize],
        odds: &[f32],
    ) -> Result<()> {
        let value = self.scalar(inst.operands[0])?.int();
        if value.bits > 64 {
            for (case, &operand) in inst.operands.iter().enumerate().skip(1) {
                let (constant, next) = (self.scalar(operand)?.int(), self.b.new_block());
                let equal = self.compare(IntPredicate::Eq, &value, &constant);
                self.b.branch(equal, edges[indices[case]].clone(), Edge::to(next, 1.0));
                self.b.block = next;
            }
            self.b.jump(edges[0].clone());
            return Ok(());
        }
        let value = self.fill(&value, Signedness::Unsigned).top();
        let case = |case: usize| {
            Case::single(self.module.integer(inst.operands[case]).unwrap_or(0), indices[case], odds[case])
        };
        let never_default = matches!(self.source.blocks[inst.blocks[0]].insts[0].opcode, Opcode::Unreachable);
        let cases = (1..inst.operands.len()).map(case).filter(|case| case.edge != 0).collect();
        self.switch(value, cases, edges, (!never_default).then(|| edges[0].clone()));
        Ok(())
    }

    pub fn switch(&mut self, value: Value, mut cases: Vec<Case>, edges: &[Edge], default: Option<Edge>) {
        let ty = self.b.ty(value);
        // Bytes are mostly characters, and wider numbers mostly small, with a few negative codes.
        let bias = if ty == Ty::I8 { 0 } else { ty.sign_bit() };
        cases.iter_mut().for_each(|case| (case.low, case.high) = (case.low ^ bias, case.high ^ bias));
        cases.sort_by_key(|case| case.low);
        cases.dedup_by(|next, run| {
            // A range that a verifier follows is tested as unsigned numbers, so it must not cross zero.
            let continues =
                next.edge == run.edge && next.low - run.high <= 1 && !(self.habits.verified && next.low == bias);
            if continues {
                (run.high, run.probability) = (next.high, run.probability + next.probability);
            }
            continues
        });
        let clusters = self.gather_cases(&cases);
        self.decide(&Switch { value, bias, edges, default }, &clusters, (0, ty.mask()));
    }

    fn gather_cases<'c>(&self, mut cases: &'c [Case]) -> Vec<Cluster<'c>> {
        let mut clusters = Vec::new();
        while !cases.is_empty() {
            let (bits, table) = (self.bit_test_run(cases), self.table_run(cases));
            let (count, method) = match (bits, table) {
                _ if self.habits.verified => (1, Method::Range),
                (0, 0) => (1, Method::Range),
                _ if bits >= table => (bits, Method::Bits),
                _ => (table, Method::Table),
            };
            clusters.push(Cluster { cases: &cases[..count], method });
            cases = &cases[count..];
        }
        clusters
    }

    /// How many of the first cases are dense enough for a table; 0 if too few.
    fn table_run(&self, cases: &[Case]) -> usize {
        if self.source.signature.attributes.get("no-jump-tables") == Some("true") {
            return 0;
        }
        let goal = usize::from(self.for_size());
        let (mut filled, mut best) = (0.0, 0);
        for (index, case) in cases.iter().enumerate() {
            let span = case.high - cases[0].low;
            filled += (case.high - case.low) as f64 + 1.0;
            let density = filled / (span as f64 + 1.0);
            // Giving up once it is far too sparse keeps the search linear.
            if span >= LARGEST_TABLE || density < TABLE_DENSITY[goal] / 16.0 || index > 2 * best + 64 {
                break;
            }
            if density >= TABLE_DENSITY[goal] {
                best = index + 1;
            }
        }
        if best >= TABLE_RANGES[goal] { best } else { 0 }
    }

    /// How many of the first cases fit one word's bits and lead to few enough edges; 0 if comparing is cheaper.
    fn bit_test_run(&self, cases: &[Case]) -> usize {
        let (mut edges, mut comparisons, mut best) = (Vec::new(), 0, 0);
        for (index, case) in
            cases.iter().enumerate().take_while(|(_, case)| case.high - cases[0].low < self.habits.word.bits().into())
        {
            if !edges.contains(&case.edge) {
                edges.push(case.edge);
            }
            comparisons += 1 + usize::from(case.low != case.high);
            match [4, 6, 8].get(edges.len() - 1) {
                Some(&needed) if comparisons >= needed => best = index + 1,
                Some(_) => {}
                None => break,
            }
        }
        best
    }

    /// The value is known to lie within `known`.
    fn decide(&mut self, switch: &Switch<'_>, clusters: &[Cluster<'_>], known: (u64, u64)) {
        if clusters.len() <= LONGEST_CHAIN[usize::from(self.for_size())] {
            return self.chain(switch, clusters, known);
        }
        let (below, above) = clusters.split_at(clusters.len() / 2);
        let pivot = above[0].bounds().0;
        let [left, right] =
            [below, above].map(|side| Edge::to(self.b.new_block(), side.iter().map(Cluster::probability).sum()));
        let is_below = self.b.with(if switch.bias == 0 { Op::Ult } else { Op::Slt }, switch.value, pivot ^ switch.bias);
        self.b.branch(is_below, left.clone(), right.clone());
        for (edge, side, known) in [(left, below, (known.0, pivot - 1)), (right, above, (pivot, known.1))] {
            self.b.block = edge.target;
            self.decide(switch, side, known);
        }
    }

    fn chain(&mut self, switch: &Switch<'_>, clusters: &[Cluster<'_>], known: (u64, u64)) {
        let mut clusters: Vec<&Cluster<'_>> = clusters.iter().collect();
        clusters.sort_by(|one, other| other.probability().total_cmp(&one.probability()));
        for (index, cluster) in clusters.iter().enumerate() {
            let (low, high) = cluster.bounds();
            let later = &clusters[index + 1..];
            if (low, high) == known || later.is_empty() && switch.default.is_none() {
                return self.enter(switch, cluster);
            }
            let inside = if low == high {
                self.b.with(Op::Eq, switch.value, low ^ switch.bias)
            } else {
                let (base, index) = self.index(switch, cluster);
                self.b.with(Op::Ule, index, high - base)
            };
            let rest = later.iter().map(|cluster| cluster.probability()).sum::<f32>()
                + switch.default.as_ref().map_or(0.0, |edge| edge.probability);
            let miss = switch
                .default
                .clone()
                .filter(|_| later.is_empty())
                .unwrap_or_else(|| Edge::to(self.b.new_block(), rest));
            if self.habits.verified && low != high {
                let hit = switch.edge(cluster.cases[0].edge, cluster.probability());
                self.branch_on_range(switch.value, (low ^ switch.bias, high ^ switch.bias), hit, miss.clone());
            } else if cluster.method == Method::Range {
                self.b.branch(inside, switch.edge(cluster.cases[0].edge, cluster.probability()), miss.clone());
            } else {
                let hit = self.b.new_block();
                self.b.branch(inside, Edge::to(hit, cluster.probability()), miss.clone());
                self.b.block = hit;
                self.enter(switch, cluster);
            }
            self.b.block = miss.target;
        }
    }

    /// The value that a cluster counts from, and the distance from there.
    fn index(&mut self, switch: &Switch<'_>, cluster: &Cluster<'_>) -> (u64, Value) {
        let base = cluster.bounds().0;
        (base, self.b.with(Op::Add, switch.value, (base ^ switch.bias).wrapping_neg()))
    }

    /// The value is known to lie within the cluster's bounds.
    fn enter(&mut self, switch: &Switch<'_>, cluster: &Cluster<'_>) {
        if cluster.method == Method::Range {
            return self.b.jump(switch.edge(cluster.cases[0].edge, 1.0));
        }
        let (base, index) = self.index(switch, cluster);
        let index = self.b.resize(self.index_extension(index, cluster), index, self.habits.word);
        let mut edges: Vec<Edge> = Vec::new();
        let mut known = Map::default();
        let mut entries = vec![None; (cluster.bounds().1 - base) as usize + 1];
        for case in cluster.cases {
            let edge = *known.entry(case.edge).or_insert(edges.len());
            edges.extend((edge == edges.len()).then(|| switch.edge(case.edge, 0.0)));
            edges[edge].probability += case.probability;
            entries[(case.low - base) as usize..=(case.high - base) as usize].fill(Some(edge));
        }
        edges.extend(switch.default.clone().filter(|_| entries.contains(&None)));
        let entries: Vec<usize> = entries.into_iter().map(|entry| entry.unwrap_or(edges.len() - 1)).collect();
        if cluster.method == Method::Table {
            self.jump_table(index, &entries, edges)
        } else {
            self.bit_tests(index, &entries, edges)
        }
    }

    /// An index that stays below the sign bit may be extended either way.
    fn index_extension(&self, index: Value, cluster: &Cluster<'_>) -> Op {
        let (low, high) = cluster.bounds();
        if high - low < self.b.ty(index).sign_bit() { Op::ZextNonneg } else { Op::Zext }
    }

    fn jump_table(&mut self, index: Value, entries: &[usize], edges: Vec<Edge>) {
        let relative = self.cx.position_independent;
        // With virtual registers, a jump takes the index itself.
        let target = if self.habits.has_virtual_registers { index } else { self.table_entry(index, relative) };
        let landings = self.jump_through(target, edges);
        let targets = entries.iter().map(|&edge| landings[edge]).collect();
        self.b.function.surroundings.tables.push(Table { targets, relative });
    }

    fn table_entry(&mut self, index: Value, relative: bool) -> Value {
        let entry_type = if relative { Ty::I32 } else { self.b.pointer };
        let table = self.b.symbol(Op::Symbol, Symbol::Table(self.b.function.surroundings.tables.len()));
        let offset = self.b.with(Op::Shl, index, entry_type.bytes().ilog2().into());
        let entry = self.b.binary(Op::Add, table, offset);
        let entry = self.b.compute(Op::Load, entry_type, &[entry]);
        if !relative {
            return entry;
        }
        let distance = self.b.resize(Op::Sext, entry, self.b.pointer);
        self.b.binary(Op::Add, table, distance)
    }

    fn bit_tests(&mut self, index: Value, entries: &[usize], edges: Vec<Edge>) {
        let last = edges.len() - 1;
        for (number, edge) in edges[..last].iter().enumerate() {
            let mask = entries.iter().rev().fold(0, |mask, &entry| mask << 1 | u64::from(entry == number));
            let mask = self.b.constant_like(index, mask);
            let shifted = self.b.binary(Op::LShr, mask, index);
            let is_set = self.b.resize(Op::Zext, shifted, Ty::I1);
            let next = Edge::to(self.b.new_block(), edges[number + 1..].iter().map(|edge| edge.probability).sum());
            self.b.branch(is_set, edge.clone(), next.clone());
            self.b.block = next.target;
        }
        self.b.jump(edges[last].clone());
    }
}
