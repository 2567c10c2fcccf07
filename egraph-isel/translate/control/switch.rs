//! Switches: cases are gathered into ranges, jump tables and bit tests, which a tree of comparisons tells apart.

use super::edges::jump_through;
use crate::scalar::{Table, TableEntry};
use crate::translate::prelude::*;
use crate::translate::values::{fill_upper_bits, int_compare};

/// The fewest ranges that earn a table, and the least share of its entries that they fill: for speed, and for size.
const TABLE_RANGES: [usize; 2] = [4, 5];
const TABLE_DENSITY: [f64; 2] = [0.1, 0.4];
const LARGEST_TABLE: u64 = 1 << 16;
/// What narrow entries add to the code, and the least that a table's span is likely to have for each instruction of its function.
const NARROW_TABLE_CODE: usize = 12;
const BYTES_PER_INSTRUCTION: usize = 2;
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

pub fn switch_on(t: &mut Translator, inst: &ir::Inst, edges: &[Edge], indices: &[usize], odds: &[f32]) -> Result<()> {
    let value = t.scalar(inst.operands[0])?.int();
    if value.bits > 64 {
        for (case, &operand) in inst.operands.iter().enumerate().skip(1) {
            let (constant, next) = (t.scalar(operand)?.int(), t.b.new_block());
            let equal = int_compare(t.b, IntPredicate::Eq, &value, &constant);
            t.b.branch(equal, edges[indices[case]].clone(), Edge::to(next, 1.0));
            t.b.block = next;
        }
        t.b.jump(edges[0].clone());
        return Ok(());
    }
    let value = fill_upper_bits(t.b, &value, Signedness::Unsigned).top();
    let case =
        |case: usize| Case::single(t.cx.module.integer(inst.operands[case]).unwrap_or(0), indices[case], odds[case]);
    let never_default = matches!(t.cx.source.blocks[inst.blocks[0]].insts[0].opcode, Opcode::Unreachable);
    let cases = (1..inst.operands.len()).map(case).filter(|case| case.edge != 0).collect();
    lower_switch(t, value, cases, edges, (!never_default).then(|| edges[0].clone()));
    Ok(())
}

pub fn lower_switch(t: &mut Translator, value: Value, mut cases: Vec<Case>, edges: &[Edge], default: Option<Edge>) {
    let ty = t.b.ty(value);
    // Bytes are mostly characters, and wider numbers mostly small, with a few negative codes.
    let bias = if ty == Ty::I8 { 0 } else { ty.sign_bit() };
    cases.iter_mut().for_each(|case| (case.low, case.high) = (case.low ^ bias, case.high ^ bias));
    cases.sort_by_key(|case| case.low);
    cases.dedup_by(|next, run| {
        // A range that is tested as unsigned numbers must not cross zero.
        let crosses_zero = t.lowering.branch_on_range.is_some() && next.low == bias;
        let continues = next.edge == run.edge && next.low - run.high <= 1 && !crosses_zero;
        if continues {
            (run.high, run.probability) = (next.high, run.probability + next.probability);
        }
        continues
    });
    let clusters = gather_cases(t, &cases);
    decision_tree(t, &Switch { value, bias, edges, default }, &clusters, (0, ty.mask()));
}

