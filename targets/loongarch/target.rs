//! The target's conventions and its objects.

use super::decoder::LoongArchDecoder;
use super::lowering::lowering;
use super::processors::{Floats, abi_name, features};
use crate::driver::{BackEnd, Native, Options, Target};
use crate::ops::Ty;
use crate::rules::{Features, Isa, Register};
use crate::support::{Fault, Result};
use crate::target::{Conventions, Decoder, Format, FrameRecord, Processor, Relaxation};
use crate::translate::{Context, Lowering};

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
    /// What the shared routines save, in order, and the two registers that they take.
    pub shared_saves: Vec<Register>,
    pub frame_temporaries: [Register; 2],
    /// The most that any function has.
    pub floats: Floats,
    floats_of: Box<dyn Fn(&Processor) -> Floats + Sync>,
    assembler_features: Vec<&'static str>,
}

pub fn build<'i>(isa: &'i Isa, _triple: &str, _: &Options, processors: &[Processor]) -> Box<dyn Target + 'i> {
    let (is_32_bit, word) = (isa.pointer() == Ty::I32, i64::from(isa.pointer().bytes()));
    let floats = Floats::widest(processors, is_32_bit);
    let list = |names: &str| isa.registers.list(names);
    let saved_floats = list("fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7");
    let mut preserved = list("ra fp s0 s1 s2 s3 s4 s5 s6 s7 s8");
    preserved.extend(saved_floats.iter().filter(|_| floats.passed > 0));
    let mut float_order =
        list("ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 ft8 ft9 ft10 ft11 ft12 ft13 ft14 fa7 fa6 fa5 fa4 fa3 fa2 fa1 fa0");
    // A callee keeps only as much of them as the ABI passes in one.
    if floats.passed == 0 || floats.passed == floats.computed {
        float_order.extend(saved_floats);
    }
    let untouched =
        preserved[1..].iter().copied().chain(list("zero tp sp r21")).map(|register| isa.registers.units(register));
    let mut conventions = Conventions {
        // Argument registers come late, so that they stay free for the values that are passed in them.
        order: vec![
            list("t0 t1 t2 t3 t4 t5 t6 t7 a7 a6 a5 a4 a3 a2 a1 a0 s0 s1 s2 s3 s4 s5 s6 s7 s8 fp ra"),
            float_order,
            list("fcc0 fcc1 fcc2 fcc3 fcc4 fcc5 fcc6"),
        ],
        other_orders: Vec::new(),
        other_opening_cost: 2.5,
        scratch: list("t8 ft15 fcc7"),
        clobbered: isa.registers.all_units().without(untouched.collect()),
        preserved,
        reserved: Default::default(),
        stack_pointer: list("sp")[0],
        frame_pointer: list("fp")[0],
        stack_align: 16,
        fixed_frame: None,
        jumps: vec![isa.built_in("b")],
        frame_record: Some(FrameRecord {
            depth: 0,
            is_implied: false,
            link: -2 * word,
            return_address: -word,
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
    let floats_of = Box::new(Floats::of(processors, is_32_bit));
    let is_used = |name: &&str| processors.iter().any(|own| own.switch(name) == Some(true));
    let mut assembler_features = Vec::from_iter(["32s", "lsx", "lasx", "relax"].into_iter().filter(is_used));
    assembler_features.extend(["f", "d"].into_iter().take(floats.computed as usize / 32));
    Box::new(LoongArch {
        isa,
        conventions,
        integer_arguments,
        float_arguments,
        shared_saves: list("ra s0 s1 s2 s3 s4 s5 s6 s7 s8 fp"),
        frame_temporaries: ["t6", "t7"].map(|name| list(name)[0]),
        floats,
        floats_of,
        assembler_features,
    })
}

impl LoongArch<'_> {
    pub fn is_32_bit(&self) -> bool {
        self.isa.pointer() == Ty::I32
    }
}

impl Target for LoongArch<'_> {
    fn features(&self, processor: &Processor) -> Result<Features> {
        let mut floats = (self.floats_of)(processor);
        // The options alone need not suit a module whose functions say more.
        floats.computed = floats.computed.min(self.floats.computed);
        if floats.computed < floats.passed && processor.switch("f").or(processor.switch("d")).is_some() {
            let (abi, lacking) =
                (abi_name(floats.passed, self.is_32_bit()), if floats.passed == 64 { 'D' } else { 'F' });
            return Err(Fault::nowhere(format!(
                "the `{abi}` ABI needs the {lacking} extension, which is switched off"
            ))
            .help(format!("use `{}`", abi_name(floats.computed, self.is_32_bit()))));
        }
        // Copies and spills move whole registers, so one module has them at one width.
        if floats.computed == 32 && self.floats.computed == 64 && processor.switch("f").is_some() {
            return Err(Fault::nowhere("only some functions of this module have the D extension")
                .help("compile those as a module of their own"));
        }
        if floats.computed == 32 {
            floats.computed = self.floats.computed;
        }
        features(
            self.isa,
            processor,
            Floats { computed: floats.computed.max(floats.passed), ..floats },
            self.is_32_bit(),
        )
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

    fn assembler_flags(&self) -> Vec<String> {
        let features = self.assembler_features.iter().flat_map(|name| ["-target-feature".into(), format!("+{name}")]);
        features.chain(["-target-abi".into(), abi_name(self.floats.passed, self.is_32_bit())]).collect()
    }

    fn format(&self) -> Format {
        use object::Architecture::{LoongArch32, LoongArch64};
        Format {
            architecture: if self.is_32_bit() { LoongArch32 } else { LoongArch64 },
            // Relocations of version 1, and the ABI's floats.
            flags: 0x41 + self.floats.passed / 32,
            absolute: &[(4, 1), (8, 2)],
            relative: &[(4, 99), (8, 109)],
            second_halves: &[129, 131, 133, 137],
            small_data: 0,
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
