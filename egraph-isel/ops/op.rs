//! The table of operations.

use super::ty::Ty;

/// How the types of an operation's operands follow from the type `T` that is written after its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A `T` given by one immediate.
    Leaf,
    /// So many integers of type `T`, to a `T`.
    Int(usize),
    Float(usize),
    /// Two of type `T`, to an `i1`.
    IntCompare,
    FloatCompare,
    /// Two integers of type `T`, to whether their sum, difference or product overflows.
    Overflow,
    /// Two integers of type `T`, to an `i32` that is -1, 0 or 1.
    Order,
    /// Two of type `i64`, the low one first, to a `T`.
    Pair,
    /// A value of another type, to a `T`.
    Convert,
    /// An `i1` and two of type `T`.
    Select,
    /// An address, to a `T`.
    Load,
    /// An address and a `T`.
    Store,
    /// An address and so many of type `T`, to a `T`.
    Update(usize),
    /// An effect on one operand of type `T`.
    Act,
    /// An effect without operands, written without a type.
    Signal,
    /// A `T` read from the machine's state.
    State,
    /// So many operands, whose lanes it moves across one another. It has no meaning for one lane.
    Across(usize),
    /// Any operands. Only translation makes it, and it never becomes a node.
    Instruction,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $shape:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$op,)*];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            #[inline]
            pub fn shape(self) -> Shape {
                use Shape::*;
                const SHAPES: &[Shape] = &[$($shape),*];
                SHAPES[self as usize]
            }
        }
    };
}

