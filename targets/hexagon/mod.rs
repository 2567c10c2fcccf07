//! Hexagon v60 to v73, scalar, under the ABI of Linux with musl.

mod abi;
mod encode;
mod frame;
mod fuse;
mod intrinsics;
mod loops;
mod names;
mod packet;
mod slots;
mod verify;

use crate::diagnostic::{Fault, Result};
use crate::emit::Format;
use crate::machine::Conventions;
use crate::options::Options;
use crate::rules::{Features, Isa, Register, built_in};
use crate::target::{BackEnd, Description, Native, Processor, Target};

pub const DESCRIPTION: Description = Description {
    names: &["hexagon"],
    instructions: built_in!("targets/hexagon":
        "registers.isa", "arithmetic.isa", "bits.isa", "pairs.isa", "predicates.isa", "float.isa", "memory.isa",
        "control.isa", "guarded.isa", "halves.isa", "lanes.isa", "circular.isa", "threads.isa", "pseudos.isa",
    ),
    rules: built_in!("rewrite-rules/hexagon":
        "arithmetic.rules", "bits.rules", "extension.rules", "pairs.rules", "compare.rules", "memory.rules",
        "control.rules", "floats.rules", "lanes.rules",
    ),
    extension: (&[], &[]),
    requests: include_str!("requests.txt"),
    build,
};

const VERSIONS: [u32; 9] = [60, 62, 65, 66, 67, 68, 69, 71, 73];

struct Hexagon<'i> {
    isa: &'i Isa,
    conventions: Conventions,
    names: names::Names,
    is_musl: bool,
}

fn build<'i>(isa: &'i Isa, triple: &str, _: &Options) -> Box<dyn Target + 'i> {
    let list = |names: &str| isa.registers.list(names);
    let preserved = list("r31:30 r17:16 r19:18 r21:20 r23:22 r25:24 r27:26");
    let untouched = preserved[1..].iter().copied().chain(list("r29 r30")).map(|register| isa.registers.units(register));
    let conventions = Conventions {
        // First come the registers that duplexes and compounds can name.
        order: vec![
            list("r7 r6 r5 r4 r3 r2 r1 r0 r16 r17 r18 r19 r20 r21 r22 r23 r8 r9 r10 r11 r12 r13 r28 r24 r25 r26 r27"),
            list("r7:6 r5:4 r3:2 r1:0 r9:8 r11:10 r13:12 r17:16 r19:18 r21:20 r23:22 r25:24 r27:26"),
            list("p1 p2 p3"),
        ],
        other_orders: Vec::new(),
        scratch: list("r14 r15:14 p0"),
        clobbered: isa.registers.all_units().without(untouched.collect()),
        preserved,
        stack_pointer: list("r29")[0],
        frame_pointer: list("r30")[0],
        stack_align: 8,
        fixed_frame: None,
        jumps: vec![isa.built_in("jump")],
    };
    Box::new(Hexagon { isa, conventions, names: names::Names::new(isa), is_musl: triple.ends_with("-musl") })
}

fn version(cpu: &str) -> Result<u32> {
    let number = match cpu {
        "" => Some(68),
        "generic" => Some(60),
        _ => cpu.strip_prefix("hexagonv").and_then(|number| number.parse().ok()),
    };
    number.filter(|number| VERSIONS.contains(number)).ok_or_else(|| {
        Fault::nowhere(format!("`{cpu}` is not a supported Hexagon processor")).help("use `hexagonv60` to `hexagonv73`")
    })
}

impl Hexagon<'_> {
    fn number(&self, register: Register) -> u32 {
        self.isa.registers.all[register].number
    }

    /// The word registers come first, in their order, and then the pairs.
    fn word(&self, number: u32) -> Register {
        Register(number)
    }

    fn pair(&self, low: u32) -> Register {
        Register(32 + low / 2)
    }
}

impl Target for Hexagon<'_> {
    fn features(&self, processor: &Processor<'_>) -> Result<Features> {
        processor.expect_no_abi()?;
        Ok(self.isa.features_where(&[("v66", version(processor.cpu)? >= 66), ("pic", processor.position_independent)]))
    }

    fn llc_flags(&self) -> &'static [&'static str] {
        &["-hexagon-small-data-threshold=0"]
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Native(self)
    }
}

impl Native for Hexagon<'_> {
    /// The version is written as if its digits were hexadecimal.
    fn elf_flags(&self, cpu: &str) -> u32 {
        version(cpu).map_or(0, |version| version / 10 * 16 + version % 10)
    }

    fn format(&self) -> Format {
        Format {
            architecture: object::Architecture::Hexagon,
            flags: 0,
            absolute: &[(1, 8), (2, 7), (4, 6)],
            relative: &[(4, 31)],
            code_align: 4,
            pads_empty_objects: true,
            has_system_linker: true,
            space_section: None,
            write_addend: None,
            local_call: None,
            reorder_word: <[u8]>::reverse,
            padding: &[0, 0xc0, 0, 0x7f],
            relaxation: None,
        }
    }
}
