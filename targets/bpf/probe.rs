//! `-mcpu=probe`: asks the running kernel which instructions it takes, by loading tiny programs that never run.

use std::sync::LazyLock;

/// As with llc, it is at most 3, and 1 for a user who may load nothing.
pub static KERNEL_LEVEL: LazyLock<u32> = LazyLock::new(|| {
    const LESS_THAN_32: u8 = 0xa6;
    const LESS_THAN: u8 = 0xa5;
    [(3, LESS_THAN_32), (2, LESS_THAN)].into_iter().find(|level| loads_jump(level.1)).map_or(1, |level| level.0)
});

/// The start of the kernel's `bpf_attr` for `BPF_PROG_LOAD`. It takes the rest for zeros.
#[cfg(target_os = "linux")]
#[repr(C)]
struct Load {
    program_type: u32,
    length: u32,
    instructions: u64,
    licence: u64,
}

#[cfg(target_os = "linux")]
fn loads_jump(opcode: u8) -> bool {
    use std::os::fd::{FromRawFd, OwnedFd};
    const PROG_LOAD: libc::c_long = 5;
    const SOCKET_FILTER: u32 = 1;
    // `r0 = 0`, the jump by no distance, and `exit`.
    let program = [0xb7, opcode, 0x95].map(|opcode| [opcode, 0, 0, 0, 0, 0, 0, 0]);
    let (instructions, licence) = (program.as_ptr() as u64, c"".as_ptr() as u64);
    let load = Load { program_type: SOCKET_FILTER, length: 3, instructions, licence };
    // SAFETY: the kernel only reads `load` and what it points to, which outlive the call.
    let descriptor = unsafe { libc::syscall(libc::SYS_bpf, PROG_LOAD, &raw const load, size_of::<Load>()) };
    if descriptor >= 0 {
        // SAFETY: the descriptor is new, and nothing else owns it.
        drop(unsafe { OwnedFd::from_raw_fd(descriptor as i32) });
    }
    descriptor >= 0
}

#[cfg(not(target_os = "linux"))]
fn loads_jump(_opcode: u8) -> bool {
    false
}
