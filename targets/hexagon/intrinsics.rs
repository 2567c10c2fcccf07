//! The intrinsics for circular and bit-reversed addressing, as assembly.

use crate::ir::InlineAssembly;

/// The access for the letters that name its width.
fn access(width: &str) -> Option<&'static str> {
    let widths =
        [("b", "memb"), ("ub", "memub"), ("h", "memh"), ("uh", "memuh"), ("i", "memw"), ("w", "memw"), ("d", "memd")];
    widths.into_iter().find(|known| known.0 == width).map(|known| known.1)
}

/// Operand 0 of a store, and operand 1 of a load, is the pointer after its step.
pub fn assembly(name: &str) -> Option<InlineAssembly> {
    let parts: Vec<&str> = name.strip_prefix("llvm.hexagon.")?.split('.').collect();
    let (template, constraints) = match parts[..] {
        ["L2", load, mode] => {
            let access = access(load.strip_prefix("loadr")?)?;
            match mode {
                "pci" => (format!("m0 = $4; cs0 = $5; $0 = {access}($1++#$3:circ(m0))"), "=&r,=r,1,i,r,r"),
                "pcr" => (format!("m0 = $3; cs0 = $4; $0 = {access}($1++I:circ(m0))"), "=&r,=r,1,r,r"),
                "pbr" => (format!("m0 = $3; $0 = {access}($1++m0:brev)"), "=&r,=r,1,r"),
                _ => return None,
            }
        }
        ["S2", store, mode] => {
            let (access, half) = stored(store.strip_prefix("storer")?)?;
            match mode {
                "pci" => (format!("m0 = $3; cs0 = $5; {access}($0++#$2:circ(m0)) = $4{half}"), "=r,0,i,r,r,r"),
                "pcr" => (format!("m0 = $2; cs0 = $4; {access}($0++I:circ(m0)) = $3{half}"), "=r,0,r,r,r"),
                "pbr" => (format!("m0 = $3; {access}($0++m0:brev) = $2{half}"), "=r,0,r,r"),
                _ => return None,
            }
        }
        // The older ones find the start of the buffer from its alignment, and load into memory.
        ["circ", kind] => match kind.split_at_checked(2)? {
            ("ld", width) => {
                let (load, store) = (access(width)?, access(width.trim_start_matches('u'))?);
                let value = if width == "d" { "r15:14" } else { "r14" };
                (format!("m0 = $3; {value} = {load}($0++#$4:circ(m0)); {store}($2+#0) = {value}"), "=r,0,r,r,i")
            }
            ("st", width) => {
                let (access, half) = stored(width)?;
                (format!("m0 = $3; {access}($0++#$4:circ(m0)) = $2{half}"), "=r,0,r,r,i")
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(InlineAssembly { template, constraints: constraints.into(), has_effects: true })
}

/// A store's access, and the part of the register that it takes.
fn stored(width: &str) -> Option<(&'static str, &'static str)> {
    if ["f", "hhi"].contains(&width) { Some(("memh", ".h")) } else { Some((access(width)?, "")) }
}
