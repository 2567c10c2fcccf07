//! Passes after allocation, on code that is written out for them.

use super::execute::inspect;
use crate::code::{Inst, MachineFunction, Opcode, Operand};
use crate::driver::Options;
use crate::machine::ABSORB_COPIES;
use crate::scalar::SlotId;

/// The register that a shift ends up writing, if a reload of a predicate lies between it and a copy of its result.
fn shifted_into(copied_to: &str) -> String {
    let source = "target triple = \"hexagon\"\ndefine void @f() {\n  ret void\n}\n";
    inspect(source, &Options::default(), |compilation| {
        let (native, isa) = (compilation.target.back_end().native().unwrap(), &compilation.rules.isa);
        let register = |name: &str| Operand::Register(isa.registers.find(name).unwrap());
        let mut function = MachineFunction::new(1, Default::default());
        let insts = [
            Inst::new(isa.built_in("lsri"), [register("r3"), register("r7"), Operand::Immediate(31)]),
            Inst::copy(register("p2"), Operand::Slot(SlotId(0), 0)),
            Inst::copy(register(copied_to), register("r3")),
            Inst::pseudo(Opcode::Jump),
        ];
        function.blocks[0].insts = insts.into();
        (ABSORB_COPIES.1)(&mut function, native);
        Ok(isa.registers.all[function.blocks[0].insts[0].operands[0].as_register().unwrap()].name.clone())
    })
}

#[test]
fn no_value_waits_in_a_scratch_register_across_a_reload() {
    assert_eq!([shifted_into("r4"), shifted_into("r14")], ["r4", "r3"]);
}