fn gather_cases<'c>(t: &Translator, mut cases: &'c [Case]) -> Vec<Cluster<'c>> {
    let mut clusters = Vec::new();
    while !cases.is_empty() {
        let (bits, table) = (bit_test_run(t.cx, cases), table_run(t.cx, cases));
        let (count, method) = match (bits, table) {
            _ if t.lowering.branch_on_range.is_some() => (1, Method::Range),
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
fn table_run(cx: &Context, cases: &[Case]) -> usize {
    if cx.source.signature.attributes.get("no-jump-tables") == Some("true") || !cx.subtarget.has_jump_tables {
        return 0;
    }
    let goal = usize::from(cx.for_size());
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
fn bit_test_run(cx: &Context, cases: &[Case]) -> usize {
    let (mut edges, mut comparisons, mut best) = (Vec::new(), 0, 0);
    for (index, case) in
        cases.iter().enumerate().take_while(|(_, case)| case.high - cases[0].low < cx.subtarget.word.bits().into())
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
fn decision_tree(t: &mut Translator, switch: &Switch, clusters: &[Cluster], known: (u64, u64)) {
    if clusters.len() <= LONGEST_CHAIN[usize::from(t.cx.for_size())] {
        return comparison_chain(t, switch, clusters, known);
    }
    let (below, above) = clusters.split_at(clusters.len() / 2);
    let pivot = above[0].bounds().0;
    let [left, right] =
        [below, above].map(|side| Edge::to(t.b.new_block(), side.iter().map(Cluster::probability).sum()));
    let is_below = t.b.with(if switch.bias == 0 { Op::Ult } else { Op::Slt }, switch.value, pivot ^ switch.bias);
    t.b.branch(is_below, left.clone(), right.clone());
    for (edge, side, known) in [(left, below, (known.0, pivot - 1)), (right, above, (pivot, known.1))] {
        t.b.block = edge.target;
        decision_tree(t, switch, side, known);
    }
}

fn comparison_chain(t: &mut Translator, switch: &Switch, clusters: &[Cluster], known: (u64, u64)) {
    let mut clusters: Vec<&Cluster<'_>> = clusters.iter().collect();
    clusters.sort_by(|one, other| other.probability().total_cmp(&one.probability()));
    for (index, cluster) in clusters.iter().enumerate() {
        let (low, high) = cluster.bounds();
        let later = &clusters[index + 1..];
        if (low, high) == known || later.is_empty() && switch.default.is_none() {
            return enter_target(t, switch, cluster);
        }
        let inside = if low == high {
            t.b.with(Op::Eq, switch.value, low ^ switch.bias)
        } else {
            let (base, index) = table_index(t.b, switch, cluster);
            t.b.with(Op::Ule, index, high - base)
        };
        let rest = later.iter().map(|cluster| cluster.probability()).sum::<f32>()
            + switch.default.as_ref().map_or(0.0, |edge| edge.probability);
        let miss = match (&switch.default, later) {
            (Some(default), []) => default.clone(),
            _ => Edge::to(t.b.new_block(), rest),
        };
        if let Some(branch_on_range) = t.lowering.branch_on_range
            && low != high
        {
            let hit = switch.edge(cluster.cases[0].edge, cluster.probability());
            branch_on_range(t.b, switch.value, (low ^ switch.bias, high ^ switch.bias), hit, miss.clone());
        } else if cluster.method == Method::Range {
            t.b.branch(inside, switch.edge(cluster.cases[0].edge, cluster.probability()), miss.clone());
        } else {
            let hit = t.b.new_block();
            t.b.branch(inside, Edge::to(hit, cluster.probability()), miss.clone());
            t.b.block = hit;
            enter_target(t, switch, cluster);
        }
        t.b.block = miss.target;
    }
}

/// The value that a cluster counts from, and the distance from there.
fn table_index(b: &mut Builder, switch: &Switch, cluster: &Cluster) -> (u64, Value) {
    let base = cluster.bounds().0;
    (base, b.with(Op::Add, switch.value, (base ^ switch.bias).wrapping_neg()))
}

/// The value is known to lie within the cluster's bounds.
fn enter_target(t: &mut Translator, switch: &Switch, cluster: &Cluster) {
    if cluster.method == Method::Range {
        return t.b.jump(switch.edge(cluster.cases[0].edge, 1.0));
    }
    let (base, index) = table_index(t.b, switch, cluster);
    let index = t.b.resize(index_extension(t.b, index, cluster), index, t.cx.subtarget.word);
    let mut edges: Vec<Edge> = Vec::new();
    let mut known = Map::default();
    let mut entries = vec![None; (cluster.bounds().1 - base) as usize + 1];
    for case in cluster.cases {
        let edge = *known.entry(case.edge).or_insert(edges.len());
        edges.extend((edge == edges.len()).then(|| switch.edge(case.edge, 0.0)));
        edges[edge].probability += case.probability;
        entries[(case.low - base) as usize..=(case.high - base) as usize].fill(Some(edge));
    }
    if entries.contains(&None) {
        edges.extend(switch.default.clone());
    }
    let entries: Vec<usize> = entries.into_iter().map(|entry| entry.unwrap_or(edges.len() - 1)).collect();
    if cluster.method == Method::Table {
        jump_table(t, index, &entries, edges)
    } else {
        bit_tests(t.b, index, &entries, edges)
    }
}

/// An index that stays below the sign bit may be extended either way.
fn index_extension(b: &Builder, index: Value, cluster: &Cluster) -> Op {
    let (low, high) = cluster.bounds();
    if high - low < b.ty(index).sign_bit() { Op::ZextNonneg } else { Op::Zext }
}

fn jump_table(t: &mut Translator, index: Value, entries: &[usize], edges: Vec<Edge>) {
    let entry = entry_kind(t.cx, entries.len());
    let target = (t.lowering.table_entry)(t, index, entry);
    let landings = jump_through(t.b, target, edges);
    let targets = entries.iter().map(|&edge| landings[edge]).collect();
    t.b.function.info.tables.push(Table { targets, entry });
}

/// The narrowest entries that are likely to reach, if they pay. The finished code is checked, and translated again if need be.
fn entry_kind(cx: &Context, count: usize) -> TableEntry {
    let (usual, usual_bytes) = if cx.position_independent {
        (TableEntry::FromTable, 4)
    } else {
        (TableEntry::Address, cx.isa.pointer().bytes())
    };
    // A linker that shortens code mends only whole distances.
    let shift = if cx.isa.has(cx.features, "relax") { 0 } else { 2 };
    let length: usize = cx.source.blocks.iter().map(|block| block.insts.len()).sum();
    let reaches = |&bytes: &u8| (length * BYTES_PER_INSTRUCTION) >> shift < 1 << (8 * bytes);
    match (cx.narrowest_table..=2).find(reaches) {
        Some(bytes) if cx.for_size() && count * (usual_bytes as usize - usize::from(bytes)) > NARROW_TABLE_CODE => {
            TableEntry::Narrow { bytes, shift }
        }
        _ => usual,
    }
}

pub fn table_entry(t: &mut Translator, index: Value, kind: TableEntry) -> Value {
    let (number, pointer) = (t.b.function.info.tables.len(), t.b.pointer);
    let entry_type = match kind {
        TableEntry::Address => pointer,
        TableEntry::FromTable => Ty::I32,
        TableEntry::Narrow { bytes, .. } => [Ty::I8, Ty::I16][usize::from(bytes) - 1],
    };
    let table = t.b.symbol(Op::Symbol, Symbol::Table(number));
    let offset = t.b.with(Op::Shl, index, entry_type.bytes().ilog2().into());
    let entry = t.b.binary(Op::Add, table, offset);
    let entry = t.b.compute(Op::Load, entry_type, &[entry]);
    let (base, distance) = match kind {
        TableEntry::Address => return entry,
        TableEntry::FromTable => (table, t.b.resize(Op::Sext, entry, pointer)),
        TableEntry::Narrow { shift, .. } => {
            let steps = t.b.resize(Op::Zext, entry, pointer);
            (t.b.symbol(Op::CodeSymbol, Symbol::TableBase(number)), t.b.with(Op::Shl, steps, shift.into()))
        }
    };
    t.b.binary(Op::Add, base, distance)
}

fn bit_tests(b: &mut Builder, index: Value, entries: &[usize], edges: Vec<Edge>) {
    let last = edges.len() - 1;
    for (number, edge) in edges[..last].iter().enumerate() {
        let mask = entries.iter().rev().fold(0, |mask, &entry| mask << 1 | u64::from(entry == number));
        let mask = b.constant_like(index, mask);
        let shifted = b.binary(Op::LShr, mask, index);
        let is_set = b.resize(Op::Zext, shifted, Ty::I1);
        let next = Edge::to(b.new_block(), edges[number + 1..].iter().map(|edge| edge.probability).sum());
        b.branch(is_set, edge.clone(), next.clone());
        b.block = next.target;
    }
    b.jump(edges[last].clone());
}
