//! Turns items back into code. Routines that end by entering one another form a chain, in which each falls into the next.

use std::sync::Arc;

use super::program::{BodyId, Item, Kind, Label, Program, Role};
use crate::code::Row;
use crate::ir::GlobalId;
use crate::machine::prelude::*;
use crate::scalar::{FunctionInfo, Goal, Symbol, SymbolId};

/// Where the routines go.
struct Plan {
    /// By body: what holds a routine, and its label there.
    entries: Vec<Option<(GlobalId, BlockId)>>,
    /// By body: the routine that it falls into.
    next: Vec<Option<BodyId>>,
    /// By body: how far the routines that it calls move the stack pointer.
    depths: Vec<u64>,
}

pub fn write(program: &Program, functions: &mut [(GlobalId, Code)], first_host: usize) -> Vec<Code> {
    let routines = || (functions.len()..program.bodies.len()).map(BodyId::new);
    let (mut next, mut is_followed_to) = (vec![None; program.bodies.len()], vec![false; program.bodies.len()]);
    for routine in routines() {
        let successor = successor(program, routine).filter(|&own| program.owner(own) == program.owner(routine));
        next[routine] = successor.filter(|&own| !std::mem::replace(&mut is_followed_to[own], true));
    }
    let chain = |head| Vec::from_iter(std::iter::successors(Some(head), |&own| next[own]));
    let (mut private, mut shared) = (vec![Vec::new(); functions.len()], Vec::new());
    for head in routines().filter(|&own| !is_followed_to[own]) {
        match program.owner(head) {
            Some(owner) => private[owner].extend(chain(head)),
            None => shared.push(chain(head)),
        }
    }
    let mut entries = vec![None; program.bodies.len()];
    let owners = functions.iter().map(|(id, code)| (*id, code.labels.len())).zip(&private);
    for ((host, first_label), routines) in owners.chain((first_host..).map(|id| (GlobalId::new(id), 0)).zip(&shared)) {
        routines.iter().zip(first_label..).for_each(|(&own, label)| entries[own] = Some((host, BlockId::new(label))));
    }
    let plan = Plan { entries, next, depths: depths(program) };
    for ((number, (_, code)), routines) in functions.iter_mut().enumerate().zip(private) {
        code.info.routine_bytes = plan.depths[number];
        Writer::new(program, &plan, code).write(Some(BodyId::new(number)), &routines);
    }
    let host = |routines: &Vec<BodyId>| {
        let bodies = || routines.iter().map(|&own| &program.bodies[own]);
        let info = FunctionInfo {
            goal: Goal::Size,
            is_outlined: true,
            has_ordered_accesses: bodies().any(|body| body.has_ordered_accesses),
            ..FunctionInfo::default()
        };
        let mut code = Code { serves: Some(program.bodies[routines[0]].user), ..Code::new(info) };
        Writer::new(program, &plan, &mut code).write(None, routines);
        code
    };
    shared.iter().map(host).collect()
}

/// Whether a call is the last thing that a body does.
fn is_last_call(program: &Program, index: usize) -> bool {
    program.jump_for(index).is_some() && program.precedes_return(index)
}

/// Whether a body makes a call that it does not keep its return address from by itself.
fn loses_link(program: &Program, body: BodyId) -> bool {
    let may_lose = match program.bodies[body].role {
        Role::Function { holder, .. } => holder.is_some(),
        Role::Routine { .. } => program.is_called(body),
    };
    let mut items = program.bodies[body].items.clone();
    may_lose && items.any(|index| program.shape_at(index).kind == Kind::Call && !is_last_call(program, index))
}

/// The routine that another ends by entering.
fn successor(program: &Program, routine: BodyId) -> Option<BodyId> {
    let last = program.bodies[routine].items.end - 2;
    match program.shape_at(last).kind {
        _ if program.is_plain_return(last)
            && program.items[last].label.is_none()
            && is_last_call(program, last - 1) =>
        {
            program.shape_at(last - 1).callee
        }
        _ => program.shape_at(last).callee,
    }
}

