//! The processors, their features and their conventions.

use super::decoder::{BpfDecoder, R_BPF_64_32, R_BPF_64_ABS32, R_BPF_64_ABS64, reorder_slot};
use super::lowering::lowering;
use super::passes::PASSES;
use super::{btf, probe, relocation};
use crate::driver::{BackEnd, Native, Options, Target};
use crate::emit::Unit;
use crate::ir::Global;
use crate::rules::{Features, Isa};
use crate::support::{Fault, Result};
use crate::target::{Builtin, Conventions, Decoder, Format, Passes, Processor};
use crate::translate::{Context, Lowering};

/// As far as an access reaches from r10.
const LARGEST_FRAME: u64 = 1 << 15;

/// The first versions of Linux that take each level from `v2` on, and loops.
const LEVEL_KERNELS: [(u32, u32); 3] = [(4, 14), (5, 1), (6, 6)];
const LOOP_KERNEL: (u32, u32) = (5, 3);

pub struct Bpf<'i> {
    pub isa: &'i Isa,
    pub conventions: Conventions,
    pub big_endian: bool,
    oldest_kernel: Option<(u32, u32)>,
}

pub fn build<'i>(isa: &'i Isa, triple: &str, options: &Options, _: &[Processor]) -> Box<dyn Target + 'i> {
    let list = |names: &str| isa.registers.list(names);
    let conventions = Conventions {
        order: vec![list("r5 r4 r3 r2 r1 r0 r6 r7 r8 r9")],
        other_orders: [
            "r0 r5 r4 r3 r2 r1",
            "r4 r3 r2 r1 r5 r0",
            "r3 r2 r1 r4 r0 r5",
            "r2 r1 r0 r3 r5 r4",
            "r1 r0 r2 r5 r4 r3",
        ]
        .map(|first| [list(first), list("r6 r7 r8 r9")].concat())
        .into(),
        other_opening_cost: 0.0,
        scratch: Vec::new(),
        // The kernel saves r6 to r9 for each function.
        preserved: Vec::new(),
        clobbered: list("r0 r1 r2 r3 r4 r5").into_iter().map(|register| isa.registers.units(register)).collect(),
        reserved: Default::default(),
        stack_pointer: list("r10")[0],
        frame_pointer: list("r10")[0],
        stack_align: 8,
        fixed_frame: Some(
            options.target_settings.get("bpf-stack-size").map_or(512, |&bytes| u64::from(bytes).min(LARGEST_FRAME)),
        ),
        jumps: vec![isa.built_in("ja"), isa.built_in("gotol")],
        frame_record: None,
    };
    Box::new(Bpf { isa, conventions, big_endian: triple.starts_with("bpfeb"), oldest_kernel: options.bpf_kernel })
}

impl Bpf<'_> {
    /// What the oldest kernel allows beyond the level.
    fn by_kernel(&self, level: u32) -> Result<[(&'static str, bool); 3]> {
        let needed = level.checked_sub(2).map(|index| LEVEL_KERNELS[index as usize]);
        if let Some(((major, minor), _)) = needed.zip(self.oldest_kernel).filter(|(needed, oldest)| needed > oldest) {
            let message = format!("`v{level}` needs Linux {major}.{minor}, which is newer than `--bpf-kernel` says");
            return Err(Fault::nowhere(message).help("use a lower `-mcpu`"));
        }
        Ok([
            ("some-immediates", level >= 4 || self.oldest_kernel.is_some()),
            ("any-immediates", level >= 4 || self.oldest_kernel >= Some(LEVEL_KERNELS[2])),
            ("loops", self.oldest_kernel >= Some(LOOP_KERNEL)),
        ])
    }
}

impl Target for Bpf<'_> {
    fn features(&self, processor: &Processor) -> Result<Features> {
        let level = match processor.cpu {
            "generic" | "v1" => 1,
            "v2" => 2,
            "" | "v3" => 3,
            "v4" => 4,
            "probe" => *probe::KERNEL_LEVEL,
            other => {
                let help = "use `v1` to `v4`, or `probe`";
                return Err(Fault::nowhere(format!("`{other}` is not an eBPF level")).help(help));
            }
        };
        processor.expect_no_abi()?;
        if level >= 3 && processor.switch("alu32") == Some(false) {
            let message = "the target feature `-alu32` is not supported from `v3` on";
            return Err(Fault::nowhere(message).help("use `-mcpu=v2`"));
        }
        let alu32 = level >= 3 || processor.switch("alu32") == Some(true);
        let by_level = [("less", 2), ("jmp32", 3), ("v4", 4)].map(|(name, first)| (name, level >= first));
        let switches = [&by_level[..], &self.by_kernel(level)?, &[("alu32", alu32), ("big", self.big_endian)]].concat();
        // Slots are what the kernel limits, so every function is compiled for size.
        Ok(self.isa.features_where(&switches).with(Features::SIZE))
    }

    fn lowering(&self, cx: &Context) -> Result<Lowering> {
        Ok(lowering(cx))
    }

    fn builtin(&self, global: &Global) -> Option<Builtin> {
        match global.name.strip_prefix("llvm.bpf.").and_then(|rest| rest.split('.').next()) {
            Some("passthrough") => Some(Builtin::Argument(1)),
            Some("compare") => Some(Builtin::Compare),
            _ => relocation::Relocation::of(global)
                .map(|own| Builtin::Number(Some(own.value).filter(|_| !own.is_type_id()))),
        }
    }

    fn has_computed_jumps(&self) -> bool {
        false
    }

    fn passes(&self) -> Passes {
        PASSES
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Native(self)
    }
}

impl Native for Bpf<'_> {
    fn format(&self) -> Format {
        Format {
            architecture: object::Architecture::Bpf,
            flags: 0,
            absolute: &[(4, R_BPF_64_ABS32), (8, R_BPF_64_ABS64)],
            relative: &[],
            second_halves: &[],
            small_data: 0,
            code_align: 8,
            pads_empty_objects: false,
            has_system_linker: false,
            space_section: Some(".addr_space."),
            write_addend: Some(write_addend),
            local_call: Some(R_BPF_64_32),
            reorder_word: reorder_slot,
            padding: &[0],
            relaxation: None,
        }
    }

    fn decoder<'d>(&self, isa: &'d Isa) -> Box<dyn Decoder + 'd> {
        Box::new(BpfDecoder::new(isa, self.big_endian))
    }

    fn assembler_flags(&self) -> Vec<String> {
        vec!["-target-cpu".into(), "v4".into()]
    }

    fn patched_value(&self, global: &Global) -> Option<u64> {
        relocation::Relocation::of(global).map(|relocation| relocation.value)
    }

    fn describe(&self, unit: &mut Unit) -> Result<()> {
        let (sections, type_ids) = btf::sections(unit)?;
        unit.sections.extend(sections);
        unit.patched.extend(type_ids);
        Ok(())
    }
}

/// Relocations have no addends of their own: data holds it, and so does an instruction's immediate.
fn write_addend(kind: u32, addend: i64, bytes: &mut [u8], big_endian: bool) {
    let (place, value) = match kind {
        R_BPF_64_ABS64 => (&mut bytes[..8], addend),
        R_BPF_64_ABS32 => (&mut bytes[..4], addend),
        R_BPF_64_32 => (&mut bytes[4..8], addend / 8 - 1),
        _ => (&mut bytes[4..8], addend),
    };
    place.copy_from_slice(&value.to_le_bytes()[..place.len()]);
    if big_endian {
        place.reverse();
    }
}
