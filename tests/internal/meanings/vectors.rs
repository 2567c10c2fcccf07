//! The instructions that compute with vectors, under QEMU. Each case reads its operands from slots of a file, and
//! writes its result to a slot of the output.

use std::fmt::Write;

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::built_in;
use super::super::encodings::{sample_operands, spelled};
use super::super::support::assert_all;
use super::emulated::{execute, is_nan, quietened};
use crate::ops::{Op, Ty};
use crate::prove::interesting;
use crate::rules::{Instruction, Kind, Role};
use crate::symbolic::{Environment, Lanes, TRUE, Term, Terms, evaluate, regroup};

const CASES: usize = 40;

struct Operands {
    values: Vec<Lanes>,
    is_specified: bool,
}

impl Environment for Operands {
    type Stop = ();

    fn operand(&mut self, index: usize, _: Ty) -> Result<Lanes, ()> {
        Ok(self.values[index].clone())
    }

    fn effect(&mut self, _: Op, _: Ty, _: &[Lanes]) -> Result<Lanes, ()> {
        Err(())
    }

    fn provided(&mut self, condition: Term, value: Term) -> Term {
        self.is_specified &= condition == TRUE;
        value
    }
}

/// Lanes of any kind; or all small, as the numbers of lanes and most divisors are.
fn random_lanes(ty: Ty, case: usize, source: &mut Gen) -> Lanes {
    let lane = |_| match case % 4 {
        0 if ty.lane().is_int() => 1 + interesting(source, Ty::I8) % 15,
        _ => quietened(ty.lane(), interesting(source, ty.lane())),
    };
    (0..ty.lanes()).map(lane).map(|value| Term::constant(ty.bits(), value.into())).collect()
}

/// How a test program for one target moves values between its slots and registers.
struct Harness {
    architecture: &'static str,
    flag: &'static str,
    slot: usize,
    /// The `index`th register for a type, the code that loads it from the next slot, and the code that stores it.
    register: fn(Ty, usize) -> [String; 3],
    /// The program around the cases, which writes so many bytes.
    program: fn(&str, usize) -> String,
}

fn loongarch_register(ty: Ty, index: usize) -> [String; 3] {
    let (name, prefix, suffix) = match ty {
        _ if ty.is_vector() && ty.bytes() > 16 => ("xr", "xv", ""),
        _ if ty.is_vector() => ("vr", "v", ""),
        _ if ty.is_float() => ("fa", "f", ".d"),
        Ty::FLAG => ("fcc", "", ".d"),
        _ => ("a", "", ".d"),
    };
    let store = match ty {
        Ty::FLAG => "movcf2gr $t0, $fcc0\nst.d $t0".into(),
        _ => format!("{prefix}st{suffix} ${name}{index}"),
    };
    [
        format!("{name}{index}"),
        format!("{prefix}ld{suffix} ${name}{index}, $s1, 0\naddi.d $s1, $s1, 32"),
        format!("{store}, $s0, 0\naddi.d $s0, $s0, 32"),
    ]
}

/// r16 points to the results, r17 to the inputs, and r18 has a one in each byte.
fn hexagon_register(ty: Ty, index: usize) -> [String; 3] {
    let (low, high, predicate) = (2 * index, 2 * index + 1, index % 4);
    let access =
        |name: String, how: &str| [name.clone(), format!("{name} = {how}(r17+#0)"), format!("{how}(r16+#0) = {name}")];
    let [name, load, store] = match (ty.bits(), ty.lanes(), ty.bytes()) {
        (1, 128, _) => [
            format!("q{predicate}"),
            format!("v31 = vmemu(r17+#0)\nq{predicate} = vand(v31,r18)"),
            "v31 = vand(q0,r18)\nvmemu(r16+#0) = v31".into(),
        ],
        (1, lanes, _) => [
            format!("p{predicate}"),
            format!(
                "r21:20 = memd(r17+#0)\n{}",
                if lanes > 1 {
                    format!("p{predicate} = vcmpb.eq(r21:20,#1)")
                } else {
                    format!("p{predicate} = tstbit(r20,#0)")
                }
            ),
            "r21:20 = mask(p0)\nr20 = and(r20,r18)\nr21 = and(r21,r18)\nmemd(r16+#0) = r21:20".into(),
        ],
        (.., 256) => [
            format!("v{high}:{low}"),
            format!("v{low} = vmemu(r17+#0)\nv{high} = vmemu(r17+#1)"),
            "vmemu(r16+#0) = v0\nvmemu(r16+#1) = v1".into(),
        ],
        (.., 128) => access(format!("v{low}"), "vmemu"),
        (.., 8) => access(format!("r{}:{}", high + 6, low + 6), "memd"),
        _ => access(format!("r{index}"), "memw"),
    };
    [name, load + "\nr17 = add(r17,#256)", store + "\nr16 = add(r16,#256)"]
}

struct Case<'a> {
    record: &'a Instruction,
    operands: Vec<Lanes>,
    result: Lanes,
}

