//! The intrinsics that every target knows, by name and shape.

use super::function::{self, BinaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// Markers and hints that need no code.
    Ignored,
    /// Returns its first argument.
    Identity,
    /// `is.constant`: optimisers have had their chance.
    IsConstant,
    ObjectSize,
    /// Whether a check is wanted, which it is unless an optimiser has said otherwise.
    AllowCheck,
    /// Returns its argument, which fast-math may not combine with what uses it.
    ArithmeticFence,
    FixedPoint(FixedPoint),
    CarrylessProduct,
    Rearrange(Rearrangement),
    /// Each lane has its own number.
    StepVector,
    /// Whether a base plus each lane's number is below a limit.
    ActiveLanes,
    /// Between a float and the `i16` that holds a `half`.
    ToHalfBits,
    FromHalfBits,
    /// Stores so many copies of a value.
    PatternSet,
    Integer(IntegerIntrinsic),
    WithOverflow(BinaryOp, Signedness),
    /// A float operation, by the name of its `double` routine in the C library, and its number of operands.
    Math(&'static str, usize),
    MultiplyAdd,
    PowerInt,
    LoadExponent,
    /// A routine such as `lround`, from a float to an integer.
    MathToInt(&'static str),
    SaturatingToInt(Signedness),
    FloatClass,
    Reduce(Reduction),
    Masked(Masked),
    /// The number of lanes before the first that is not zero.
    TrailingZeroLanes,
    MemoryCopy {
        overlapping: bool,
        inline: bool,
    },
    MemorySet {
        inline: bool,
    },
    LoadRelative,
    PointerMask,
    VaStart,
    VaCopy,
    StackSave,
    StackRestore,
    Trap,
    DebugTrap,
    /// A hint that a target may have an instruction for.
    Prefetch,
    ClearCache,
    FrameAddress,
    ReturnAddress,
    /// The stack pointer of the call, perhaps with an offset.
    CallFrame,
    /// How far the last dynamic object lies above the stack pointer.
    DynamicOffset,
    /// The function saves every preserved register.
    SaveAll,
    /// The processor's state, by the target's table of intrinsics, or this number where it has none.
    State(u8),
    SetRounding,
    ReadRegister,
    WriteRegister,
    /// The number by which a landing pad knows a type.
    TypeNumber,
    /// A routine such as `frexp`, with so many of its two results through pointers.
    MathPair(&'static str, usize),
    Canonicalise,
}

/// A product or a quotient of numbers with so many bits of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedPoint {
    pub sign: Signedness,
    pub divides: bool,
    pub saturates: bool,
}

/// The `llvm.vector.*` intrinsics that only move lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rearrangement {
    Reverse,
    Extract,
    Insert,
    /// A window on two vectors, from the start of the first or back from that of the second. A negative offset goes the other way.
    Splice {
        from_second: bool,
    },
    Interleave,
    Deinterleave,
}

/// A load or a store of some lanes of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Masked {
    pub stores: bool,
    pub spread: Spread,
}

/// Where the lanes lie: each in its place, each at its own address, or those that are picked side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    Adjacent,
    Scattered,
    Compressed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    Signed,
    Unsigned,
}

/// Operations that work lane by lane on integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerIntrinsic {
    Abs,
    Min(Signedness),
    Max(Signedness),
    SaturatingAdd(Signedness),
    SaturatingSub(Signedness),
    SaturatingShift(Signedness),
    ThreeWay(Signedness),
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ByteSwap,
    BitReverse,
    FunnelLeft,
    FunnelRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Binary(BinaryOp),
    Integer(IntegerIntrinsic),
    /// With a starting value, in the order of the lanes.
    Float(function::FloatOp),
    Math(&'static str),
}

impl Intrinsic {
    /// Looks up a function's name, whatever type suffixes it carries.
    pub fn named(name: &str) -> Option<Self> {
        let mut stem = name.strip_prefix("llvm.")?;
        loop {
            if let Some(found) = Self::exactly(stem) {
                return Some(found);
            }
            let (shorter, suffix) = stem.rsplit_once('.')?;
            // Only a type, which always holds a digit, may be dropped: `llvm.smax.fix` is not `llvm.smax`.
            if !suffix.contains(|c: char| c.is_ascii_digit()) {
                return None;
            }
            stem = shorter;
        }
    }

    pub fn has_no_result(self) -> bool {
        use Intrinsic::*;
        matches!(self, MemoryCopy { .. } | MemorySet { .. } | PatternSet | VaStart | VaCopy | StackRestore)
            || matches!(self, Trap | DebugTrap | Prefetch | ClearCache | WriteRegister | SaveAll | SetRounding)
    }

