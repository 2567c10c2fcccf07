//! Which functions share outlined routines and frame routines.

use super::compilation::{Compilation, Job};
use super::description::Native;
use crate::code::{Code, Operand};
use crate::ir::{Attachment, Global, GlobalId, Module, Opcode, Profile, Traits};
use crate::machine::{self, Identity, OutlineSetting};
use crate::scalar::{FrameRoutine, FrameRoutines, FunctionInfo, Symbol};
use crate::support::{BlockId, MOST_TRIPS, Map, Set};
use crate::target::Outlining;

/// Frame routines pay from so many functions with calls on.
const FRAME_USERS: usize = 7;
const HOSTS: usize = FrameRoutine::ALL.len();

/// Functions that a linker keeps near each other, or that each have a section.
pub struct Pool {
    members: Vec<GlobalId>,
    /// Each has a section of its own.
    is_scattered: bool,
    shared: Outlining,
    private: Outlining,
    frame_routines: Option<FrameRoutines>,
    profile: Option<Profile>,
}

pub struct Pools {
    pub all: Vec<Pool>,
    numbers: Map<GlobalId, usize>,
}

impl Pools {
    pub fn new(compilation: &Compilation, target: &dyn Native) -> Self {
        let (module, options) = (compilation.module, compilation.options);
        let retained = module.retained();
        let mut groups = indexmap::IndexMap::<_, Vec<&Job>>::new();
        for job in compilation.functions.iter().filter(|_| !options.unoptimised && !options.no_outlining) {
            let global = &module.globals[job.id];
            let traits = global.attributes().traits & (Traits::MINIMISE_SIZE | Traits::NO_OUTLINE);
            // Code in a section that the user has named may have to run when no other can.
            if traits == Traits::MINIMISE_SIZE
                && global.section.is_none()
                && module.section_prefix(global) != Some("hot")
            {
                let is_scattered = options.function_sections
                    || global.comdat.is_some()
                    || retained.contains(&job.id)
                    || global.attachments.get(Attachment::Associated).is_some();
                groups.entry((module.section_prefix(global), is_scattered, job.features)).or_default().push(job);
            }
        }
        let (mut all, mut numbers) = (Vec::new(), Map::default());
        for ((_, is_scattered, features), jobs) in groups {
            let [Some(shared), Some(private)] = [is_scattered, false].map(|is_far| target.outlining(features, is_far))
            else {
                continue;
            };
            let calls = |job: &&&Job| {
                let mut insts = job.source.blocks.iter().flat_map(|block| &block.insts);
                insts.any(|inst| matches!(inst.opcode, Opcode::Call(..)))
            };
            let has_routines = !target.shared_saves(Default::default()).is_empty()
                && (is_scattered || jobs.iter().filter(calls).count() >= FRAME_USERS);
            let hosts = [0, 1, 2].map(|index| GlobalId::new(module.globals.len() + HOSTS * all.len() + index));
            let frame_routines =
                has_routines.then_some(FrameRoutines { hosts, call: shared.call, jump: shared.tail_call, copies: 0 });
            numbers.extend(jobs.iter().map(|job| (job.id, all.len())));
            let members = jobs.iter().map(|job| job.id).collect();
            all.push(Pool { members, is_scattered, shared, private, frame_routines, profile: Profile::of(module) });
        }
        Self { all, numbers }
    }

    pub fn of(&self, function: GlobalId) -> Option<&Pool> {
        self.numbers.get(&function).map(|&number| &self.all[number])
    }

