//! Inline assembly: its constraints become registers and text. The template is assembled after allocation.

use super::memory::Address;
use super::{Asked, Parts, Translator, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::{self, ConstKind, InlineAssembly, TypeId};
use crate::ops::{Facts, Op, Ty};
use crate::rules::{BitSet, Register};
use crate::scalar::{Assembly, AssemblyOperand, Definition, Effect, Statement, Symbol, Value};

/// The values of each output, with the type of the input that is tied to it.
type Outputs = Vec<(Parts, Option<TypeId>)>;

/// One operand of the template.
struct Constraint<'c> {
    text: &'c str,
    /// The argument that goes with it; an output that is returned, or a label, has none.
    argument: Option<ir::Value>,
}

impl Constraint<'_> {
    fn is_output(&self) -> bool {
        self.text.starts_with('=')
    }

    fn is_indirect(&self) -> bool {
        self.text.contains('*')
    }

    fn named_register(&self) -> Option<&str> {
        Some(self.text.split_once('{')?.1.split_once('}')?.0.trim_start_matches('$'))
    }

    /// Its alternatives: single letters, or two after a `^`.
    fn codes(&self) -> impl Iterator<Item = &str> {
        let mut rest = if self.named_register().is_some() { "" } else { self.text };
        std::iter::from_fn(move || {
            let code;
            (code, rest) = rest.strip_prefix('^').map_or(rest.split_at_checked(1), |long| long.split_at_checked(2))?;
            Some(code)
        })
    }

    /// The letter that says how its register is spelled.
    fn letter(&self) -> Option<char> {
        if self.named_register().is_some() {
            Some('r')
        } else {
            self.text.chars().find(|&letter| "rwfq".contains(letter))
        }
    }
}

pub fn mismatch() -> Fault {
    Fault::nowhere("the constraints of this inline assembly do not match its operands")
}

fn constraints<'c>(assembly: &'c InlineAssembly, arguments: &[ir::Value]) -> Result<Vec<Constraint<'c>>> {
    let mut arguments = arguments.iter().copied();
    let texts = assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~'));
    let constraint = |text: &'c str| {
        let has_argument = !text.starts_with('!') && (!text.starts_with('=') || text.contains('*'));
        Ok(Constraint { text, argument: has_argument.then(|| arguments.next().ok_or_else(mismatch)).transpose()? })
    };
    texts.map(constraint).collect()
}

