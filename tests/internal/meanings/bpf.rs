//! eBPF, in the kernel. Where loading is not permitted, `rbpf` runs the instructions that it has.
//!
//! Each program reads its operands from a packet, so that the verifier cannot fold them, and writes back its result.

use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use quickcheck::Gen;
use rand::SeedableRng;

use super::super::built_in;
use super::super::encodings::sample_operands;
use super::{CONTENTS, Machine, is_specified, literals, register_value};
use crate::emit::encode_inst;
use crate::ops::Op;
use crate::rules::{Instruction, Isa, Role};

const PROGRAMS: usize = 6;
const CASES: usize = 100;
/// A word for each operand, and then the cell. The result takes the place of the first.
type Packet = [u64; 8];
const CELL: usize = 7;
const CELL_OFFSET: i64 = -8;

struct Program<'a> {
    isa: &'a Isa,
    bytes: Vec<u8>,
}

impl Program<'_> {
    fn add(&mut self, name: &str, operands: &[i64]) {
        let operands: Vec<u64> = operands.iter().map(|&operand| operand as u64).collect();
        encode_inst(&self.isa[self.isa.built_in(name)], &operands, None, &mut self.bytes);
    }
}

/// With the packet in r6. The result is in r0, and the other operands are in the registers of their indices.
fn body(isa: &Isa, record: &Instruction, immediates: &[u64]) -> Vec<u8> {
    let mut program = Program { isa, bytes: Vec::new() };
    program.add("ldx64", &[0, 6, 8 * CELL as i64]);
    program.add("stx64", &[0, 10, CELL_OFFSET]);
    program.add("mov64i", &[0, (record.effect == Some(Op::Branch)).into()]);
    let mut operands = immediates.to_vec();
    for (index, info) in record.operands.iter().enumerate() {
        operands[index] = match info.role {
            Role::Def { .. } => 0,
            Role::Use { .. } if record.address_operand() == Some(index) => {
                // Any offset is tried, as long as it leads to the cell.
                program.add("lea", &[9, 10, CELL_OFFSET - immediates[index + 1] as i64]);
                9
            }
            Role::Use { tied, .. } => {
                let register = if tied { 0 } else { index as i64 + 1 };
                program.add("ldx64", &[register, 6, 8 * index as i64]);
                register as u64
            }
            Role::Label(_) => u64::from(record.size) + 8,
            _ => continue,
        };
    }
    encode_inst(record, &operands, None, &mut program.bytes);
    if record.effect == Some(Op::Branch) {
        program.add("mov64i", &[0, 0]);
    }
    program.add("stx64", &[0, 6, 0]);
    program.add("ldx64", &[0, 10, CELL_OFFSET]);
    program.add("stx64", &[0, 6, 8 * CELL as i64]);
    program.add("exit", &[]);
    program.bytes
}

fn bpf(command: i64, attributes: &mut [u64; 16]) -> std::io::Result<i32> {
    // SAFETY: the attributes, and the buffers that they point to, outlive the call.
    let result = unsafe { libc::syscall(libc::SYS_bpf, command, attributes.as_mut_ptr(), size_of_val(attributes)) };
    if result < 0 { Err(std::io::Error::last_os_error()) } else { Ok(result as i32) }
}

/// Loads an XDP program, which is never attached.
fn load(isa: &Isa, body: &[u8]) -> std::io::Result<OwnedFd> {
    const LOAD: i64 = 5;
    const XDP: u64 = 6;
    let mut program = Program { isa, bytes: Vec::new() };
    program.add("ldx32", &[6, 1, 0]);
    program.add("ldx32", &[2, 1, 4]);
    program.add("lea", &[3, 6, size_of::<Packet>() as i64]);
    program.add("mov64i", &[0, 0]);
    program.add("jge64", &[2, 3, 16]);
    program.add("exit", &[]);
    program.bytes.extend(body);
    let mut attributes = [0; 16];
    let count = program.bytes.len() as u64 / 8;
    attributes[..3].copy_from_slice(&[XDP | count << 32, program.bytes.as_ptr() as u64, c"GPL".as_ptr() as u64]);
    // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
    bpf(LOAD, &mut attributes).map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) })
}

fn run_in_kernel(program: &OwnedFd, packet: Packet) -> Packet {
    const TEST_RUN: i64 = 10;
    let (mut attributes, mut out, size) = ([0; 16], Packet::default(), size_of::<Packet>() as u64);
    let fields = [program.as_raw_fd() as u64, size | size << 32, packet.as_ptr() as u64, out.as_mut_ptr() as u64];
    attributes[..4].copy_from_slice(&fields);
    bpf(TEST_RUN, &mut attributes).unwrap();
    out
}

fn run_in_rbpf(isa: &Isa, body: &[u8], packet: Packet) -> Packet {
    let mut program = Program { isa, bytes: Vec::new() };
    program.add("mov64", &[6, 1]);
    program.bytes.extend(body);
    let mut bytes: Vec<u8> = packet.iter().flat_map(|word| word.to_le_bytes()).collect();
    rbpf::EbpfVmRaw::new(Some(&program.bytes)).unwrap().execute_program(&mut bytes).unwrap();
    std::array::from_fn(|index| u64::from_le_bytes(bytes[8 * index..][..8].try_into().unwrap()))
}

