//! Rejects invalid IR: ill-typed instructions, phis that do not match their block's edges, and uses that their
//! definitions do not dominate.
//!
//! Invariant: later passes index operands and trust types without checking them again.

use super::function::{CastOp, Flags, Function, Inst, Opcode, Value};
use super::intrinsic::{IntegerIntrinsic, Intrinsic, Masked, Rearrangement, Reduction, Spread};
use super::module::{ConstKind, Module};
use super::types::{Type, TypeId, Types};
use crate::support::{BlockId, Dominators, ENTRY, Fault, Map, Result, Set};

pub fn verify(module: &Module) -> Result<()> {
    let no_function = Function::default();
    for constant in &module.constants {
        if let ConstKind::Expression(inst) = &constant.kind {
            Checker { module, function: &no_function, result: Types::VOID }.types_of(inst)?;
        }
    }
    for global in &module.globals {
        if let (Some(function), &Type::Function { result, .. }) = (global.function(), &module.types[global.value_type])
            && !function.blocks.is_empty()
        {
            Checker { module, function, result }.body().map_err(|fault| fault.in_function(&global.name))?;
        }
    }
    Ok(())
}

struct Checker<'m> {
    module: &'m Module,
    function: &'m Function,
    result: TypeId,
}

impl Checker<'_> {
    fn body(&self) -> Result<()> {
        let blocks = &self.function.blocks;
        let cfg = self.function.cfg();
        let dominators = Dominators::new(&cfg);
        let mut predecessors = vec![Set::default(); blocks.len()];
        let mut definitions = vec![None; self.function.locals.len()];
        for (id, block) in blocks.iter().enumerate() {
            for (edge, &next) in block.terminator().blocks.iter().enumerate() {
                if next == ENTRY {
                    return Err(Fault::at(block.terminator().offset, "a branch cannot lead to the entry block"));
                }
                let unwinds = block.terminator().flags.contains(Flags::UNWINDS) && edge == 1;
                if unwinds != blocks[next].landing_pad().is_some() {
                    let message = "only an `invoke` unwinds, and only to a block that starts with `landingpad`";
                    return Err(Fault::at(block.terminator().offset, message));
                }
                predecessors[next].insert(BlockId::new(id));
            }
            for (place, inst) in block.insts.iter().enumerate() {
                inst.result.inspect(|&local| definitions[local] = Some((BlockId::new(id), place)));
            }
        }
        let reaches = |value: Value, block: BlockId, place: usize| match value {
            Value::Local(local) if cfg.is_reachable(block) => definitions[local].is_none_or(|(home, index)| {
                if home == block { index < place } else { dominators.dominates(home, block) }
            }),
            _ => true,
        };
        for (id, block) in blocks.iter().enumerate() {
            let phis = block.phis().count();
            for (place, inst) in block.insts.iter().enumerate() {
                self.types_of(inst)?;
                let may_land = place == phis && id > 0 && self.function.personality.is_some();
                if matches!(inst.opcode, Opcode::LandingPad { .. }) && !may_land {
                    let message = "a `landingpad` must start a later block of a function that has a personality";
                    return Err(Fault::at(inst.offset, message));
                }
                let dominated = if matches!(inst.opcode, Opcode::Phi) {
                    if place >= phis {
                        return Err(Fault::at(inst.offset, "a `phi` must stand at the top of its block"));
                    }
                    check_phi(inst, &predecessors[id])?;
                    inst.operands.iter().zip(&inst.blocks).all(|(&value, &from)| reaches(value, from, usize::MAX))
                } else {
                    inst.operands.iter().all(|&value| reaches(value, BlockId::new(id), place))
                };
                if !dominated {
                    return Err(Fault::at(inst.offset, "an operand is not defined on every path to this instruction"));
                }
            }
        }
        Ok(())
    }

    fn types_of(&self, inst: &Inst) -> Result<()> {
        let types = &self.module.types;
        let operands: smallvec::SmallVec<[TypeId; 8]> =
            inst.operands.iter().map(|&value| self.function.type_of(value, self.module)).collect();
        let first = operands.first().copied().unwrap_or(Types::VOID);
        let same_lanes = |one, other| types.lanes(one) == types.lanes(other);
        let all_are_result = || operands.iter().all(|&ty| ty == inst.ty);
        let valid = match &inst.opcode {
            Opcode::Binary(_) => self.holds_ints(inst.ty) && all_are_result(),
            Opcode::Float(_) | Opcode::FloatNegate => self.holds_floats(inst.ty) && all_are_result(),
            Opcode::Compare(_) => (self.holds_ints(first) || self.holds_pointers(first)) && first == operands[1],
            Opcode::FloatCompare(_) => self.holds_floats(first) && first == operands[1],
            Opcode::Cast(cast) => self.can_cast(*cast, first, inst.ty),
            Opcode::Select => {
                let is_condition =
                    first == Types::BOOL || types.lane(first) == Types::BOOL && same_lanes(first, inst.ty);
                is_condition && operands[1] == operands[2]
            }
            Opcode::Freeze | Opcode::Phi => all_are_result(),
            Opcode::ElementPointer(element) => {
                self.holds_pointers(first)
                    && operands[1..].iter().all(|&ty| self.holds_ints(ty))
                    && operands.iter().all(|&ty| types.lanes(ty).is_none() || same_lanes(ty, inst.ty))
                    && self.is_sized(*element)
                    && self.indexes(*element, inst.operands.get(2..).unwrap_or_default())
            }
            Opcode::InsertValue(path) => {
                path.iter().try_fold(first, |ty, &index| types.member(ty, index.into())) == Some(operands[1])
            }
            Opcode::ExtractElement => types.lanes(first).is_some() && self.is_int(operands[1]),
            Opcode::InsertElement => {
                types.lanes(first).is_some() && types.lane(first) == operands[1] && self.is_int(operands[2])
            }
            Opcode::Shuffle => {
                let has_mask =
                    types[types.lane(operands[2])] == Type::Int(32) && matches!(inst.operands[2], Value::Const(_));
                types.lanes(first).is_some() && first == operands[1] && has_mask
            }
            Opcode::Alloca { element, .. } => self.is_sized(*element) && operands.iter().all(|&ty| self.is_int(ty)),
            Opcode::Load(_) | Opcode::VaArg => self.is_pointer(first) && self.is_sized(inst.ty),
            Opcode::Store(_) => self.is_pointer(operands[1]) && self.is_sized(first),
            Opcode::AtomicUpdate(..) => self.is_pointer(first),
            Opcode::CompareExchange(_) => self.is_pointer(first) && operands[1] == operands[2],
            Opcode::Call(callee, _) => self.is_pointer(first) && self.can_call(inst, *callee, &operands[1..]),
            Opcode::Return => first == self.result,
            Opcode::LandingPad { .. } => {
                self.is_exception(inst.ty) && inst.operands.iter().all(|clause| matches!(clause, Value::Const(_)))
            }
            Opcode::Resume => self.is_exception(first),
            Opcode::Branch => operands.iter().all(|&ty| ty == Types::BOOL),
            Opcode::Switch => {
                let mut cases = Set::default();
                let is_new_case = |&case: &Value| match self.module.constant(case) {
                    Some(ConstKind::Bits(bits)) => cases.insert(bits),
                    _ => false,
                };
                if !inst.operands[1..].iter().all(is_new_case) {
                    return Err(Fault::at(inst.offset, "the cases of a `switch` must be distinct integer constants"));
                }
                self.is_int(first) && operands.iter().all(|&ty| ty == first)
            }
            Opcode::IndirectBranch => self.is_pointer(first),
            Opcode::ExtractValue(_) | Opcode::Fence(_) | Opcode::Unreachable => true,
        };
        if valid {
            return Ok(());
        }
        let shown: Vec<String> = operands.iter().take(8).map(|&ty| types.show(ty)).collect();
        let note = format!("it takes ({}) and gives {}", shown.join(", "), types.show(inst.ty));
        Err(Fault::at(inst.offset, "the types of this instruction do not fit it").note(note))
    }

    fn can_cast(&self, cast: CastOp, from: TypeId, to: TypeId) -> bool {
        let (source, result) = (self.lane_bits(from), self.lane_bits(to));
        let ints = self.holds_ints(from) && self.holds_ints(to);
        let floats = self.holds_floats(from) && self.holds_floats(to);
        let pointers = self.holds_pointers(from) && self.holds_pointers(to);
        let lanes = [from, to].map(|ty| self.module.types.lanes(ty));
        let lane_by_lane = match cast {
            CastOp::Trunc => ints && source > result,
            CastOp::ZExt | CastOp::SExt => ints && source < result,
            CastOp::FloatTrunc => floats && source > result,
            CastOp::FloatExt => floats && source < result,
            CastOp::FloatToSigned | CastOp::FloatToUnsigned => self.holds_floats(from) && self.holds_ints(to),
            CastOp::SignedToFloat | CastOp::UnsignedToFloat => self.holds_ints(from) && self.holds_floats(to),
            CastOp::PointerToInt => self.holds_pointers(from) && self.holds_ints(to),
            CastOp::IntToPointer => self.holds_ints(from) && self.holds_pointers(to),
            CastOp::AddressSpace => pointers,
            CastOp::Bitcast => {
                let same_width = source * lanes[0].unwrap_or(1) == result * lanes[1].unwrap_or(1);
                return if pointers {
                    lanes[0].unwrap_or(1) == lanes[1].unwrap_or(1)
                } else {
                    source > 0 && same_width
                };
            }
        };
        lane_by_lane && lanes[0] == lanes[1]
    }

    /// Whether `indices` lead through `ty`, with a constant at every struct.
    fn indexes(&self, ty: TypeId, indices: &[Value]) -> bool {
        let step = |ty: TypeId, &index: &Value| match self.module.types[ty] {
            Type::Array(_, element) | Type::Vector(_, element) => Some(element),
            _ => self.module.types.member(ty, self.module.field_index(index)?),
        };
        indices.iter().try_fold(ty, step).is_some()
    }

    fn can_call(&self, inst: &Inst, callee: TypeId, arguments: &[TypeId]) -> bool {
        let Type::Function { params, variadic, .. } = &self.module.types[callee] else { return false };
        let intrinsic = self.module.global(inst.operands[0]).and_then(|id| self.module.globals[id].intrinsic);
        arguments.starts_with(params)
            && (*variadic || arguments.len() == params.len())
            && intrinsic.is_none_or(|intrinsic| inst.ty == Types::VOID || !intrinsic.has_no_result())
            && intrinsic.is_none_or(|intrinsic| self.fits_intrinsic(intrinsic, arguments, inst.ty))
    }

    fn fits_intrinsic(&self, intrinsic: Intrinsic, arguments: &[TypeId], result: TypeId) -> bool {
        use IntegerIntrinsic as Int;
        let types = &self.module.types;
        let like_result = |count: usize| arguments.len() >= count && arguments[..count].iter().all(|&ty| ty == result);
        let same_lanes = |ty| types.lanes(ty) == types.lanes(result);
        match (intrinsic, arguments) {
            (Intrinsic::Ignored | Intrinsic::Trap | Intrinsic::DebugTrap, _) | (Intrinsic::SaveAll, []) => true,
            (Intrinsic::Prefetch, &[address, ..]) => self.is_pointer(address),
            (Intrinsic::ClearCache, &[start, end]) => self.is_pointer(start) && self.is_pointer(end),
            (Intrinsic::FrameAddress | Intrinsic::ReturnAddress, &[depth]) => {
                self.is_int(depth) && self.is_pointer(result)
            }
            (Intrinsic::ReadRegister, [_]) => self.is_int(result),
            (Intrinsic::WriteRegister, &[_, value]) => self.is_int(value),
            (Intrinsic::TypeNumber, &[info]) => self.is_pointer(info) && types[result] == Type::Int(32),
            (Intrinsic::Canonicalise, [_]) => self.holds_floats(result) && like_result(1),
            (Intrinsic::MathPair(name, _), &[value]) => self.fits_math_pair(name, value, result),
            (Intrinsic::Identity, _) => like_result(1),
            (Intrinsic::IsConstant, [_]) | (Intrinsic::ObjectSize, [_, _, ..]) => self.is_int(result),
            (Intrinsic::Integer(Int::ThreeWay(_)), &[one, other]) => {
                one == other && self.holds_ints(one) && self.holds_ints(result) && same_lanes(one)
            }
            (Intrinsic::Integer(operation), _) => {
                let has_bytes = || operation != Int::ByteSwap || self.lane_bits(result).is_multiple_of(16);
                let is_alike = !matches!(operation, Int::ThreeWay(_)) && like_result(operation.arity());
                self.holds_ints(result) && is_alike && has_bytes()
            }
            (Intrinsic::WithOverflow(..), &[one, other]) => {
                let flag = types.member(result, 1).filter(|&flag| types.lanes(flag) == types.lanes(one));
                one == other
                    && self.holds_ints(one)
                    && matches!(&types[result], Type::Struct { fields, .. } if fields.len() == 2 && fields[0] == one)
                    && flag.is_some_and(|flag| types.lane(flag) == Types::BOOL)
            }
            (Intrinsic::Math(_, count), _) => self.holds_floats(result) && like_result(count),
            (Intrinsic::MultiplyAdd, _) => self.holds_floats(result) && like_result(3),
            (Intrinsic::PowerInt | Intrinsic::LoadExponent, &[_, exponent]) => {
                let is_exponent = self.is_int(exponent) || self.holds_ints(exponent) && same_lanes(exponent);
                self.holds_floats(result) && like_result(1) && is_exponent
            }
            (Intrinsic::MathToInt(_) | Intrinsic::SaturatingToInt(_), &[value]) => {
                self.holds_floats(value) && self.holds_ints(result) && same_lanes(value)
            }
            (Intrinsic::FloatClass, &[value, _]) => {
                self.holds_floats(value) && types.lane(result) == Types::BOOL && same_lanes(value)
            }
            (Intrinsic::Reduce(reduction), &[.., vector]) => {
                let has_start = matches!(reduction, Reduction::Float(_));
                let floats = has_start || matches!(reduction, Reduction::Math(_));
                let (start, is_kind) =
                    (usize::from(has_start), if floats { self.holds_floats(result) } else { self.holds_ints(result) });
                arguments.len() == 1 + start && like_result(start) && types.lane(vector) == result && is_kind
            }
            (Intrinsic::TrailingZeroLanes, &[vector, _]) => self.holds_ints(vector) && self.is_int(result),
            (Intrinsic::MemoryCopy { .. }, &[to, from, length, _]) => {
                self.is_pointer(to) && self.is_pointer(from) && self.is_int(length)
            }
            (Intrinsic::MemorySet { .. }, &[to, byte, length, _]) => {
                self.is_pointer(to) && types[byte] == Type::Int(8) && self.is_int(length)
            }
            (Intrinsic::LoadRelative | Intrinsic::PointerMask, &[_, bits]) => {
                self.is_pointer(result) && like_result(1) && self.is_int(bits)
            }
            (Intrinsic::VaStart | Intrinsic::StackRestore, [_]) | (Intrinsic::VaCopy, [_, _]) => {
                arguments.iter().all(|&ty| self.is_pointer(ty))
            }
            (Intrinsic::StackSave, []) => self.is_pointer(result),
            (Intrinsic::AllowCheck, _) => result == Types::BOOL,
            (Intrinsic::CallFrame, [] | [_]) => self.is_pointer(result) && arguments.iter().all(|&ty| self.is_int(ty)),
            (Intrinsic::DynamicOffset | Intrinsic::State(_), []) => matches!(types[result], Type::Int(32 | 64)),
            (Intrinsic::SetRounding, &[mode]) => types[mode] == Type::Int(32),
            (Intrinsic::ArithmeticFence, [_]) => self.holds_floats(result) && like_result(1),
            (Intrinsic::FixedPoint(_), [_, _, _]) | (Intrinsic::CarrylessProduct, [_, _]) => {
                self.holds_ints(result) && like_result(2)
            }
            (Intrinsic::ToHalfBits, &[float]) => self.is_half_conversion(float, result),
            (Intrinsic::FromHalfBits, &[bits]) => self.is_half_conversion(result, bits),
            _ => self.fits_on_lanes(intrinsic, arguments, result),
        }
    }

    fn fits_math_pair(&self, name: &str, value: TypeId, result: TypeId) -> bool {
        let types = &self.module.types;
        let is_exponent =
            |second: TypeId| *self.lane(second) == Type::Int(32) && types.lanes(second) == types.lanes(value);
        let fits = |second: TypeId| if name == "frexp" { is_exponent(second) } else { second == value };
        self.holds_floats(value)
            && matches!(&types[result], Type::Struct { fields, .. } if fields.len() == 2 && fields[0] == value && fits(fields[1]))
    }

    fn is_half_conversion(&self, float: TypeId, bits: TypeId) -> bool {
        matches!(self.module.types[float], Type::Float(kind) if kind.bits() > 16)
            && self.module.types[bits] == Type::Int(16)
    }

    fn fits_on_lanes(&self, intrinsic: Intrinsic, arguments: &[TypeId], result: TypeId) -> bool {
        let (types, is_vector) = (&self.module.types, |ty: TypeId| self.module.types.lanes(ty).is_some());
        match (intrinsic, arguments) {
            (Intrinsic::Masked(kind), _) => self.fits_masked(kind, arguments, result),
            (Intrinsic::StepVector, []) => is_vector(result) && self.holds_ints(result),
            (Intrinsic::ActiveLanes, &[base, limit]) => {
                is_vector(result) && types.lane(result) == Types::BOOL && self.is_int(base) && base == limit
            }
            (Intrinsic::PatternSet, &[to, _, count, _]) => self.is_pointer(to) && self.is_int(count),
            (Intrinsic::Rearrange(kind), &[first, ..]) => {
                let is_alike = |ty: &TypeId| is_vector(*ty) && types.lane(*ty) == types.lane(first);
                let members = match &types[result] {
                    Type::Struct { fields, .. } if kind == Rearrangement::Deinterleave => &fields[..],
                    _ => &[result],
                };
                let has_offset =
                    matches!(kind, Rearrangement::Extract | Rearrangement::Insert | Rearrangement::Splice { .. });
                is_alike(&first)
                    && members.iter().all(|member| is_alike(member) && *member == members[0])
                    && arguments[..arguments.len() - usize::from(has_offset)].iter().all(is_alike)
                    && (!has_offset || self.is_int(arguments[arguments.len() - 1]))
            }
            _ => false,
        }
    }

    fn fits_masked(&self, kind: Masked, arguments: &[TypeId], result: TypeId) -> bool {
        let types = &self.module.types;
        let ((false, &[place, mask, data] | &[place, _, mask, data])
        | (true, &[data, place, mask] | &[data, place, _, mask])) = (kind.stores, arguments)
        else {
            return false;
        };
        let places = types.lanes(data).filter(|_| kind.spread == Spread::Scattered);
        result == if kind.stores { Types::VOID } else { data }
            && types.lanes(data).is_some()
            && (types.lanes(mask), types.lane(mask), types.lanes(place)) == (types.lanes(data), Types::BOOL, places)
            && matches!(self.lane(place), Type::Pointer(_))
    }

    fn lane(&self, ty: TypeId) -> &Type {
        &self.module.types[self.module.types.lane(ty)]
    }

    fn lane_bits(&self, ty: TypeId) -> u32 {
        match *self.lane(ty) {
            Type::Int(bits) => bits,
            Type::Float(kind) => kind.bits(),
            _ => 0,
        }
    }

    fn holds_ints(&self, ty: TypeId) -> bool {
        matches!(self.lane(ty), Type::Int(_))
    }

    fn holds_floats(&self, ty: TypeId) -> bool {
        matches!(self.lane(ty), Type::Float(_))
    }

    fn holds_pointers(&self, ty: TypeId) -> bool {
        matches!(self.lane(ty), Type::Pointer(_))
    }

    fn is_exception(&self, ty: TypeId) -> bool {
        let types = &self.module.types;
        matches!(&types[ty], Type::Struct { fields, .. } if matches!(fields[..], [object, number] if self.is_pointer(object) && types[number] == Type::Int(32)))
    }

    fn is_int(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Int(_))
    }

    fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Pointer(_))
    }

    fn is_sized(&self, ty: TypeId) -> bool {
        !matches!(self.module.types[ty], Type::Void | Type::Metadata | Type::Opaque | Type::Function { .. })
    }
}

fn check_phi(phi: &Inst, predecessors: &Set<BlockId>) -> Result<()> {
    let mut incoming = Map::default();
    for (&value, &from) in phi.operands.iter().zip(&phi.blocks) {
        if !predecessors.contains(&from) {
            return Err(Fault::at(phi.offset, "this `phi` names a block that does not branch here"));
        }
        if matches!(incoming.insert(from, value), Some(other @ Value::Local(_)) if other != value) {
            return Err(Fault::at(phi.offset, "this `phi` has two values for one predecessor"));
        }
    }
    if incoming.len() < predecessors.len() {
        return Err(Fault::at(phi.offset, "this `phi` lacks a value for one of its block's predecessors"));
    }
    Ok(())
}