impl Translator<'_> {
    pub fn inline_assembly(&mut self, assembly: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
        if self.habits.has_virtual_registers {
            return self.virtual_assembly(assembly, inst, false);
        }
        let constraints = constraints(assembly, &inst.operands[1..])?;
        let mut result_types = match self.module.types[inst.ty] {
            ir::Type::Struct { .. } => self.layout.members(inst.ty).map(|member| member.1).collect(),
            ir::Type::Void => Vec::new(),
            _ => vec![inst.ty],
        }
        .into_iter();
        let outputs = if assembly.template.trim().is_empty() {
            if let [output, input] = &constraints[..]
                && let (Some(place), Some(value), "0") = (output.argument, input.argument, input.text)
                && result_types.len() == 0
                && self.is_stored(place, value)?
            {
                let value = self.single(value)?;
                self.hide(value);
                self.b.effect(Op::Barrier, &[]);
                return Ok(Parts::new());
            }
            self.barrier(&constraints)?
        } else {
            let (effect, outputs) = self.assembly_effect(assembly, &constraints, result_types.as_slice())?;
            self.b.push(Statement::Effect(effect));
            outputs
        };
        let mut results = Parts::new();
        for (constraint, (values, tied_type)) in
            constraints.iter().filter(|constraint| constraint.is_output()).zip(outputs)
        {
            match (constraint.argument, tied_type) {
                (None, _) => results.extend(self.as_type(&values, result_types.next().ok_or_else(mismatch)?)?),
                (Some(address), Some(ty))
                    if matches!(self.module.types[self.type_of(address)], ir::Type::Pointer(_)) =>
                {
                    let (address, values) = (self.single(address)?, self.as_type(&values, ty)?);
                    self.store(ty, &values, Address::new(address, self.layout.align(ty)))?;
                }
                _ => {}
            }
        }
        result_types.next().map_or(Ok(results), |_| Err(mismatch()))
    }

    /// `asm goto`, as the exit of a block whose first edge is the one that falls through.
    pub fn assembly_exit(&mut self, inst: &ir::Inst) -> Result<Effect> {
        let Some(ConstKind::Assembly(assembly)) = self.module.constant(inst.operands[0]) else {
            return Err(unsupported("`callbr` of a function"));
        };
        let constraints = constraints(assembly, &inst.operands[1..])?;
        if self.habits.has_virtual_registers {
            return Err(unsupported("`asm goto`"));
        }
        if constraints.iter().any(Constraint::is_output) {
            return Err(unsupported("`asm goto` with outputs"));
        }
        Ok(self.assembly_effect(assembly, &constraints, &[])?.0)
    }

    /// Applies a target's one-line assembly, from the register `$1` to the register `$0`, to a value.
    pub fn apply_assembly(&mut self, assembly: &InlineAssembly, value: Value) -> Result<Value> {
        let (register, result) =
            (self.free_register(self.b.ty(value), BitSet::default())?, self.b.opaque(self.b.ty(value)));
        let operands = vec![AssemblyOperand::Fixed(register, 'r'), AssemblyOperand::Input(0, 'r')];
        let index = self.add_assembly(Assembly {
            template: assembly.template.clone(),
            operands,
            source: self.b.source,
            ..Assembly::default()
        });
        let outputs = Vec::from_iter(assembly.template.contains("$0").then_some((result, register)));
        let result = if outputs.is_empty() { value } else { result };
        self.b.push(Statement::Effect(Effect { assembly: Some((index, vec![value])), outputs, ..Effect::default() }));
        Ok(result)
    }

    fn as_type(&mut self, values: &[Value], ty: TypeId) -> Result<Parts> {
        let types = self.part_types(ty)?;
        let convert = |(index, ty): (usize, Ty)| match values.get(index).copied() {
            Some(value) if self.b.ty(value).is_int() && ty.is_int() => Ok(self.b.resize(Op::Zext, value, ty)),
            Some(value) if self.b.ty(value).bits() == ty.bits() => Ok(self.b.bitcast(value, ty)),
            Some(_) => Err(mismatch()),
            None => Ok(self.b.constant(ty, 0)),
        };
        types.into_iter().enumerate().map(convert).collect()
    }

    fn tied_to(constraints: &[Constraint<'_>], output: usize) -> Option<ir::Value> {
        constraints.iter().find(|input| input.text.parse() == Ok(output))?.argument
    }

    /// Whether the last effect has put a value where a pointer points, or the value has been loaded from there since.
    fn is_stored(&mut self, place: ir::Value, value: ir::Value) -> Result<bool> {
        let (&[place], &[value]) = (&self.value(place)?[..], &self.value(value)?[..]) else { return Ok(false) };
        let function = &self.b.function;
        let is = |action: Value, op: Op, args: &[Value]| {
            function.values[action].op == op && function.values[action].args[..] == *args
        };
        let decides = |statement: &Statement| match *statement {
            Statement::Compute(own) => (own == value).then(|| is(own, Op::Load, &[place])),
            Statement::Effect(Effect { action: Some(action), .. }) => Some(is(action, Op::Store, &[place, value])),
            _ => Some(false),
        };
        Ok(function.blocks[self.b.block].body.iter().rev().find_map(decides).unwrap_or(false))
    }

    /// An empty template only hides values and memory from the optimiser, so it needs no particular registers.
    fn barrier(&mut self, constraints: &[Constraint<'_>]) -> Result<Outputs> {
        let mut outputs = Vec::new();
        for (index, constraint) in constraints.iter().enumerate() {
            let is_read = !constraint.is_output() && !constraint.is_indirect() && constraint.letter().is_some();
            let input = if is_read {
                constraint.argument.filter(|&argument| self.module.constant(argument).is_none())
            } else {
                Self::tied_to(constraints, index)
            };
            let hidden: Parts = input
                .map(|input| self.value(input))
                .transpose()?
                .unwrap_or_default()
                .into_iter()
                .map(|part| self.hide(part))
                .collect();
            outputs.extend(constraint.is_output().then(|| (hidden, input.map(|input| self.type_of(input)))));
        }
        self.b.effect(Op::Barrier, &[]);
        Ok(outputs)
    }

    pub fn hide(&mut self, value: Value) -> Value {
        let hidden = self.b.pin(value);
        self.b.function.promised.insert(hidden, Facts::unknown(self.b.ty(value)));
        hidden
    }

    pub fn add_assembly(&mut self, assembly: Assembly) -> u32 {
        let assemblies = &mut self.b.function.surroundings.assemblies;
        assemblies.push(assembly);
        assemblies.len() as u32 - 1
    }

    fn free_register(&self, ty: Ty, taken: BitSet) -> Result<Register> {
        let registers = &self.cx.isa.registers;
        let order = registers.bank_of(ty).and_then(|bank| self.cx.allocatable.get(bank.index()));
        let free = order.into_iter().flatten().copied().find(|&register| !registers.units(register).intersects(taken));
        free.ok_or_else(|| Fault::nowhere("no register is left for an output of this inline assembly"))
    }

    /// An argument as the one register that holds it.
    fn register_argument(&mut self, argument: ir::Value) -> Result<Value> {
        let [value] = self.value(argument)?[..] else {
            return Err(unsupported("an operand of inline assembly that needs several registers"));
        };
        // Programs cast an operand to a narrow type to be handed its register as it is, so only a constant is extended.
        let is_extended =
            self.b.ty(value) == Ty::I1 || self.b.ty(value).is_int() && self.b.function.constant(value).is_some();
        Ok(if is_extended { self.b.resize(Op::Zext, value, self.habits.word.max(self.b.ty(value))) } else { value })
    }

    /// An argument in the bank of a given register.
    fn fixed_argument(&mut self, argument: ir::Value, register: Register) -> Result<Value> {
        let (value, registers) = (self.register_argument(argument)?, &self.cx.isa.registers);
        let (ty, wanted) = (self.b.ty(value), registers.widest(register));
        if registers.bank_of(ty) == registers.bank_of(wanted) {
            return Ok(value);
        }
        let bits = self.b.bitcast(value, Ty::holding(ty.bits()));
        let bits = self.b.resize(Op::Zext, bits, Ty::holding(wanted.bits()));
        Ok(self.b.bitcast(bits, wanted))
    }

    /// A number or a symbol, for the constraints that take one.
    fn constant_text(&mut self, constraint: &Constraint<'_>) -> Option<String> {
        let argument = constraint.argument.filter(|&argument| self.module.constant(argument).is_some())?;
        let [value] = self.value(argument).ok()?[..] else { return None };
        let text = self.constant_spelling(value)?;
        let takes_it = |code: &str| match self.cx.abi.constraint(code) {
            Some(Asked::Number(range)) => text.parse().is_ok_and(|number| range.contains(&number)),
            _ => ["i", "n", "s", "X"].contains(&code),
        };
        constraint.codes().any(takes_it).then_some(text)
    }

    /// The letter by which the target spells an operand in memory.
    fn memory_letter(&self, constraint: &Constraint<'_>) -> Option<char> {
        constraint.codes().find_map(|code| match self.cx.abi.constraint(code) {
            Some(Asked::Memory(letter)) => Some(letter),
            _ => ["m", "o"].contains(&code).then_some('m'),
        })
    }

    fn constant_spelling(&self, value: Value) -> Option<String> {
        let function = &self.b.function;
        let Definition { op, ty, args, immediate, .. } = &function.values[value];
        match op {
            Op::Const => Some(ty.max(&Ty::I8).signed(*immediate).to_string()),
            Op::Add => {
                Some(format!("{}{:+}", self.constant_spelling(args[0])?, ty.signed(function.constant(args[1])?)))
            }
            _ => match *function.symbol(value)? {
                Symbol::Global(id) => Some(self.module.globals[id].name.clone()),
                _ => None,
            },
        }
    }

    /// Inputs may be in any register. Outputs, and the inputs tied to them, get theirs here.
    fn assembly_effect(
        &mut self,
        assembly: &InlineAssembly,
        constraints: &[Constraint<'_>],
        mut results: &[TypeId],
    ) -> Result<(Effect, Outputs)> {
        let registers = &self.cx.isa.registers;
        let find = |name: &str| {
            self.cx.isa.registers.find(name).ok_or_else(|| Fault::nowhere(format!("there is no register `{name}`")))
        };
        let named = assembly.constraints.split(',').filter_map(|text| text.strip_prefix("~{")?.strip_suffix('}'));
        let named = named
            // clang adds the last three to all assembly in IR that is made for an x86 host.
            .filter(|name| !["memory", "cc", "dirflag", "fpsr", "flags"].contains(name))
            .map(|name| Ok(registers.units(find(name.trim_start_matches('$'))?)));
        let mut clobbers: BitSet = named.collect::<Result<_>>()?;
        for code in constraints.iter().flat_map(Constraint::codes) {
            if let Some(Asked::RegisterExcept(register)) = self.cx.abi.constraint(code) {
                clobbers |= registers.units(register);
            }
        }
        let pinned =
            constraints.iter().filter_map(Constraint::named_register).map(|name| Ok(registers.units(find(name)?)));
        let mut taken = clobbers | pinned.collect::<Result<_>>()?;
        let (mut effect, mut operands, mut inputs, mut outputs, mut labels) =
            (Effect::default(), Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, constraint) in constraints.iter().enumerate() {
            let tied = Self::tied_to(constraints, index);
            let in_memory = constraint.is_indirect() && tied.is_none();
            let place = self.memory_letter(constraint).filter(|_| in_memory);
            let operand = match (constraint.argument, place.or(constraint.letter())) {
                (Some(address), Some(letter)) if place.is_some() => {
                    outputs.extend(constraint.is_output().then(Default::default));
                    inputs.push(self.register_argument(address)?);
                    AssemblyOperand::Input(inputs.len() - 1, letter)
                }
                (_, Some(letter)) if constraint.is_output() && !in_memory => {
                    let own = constraint.argument.is_none().then(|| results.split_off_first().copied()).flatten();
                    let bits = own.or(tied.map(|input| self.type_of(input))).map_or(0, |ty| self.layout.bits(ty));
                    let ty = if letter == 'f' { Ty::F64 } else { self.habits.word.max(Ty::holding(bits)) };
                    let register = constraint.named_register().map_or_else(|| self.free_register(ty, taken), find)?;
                    taken |= registers.units(register);
                    match tied {
                        Some(input) => effect.inputs.push((self.fixed_argument(input, register)?, register)),
                        None if constraint.text.contains('&') => clobbers |= registers.units(register),
                        None => {}
                    }
                    let value = self.b.opaque(registers.widest(register));
                    effect.outputs.push((value, register));
                    outputs.push((super::one(value), tied.map(|input| self.type_of(input))));
                    AssemblyOperand::Fixed(register, letter)
                }
                (None, _) if constraint.text.starts_with('!') => {
                    labels += 1;
                    AssemblyOperand::Label(labels)
                }
                (Some(argument), letter) if !constraint.is_indirect() => {
                    match (constraint.text.parse::<usize>(), self.constant_text(constraint), letter) {
                        (Ok(output), ..) => operands.get(output).cloned().ok_or_else(mismatch)?,
                        (_, Some(text), _) => AssemblyOperand::Text(text),
                        (_, _, Some(letter)) => match constraint.named_register().map(find).transpose()? {
                            Some(register) => {
                                effect.inputs.push((self.fixed_argument(argument, register)?, register));
                                AssemblyOperand::Fixed(register, letter)
                            }
                            None => {
                                inputs.push(self.register_argument(argument)?);
                                AssemblyOperand::Input(inputs.len() - 1, letter)
                            }
                        },
                        _ => {
                            return Err(unsupported(format!("the constraint `{}` with this operand", constraint.text)));
                        }
                    }
                }
                _ => return Err(unsupported(format!("the constraint `{}`", constraint.text))),
            };
            operands.push(operand);
        }
        let index = self.add_assembly(Assembly {
            template: assembly.template.clone(),
            operands,
            clobbers,
            source: self.b.source,
            ..Assembly::default()
        });
        Ok((Effect { assembly: Some((index, inputs)), ..effect }, outputs))
    }
}
