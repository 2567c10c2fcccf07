//! The GPUs, and the versions of PTX that they need.

use crate::support::{Fault, Result};

/// Each processor, with the first version of PTX that has both it and all that this compiler writes.
pub const PROCESSORS: [(u32, u32); 8] =
    [(70, 71), (72, 71), (75, 71), (80, 71), (86, 71), (87, 74), (89, 78), (90, 78)];

const VERSION_OF_90A: u32 = 80;

/// The number of a processor, and the least version that it needs.
pub fn generation(cpu: &str) -> Result<(u32, u32)> {
    let found = match cpu {
        "" => Some(PROCESSORS[0]),
        "sm_90a" => Some((90, VERSION_OF_90A)),
        _ => PROCESSORS.into_iter().find(|known| cpu == format!("sm_{}", known.0)),
    };
    found.ok_or_else(|| Fault::nowhere(format!("`{cpu}` is not a supported GPU")).help("use `sm_70` to `sm_90`"))
}