operations! {
    Const "const" Leaf;
    /// The address of a symbol that the linker fixes, plus an offset.
    Symbol "symbol" Leaf;
    /// The address of a symbol that must be read from the global offset table.
    GotSymbol "got-symbol" Leaf;
    /// The address of an instruction of this function.
    CodeSymbol "code-symbol" Leaf;
    /// The target of a direct call.
    Function "function" Leaf;
    /// An address in the stack frame.
    Slot "slot" Leaf;
    /// A number that the loader patches: one that fits an access's offset, a word, or 64 bits.
    PatchedShort "patched-short" Leaf;
    Patched "patched" Leaf;
    PatchedWide "patched-wide" Leaf;
    /// A block parameter or the result of a call: a value that is simply there.
    Opaque "opaque" Leaf;

    Add "add" Int(2);
    Sub "sub" Int(2);
    Mul "mul" Int(2);
    SMulHigh "smulh" Int(2);
    UMulHigh "umulh" Int(2);
    SDiv "sdiv" Int(2);
    UDiv "udiv" Int(2);
    SRem "srem" Int(2);
    URem "urem" Int(2);
    SDivExact "sdiv-exact" Int(2);
    UDivExact "udiv-exact" Int(2);
    /// The low half of the quotient of `high:low` by a divisor. For computing immediates.
    WideDiv "wide-div" Int(3);
    /// The generic address of an address within the space of that number, and the reverse.
    InSpace "in-space" Int(2);
    ToSpace "to-space" Int(2);
    And "and" Int(2);
    Or "or" Int(2);
    OrDisjoint "or-disjoint" Int(2);
    Xor "xor" Int(2);
    Shl "shl" Int(2);
    LShr "lshr" Int(2);
    AShr "ashr" Int(2);
    Rotl "rotl" Int(2);
    Rotr "rotr" Int(2);
    Fshl "fshl" Int(3);
    Fshr "fshr" Int(3);
    Clz "clz" Int(1);
    Ctz "ctz" Int(1);
    Popcount "popcount" Int(1);
    Bswap "bswap" Int(1);
    Bitreverse "bitreverse" Int(1);
    Abs "abs" Int(1);
    SMin "smin" Int(2);
    SMax "smax" Int(2);
    UMin "umin" Int(2);
    UMax "umax" Int(2);
    SAddSat "sadd-sat" Int(2);
    UAddSat "uadd-sat" Int(2);
    SSubSat "ssub-sat" Int(2);
    USubSat "usub-sat" Int(2);

    Eq "eq" IntCompare;
    Ne "ne" IntCompare;
    Slt "slt" IntCompare;
    Sle "sle" IntCompare;
    Ult "ult" IntCompare;
    Ule "ule" IntCompare;
    Select "select" Select;

    Trunc "trunc" Convert;
    Zext "zext" Convert;
    Sext "sext" Convert;
    ZextNonneg "zext-nneg" Convert;
    Bitcast "bitcast" Convert;
    FExt "fext" Convert;
    FDemote "fdemote" Convert;
    SToF "stof" Convert;
    UToF "utof" Convert;
    FToS "ftos" Convert;
    FToU "ftou" Convert;

    FAdd "fadd" Float(2);
    FSub "fsub" Float(2);
    FMul "fmul" Float(2);
    FDiv "fdiv" Float(2);
    FRem "frem" Float(2);
    Fma "fma" Float(3);
    FNeg "fneg" Float(1);
    FAbs "fabs" Float(1);
    FSqrt "fsqrt" Float(1);
    FMin "fmin" Float(2);
    FMax "fmax" Float(2);
    CopySign "copysign" Float(2);
    Floor "floor" Float(1);
    Ceil "ceil" Float(1);
    FTrunc "ftrunc" Float(1);
    Round "round" Float(1);
    RoundEven "roundeven" Float(1);

    FOeq "foeq" FloatCompare;
    FOne "fone" FloatCompare;
    FOlt "folt" FloatCompare;
    FOle "fole" FloatCompare;
    FOrd "ford" FloatCompare;
    FUno "funo" FloatCompare;
    FUeq "fueq" FloatCompare;
    FUne "fune" FloatCompare;
    FUlt "fult" FloatCompare;
    FUle "fule" FloatCompare;

    Load "load" Load;
    Store "store" Store;
    /// Atomic updates that yield nothing, and need not order other accesses.
    StoreAdd "store-add" Store;
    StoreAnd "store-and" Store;
    StoreOr "store-or" Store;
    StoreXor "store-xor" Store;
    /// Atomic updates that yield the old value.
    FetchAdd "fetch-add" Update(1);
    FetchAnd "fetch-and" Update(1);
    FetchOr "fetch-or" Update(1);
    FetchXor "fetch-xor" Update(1);
    Exchange "exchange" Update(1);
    CompareExchange "compare-exchange" Update(2);
    /// A load, and a store that yields whether nothing has come between the two.
    LoadReserved "load-reserved" Update(0);
    StoreConditional "store-conditional" Update(1);
    /// Leaves the block by its first edge if the operand holds, and otherwise by its second.
    Branch "branch" Act;
    Jump "jump" Act;
    Call "call" Act;
    TailCall "tail-call" Act;
    Return "return" Signal;
    Trap "trap" Signal;
    DebugTrap "debug-trap" Signal;
    /// Orders memory accesses for other processors.
    Fence "fence" Signal;
    /// Orders memory accesses for the compiler alone.
    Barrier "barrier" Signal;
    StackPointer "stack-pointer" State;
    SetStackPointer "set-stack-pointer" Act;

    /// The address of a thread-local variable whose distance from the thread pointer the linker knows, or the loader.
    ThreadSymbol "thread-symbol" Leaf;
    GotThreadSymbol "got-thread-symbol" Leaf;
    /// What `__tls_get_addr` takes for a variable.
    ThreadIndex "thread-index" Leaf;
    /// What is called to get a variable's address.
    ThreadDescriptor "thread-descriptor" Leaf;

    /// A scalar in every lane.
    Splat "splat" Convert;
    /// The same bytes as other lanes.
    Regroup "regroup" Across(1);
    /// The constant vector at an address.
    FromPool "from-pool" Across(1);
    /// A lane by its number, and a vector with that lane replaced.
    Lane "lane" Across(2);
    WithLane "with-lane" Across(3);
    /// Lane `i` is lane `b[i % 4] + i / 4 * b[4]` of two vectors end to end, where `b` is the bytes of a number.
    Shuffle "shuffle" Across(3);
    /// The same, with the number of each lane in a third vector.
    Permute "permute" Across(3);
    /// The top bit of each lane, gathered at the start. The rest is zero.
    Signs "signs" Across(1);
    /// One half of a vector by its number, and a vector from its halves. The halves of two lanes are scalars.
    HalfOf "half-of" Across(2);
    Halves "halves" Across(2);
    LowHalf "low-half" Across(1);
    HighHalf "high-half" Across(1);

    BuildPair "build-pair" Pair;
    LowPart "low-part" Convert;
    HighPart "high-part" Convert;

    SAddOverflow "sadd-overflow" Overflow;
    UAddOverflow "uadd-overflow" Overflow;
    SSubOverflow "ssub-overflow" Overflow;
    USubOverflow "usub-overflow" Overflow;
    SMulOverflow "smul-overflow" Overflow;
    UMulOverflow "umul-overflow" Overflow;
    SCmp "scmp" Order;
    UCmp "ucmp" Order;
    SShlSat "sshl-sat" Int(2);
    UShlSat "ushl-sat" Int(2);
    /// 1 if the bits of a float with so many bits of fraction are in one of these classes of `llvm.is.fpclass`, or else 0.
    IsClass "is-class" Int(3);

    /// A NaN gives 0.
    FToSSat "ftos-sat" Convert;
    FToUSat "ftou-sat" Convert;
    /// Between floats and the `i16` that holds a `half` or a `bfloat`.
    FromHalf "from-half" Convert;
    ToHalf "to-half" Convert;
    FromBFloat "from-bfloat" Convert;
    ToBFloat "to-bfloat" Convert;

    /// They order the zeros. A NaN wins in the first two, and loses in the others even if it is signalling.
    FMinimum "fminimum" Float(2);
    FMaximum "fmaximum" Float(2);
    FMinimumNum "fminimumnum" Float(2);
    FMaximumNum "fmaximumnum" Float(2);
    /// A product and a sum, rounded once or twice.
    FMulAdd "fmuladd" Float(3);
    /// Such a sum or difference need not round an operand that is such a product.
    FMulContract "fmul-contract" Float(2);
    FAddContract "fadd-contract" Float(2);
    FSubContract "fsub-contract" Float(2);

    /// An instruction that the source asks for by name, or that a search has found.
    Intrinsic "intrinsic" Instruction;
    /// Two terms for one value.
    Either "either" Instruction;
}

