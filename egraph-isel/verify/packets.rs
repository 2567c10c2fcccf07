//! Decodes the bytes of each straight run of packets, and compares what they do with the instructions in their order.

use smallvec::{SmallVec, smallvec};

use super::values::Records;
use crate::code::{Code, Draft, Inst, Operand};
use crate::ops::{Op, Ty};
use crate::rules::Role;
use crate::scalar::{FunctionInfo, SymbolId};
use crate::support::{Map, Set};
use crate::symbolic::{Cell, Executor, FALSE, Host, Kind, Lanes, TRUE, Term, Terms};
use crate::target::{Bundler, Decoder, Formula, Origin, Step};

type Checked<T = ()> = Result<T, &'static str>;

/// Symbols get addresses that a call can reach.
pub fn address_of(symbol: SymbolId, addend: i32) -> i64 {
    0x10_0000 + 8 * i64::from(symbol.0) + i64::from(addend)
}

struct Access {
    /// It stands for the access, with the earlier ones that it must follow.
    name: Term,
    span: Option<(Term, u32)>,
    is_load: bool,
    is_private: bool,
}

/// Straight code that runs from unknown contents.
pub struct Run<'a> {
    pub executor: Executor<'a>,
    counters: Option<[Cell; 2]>,
    /// What those hold.
    pub addresses: [u64; 2],
    pub cells: Map<Cell, Option<Term>>,
    accesses: Vec<Access>,
    /// Each condition with its target.
    pub exits: Vec<(Term, Term)>,
    /// The addresses that no pointer of the program reaches, and whether all other accesses keep their order.
    private: Set<Term>,
    is_ordered: bool,
    /// Whether later instructions can see how a result is made.
    pub shows_results: bool,
}

impl<'a> Run<'a> {
    pub fn new(records: &'a Records, terms: &'a Terms, counters: Option<[Cell; 2]>) -> Self {
        let (cells, accesses, exits, private, is_ordered) = Default::default();
        Self {
            executor: Executor { terms, isa: records.isa, file: &records.file },
            counters,
            addresses: [0; 2],
            cells,
            accesses,
            exits,
            private,
            is_ordered,
            shows_results: false,
        }
    }

    pub fn steps(&mut self, steps: &[Step]) -> Checked {
        let (has_left, count) = (!self.exits.is_empty(), self.accesses.len());
        let writes = self.executor.run(steps, TRUE, self)?;
        if has_left && (!writes.is_empty() || self.accesses.len() > count) {
            return Err("an instruction follows a jump");
        }
        self.cells.extend(writes);
        Ok(())
    }

    pub fn register(&mut self, operand: Operand) -> Term {
        match operand {
            Operand::Register(register) => self.read(self.executor.file.cells(register)[0]),
            _ => Term::constant(32, operand.as_immediate().unwrap_or(0) as u128),
        }
    }

    fn access(&mut self, inst: &Inst, guard: Term, op: Op, ty: Ty, args: &[Lanes]) -> Term {
        let (terms, span) = (self.executor.terms, matches!(op, Op::Load | Op::Store).then(|| (args[0][0], ty.bytes())));
        self.private.extend(span.map(|span| span.0).filter(|_| inst.flags.is_private));
        let (is_load, is_private) = (op == Op::Load, span.is_some_and(|span| self.private.contains(&span.0)));
        let is_apart = |(a, a_bytes): (Term, u32), (b, b_bytes): (Term, u32)| {
            a.node == b.node && b.minus(a.offset).offset >= a_bytes.into() && a.minus(b.offset).offset >= b_bytes.into()
        };
        let may_pass = |earlier: &&Access| {
            let is_free = |(one, other): ((Term, u32), (Term, u32))| {
                earlier.is_private != is_private && (one.0.node != other.0.node || is_apart(one, other))
                    || (is_private || !self.is_ordered) && (is_load && earlier.is_load || is_apart(one, other))
            };
            span.zip(earlier.span).is_some_and(is_free)
        };
        let mut all: SmallVec<[Term; 8]> = self
            .accesses
            .iter()
            .filter(|earlier| !may_pass(earlier) && (self.is_ordered || !earlier.is_load))
            .map(|earlier| earlier.name)
            .collect();
        all.sort_unstable();
        all.extend(args.iter().flatten().copied().chain([guard, terms.variable(u64::MAX, 1)]));
        let name = terms.apply(Kind::Function(op.name()), ty.bits().max(1), &all);
        self.accesses.push(Access { name, span, is_load, is_private });
        name
    }

