//! The processors, their features and their conventions.

use super::decoder::LoongArchDecoder;
use super::lowering::lowering;
use crate::driver::{BackEnd, Native, Options, Target};
use crate::rules::{Features, Isa, Register};
use crate::support::{Fault, Result};
use crate::target::{Conventions, Decoder, Format, FrameRecord, Processor, Relaxation};
use crate::translate::{Context, Lowering};

const PROCESSORS: [&str; 8] = ["generic", "generic-la64", "loongarch64", "la464", "la664", "la64v1.0", "la64v1.1", ""];

const RELAXATION: Relaxation = Relaxation {
    mark: 100,
    pairs: &[71, 75, 110],
    branches: &[(0x1fffc, 64), (0x3ffffc, 65), (0x7fffffc, 66)],
    differences: &[(1, [47, 52]), (2, [48, 53]), (4, [50, 55]), (8, [51, 56])],
};

pub struct LoongArch<'i> {
    pub isa: &'i Isa,
    pub conventions: Conventions,
    pub integer_arguments: Vec<Register>,
    pub float_arguments: Vec<Register>,
}

pub fn build<'i>(isa: &'i Isa, _triple: &str, _: &Options) -> Box<dyn Target + 'i> {
    let list = |names: &str| isa.registers.list(names);
    let preserved = list("ra fp s0 s1 s2 s3 s4 s5 s6 s7 s8 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7");
    let untouched =
        preserved[1..].iter().copied().chain(list("zero tp sp r21")).map(|register| isa.registers.units(register));
    let mut conventions = Conventions {
        // Argument registers come late, so that they stay free for the values that are passed in them.
        order: vec![
            list("t0 t1 t2 t3 t4 t5 t6 t7 a7 a6 a5 a4 a3 a2 a1 a0 s0 s1 s2 s3 s4 s5 s6 s7 s8 fp ra"),
            list(
                "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 ft8 ft9 ft10 ft11 ft12 ft13 ft14 fa7 fa6 fa5 fa4 fa3 fa2 fa1 fa0 \
                  fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7",
            ),
            list("fcc0 fcc1 fcc2 fcc3 fcc4 fcc5 fcc6"),
        ],
        other_orders: Vec::new(),
        other_opening_cost: 2.5,
        scratch: list("t8 ft15 fcc7"),
        clobbered: isa.registers.all_units().without(untouched.collect()),
        preserved,
        stack_pointer: list("sp")[0],
        frame_pointer: list("fp")[0],
        stack_align: 16,
        fixed_frame: None,
        jumps: vec![isa.built_in("b")],
        frame_record: Some(FrameRecord {
            depth: 0,
            is_implied: false,
            link: -16,
            return_address: -8,
            exception: ["a0", "a1"].map(|name| list(name)[0]),
        }),
    };
    // Each vector register extends a float one. A call keeps none of them whole.
    for bank in ["vr", "xr"].into_iter().filter(|bank| isa.registers.find(&format!("{bank}0")).is_some()) {
        let numbered = |number| list(&format!("{bank}{number}"))[0];
        conventions.order.push((8..23).chain((0..8).rev()).map(numbered).collect());
        conventions.scratch.push(numbered(23));
    }
    let (integer_arguments, float_arguments) =
        (list("a0 a1 a2 a3 a4 a5 a6 a7"), list("fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7"));
    Box::new(LoongArch { isa, conventions, integer_arguments, float_arguments })
}

impl Target for LoongArch<'_> {
    fn features(&self, processor: &Processor) -> Result<Features> {
        if !PROCESSORS.contains(&processor.cpu) {
            return Err(Fault::nowhere(format!("`{}` is not an LA64 processor", processor.cpu))
                .help("use `loongarch64`, `la464` or `la664`"));
        }
        if processor.soft_float_abi || !matches!(processor.abi, "" | "lp64d") {
            let asked = if processor.soft_float_abi { "soft-float" } else { processor.abi };
            return Err(Fault::nowhere(format!("the `{asked}` ABI is not supported")).help("only `lp64d` is"));
        }
        if !["", "small", "normal", "medium", "large", "extreme"].contains(&processor.code_model) {
            return Err(Fault::nowhere(format!("the `{}` code model is not supported", processor.code_model))
                .help("use `normal`, `medium` or `extreme`"));
        }
        let is_on = |name| processor.switch(name) == Some(true);
        let lsx = processor.switch("lsx").unwrap_or(is_on("lasx"));
        Ok(self.isa.features_where(&[
            ("ual", processor.switch("ual") != Some(false)),
            ("medium", ["", "medium"].contains(&processor.code_model)),
            ("extreme", ["large", "extreme"].contains(&processor.code_model)),
            ("lsx", lsx),
            ("lasx", lsx && is_on("lasx")),
            ("relax", is_on("relax")),
            ("frecipe", is_on("frecipe")),
            ("tlsdesc", is_on("tlsdesc")),
        ]))
    }

    fn lowering(&self, cx: &Context) -> Result<Lowering> {
        Ok(lowering(cx))
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Native(self)
    }
}

impl Native for LoongArch<'_> {
    fn decoder<'d>(&self, isa: &'d Isa) -> Box<dyn Decoder + 'd> {
        Box::new(LoongArchDecoder::new(isa))
    }

    fn format(&self) -> Format {
        Format {
            architecture: object::Architecture::LoongArch64,
            // The double-float ABI, with relocations of version 1.
            flags: 0x43,
            absolute: &[(4, 1), (8, 2)],
            relative: &[(4, 99), (8, 109)],
            code_align: 4,
            pads_empty_objects: true,
            has_system_linker: true,
            space_section: None,
            write_addend: None,
            local_call: None,
            reorder_word: <[u8]>::reverse,
            padding: &[0, 0, 0x40, 3],
            relaxation: Some(&RELAXATION),
        }
    }
}