impl Op {
    pub fn arity(self) -> usize {
        match self.shape() {
            Shape::Leaf | Shape::Signal | Shape::State | Shape::Instruction => 0,
            Shape::Convert | Shape::Load | Shape::Act => 1,
            Shape::IntCompare | Shape::FloatCompare | Shape::Overflow | Shape::Order | Shape::Pair | Shape::Store => 2,
            Shape::Select => 3,
            Shape::Update(count) => 1 + count,
            Shape::Int(count) | Shape::Float(count) | Shape::Across(count) => count,
        }
    }

    /// The type of an operand, given the written type. A conversion leaves it open.
    pub fn operand_type(self, index: usize, ty: Ty, pointer: Ty) -> Option<Ty> {
        match (self.shape(), index) {
            (Shape::Convert, _) => None,
            _ if self == Op::Regroup => None,
            _ if matches!(self, Op::LowHalf | Op::HighHalf) => Some(ty.doubled()),
            (Shape::Across(_), _) if ty.is_vector() => match (self, index) {
                (Op::FromPool, _) => Some(pointer),
                (Op::WithLane, 1) => Some(ty.lane()),
                (Op::Lane | Op::HalfOf, 1) | (Op::WithLane | Op::Shuffle, 2) => Some(Ty::I64),
                (Op::Halves, _) => Some(ty.half()),
                _ => Some(ty),
            },
            (Shape::Pair, _) => Some(Ty::holding(ty.bits() / 2)),
            (Shape::Select, 0) => Some(Ty::I1),
            (Shape::Load | Shape::Store | Shape::Update(_), 0) => Some(pointer),
            _ => Some(ty),
        }
    }