    fn names(&self) -> Vec<Term> {
        let mut names = Vec::from_iter(self.accesses.iter().map(|access| access.name));
        names.sort_unstable();
        names
    }
}

impl Host for Run<'_> {
    type Stop = &'static str;

    fn read(&mut self, cell: Cell) -> Term {
        let (Executor { terms, file, .. }, bits) = (self.executor, self.executor.file.bits[cell]);
        match (self.counters.and_then(|counters| counters.iter().position(|&own| own == cell)), self.cells.get(&cell)) {
            (Some(index), _) => Term::constant(bits, self.addresses[index].into()),
            (_, Some(written)) => written.unwrap_or_else(|| self.unspecified(bits)),
            // The compiler's predicates are all ones or all zeros.
            _ if bits <= 8 => terms.sext(terms.variable(cell.0.into(), 1), bits),
            _ => terms.variable(cell.0.into(), file.bits[cell]),
        }
    }

    fn unspecified(&mut self, bits: u32) -> Term {
        self.executor.terms.variable(u64::MAX - 1, bits)
    }

    /// Terms have no one normal form, so a word that showed how it is made might not come out of a pair as it went in.
    fn result(&mut self, value: Term) -> Term {
        let terms = self.executor.terms;
        match value.node.map(|id| terms.node(id).kind) {
            None | Some(Kind::Variable(_) | Kind::Function(_)) => value,
            Some(_) if value.bits <= 8 || self.shows_results => value,
            Some(_) => terms.apply(Kind::Function("result"), value.bits, &[value.base()]).plus(value.offset),
        }
    }

    fn guard(&mut self, condition: Term, _: bool) -> Checked<Term> {
        Ok(condition)
    }

    fn effect(&mut self, inst: &Inst, guard: Term, op: Op, ty: Ty, args: &[Lanes]) -> Checked<Lanes> {
        let terms = self.executor.terms;
        let exit = match op {
            Op::Branch => {
                let label =
                    inst.record(self.executor.isa).and_then(|record| inst.operands[record.label()?.0].as_immediate());
                (
                    terms.and(guard, args[0][0]),
                    Term::constant(32, self.addresses[0].wrapping_add_signed(label.unwrap_or(0)).into()),
                )
            }
            Op::Jump => (guard, args[0][0]),
            // It is an instruction that only fills a packet.
            Op::Barrier if inst.operands.is_empty() => return Ok(Lanes::new()),
            _ => return Ok(smallvec![self.access(inst, guard, op, ty, args); ty.lanes()]),
        };
        self.exits.extend((exit.0 != FALSE).then_some(exit));
        Ok(Lanes::new())
    }
}

struct Comparison<'a> {
    records: &'a Records<'a>,
    decoder: &'a dyn Decoder,
    bundler: &'a dyn Bundler,
    code: &'a Code,
    offsets: &'a [u64],
    bytes: Vec<u8>,
    /// For the symbols that pseudo-instructions bring.
    info: FunctionInfo,
}