    fn exactly(stem: &str) -> Option<Self> {
        use IntegerIntrinsic as Int;
        use Signedness::{Signed, Unsigned};

        let sign = if stem.starts_with('u') { Unsigned } else { Signed };
        let masked =
            |spread| Self::Masked(Masked { stores: stem.ends_with("store") || stem.ends_with("scatter"), spread });
        Some(match stem {
            "lifetime.start" | "lifetime.end" | "invariant.start" | "invariant.end" | "va_end" => Self::Ignored,
            "dbg.declare" | "dbg.value" | "dbg.label" | "dbg.assign" | "var.annotation" | "fake.use" => Self::Ignored,
            "assume" | "experimental.noalias.scope.decl" | "donothing" | "sideeffect" => Self::Ignored,
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy" => Self::Identity,
            "launder.invariant.group" | "strip.invariant.group" | "threadlocal.address" => Self::Identity,
            // A probe is only recorded with its descriptor, which is refused.
            "pseudoprobe" => Self::Ignored,
            "allow.runtime.check" | "allow.ubsan.check" => Self::AllowCheck,
            "clmul" => Self::CarrylessProduct,
            "stepvector" | "experimental.stepvector" => Self::StepVector,
            "get.active.lane.mask" => Self::ActiveLanes,
            "experimental.memset.pattern" => Self::PatternSet,
            "is.constant" => Self::IsConstant,
            "objectsize" => Self::ObjectSize,
            "abs" => Self::Integer(Int::Abs),
            "smin" | "umin" => Self::Integer(Int::Min(sign)),
            "smax" | "umax" => Self::Integer(Int::Max(sign)),
            "sadd.sat" | "uadd.sat" => Self::Integer(Int::SaturatingAdd(sign)),
            "ssub.sat" | "usub.sat" => Self::Integer(Int::SaturatingSub(sign)),
            "sshl.sat" | "ushl.sat" => Self::Integer(Int::SaturatingShift(sign)),
            "scmp" | "ucmp" => Self::Integer(Int::ThreeWay(sign)),
            "ctpop" => Self::Integer(Int::CountOnes),
            "ctlz" => Self::Integer(Int::LeadingZeros),
            "cttz" => Self::Integer(Int::TrailingZeros),
            "bswap" => Self::Integer(Int::ByteSwap),
            "bitreverse" => Self::Integer(Int::BitReverse),
            "fshl" => Self::Integer(Int::FunnelLeft),
            "fshr" => Self::Integer(Int::FunnelRight),
            "sadd.with.overflow" | "uadd.with.overflow" => Self::WithOverflow(BinaryOp::Add, sign),
            "ssub.with.overflow" | "usub.with.overflow" => Self::WithOverflow(BinaryOp::Sub, sign),
            "smul.with.overflow" | "umul.with.overflow" => Self::WithOverflow(BinaryOp::Mul, sign),
            "masked.load" | "masked.store" => masked(Spread::Adjacent),
            "masked.gather" | "masked.scatter" => masked(Spread::Scattered),
            "masked.expandload" | "masked.compressstore" => masked(Spread::Compressed),
            "experimental.cttz.elts" => Self::TrailingZeroLanes,
            "memcpy" | "memcpy.inline" | "memmove" => {
                Self::MemoryCopy { overlapping: stem == "memmove", inline: stem == "memcpy.inline" }
            }
            "memset" | "memset.inline" => Self::MemorySet { inline: stem != "memset" },
            "load.relative" => Self::LoadRelative,
            "ptrmask" => Self::PointerMask,
            "va_start" => Self::VaStart,
            "va_copy" => Self::VaCopy,
            "stacksave" => Self::StackSave,
            "stackrestore" => Self::StackRestore,
            "trap" | "ubsantrap" => Self::Trap,
            "debugtrap" => Self::DebugTrap,
            "prefetch" => Self::Prefetch,
            "clear_cache" => Self::ClearCache,
            "frameaddress" => Self::FrameAddress,
            "returnaddress" => Self::ReturnAddress,
            "read_register" | "read_volatile_register" => Self::ReadRegister,
            "write_register" => Self::WriteRegister,
            "eh.typeid.for" => Self::TypeNumber,
            _ if let Some(known) = Self::on_state(stem) => known,
            _ => match stem.strip_prefix("vector.reduce.") {
                Some(operation) => Self::Reduce(Reduction::named(operation)?),
                None => {
                    Self::on_floats(stem).or_else(|| Self::fixed_point(stem, sign)).or_else(|| Self::on_lanes(stem))?
                }
            },
        })
    }

    fn on_state(stem: &str) -> Option<Self> {
        Some(match stem {
            "eh.dwarf.cfa" | "sponentry" => Self::CallFrame,
            "get.dynamic.area.offset" => Self::DynamicOffset,
            "stackaddress" => Self::StackSave,
            "eh.unwind.init" => Self::SaveAll,
            "readcyclecounter" | "readsteadycounter" => Self::State(0),
            "get.rounding" | "flt.rounds" => Self::State(1),
            "set.rounding" => Self::SetRounding,
            "pcmarker" | "codeview.annotation" => Self::Ignored,
            "experimental.widenable.condition" | "type.test" | "public.type.test" => Self::AllowCheck,
            _ => return None,
        })
    }