    /// The type of the result, given the written type and that of the first operand; `None` if they do not suit it.
    pub fn result_type(self, ty: Ty, from: Ty) -> Option<Ty> {
        if ty.is_vector() || from.is_vector() {
            return self.vector_result_type(ty, from);
        }
        let ints = ty.is_int() && from.is_int();
        let (valid, result) = match (self.shape(), self) {
            _ if (ty.is_pair() || from.is_pair()) && !self.takes_pairs() => (false, ty),
            (_, Op::BuildPair) => (ty.is_pair() || ty == Ty::I64, ty),
            (_, Op::LowPart | Op::HighPart) => {
                (from.is_pair() && ty == Ty::I64 || (from, ty) == (Ty::I64, Ty::I32), ty)
            }
            (_, Op::FromHalf | Op::FromBFloat) => (from == Ty::I16 && ty == Ty::F32, ty),
            (_, Op::ToHalf | Op::ToBFloat) => (from.is_float() && ty == Ty::I16, ty),
            (_, Op::FToSSat | Op::FToUSat) => (from.is_float() && matches!(ty, Ty::I32 | Ty::I64), ty),
            (_, Op::IsClass) => (ty.is_int() && ty >= Ty::I16, ty),
            (_, Op::SShlSat | Op::UShlSat) => (ty.is_int() && ty > Ty::I1, ty),
            (Shape::Overflow, _) => (ty.is_int() && ty > Ty::I1, Ty::I1),
            (Shape::Order, _) => (ty.is_int() && ty > Ty::I1, Ty::I32),
            (_, Op::Trunc) => (ints && ty < from, ty),
            (_, Op::Zext | Op::Sext | Op::ZextNonneg) => (ints && ty > from, ty),
            (_, Op::Bitcast) => (ty != from && ty.bits() == from.bits() && ty.max(from) != Ty::EFFECT, ty),
            (_, Op::FExt) => (from.is_float() && ty.is_float() && from < ty, ty),
            (_, Op::FDemote) => (from.is_float() && ty.is_float() && from > ty, ty),
            (_, Op::SToF | Op::UToF) => (from.is_int() && ty.is_float(), ty),
            (_, Op::FToS | Op::FToU) => (from.is_float() && ty.is_int(), ty),
            (Shape::Across(_) | Shape::Instruction, _) | (_, Op::Splat) => (false, ty),
            (_, Op::StoreConditional) => (ty.is_int(), Ty::I1),
            (_, Op::Branch) => (ty == Ty::I1, Ty::EFFECT),
            (_, Op::StoreAdd | Op::StoreAnd | Op::StoreOr | Op::StoreXor) => (ty.is_int(), Ty::EFFECT),
            (Shape::Int(_) | Shape::State | Shape::Update(_), _) => (ty.is_int(), ty),
            (Shape::Float(_), _) => (ty.is_float(), ty),
            (Shape::IntCompare, _) => (ty.is_int(), Ty::I1),
            (Shape::FloatCompare, _) => (ty.is_float(), Ty::I1),
            (Shape::Store | Shape::Act, _) => (ty != Ty::EFFECT, Ty::EFFECT),
            (Shape::Signal, _) => (true, Ty::EFFECT),
            _ => (ty != Ty::EFFECT, ty),
        };
        valid.then_some(result)
    }

    /// What only moves or combines bits is done on the parts of a pair.
    fn takes_pairs(self) -> bool {
        use Op::*;
        let on_floats = matches!(self.shape(), Shape::Float(_) | Shape::FloatCompare) && !self.may_fuse();
        on_floats && !matches!(self, FNeg | FAbs | FMulContract)
            || matches!(self, BuildPair | LowPart | HighPart | Select | Slt | Sle | Ult | Ule)
            || matches!(self, Add | Sub | Mul | SDiv | UDiv | SRem | URem | Shl | LShr | AShr)
            || matches!(self, FExt | FDemote | SToF | UToF | FToS | FToU | ToHalf | ToBFloat)
    }

    /// Whether it has several right results, by which product it does not round.
    pub fn may_fuse(self) -> bool {
        matches!(self, Op::FMulAdd | Op::FAddContract | Op::FSubContract)
    }