/// `rbpf` has neither v4 nor the atomic updates, and extends a negative immediate of a jump by zeros.
fn rbpf_has(isa: &Isa, record: &Instruction, immediates: &[u64]) -> bool {
    let is_wide_jump = record.name.contains("64i")
        && record.meaning.any(&mut |part| part.op().is_some_and(|op| op.shape() == Op::Eq.shape()));
    let is_negative = record.immediates().any(|(index, _)| (immediates[index] as i64) < 0);
    !(isa.has(record.requires, "v4") || record.name.starts_with("add-in-place") || is_wide_jump && is_negative)
        && matches!(record.effect, None | Some(Op::Load | Op::Store | Op::Branch))
}

/// `prepare` makes what runs a program, if it can. Returns how many instructions were checked, and how many not.
fn check<Run: Fn(Packet) -> Packet>(
    isa: &Isa,
    prepare: impl Fn(&Instruction, &[u64], Vec<u8>) -> Option<Run>,
) -> [usize; 2] {
    let (mut source, mut random) = (Gen::from_size_and_seed(256, 0), rand::rngs::SmallRng::seed_from_u64(0));
    // Calls, jumps and addresses have no result to compare; whole programs run them.
    let has_result = |record: &&Instruction| {
        let takes_symbol = record.operands.iter().any(|operand| matches!(operand.role, Role::Symbol));
        record.size > 0
            && !(takes_symbol || isa.has(record.requires, "big") || record.operands.len() < 2)
            && !matches!(record.effect, Some(Op::Call | Op::Return | Op::Barrier))
    };
    let mut counts = [0; 2];
    for record in isa.instructions.iter().filter(has_result) {
        let mut checked = 0;
        for sample in 0..PROGRAMS {
            let mut values: Vec<u64> =
                sample_operands(isa, record, sample, &mut random).into_iter().map(|operand| operand.1).collect();
            // The verifier refuses a constant count of the width or more.
            if ["shl", "lshr", "ashr"].iter().any(|shift| record.name.starts_with(shift)) {
                values[2] &= if record.name.contains("64") { 63 } else { 31 };
            }
            let is_refused =
                record.name.ends_with('i') && !is_specified(isa, record, &literals(record, values.clone()));
            let Some(run) = (!is_refused).then(|| prepare(record, &values, body(isa, record, &values))).flatten()
            else {
                continue;
            };
            for case in 0..CASES {
                let mut packet = [CONTENTS; 8];
                for (index, info) in record.operands.iter().enumerate() {
                    if let Role::Use { ty, .. } = info.role {
                        let matches_cell = record.effect == Some(Op::CompareExchange) && index == 1 && case % 2 == 0;
                        packet[index] =
                            if matches_cell { CONTENTS } else { register_value(ty, index, case, &mut source) };
                        values[index] = packet[index];
                    }
                }
                let mut machine = Machine::new(values.clone());
                if is_specified(isa, record, &literals(record, values.clone())) {
                    let (result, out) = (record.meaning.evaluate(&mut machine).unwrap(), run(packet));
                    assert_eq!((out[0], out[CELL]), (result, machine.cell), "{} with {values:x?}", record.name);
                    checked += 1;
                }
            }
        }
        counts[usize::from(checked == 0)] += 1;
    }
    counts
}

/// Unlike `eprintln`, this shows when the test passes too.
fn say(text: &str) {
    writeln!(std::io::stderr(), "{text}").unwrap();
}

#[test]
fn in_the_kernel_or_rbpf() {
    let isa = &built_in("bpfel").isa;
    let simplest = body(isa, &isa[isa.built_in("mov64i")], &[0, 0]);
    let [checked, left] = match load(isa, &simplest) {
        Ok(_) => {
            say("eBPF meanings: running in the kernel");
            check(isa, |record, _, body| match load(isa, &body) {
                Ok(program) => Some(move |packet| run_in_kernel(&program, packet)),
                // A kernel before 6.6 lacks v4.
                Err(_) if isa.has(record.requires, "v4") => None,
                Err(error) => panic!("the kernel refuses `{}`: {error}", record.name),
            })
        }
        Err(error) => {
            say(&format!("eBPF meanings: running in rbpf, since the kernel loads nothing: {error}"));
            in_rbpf(isa)
        }
    };
    say(&format!("eBPF meanings: {checked} instructions checked, {left} not available there"));
    assert!(checked >= IN_RBPF);
}

/// How many instructions rbpf has: all but atomics, those of v4 and some wide jumps.
const IN_RBPF: usize = 242;

fn in_rbpf(isa: &Isa) -> [usize; 2] {
    check(isa, |record, immediates, body| {
        rbpf_has(isa, record, immediates).then_some(move |packet| run_in_rbpf(isa, &body, packet))
    })
}

#[test]
fn rbpf_can_stand_in() {
    let [checked, left] = in_rbpf(&built_in("bpfel").isa);
    assert!(checked >= IN_RBPF, "{checked} checked, {left} left");
}