    fn fixed_point(stem: &str, sign: Signedness) -> Option<Self> {
        let (operation, saturates) = stem.strip_suffix(".sat").map_or((stem, false), |shorter| (shorter, true));
        let kind = FixedPoint { sign, divides: operation.contains("div"), saturates };
        ["smul.fix", "umul.fix", "sdiv.fix", "udiv.fix"].contains(&operation).then_some(Self::FixedPoint(kind))
    }

    /// Before LLVM 19 these were experimental.
    fn on_lanes(stem: &str) -> Option<Self> {
        let name = stem.strip_prefix("experimental.").unwrap_or(stem).strip_prefix("vector.")?;
        Some(Self::Rearrange(match name.strip_suffix(['2', '3', '4', '5', '6', '7', '8']).unwrap_or(name) {
            "reverse" => Rearrangement::Reverse,
            "extract" => Rearrangement::Extract,
            "insert" => Rearrangement::Insert,
            "splice" | "splice.left" => Rearrangement::Splice { from_second: false },
            "splice.right" => Rearrangement::Splice { from_second: true },
            "interleave" => Rearrangement::Interleave,
            "deinterleave" => Rearrangement::Deinterleave,
            _ => return None,
        }))
    }

    fn on_floats(stem: &str) -> Option<Self> {
        const UNARY_MATH: [&str; 24] = [
            "sqrt",
            "fabs",
            "floor",
            "ceil",
            "trunc",
            "rint",
            "nearbyint",
            "round",
            "roundeven",
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "exp",
            "exp2",
            "exp10",
            "log",
            "log2",
            "log10",
        ];
        Some(match stem {
            "minnum" => Self::Math("fmin", 2),
            "maxnum" => Self::Math("fmax", 2),
            "minimumnum" => Self::Math("fminimum_num", 2),
            "maximumnum" => Self::Math("fmaximum_num", 2),
            "minimum" => Self::Math("fminimum", 2),
            "maximum" => Self::Math("fmaximum", 2),
            "copysign" => Self::Math("copysign", 2),
            "pow" => Self::Math("pow", 2),
            "atan2" => Self::Math("atan2", 2),
            "fma" => Self::Math("fma", 3),
            "fmuladd" => Self::MultiplyAdd,
            "powi" => Self::PowerInt,
            "ldexp" => Self::LoadExponent,
            "lround" | "llround" => Self::MathToInt("llround"),
            "lrint" | "llrint" => Self::MathToInt("llrint"),
            "fptosi.sat" => Self::SaturatingToInt(Signedness::Signed),
            "fptoui.sat" => Self::SaturatingToInt(Signedness::Unsigned),
            "is.fpclass" => Self::FloatClass,
            "frexp" => Self::MathPair("frexp", 1),
            "modf" => Self::MathPair("modf", 1),
            "sincos" => Self::MathPair("sincos", 2),
            "canonicalize" => Self::Canonicalise,
            "arithmetic.fence" => Self::ArithmeticFence,
            "convert.to.fp16" => Self::ToHalfBits,
            "convert.from.fp16" => Self::FromHalfBits,
            _ => Self::Math(UNARY_MATH.iter().find(|&&name| name == stem)?, 1),
        })
    }
}

impl IntegerIntrinsic {
    /// How many operands hold values; a flag about poison may follow them.
    pub fn arity(self) -> usize {
        match self {
            Self::Abs | Self::ByteSwap | Self::BitReverse => 1,
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => 1,
            Self::FunnelLeft | Self::FunnelRight => 3,
            _ => 2,
        }
    }
}

impl Reduction {
    fn named(operation: &str) -> Option<Self> {
        Some(match operation {
            "add" => Self::Binary(BinaryOp::Add),
            "mul" => Self::Binary(BinaryOp::Mul),
            "and" => Self::Binary(BinaryOp::And),
            "or" => Self::Binary(BinaryOp::Or),
            "xor" => Self::Binary(BinaryOp::Xor),
            "fadd" => Self::Float(function::FloatOp::Add),
            "fmul" => Self::Float(function::FloatOp::Mul),
            "fmin" => Self::Math("fmin"),
            "fmax" => Self::Math("fmax"),
            "fminimum" => Self::Math("fminimum"),
            "fmaximum" => Self::Math("fmaximum"),
            "smin" | "smax" | "umin" | "umax" => match Intrinsic::exactly(operation)? {
                Intrinsic::Integer(operation) => Self::Integer(operation),
                _ => return None,
            },
            _ => return None,
        })
    }
}