    /// The `i1` of a comparison of vectors differs from lane to lane. Only its `sext` can be selected.
    fn vector_result_type(self, ty: Ty, from: Ty) -> Option<Ty> {
        let by_lane = || self.result_type(ty.lane(), from.lane());
        match (self.shape(), self) {
            (_, Op::LowHalf | Op::HighHalf) => Some(ty),
            (_, Op::Regroup) => (from != ty && from.bytes() == ty.bytes()).then_some(ty),
            _ if !ty.is_vector() => None,
            (_, Op::Splat) => (from == ty.lane()).then_some(ty),
            (_, Op::Sext) if from == Ty::I1 => by_lane().and(Some(ty)),
            (_, Op::Sext | Op::Trunc) if [ty.lane(), from.lane()].contains(&Ty::FLAG) => {
                let (flags, ints) = if self == Op::Sext { (from, ty) } else { (ty, from) };
                (flags.lane() == Ty::FLAG && ints.lane().is_int() && ty.lanes() == from.lanes()).then_some(ty)
            }
            (_, Op::Lane) => Some(ty.lane()),
            (_, Op::HalfOf) => Some(ty.half()),
            // Between types of one size, these take the first lanes or repeat them.
            (_, Op::FExt | Op::FDemote) if from.bytes() == ty.bytes() => by_lane().and(Some(ty)),
            (Shape::Convert, _) => (by_lane().is_some() && ty.lanes() == from.lanes()).then_some(ty),
            (Shape::Int(_) | Shape::Float(_), _) => by_lane().and(Some(ty)),
            (Shape::IntCompare | Shape::FloatCompare, _) => by_lane(),
            (Shape::Across(_) | Shape::Load, _) => Some(ty),
            _ => (self == Op::Store).then_some(Ty::EFFECT),
        }
    }

    /// Whether the type of the result leaves that of an operand open.
    pub fn hides_operand_type(self) -> bool {
        matches!(
            self.shape(),
            Shape::Convert | Shape::IntCompare | Shape::FloatCompare | Shape::Overflow | Shape::Order
        ) || matches!(self, Op::StoreConditional | Op::Lane | Op::Regroup)
    }

    /// Whether the first two operands may change places. Patterns match them in either order.
    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | SMulHigh | UMulHigh | And | Or | OrDisjoint | Xor | Eq | Ne)
            || matches!(self, SMin | SMax | UMin | UMax | SAddSat | UAddSat)
            || matches!(self, FAdd | FMul | Fma | FOeq | FOne | FOrd | FUno | FUeq | FUne)
            || matches!(self, SAddOverflow | UAddOverflow | SMulOverflow | UMulOverflow | FAddContract)
    }

    /// Whether it happens at one point of the program, where pure values float.
    pub fn has_site(self) -> bool {
        use Shape::*;
        matches!(self.shape(), Load | Store | Update(_) | Act | Signal | State)
    }

    /// For the shape [`Shape::Overflow`]: what overflows, and whether as signed numbers.
    pub fn checked(self) -> (Op, bool) {
        match self {
            Op::SAddOverflow | Op::UAddOverflow => (Op::Add, self == Op::SAddOverflow),
            Op::SSubOverflow | Op::USubOverflow => (Op::Sub, self == Op::SSubOverflow),
            _ => (Op::Mul, self == Op::SMulOverflow),
        }
    }

    pub fn is_patched(self) -> bool {
        matches!(self, Op::PatchedShort | Op::Patched | Op::PatchedWide)
    }

    /// Whether some operands leave its result unspecified.
    pub fn is_partial(self) -> bool {
        use Op::*;
        matches!(self, SDiv | UDiv | SRem | URem | SDivExact | UDivExact | OrDisjoint | Shl | LShr | AShr)
            || matches!(self, ZextNonneg | FToS | FToU | SShlSat | UShlSat)
            || self.may_fuse()
    }

    /// This operation's bit in a set of operations. The last few share one, so a set may seem to hold more of those.
    pub fn bit(self) -> u128 {
        1 << (self as u32).min(127)
    }
}
