//! Forms bundles of instructions that issue together, on targets that have them.
//!
//! Invariant: a bundle's members stand in the order of the program, and running them one by one does the same.

mod dependences;
mod for_size;
mod for_speed;
mod loops;

use crate::code::{Code, Encoded, Inst};
use crate::ops::Op;
use crate::rules::{Features, Isa};
use crate::scalar::Goal;
use crate::support::{BlockId, Fault, Result};
use crate::target::{Bundler, REACHES};
pub use dependences::dependences;
use dependences::{WINDOW, members};

/// Instructions that no label and no transfer of control parts.
#[derive(Default)]
struct Run {
    insts: Vec<Inst>,
    /// The members of each bundle, and its size.
    bundles: Vec<(u64, u32)>,
}

pub fn bundle(
    code: &mut Code,
    isa: &Isa,
    bundler: &dyn Bundler,
    features: Features,
    reorders: bool,
    keeps_draft: bool,
) -> Result<()> {
    let goal = code.info.goal;
    if reorders && goal == Goal::Speed {
        loops::count_in_hardware(code, &code.labelled(), isa, bundler);
    }
    if !bundler.takes_hints(features) {
        code.insts.iter_mut().for_each(|inst| inst.flags.is_likely &= inst.flags.is_written);
    }
    if keeps_draft {
        code.keep_draft();
    }
    let (mut regions, starts) = cut(code, isa, bundler);
    let pack = |region: &mut Run| {
        let insts = &region.insts;
        region.bundles = match (reorders, goal) {
            _ if insts.is_empty() => Vec::new(),
            _ if insts[0].flags.is_written => {
                let all = u64::MAX >> (64 - insts.len());
                let refused =
                    || Fault::at(insts[0].source.0, "these instructions cannot share a packet").for_assembler();
                vec![(all, bundler.size(&members(insts, all)).ok_or_else(refused)?)]
            }
            (false, _) => {
                insts.iter().zip(0..).map(|(inst, index)| (1 << index, bundler.size(&[inst]).unwrap_or(0))).collect()
            }
            (true, Goal::Size) => for_size::pack(insts, isa, bundler),
            (true, Goal::Speed) => for_speed::pack(insts, isa, bundler),
        };
        Ok(())
    };
    regions.iter_mut().try_for_each(pack)?;
    let label_region = |code: &Code, label: BlockId| starts[code.label_index(label)];
    let offsets = loop {
        let ends = regions.iter().scan(0, |end, region| {
            *end += region.bundles.iter().map(|bundle| i64::from(bundle.1)).sum::<i64>();
            Some(*end)
        });
        let offsets: Vec<i64> = std::iter::once(0).chain(ends).collect();
        let mut settled = true;
        for (region, &start) in regions.iter_mut().zip(&offsets) {
            if lengthen(region, start, |label| offsets[label_region(code, label)]) {
                settled = false;
                pack(region)?;
            }
        }
        if settled {
            break offsets;
        }
    };
    let (mut encoded, mut insts, mut firsts) = (Encoded::default(), Vec::new(), Vec::new());
    for region in &regions {
        firsts.push(insts.len());
        for &(set, _) in &region.bundles {
            let (members, here) = (members(&region.insts, set), encoded.bytes.len());
            bundler.encode(&members, &|label| offsets[label_region(code, label)] - here as i64, &mut encoded);
            insts.extend(members.into_iter().cloned());
            encoded.offsets.resize(insts.len(), here as u64);
        }
    }
    firsts.push(insts.len());
    if let Some(draft) = &mut code.draft {
        draft.is_inner = (0..starts.len()).map(|index| starts.get(index + 1) == Some(&starts[index])).collect();
        draft.offsets = starts.iter().map(|&region| offsets[region] as u64).collect();
    }
    encoded.offsets.push(encoded.bytes.len() as u64);
    code.labels.iter_mut().flatten().for_each(|label| *label = firsts[starts[*label]]);
    (code.insts, code.encoded) = (insts, Some(encoded));
    Ok(())
}

