//! What a program may ask about the machine: the records of frames, and registers by name.

use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::metadata::Meta;
use crate::ir::{self, ConstKind, Signedness, Traits};
use crate::ops::Op;
use crate::rules::Register;
use crate::scalar::{Assembly, Effect, INCOMING, Statement, Value};

const DEEPEST_FRAME: u64 = 1024;

impl Translator<'_> {
    /// Decides what others can learn of this function's frame.
    pub fn choose_record(&mut self) {
        let (Some(record), attributes) = (self.habits.frame_record, &self.source.signature.attributes) else { return };
        if attributes.traits.contains(Traits::NAKED) {
            return;
        }
        let mut insts = self.source.blocks.iter().flat_map(|block| &block.insts);
        let is_needed = match attributes.get("frame-pointer") {
            _ if record.is_implied => false,
            Some("all") => true,
            // Reserving the register is a part of keeping the pointer in it.
            Some("reserved" | "non-leaf" | "non-leaf-no-reserve") => insts.any(|inst| self.is_real_call(inst)),
            _ => false,
        };
        let surroundings = &mut self.b.function.surroundings;
        surroundings.has_frame_pointer |= is_needed;
        surroundings.unwinds = attributes.traits.contains(Traits::UNWIND_TABLE)
            || !attributes.traits.contains(Traits::NO_UNWIND)
            || self.source.personality.is_some();
    }

    /// The frame pointer so many calls up, or the return address that is kept there.
    pub fn frame_address(&mut self, depth: ir::Value, wants_return: bool) -> Result<Value> {
        let record = self.habits.frame_record.ok_or_else(|| unsupported("on this target, the address of a frame"))?;
        let depth = self.module.integer(depth).filter(|&depth| depth <= DEEPEST_FRAME);
        let depth = depth.ok_or_else(|| unsupported(format!("a depth that is no constant up to {DEEPEST_FRAME}")))?;
        let surroundings = &mut self.b.function.surroundings;
        surroundings.has_frame_pointer = true;
        let saved_arguments = surroundings.slots[INCOMING].size.next_multiple_of(8) as i32;
        let frame = self.b.slot(INCOMING, -saved_arguments - record.depth);
        let steps =
            std::iter::repeat_n(record.link, depth as usize).chain(wants_return.then_some(record.return_address));
        Ok(steps.fold(frame, |frame, offset| {
            let place = self.b.with(Op::Add, frame, offset as u64);
            self.b.compute(Op::Load, self.b.pointer, &[place])
        }))
    }

    /// `None` is the stack pointer.
    fn named_register(&self, name: ir::Value) -> Result<Option<Register>> {
        let name = match self.module.constant(name) {
            Some(&ConstKind::Metadata(Meta::Node(id))) => self.module.metadata[id].texts().first().copied(),
            _ => None,
        };
        let (name, registers) = (name.unwrap_or_default().trim_start_matches('$'), &self.cx.isa.registers);
        let register = registers.find(name).filter(|&register| registers.widest(register) == self.habits.word);
        let register =
            register.ok_or_else(|| Fault::nowhere(format!("there is no register `{name}` that holds a word")))?;
        if !self.cx.abi.is_reserved(register) && registers.find("sp") != Some(register) {
            return Err(unsupported(format!("a variable in `{name}`, which the compiler itself uses,")));
        }
        Ok(Some(register).filter(|&register| registers.find("sp") != Some(register)))
    }

    fn touch_register(&mut self, effect: Effect) {
        let assembly = Some((self.add_assembly(Assembly::default()), Vec::new()));
        self.b.push(Statement::Effect(Effect { assembly, ..effect }));
    }

    pub fn read_register(&mut self, name: ir::Value, bits: u32) -> Result<Parts> {
        let value = match self.named_register(name)? {
            None => self.b.compute(Op::StackPointer, self.b.pointer, &[]),
            Some(register) => {
                let value = self.b.opaque(self.habits.word);
                self.touch_register(Effect { outputs: vec![(value, register)], ..Effect::default() });
                value
            }
        };
        Ok(self.resize(&self.int(value), bits, Signedness::Unsigned).limbs)
    }

    pub fn write_register(&mut self, name: ir::Value, value: ir::Value) -> Result<()> {
        let value = self.scalar(value)?.int();
        let value = self.resize(&value, self.habits.word.bits(), Signedness::Unsigned).top();
        match self.named_register(name)? {
            None => self.set_stack_pointer(value),
            Some(register) => self.touch_register(Effect { inputs: vec![(value, register)], ..Effect::default() }),
        }
        Ok(())
    }

    /// A target without an entry for it, and a prefetch of code, get no instruction.
    pub fn prefetch(&mut self, args: &[ir::Value]) -> Result<Parts> {
        let is_set = |index: usize| args.get(index).is_some_and(|&flag| self.module.integer(flag) == Some(1));
        let Some(entry) = self.entry(if is_set(1) { "prefetch.write" } else { "prefetch.read" }).filter(|_| is_set(3))
        else {
            return Ok(Parts::new());
        };
        let address = self.single(args[0])?;
        self.apply_assembly(entry, address).map(one)
    }
}