impl Case<'_> {
    fn check(&self, slot: &[u8]) -> Result<(), String> {
        let ty = self.record.meaning.ty;
        let numbers = |lanes: &Lanes| Vec::from_iter(lanes.iter().map(|lane| lane.value().unwrap() as u64));
        let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let got = Vec::from_iter(slot.chunks(ty.bits().div_ceil(8) as usize).take(ty.lanes()).map(lane));
        let agree = |(&got, wanted): (&u64, u64)| got == wanted || is_nan(ty.lane(), got) && is_nan(ty.lane(), wanted);
        if got.iter().zip(numbers(&self.result)).all(agree) {
            return Ok(());
        }
        let (name, operands) = (&self.record.name, Vec::from_iter(self.operands.iter().map(numbers)));
        Err(format!("`{name}` of {operands:x?}: QEMU gives {got:x?}, not {:x?}", numbers(&self.result)))
    }
}

pub fn has_vectors(record: &Instruction) -> bool {
    record.operands.iter().any(|own| matches!(own.role, Role::Def { ty, .. } | Role::Use { ty, .. } if ty.is_vector()))
}

/// Whole programs test the accesses.
fn computes_with_vectors(record: &Instruction) -> bool {
    record.size > 0
        && !record.syntax.is_empty()
        && record.effect.is_none()
        && has_vectors(record)
        && !record.meaning.any(&mut |own| matches!(own.kind, Kind::Unmodelled(_) | Kind::Op(Op::FromPool)))
}

fn run(harness: &Harness) {
    let (isa, terms) = (built_in(harness.architecture).isa, Terms::default());
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    let (mut code, mut inputs, mut cases) = (String::new(), Vec::new(), Vec::new());
    for record in isa.instructions.iter().filter(|record| computes_with_vectors(record)) {
        let before = cases.len();
        for case in 0..CASES {
            let mut operands = sample_operands(&isa, record, case, &mut random);
            // Some immediates mean something only when they are small.
            for (info, operand) in record.operands.iter().zip(&mut operands).filter(|_| case % 4 == 3) {
                if matches!(info.role, Role::Immediate(range) if range.min == 0 && range.step == 1) {
                    *operand = ((operand.1 & 0x33).to_string(), operand.1 & 0x33);
                }
            }
            // These two add up to a register's bytes.
            if record.name == "vwindow" {
                operands[4] = ((16 - operands[3].1).to_string(), 16 - operands[3].1);
            }
            let value = |(info, (_, number)): (&crate::rules::OperandInfo, &(String, u64))| match info.role {
                Role::Use { ty, .. } => random_lanes(ty, case, &mut source),
                _ => Lanes::from_buf([Term::constant(64, (*number).into())]),
            };
            let values = record.operands.iter().zip(&operands).map(value).collect();
            let mut machine = Operands { values, is_specified: true };
            let result = evaluate(&terms, &record.meaning, &mut machine).expect(&record.name);
            if !machine.is_specified {
                continue;
            }
            for (index, (info, operand)) in record.operands.iter().zip(&mut operands).enumerate() {
                match info.role {
                    Role::Def { ty, .. } => [operand.0, _, _] = (harness.register)(ty, index),
                    Role::Use { ty, tied, .. } => {
                        let ([name, load, _], lanes) =
                            ((harness.register)(ty, if tied { 0 } else { index }), &machine.values[index]);
                        let _ = writeln!(code, "{load}");
                        let bytes = if ty.bits() == 1 { lanes.clone() } else { regroup(&terms, lanes, 8) };
                        // What lies above a narrow operand is junk.
                        inputs.extend(
                            (0..harness.slot).map(|at| bytes.get(at).map_or(0xa5, |own| own.value().unwrap() as u8)),
                        );
                        operand.0 = name;
                    }
                    _ => {}
                }
            }
            let [.., store] = (harness.register)(record.meaning.ty, 0);
            let _ = writeln!(code, "{}\n{store}", spelled(record, &operands, &isa));
            cases.push(Case { record, operands: machine.values, result });
        }
        assert!(cases.len() - before >= CASES / 10, "{} is seldom specified", record.name);
    }
    let size = harness.slot * cases.len();
    let output = execute(harness.architecture, harness.flag, &(harness.program)(&code, size), &inputs, size);
    let mut failures =
        Vec::from_iter(cases.iter().zip(output.chunks(harness.slot)).filter_map(|(case, slot)| case.check(slot).err()));
    failures.dedup_by_key(|failure| failure.split(' ').next().map(String::from));
    assert_all(failures.into_iter().map(Err));
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn loongarch64() {
    let program = |code: &str, size| {
        format!(
            "la.pcrel $s0, results\nla.pcrel $s1, inputs\n{code}\
             li.d $a0, 1\nla.pcrel $a1, results\nli.d $a2, {size}\nli.d $a7, 64\nsyscall 0\nli.d $a0, 0\nli.d $a7, 93\nsyscall 0\n"
        )
    };
    run(&Harness {
        architecture: "loongarch64",
        flag: "-mattr=+lasx",
        slot: 32,
        register: loongarch_register,
        program,
    });
}

#[test]
#[ignore = "needs llvm-mc, lld and QEMU; `tests/run` runs it"]
fn hexagon() {
    let program = |code: &str, size| {
        format!(
            "r16 = ##results\nr17 = ##inputs\nr18 = ##0x01010101\n{code}\
             r0 = #1\nr1 = ##results\nr2 = ##{size}\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #93\ntrap0(#1)\n"
        )
    };
    let flag = "-mattr=+v73,+audio,+hvxv73,+hvx-length128b";
    run(&Harness { architecture: "hexagon", flag, slot: 256, register: hexagon_register, program });
}