/// The members of each bundle that a run takes when it is packed for speed, unless it holds a pseudo-instruction.
pub fn schedule_run(run: &[Inst], isa: &Isa, bundler: &dyn Bundler) -> Option<Vec<u64>> {
    let mut expanded = Vec::new();
    let code = run.iter().filter(|inst| inst.record(isa).is_some_and(|record| record.size > 0));
    code.for_each(|inst| bundler.expand(inst.clone(), &mut Default::default(), &mut expanded));
    (expanded == run).then(|| for_speed::pack(run, isa, bundler).into_iter().map(|bundle| bundle.0).collect())
}

pub fn verify_bundles(code: &Code, bundler: &dyn Bundler) -> Result<()> {
    let placed: Vec<(&u64, &Inst)> =
        code.encoded.iter().flat_map(|encoded| &encoded.offsets).zip(&code.insts).collect();
    for bundle in placed.chunk_by(|one, other| one.0 == other.0) {
        if let Some(fault) = bundler.fault(&bundle.iter().map(|member| member.1).collect::<Vec<_>>()) {
            return Err(Fault::internal(format!("the packet at byte {} is wrong: {fault}", bundle[0].0)));
        }
    }
    Ok(())
}

/// Also returns, for the index of each instruction that has a label, the region that starts there.
fn cut(code: &mut Code, isa: &Isa, bundler: &dyn Bundler) -> (Vec<Run>, Vec<usize>) {
    let is_labelled = code.labelled();
    let (mut regions, mut starts) = (Vec::<Run>::new(), Vec::new());
    let mut is_open = false;
    for (mut inst, is_labelled) in std::mem::take(&mut code.insts).into_iter().zip(is_labelled) {
        let last = regions.last().and_then(|region| region.insts.last());
        if inst.record(isa).is_none() {
            // The marks around inline assembly part nothing, but may carry a label.
            starts.push(regions.len());
            regions.extend((is_labelled || regions.is_empty()).then(Run::default));
            continue;
        }
        let needs_no_compare = || inst.operands.len() == 1 || matches!(bundler.split_branch(&inst), Some((None, _)));
        let is_plain_jump = inst.effect(isa) == Some(Op::Branch) && needs_no_compare();
        let continues = match last {
            Some(last) if last.flags.is_written || inst.flags.is_written => last.flags.joins_next,
            Some(last) => is_open || is_plain_jump && last.effect(isa) == Some(Op::Branch),
            None => false,
        };
        starts.push(regions.len());
        if is_labelled || !continues || regions.last().is_some_and(|region| region.insts.len() >= WINDOW - 2) {
            regions.push(Run::default());
        }
        let is_code = inst.record(isa).is_some_and(|record| record.size > 0);
        is_open = is_code && matches!(inst.effect(isa), None | Some(Op::Load | Op::Store | Op::Barrier));
        inst.flags.for_size = code.info.goal == Goal::Size;
        inst.flags.is_ordered = code.info.has_ordered_accesses && !inst.flags.is_private;
        if is_code && let Some(region) = regions.last_mut() {
            bundler.expand(inst, &mut code.info, &mut region.insts);
        }
    }
    starts.push(regions.len());
    (regions, starts)
}

/// Marks the branches that go further than they were allowed to. Returns whether there was one.
fn lengthen(region: &mut Run, start: i64, offset_of: impl Fn(BlockId) -> i64) -> bool {
    let (mut here, mut changed) = (start, false);
    for &(set, size) in &region.bundles {
        for index in dependences::each(set) {
            let inst = &mut region.insts[index];
            let Some(label) = inst.operands.last().and_then(|operand| operand.as_label()) else { continue };
            let needed =
                REACHES.iter().take_while(|&&reach| !(-reach..reach).contains(&(offset_of(label) - here))).count();
            changed |= needed as u8 > inst.flags.reach;
            inst.flags.reach = inst.flags.reach.max(needed as u8);
        }
        here += i64::from(size);
    }
    changed
}
