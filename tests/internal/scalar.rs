//! The scalar form means what the IR does, and its verifier notices a broken one.

use super::execute::{find, inspect, interpreted};
use super::generate::program;
use super::simulate::{JUNK, library};
use crate::driver::{Compilation, Options, prepare};
use crate::ir::interpret::{Interpreter, Memory, Stop};
use crate::ops::{Op, Ty};
use crate::rules::Register;
use crate::scalar::interpret::{Host, Passed, interpret};
use crate::scalar::{Function, Statement, Symbol, verify};
use crate::support::index_of;

struct Module<'a> {
    compilation: &'a Compilation<'a>,
    data: Interpreter<'a>,
    routines: Vec<String>,
}

impl Host for Module<'_> {
    fn memory(&mut self) -> &mut Memory {
        &mut self.data.memory
    }

    fn address(&mut self, symbol: &Symbol) -> u64 {
        match symbol {
            Symbol::Global(id) => self.data.addresses[*id],
            Symbol::Library(name) => index_of(&mut self.routines, name.clone()) as u64,
            other => panic!("the address of {other:?}"),
        }
    }

    fn call(&mut self, callee: u64, passed: Passed, stack: u64) -> Result<Passed, Stop> {
        if let Some(job) = self.compilation.functions.iter().find(|job| self.data.addresses[job.id] == callee) {
            return interpret(&prepare(self.compilation, job).unwrap(), self, passed, stack);
        }
        let target = self.compilation.target.back_end().native().unwrap();
        let all = (0..target.isa().registers.all.len()).map(Register::new);
        let mut registers = Vec::from_iter(all.clone().map(|register| *passed.get(&register).unwrap_or(&JUNK)));
        library(target, &mut self.data.memory, &mut registers, &self.routines[callee as usize]);
        Ok(all.zip(registers).collect())
    }
}

#[test]
fn translation_keeps_the_meaning() {
    let mut checked = 0;
    for seed in 0..100 {
        let source = program("loongarch64", seed, 120);
        let Ok(expected) = interpreted(&source) else { continue };
        let held = inspect(&source, &Options { verify: true, ..Options::default() }, |compilation| {
            let data = Interpreter::new(compilation.module, &compilation.layout).unwrap();
            let [test, out] = ["test", "out"].map(|name| data.addresses[find(compilation.module, name)]);
            let mut module = Module { compilation, data, routines: Vec::new() };
            module.call(test, Passed::default(), 0).unwrap();
            Ok(module.data.memory.bytes(out, expected.len() as u64).unwrap().to_vec())
        });
        assert!(held == expected, "`@out` differs for:\n{source}");
        checked += 1;
    }
    assert!(checked >= 25, "only {checked} programs were defined");
}

#[test]
fn the_verifier_names_what_is_broken() {
    let source = "target triple = \"loongarch64\"\ndefine i64 @f(i64 %x, i1 %c) {\nentry:\n%y = mul i64 %x, %x\n%z = sub i64 %y, %x\n\
        br i1 %c, label %a, label %b\na:\nbr label %b\nb:\n%p = phi i64 [%z, %entry], [1, %a]\nret i64 %p\n}";
    let computing = |function: &Function, op| {
        let is_it = |own: &Statement| matches!(own, &Statement::Compute(value) if function.values[value].op == op);
        function.blocks[0].body.iter().position(is_it).unwrap()
    };
    let complaint = |damage: &dyn Fn(&mut Function)| {
        let mut function =
            inspect(source, &Options::default(), |compilation| prepare(compilation, &compilation.functions[0]));
        verify(&function).unwrap();
        damage(&mut function);
        verify(&function).unwrap_err().unplaced().message().to_owned()
    };
    let swapped = complaint(&|function| {
        let places = [Op::Mul, Op::Sub].map(|op| computing(function, op));
        function.blocks[0].body.swap(places[0], places[1])
    });
    assert!(swapped.contains("is used where it is not defined"), "{swapped}");
    let narrowed =
        complaint(&|function| function.values.iter_mut().find(|own| own.op == Op::Mul).unwrap().ty = Ty::I32);
    assert!(narrowed.contains("operands that `mul` does not take"), "{narrowed}");
    let dropped = complaint(&|function| function.blocks[0].edges[1].args.clear());
    assert!(dropped.contains("the edges of b0"), "{dropped}");
}
