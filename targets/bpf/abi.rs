//! eBPF's calling convention and intrinsics.

use super::Bpf;
use super::relocation::Relocation;
use crate::diagnostic::{Fault, Result};
use crate::ir::{DataModel, Extension, Global, InlineAssembly};
use crate::ops::{Op, Ty};
use crate::prepare::{Abi, Arguments, Builtin, Habits, Location, Part, Place};
use crate::rules::Features;
use crate::scalar::{Function, Value};

impl Bpf<'_> {
    fn places(&self, registers: &str) -> Vec<Place> {
        let place = |register| Place { location: Location::Register(register), as_integer: true };
        self.isa.registers.list(registers).into_iter().map(place).collect()
    }
}

impl Abi for Bpf<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(64, self.big_endian, 16)
    }

    fn habits(&self, features: Features) -> Habits {
        Habits {
            word: Ty::I64,
            stack_align: self.conventions.stack_align,
            unaligned_access: false,
            upper_half: self.isa.has(features, "alu32").then_some(Extension::Zero),
            narrowest_compared: if self.isa.has(features, "jmp32") { Ty::I32 } else { Ty::I64 },
            // With 32-bit registers, llc extends no further than those.
            extended_arrivals: Some(Ty::I32),
            has_signed_loads: self.isa.has(features, "v4"),
            fused_multiply_add: false,
            saves_for_free: true,
            selects_by_branch: true,
            verified: true,
            ordered_updates_fetch: self.isa.has(features, "jmp32"),
            ..Habits::default()
        }
    }

    fn transform(&self, function: &mut Function) {
        super::bounds::hide_untracked(function);
        super::bounds::use_tested_copies(function);
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        let mut places = self.places("r1 r2 r3 r4 r5");
        if parts.len() > places.len() {
            return Err(Fault::nowhere(format!("eBPF passes at most 5 arguments, but this needs {}", parts.len()))
                .help("pass a pointer to a struct, or mark the function `__always_inline`"));
        }
        places.truncate(parts.len());
        Ok(Arguments { places, stack_bytes: 0, spare_registers: Vec::new() })
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        (parts.len() <= 1).then(|| self.places("r0").into_iter().take(parts.len()).collect())
    }

    fn lacks_fetching_updates(&self, features: Features) -> Option<&'static str> {
        let help = "it needs `-mcpu=v3` and Linux 5.12; an update whose result is unused does not";
        (!self.isa.has(features, "jmp32")).then_some(help)
    }

    fn builtin(&self, name: &str) -> Option<Builtin> {
        let packet_load = |bits: u32| {
            let constraints = "={r0},{r6},ri,~{r1},~{r2},~{r3},~{r4},~{r5}".into();
            Builtin::Assembly(InlineAssembly {
                template: format!("r0 = *(u{bits} *)skb[$2]"),
                constraints,
                has_effects: true,
            })
        };
        let mut words = name.strip_prefix("llvm.bpf.")?.split('.');
        match (words.next()?, words.next()) {
            ("passthrough", _) => Some(Builtin::Operand(1)),
            ("compare", _) => Some(Builtin::Compare),
            ("load", Some("byte")) => Some(packet_load(8)),
            ("load", Some("half")) => Some(packet_load(16)),
            ("load", Some("word")) => Some(packet_load(32)),
            _ => None,
        }
    }

    fn space_cast(&self, from: u32, to: u32) -> Option<InlineAssembly> {
        Some(InlineAssembly {
            template: format!("$0 = addr_space_cast($1, {to}, {from})"),
            constraints: "=r,r".into(),
            has_effects: true,
        })
    }

    fn patched_leaf(&self, global: &Global) -> Option<Op> {
        Relocation::of(global).map(|relocation| relocation.leaf())
    }

    /// A pointer that was loaded as 32 bits is the start of a packet, and even the strictest verifier takes that to
    /// lie two bytes past a word.
    fn known_alignment(&self, function: &Function, pointer: Value) -> (u64, u64) {
        let extension = &function.values[pointer];
        let is_packet = extension.op == Op::Zext
            && function.ty(extension.args[0]) == Ty::I32
            && function.values[extension.args[0]].op == Op::Load;
        if is_packet { (4, 2) } else { (1, 0) }
    }

    /// The loader makes one map of each data section, so its variables keep their distances.
    fn shares_base(&self, section: &str) -> bool {
        [".data", ".bss", ".rodata", ".addr_space"]
            .iter()
            .any(|stem| section.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    }
}
