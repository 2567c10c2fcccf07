//! The words that start instructions and constants.

use crate::ir::{BinaryOp, CastOp, FloatOp, IntPredicate};

pub fn binary_op(word: &str) -> Option<BinaryOp> {
    Some(match word {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "udiv" => BinaryOp::UDiv,
        "sdiv" => BinaryOp::SDiv,
        "urem" => BinaryOp::URem,
        "srem" => BinaryOp::SRem,
        "shl" => BinaryOp::Shl,
        "lshr" => BinaryOp::LShr,
        "ashr" => BinaryOp::AShr,
        "and" => BinaryOp::And,
        "or" => BinaryOp::Or,
        "xor" => BinaryOp::Xor,
        _ => return None,
    })
}

pub fn cast_op(word: &str) -> Option<CastOp> {
    Some(match word {
        "trunc" => CastOp::Trunc,
        "zext" => CastOp::ZExt,
        "sext" => CastOp::SExt,
        "fptrunc" => CastOp::FloatTrunc,
        "fpext" => CastOp::FloatExt,
        "fptoui" => CastOp::FloatToUnsigned,
        "fptosi" => CastOp::FloatToSigned,
        "uitofp" => CastOp::UnsignedToFloat,
        "sitofp" => CastOp::SignedToFloat,
        "ptrtoint" | "ptrtoaddr" => CastOp::PointerToInt,
        "inttoptr" => CastOp::IntToPointer,
        "bitcast" => CastOp::Bitcast,
        "addrspacecast" => CastOp::AddressSpace,
        _ => return None,
    })
}

pub fn float_op(word: &str) -> Option<FloatOp> {
    Some(match word {
        "fadd" => FloatOp::Add,
        "fsub" => FloatOp::Sub,
        "fmul" => FloatOp::Mul,
        "fdiv" => FloatOp::Div,
        "frem" => FloatOp::Rem,
        _ => return None,
    })
}

pub fn int_predicate(word: &str) -> Option<IntPredicate> {
    use IntPredicate::*;
    let names = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
    Some([Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][names.iter().position(|&name| name == word)?])
}

pub fn is_instruction_word(word: &str) -> bool {
    matches!(word, "br" | "ret" | "store" | "call" | "tail" | "musttail" | "notail" | "switch" | "unreachable")
        || matches!(word, "indirectbr" | "callbr" | "fence" | "load" | "alloca" | "atomicrmw" | "cmpxchg" | "va_arg")
        || matches!(word, "to" | "phi" | "fneg" | "freeze" | "extractvalue" | "insertvalue")
        || matches!(word, "invoke" | "landingpad" | "resume")
        || float_op(word).is_some()
        || is_value_word(word)
        || FUNCLET_WORDS.contains(&word)
}

/// Whether a constant starts with this keyword.
pub fn is_value_word(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "none" | "splat")
        || matches!(word, "blockaddress" | "asm" | "dso_local_equivalent" | "no_cfi")
        || is_expression_word(word)
}

pub fn is_expression_word(word: &str) -> bool {
    let is_arithmetic =
        binary_op(word).is_some() || cast_op(word).is_some() || matches!(word, "icmp" | "fcmp" | "select");
    is_arithmetic || matches!(word, "getelementptr" | "extractelement" | "insertelement" | "shufflevector")
}

/// The exceptions of Windows and WebAssembly.
pub const FUNCLET_WORDS: [&str; 5] = ["catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret"];