/// Fails with what is wrong, and the offset of the run.
pub fn check(
    records: &Records,
    decoder: &dyn Decoder,
    bundler: &dyn Bundler,
    code: &Code,
    draft: &Draft,
) -> Result<(), (&'static str, u64)> {
    let encoded = code.encoded.as_ref().expect("bundles have been formed");
    let (mut bytes, info) =
        (encoded.bytes.clone(), FunctionInfo { symbols: code.info.symbols.clone(), ..FunctionInfo::default() });
    for fixup in &encoded.fixups {
        let origin = if matches!(decoder.formula(fixup.kind), Some(Formula(_, Origin::Place))) { fixup.at } else { 0 };
        decoder.patch(
            fixup.kind,
            &mut bytes[fixup.at as usize..],
            (address_of(fixup.symbol, fixup.addend) as u64).wrapping_sub(origin),
            fixup.at,
        );
    }
    let named = draft.insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.as_label());
    for label in named.chain(code.addressed_labels()) {
        let offset = encoded.offsets[code.label_index(label)];
        if draft.labels[label].and_then(|index| draft.offsets.get(index)) != Some(&offset)
            || draft.labels[label].is_some_and(|index| draft.is_inner[index])
        {
            return Err(("a label has moved", offset));
        }
    }
    let mut comparison = Comparison { records, decoder, bundler, code, offsets: &encoded.offsets, bytes, info };
    let starts = Vec::from_iter((0..=draft.insts.len()).filter(|&index| !draft.is_inner[index]));
    if starts[0] != 0 || draft.offsets[0] != 0 || draft.offsets[draft.insts.len()] != encoded.bytes.len() as u64 {
        return Err(("some bytes stand for nothing", 0));
    }
    starts.windows(2).try_for_each(|ends| {
        let (start, end) = (draft.offsets[ends[0]], draft.offsets[ends[1]]);
        let (terms, mut private) = (Terms::default(), Set::default());
        let mut compare = || comparison.compare(&draft.insts[ends[0]..ends[1]], start, end, &mut private, &terms);
        // The program may read the frame's record, before that has shown itself to be private.
        compare().or_else(|_| compare()).map_err(|what| (what, start))
    })
}

impl Comparison<'_> {
    /// At address 0, with numbers for its labels and symbols.
    fn linked(&self, mut inst: Inst) -> Inst {
        for operand in &mut inst.operands {
            match *operand {
                Operand::Symbol(symbol, addend) => *operand = Operand::Immediate(address_of(symbol, addend)),
                Operand::Label(label) => {
                    *operand = Operand::Immediate(self.offsets[self.code.label_index(label)] as i64)
                }
                _ => {}
            }
        }
        inst
    }

    /// `private` gains the private addresses that it comes across.
    fn compare(&mut self, insts: &[Inst], start: u64, end: u64, private: &mut Set<Term>, terms: &Terms) -> Checked {
        // Inline assembly says itself what its packets are.
        if insts.iter().all(|inst| inst.flags.is_written || inst.record(self.records.isa).is_none())
            && insts.iter().any(|inst| inst.flags.is_written)
        {
            return Ok(());
        }
        let Records { isa, file, .. } = self.records;
        let counters = self.decoder.runtime().counters.map(|counters| counters.map(|register| file.cells(register)[0]));
        let (mut expected, mut expanded, mut open) = (Run::new(self.records, terms, counters), Vec::new(), Vec::new());
        (expected.addresses, expected.private, expected.is_ordered) =
            ([0, end], private.clone(), self.code.info.has_ordered_accesses);
        let is_code = |inst: &&Inst| inst.record(isa).is_some_and(|record| record.size > 0);
        insts.iter().filter(is_code).for_each(|inst| self.bundler.expand(inst.clone(), &mut self.info, &mut expanded));
        for mut inst in expanded {
            let record = inst.record(isa).expect("it is code");
            // It keeps the frame's record, or fetches it.
            inst.flags.is_private |= record.effect == Some(Op::Barrier);
            open.extend(
                file.cells_of(record.writes)
                    .filter(|_| record.operands.iter().any(|own| matches!(own.role, Role::Label(_)))),
            );
            expected.steps(&Step::from(self.linked(inst)).expand(isa))?;
        }
        private.clone_from(&expected.private);
        let (mut found, mut here) = (
            Run {
                private: expected.private.clone(),
                is_ordered: expected.is_ordered,
                ..Run::new(self.records, terms, counters)
            },
            start,
        );
        while here < end {
            let packet = self
                .decoder
                .decode(&self.bytes[here as usize..end as usize])
                .map_err(|_| "a packet does not decode")?;
            found.addresses = [here, here + packet.size];
            found.steps(&packet.steps)?;
            here += packet.size;
        }
        let written = Vec::from_iter(
            expected.cells.keys().chain(found.cells.keys()).copied().filter(|cell| !open.contains(cell)),
        );
        match written.into_iter().all(|cell| expected.read(cell) == found.read(cell)) {
            _ if expected.names() != found.names() => Err("the accesses to memory differ"),
            _ if expected.exits != found.exits => Err("the jumps differ"),
            true => Ok(()),
            false => Err("a register gets a wrong value"),
        }
    }
}