fn depths(program: &Program) -> Vec<u64> {
    let bodies = || (0..program.bodies.len()).map(BodyId::new);
    let is_framed =
        |body: BodyId| matches!(program.bodies[body].role, Role::Routine { .. }) && loses_link(program, body);
    let own = Vec::from_iter(bodies().map(|body| if is_framed(body) { program.setting.shared.frame_depth } else { 0 }));
    let calls =
        (0..program.items.len()).filter_map(|index| Some((program.items[index].body, program.shape_at(index).callee?)));
    let (calls, mut depths, mut has_grown) = (Vec::from_iter(calls), own.clone(), true);
    while std::mem::take(&mut has_grown) {
        for &(caller, callee) in calls.iter().rev() {
            has_grown |= own[caller] + depths[callee] > depths[caller];
            depths[caller] = depths[caller].max(own[caller] + depths[callee]);
        }
    }
    depths
}

/// Where a body keeps its return address while it calls routines.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Untouched,
    Held(Register),
    /// In a frame of the routine's own.
    Saved,
}

struct Writer<'a> {
    program: &'a Program<'a>,
    plan: &'a Plan,
    code: &'a mut Code,
    symbols: Map<Symbol, SymbolId>,
    labels: Map<Label, BlockId>,
    /// The frame before the next instruction.
    row: Arc<Row>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program<'a>, plan: &'a Plan, code: &'a mut Code) -> Self {
        Self { program, plan, code, symbols: Map::default(), labels: Map::default(), row: program.rows[0].clone() }
    }

    fn write(mut self, function: Option<BodyId>, routines: &[BodyId]) {
        let (program, own_labels) = (self.program, self.code.labels.len());
        let length = function.iter().chain(routines).map(|&body| program.bodies[body].items.len()).sum();
        self.code.insts.reserve_exact(length);
        self.code.info.symbols.clear();
        self.code.labels = vec![None; own_labels + routines.len()];
        if let Some(function) = function {
            let Role::Function { labels, .. } = &program.bodies[function].role else { unreachable!("it is one") };
            let named = || labels.iter().enumerate().filter_map(|(block, &label)| Some((label?, BlockId::new(block))));
            self.labels = named().rev().collect();
            self.add_body(function);
            named().for_each(|(label, block)| self.code.labels[block] = self.code.labels[self.labels[&label]]);
        }
        for (&routine, label) in routines.iter().zip(own_labels..) {
            self.code.labels[label] = Some(self.code.insts.len());
            self.code.shared.push(BlockId::new(label));
            self.code.info.unwinds |= function.is_none() && program.bodies[routine].unwinds;
            self.add_body(routine);
        }
        self.code.insts.shrink_to_fit();
    }

    fn label(&mut self, label: Label) -> BlockId {
        *self.labels.entry(label).or_insert_with(|| {
            self.code.labels.push(None);
            BlockId::new(self.code.labels.len() - 1)
        })
    }

    fn symbol(&mut self, symbol: Symbol) -> SymbolId {
        *self.symbols.entry(symbol).or_insert_with_key(|symbol| {
            self.code.info.symbols.push(symbol.clone());
            SymbolId::new(self.code.info.symbols.len() - 1)
        })
    }

    fn push(&mut self, inst: Inst) {
        let after = self.row.clone().after(&inst, self.program.setting.machine.conventions().stack_pointer);
        self.code.rows.push(Some(std::mem::replace(&mut self.row, after)));
        self.code.insts.push(inst);
    }

    fn push_all(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|inst| self.push(inst.clone()));
    }

    fn instruction(&mut self, item: &Item) -> Inst {
        let shape = &self.program.shapes[item.shape];
        let mut inst = Inst { source: item.source, ..Inst::clone(&shape.inst) };
        for operand in &mut inst.operands {
            match (operand, shape.callee.and_then(|callee| self.plan.entries[callee]), item.target) {
                (operand, Some((host, label)), _) => {
                    *operand = Operand::Symbol(self.symbol(Symbol::Block(host, label)), 0)
                }
                (Operand::Symbol(id, _), ..) => *id = self.symbol(self.program.symbols[id.index()].clone()),
                (Operand::Label(block), _, Some(target)) => *block = self.label(target),
                _ => {}
            }
        }
        inst
    }

    /// Moves the return address between the link register and the one that holds it.
    fn move_link(&mut self, to: Register, from: Register) {
        let (link, mut steps) = (self.program.setting.shared.link, Vec::new());
        self.program.setting.machine.copy(to, from, &mut steps);
        steps.into_iter().for_each(|step| self.push(step.unwinding(Unwind::Link((to != link).then_some(to)))));
    }

    fn add_body(&mut self, body: BodyId) {
        let (program, how) = (self.program, self.program.setting.shared);
        let items = program.bodies[body].items.clone();
        let link = match program.bodies[body].role {
            _ if !loses_link(program, body) => Link::Untouched,
            Role::Function { holder, .. } => holder.map_or(Link::Untouched, Link::Held),
            Role::Routine { .. } => Link::Saved,
        };
        self.row = program.rows[program.items[items.start].row as usize].clone();
        match link {
            Link::Untouched => {}
            Link::Held(holder) => self.move_link(holder, how.link),
            Link::Saved => self.push_all(&how.enter),
        }
        let (entry_row, mut is_reached) = (self.row.clone(), true);
        for index in items.clone() {
            let item = &program.items[index];
            if let Some(label) = item.label {
                let (label, row) = (self.label(label), &program.rows[item.row as usize]);
                self.code.labels[label] = Some(self.code.insts.len());
                self.row = match link {
                    Link::Untouched => row.clone(),
                    Link::Held(holder) => Arc::new(Row { link: Some(holder), ..Row::clone(row) }),
                    Link::Saved => entry_row.clone(),
                };
            }
            let is_idle = !is_reached && item.label.is_none() && program.is_plain_return(index);
            if !is_idle && program.shape_at(index).kind != Kind::End {
                let falls_on = self.plan.next[body].is_some() && index + 3 >= items.end;
                is_reached = self.add_item(index, link, falls_on);
            }
        }
    }

    /// Returns whether the next item can be reached from it. The last routine that it enters may come next.
    fn add_item(&mut self, index: usize, link: Link, falls_on: bool) -> bool {
        let (program, how) = (self.program, self.program.setting.shared);
        let (inst, shape) = (self.instruction(&program.items[index]), program.shape_at(index));
        let may_jump = match link {
            Link::Untouched => true,
            Link::Held(_) => false,
            Link::Saved => program.items[index + 1].label.is_none(),
        };
        if let Some(jump) = program.jump_for(index).filter(|_| may_jump && is_last_call(program, index)) {
            self.push_all(if link == Link::Saved { &how.leave } else { &[] });
            if !(falls_on && shape.callee.is_some()) {
                self.push(Inst { opcode: Opcode::Machine(jump), ..inst });
            }
            return false;
        }
        match link {
            _ if falls_on && shape.kind == Kind::Exit && shape.callee.is_some() => {}
            Link::Held(holder) if program.is_plain_return(index) => {
                let operands = [Operand::Register(holder)][..].into();
                self.push(Inst { opcode: Opcode::Machine(how.return_through), operands, ..inst }.private())
            }
            Link::Held(holder) if inst.effect(program.setting.machine.isa()) == Some(Op::TailCall) => {
                self.move_link(how.link, holder);
                self.push(inst);
            }
            Link::Saved if program.is_plain_return(index) => self.push_all(&how.leave_and_return),
            _ => self.push(inst),
        }
        !matches!(shape.kind, Kind::Jump | Kind::Exit)
    }
}
