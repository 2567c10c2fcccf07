//! Inline assembly with an empty template, which programs use to hide values and memory from the optimiser.

use super::memory::Address;
use super::{Parts, Translator, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::{self, InlineAssembly};
use crate::ops::Op;

impl Translator<'_> {
    pub fn inline_assembly(&mut self, assembly: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
        let constraints: Vec<&str> =
            assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~')).collect();
        if !assembly.template.trim().is_empty() || constraints.iter().any(|text| text.contains('{')) {
            return Err(unsupported("inline assembly with instructions or named registers"));
        }
        let mismatch = || Fault::nowhere("the constraints of this inline assembly do not match its operands");
        let mut arguments = inst.operands[1..].iter().copied();
        let is_result = |text: &str| text.starts_with('=') && !text.contains('*');
        let operands: Vec<Option<ir::Value>> =
            constraints.iter().map(|text| if is_result(text) { None } else { arguments.next() }).collect();
        let mut result_types = match self.module.types[inst.ty] {
            ir::Type::Struct { .. } => self.layout.members(inst.ty).map(|member| member.1).collect(),
            ir::Type::Void => Vec::new(),
            _ => vec![inst.ty],
        }
        .into_iter();
        let mut results = Parts::new();
        for (index, text) in constraints.iter().enumerate().filter(|(_, text)| text.starts_with('=')) {
            let tied =
                constraints.iter().position(|other| other.parse() == Ok(index)).and_then(|input| operands[input]);
            let kept = tied.map(|input| self.value(input)).transpose()?.unwrap_or_default();
            if is_result(text) {
                for (place, ty) in self.part_types(result_types.next().ok_or_else(mismatch)?)?.into_iter().enumerate() {
                    results.push(match kept.get(place).copied() {
                        Some(value) if self.b.ty(value).is_int() && ty.is_int() => self.b.resize(Op::Zext, value, ty),
                        Some(value) if self.b.ty(value).bits() == ty.bits() => self.b.bitcast(value, ty),
                        Some(_) => return Err(mismatch()),
                        None => self.b.constant(ty, 0),
                    });
                }
            } else if let Some(input) = tied {
                let address = operands[index]
                    .filter(|&address| matches!(self.module.types[self.type_of(address)], ir::Type::Pointer(_)));
                let address = self.single(address.ok_or_else(mismatch)?)?;
                self.store(self.type_of(input), &kept, Address::new(address, 1))?;
            }
        }
        if result_types.next().is_some() {
            return Err(mismatch());
        }
        self.b.effect(Op::Barrier, &[]);
        Ok(results.into_iter().map(|part| self.b.pin(part)).collect())
    }
}