    /// Outlines the functions, and adds the hosts of their routines to `code`.
    pub fn share(&self, compilation: &Compilation, target: &dyn Native, code: &mut Vec<Option<Code>>) {
        let (globals, retained) = (&compilation.module.globals, compilation.module.retained());
        code.resize(globals.len() + HOSTS * self.all.len(), None);
        // A linker that drops a group drops its local symbols.
        let is_confined = |symbol: &Symbol| match *symbol {
            Symbol::Global(id) => globals[id].is_local() && globals[id].comdat.is_some(),
            _ => false,
        };
        for pool in &self.all {
            pool.add_frame_routines(target, code);
            let take = |&id: &GlobalId| Some((id, code[id].take_if(|own| own.info.is_outlined)?));
            let mut members = Vec::from_iter(pool.members.iter().filter_map(take));
            let folded = machine::fold_identical(&mut members, |id| identity(&globals[id], retained.contains(&id)));
            folded.into_iter().for_each(|(id, own)| code[id] = Some(own));
            let setting = OutlineSetting {
                machine: target,
                shared: &pool.shared,
                private: &pool.private,
                is_confined: &is_confined,
            };
            let hosts = machine::outline(&mut members, &setting, code.len());
            members.into_iter().for_each(|(id, own)| code[id] = Some(own));
            code.extend(hosts.into_iter().map(Some));
        }
    }
}

fn identity(global: &Global, is_retained: bool) -> Identity {
    let attached =
        [Attachment::Associated, Attachment::TypeHash, Attachment::Signature].map(|kind| global.attachments.get(kind));
    let has_prefix = global.function().is_some_and(|own| own.prefix.is_some())
        || global.attributes().nops("patchable-function-prefix") > 0;
    match () {
        _ if is_retained
            || has_prefix
            || global.comdat.is_some()
            || global.align.is_some_and(|align| align > 4)
            || attached != [None; 3] =>
        {
            Identity::Own
        }
        _ if global.unnamed_address => Identity::None,
        _ => Identity::Address,
    }
}

impl Pool {
    /// Marks a function whose code may be shared.
    pub fn admit(&self, info: &mut FunctionInfo, module: &Module, id: GlobalId) {
        info.is_outlined = !info.keeps_calls
            && !info.calls_returns_twice
            && info.assemblies.is_empty()
            && info.also_preserved.is_empty()
            && info.patchable_entry == 0;
        // Frequencies count at most so many rounds of a loop.
        let hot = self.profile.zip(Profile::entries(module, &module.globals[id]));
        info.hot_frequency = hot
            .filter(|own| own.1 > 0)
            .map(|(profile, entries)| (profile.hot_count as f32 / entries as f32).min(MOST_TRIPS / 2.0));
        if info.is_outlined && info.hot_frequency.is_none_or(|least| least > 1.0) {
            info.frame_routines = self.frame_routines;
        }
    }

    fn add_frame_routines(&self, target: &dyn Native, code: &mut [Option<Code>]) {
        let Some(FrameRoutines { hosts, .. }) = self.frame_routines else { return };
        let wanted = self.members.iter().filter_map(|&id| Some(code[id].as_ref()?.info.frame_routines?.copies)).max();
        let copies = if self.is_scattered { target.argument_copies().len() } else { wanted.unwrap_or(0) };
        for (host, kind) in hosts.into_iter().zip(FrameRoutine::ALL) {
            let (mut named, mut unwinds) = (Set::<BlockId>::default(), false);
            for own in self.members.iter().filter_map(|&id| code[id].as_ref()) {
                for operand in own.insts.iter().flat_map(|inst| &inst.operands) {
                    if let Operand::Symbol(symbol, _) = *operand
                        && let Symbol::Block(owner, label) = own.info.symbols[symbol]
                        && owner == host
                    {
                        named.insert(label);
                        unwinds |= own.info.unwinds;
                    }
                }
            }
            // Where a linker keeps one copy for the program, each module has all of them.
            let is_named = |label| named.contains(&label) || self.is_scattered && !named.is_empty();
            code[host] = target.frame_routines(kind, &is_named, copies).map(|mut own| {
                (own.serves, own.info.unwinds, own.info.is_outlined) = (Some(self.members[0]), unwinds, true);
                own
            });
        }
    }
}
