//! Each library routine does under QEMU what its contract says. `llc` compiles the calls, so our own code is not trusted.

use std::fmt::Write;
use std::process::Command;

use quickcheck::Gen;

use super::super::built_in;
use super::super::support::{assert_all, link_and_run, run};
use super::register_value;
use crate::ops::{Op, Ty};
use crate::prove::{inline, interesting};
use crate::rules::{Expr, Instruction, Kind, Role};

const CASES: usize = 300;
/// The bytes of each operand and result in the program's tables.
const CELL: usize = 16;

fn draw(ty: Ty, index: usize, case: usize, source: &mut Gen) -> u128 {
    let [low, high] = [(); 2].map(|()| u128::from(interesting(source, Ty::I64)));
    match ty {
        Ty::I128 => u128::from(register_value(Ty::I64, index, case, source)) << 64 | low,
        Ty::F128 => {
            let near = 16383 + u128::from(interesting(source, Ty::I8)) - 100;
            let exponent = [0, 0x7fff, 16383, near, near, near, near][case / 7usize.pow(index as u32 % 2) % 7];
            (high << 64 | low) & !(0x7fff << 112) | exponent << 112
        }
        _ => (register_value(ty, index, case, source) & ty.mask()).into(),
    }
}

/// The float that a routine takes an integer operand for.
fn read_as(routine: &Instruction, operand: usize) -> Option<Ty> {
    let mut float = None;
    routine.meaning.visit(&mut |expr| {
        let source = expr.args.first().map(|own| if own.op() == Some(Op::Trunc) { &own.args[0] } else { own });
        if expr.op() == Some(Op::Bitcast)
            && expr.ty.is_float()
            && source.is_some_and(|own| own.kind == Kind::Variable(operand))
        {
            float = Some(expr.ty);
        }
    });
    float
}

fn literal(ty: Ty, bits: u128) -> Expr {
    let word = |ty, bits| Expr::leaf(Kind::Literal(bits as u64), ty);
    let pair =
        || Expr { kind: Kind::Op(Op::BuildPair), ty, args: vec![word(Ty::I64, bits), word(Ty::I64, bits >> 64)] };
    if ty.is_pair() { pair() } else { word(ty, bits) }
}

fn bits_of(value: &Expr) -> u128 {
    let part = |op| Expr { kind: Kind::Op(op), ty: Ty::I64, args: vec![value.clone()] };
    let of = |expr: &Expr| u128::from(expr.evaluate(&mut &[][..]).unwrap());
    if value.ty.is_pair() { of(&part(Op::HighPart)) << 64 | of(&part(Op::LowPart)) } else { of(value) }
}

/// The bits of a float and of its fraction.
type Format = (u32, u32);

fn format(ty: Ty) -> Option<Format> {
    [(Ty::F32, 23), (Ty::F64, 52), (Ty::F128, 112)].into_iter().find(|own| own.0 == ty).map(|own| (ty.bits(), own.1))
}

fn is_nan((bits, fraction): Format, value: u128) -> bool {
    let greatest = (1 << (bits - 1)) - 1;
    value & greatest > greatest >> fraction << fraction
}

/// Arithmetic may yield any NaN. C leaves open which zero is the lesser, and what a signalling NaN gives there.
fn agrees(routine: &Instruction, operands: &[u128], wanted: u128, actual: u128) -> bool {
    let has = |op| routine.meaning.any(&mut |expr| expr.op() == Some(op));
    let mut result = &routine.meaning;
    // Under a soft-float ABI, floats come and go as integers.
    while !has(Op::ToHalf) && (result.op() == Some(Op::Bitcast) || result.kind == Kind::Provided) {
        result = &result.args[result.args.len() - 1];
    }
    let operands =
        Vec::from_iter(operands.iter().map(|&own| if result.ty == Ty::F32 { own as u32 as u128 } else { own }));
    let ty = result.ty;
    let short = has(Op::ToHalf).then_some((16, 10));
    let Some(format @ (bits, fraction)) = short.or(format(ty)) else { return wanted == actual };
    let is_signalling = |&value: &u128| is_nan(format, value) && value >> (fraction - 1) & 1 == 0;
    let is_open = operands.iter().any(is_signalling) || operands.iter().all(|value| value << (129 - bits) == 0);
    wanted == actual || is_nan(format, wanted) && is_nan(format, actual) || (has(Op::FMin) || has(Op::FMax)) && is_open
}

/// Where Zig's runtime is itself wrong, as exact arithmetic shows: it misrounds a subnormal quotient or fused sum,
/// it rounds a fused sum of `float`s twice, and a fused sum overflows when it scales an addend that dwarfs the product.
fn meets_a_fault_of_the_runtime(name: &str, operands: &[u128], wanted: u128) -> bool {
    let dwarfs = |fraction: u32, bias: i32| {
        let exponent = |index: usize| ((operands[index] >> fraction) as i32 & (2 * bias + 1)) - bias;
        exponent(2) - exponent(0) - exponent(1) > bias - 2 * fraction as i32
    };
    let is_subnormal = wanted >> 112 & 0x7fff == 0;
    match name {
        "__divsf3" => wanted >> 23 & 0xff == 0,
        "__divdf3" => wanted >> 52 & 0x7ff == 0,
        "__divtf3" => is_subnormal,
        "fmal" => is_subnormal || dwarfs(112, 16383),
        "fmaf" => {
            let [x, y, z] = [0, 1, 2].map(|index| f64::from(f32::from_bits(operands[index] as u32)));
            (x * y + z) as f32 != f32::from_bits(wanted as u32)
        }
        "fma" => dwarfs(52, 1023),
        _ => false,
    }
}

/// A function that calls the routine on each row of a table, and writes out the results.
fn caller(name: &str, types: &[Ty], rows: &[(Vec<u128>, u128)], size_type: Ty) -> String {
    let spelled = |ty: Ty| {
        [(Ty::F32, "float"), (Ty::F64, "double"), (Ty::F128, "fp128")]
            .into_iter()
            .find(|own| own.0 == ty)
            .map_or(ty.to_string(), |own| own.1.into())
    };
    let cells = Vec::from_iter(rows.iter().flat_map(|row| &row.0).map(|&bits| format!("i128 {}", bits as i128)));
    let (result, count, mut loads, mut arguments) = (spelled(types[0]), types.len() - 1, String::new(), Vec::new());
    for (index, ty) in types[1..].iter().map(|&ty| spelled(ty)).enumerate() {
        let _ = writeln!(
            loads,
            "%p{index} = getelementptr [{count} x i128], ptr @in.{name}, i32 %row, i32 {index}\n%v{index} = load {ty}, ptr %p{index}"
        );
        arguments.push(format!("{ty} %v{index}"));
    }
    format!(
        "@in.{name} = constant [{} x i128] [{}], align {CELL}\ndeclare {result} @{name}({})\n\
         define void @try.{name}() {{\nentry:\n%out = alloca i128, align {CELL}\nbr label %loop\n\
         loop:\n%row = phi i32 [0, %entry], [%next, %loop]\n{loads}%result = call {result} @{name}({}) nobuiltin\n\
         store i128 0, ptr %out\nstore {result} %result, ptr %out\ncall {size_type} @write(i32 1, ptr %out, {size_type} {CELL})\n\
         %next = add i32 %row, 1\n%more = icmp ult i32 %next, {}\nbr i1 %more, label %loop, label %done\ndone:\nret void\n}}\n",
        cells.len(),
        cells.join(", "),
        Vec::from_iter(types[1..].iter().map(|&ty| spelled(ty))).join(", "),
        arguments.join(", "),
        rows.len(),
    )
}

/// `soft` has the features that say which floats the runtime's ABI passes as integers.
fn check(architecture: &str, runtime: &str, soft: &[&str], flags: &[&str]) {
    let (isa, source) = (&built_in(architecture).isa, &mut Gen::from_size_and_seed(256, 0));
    let features = isa.features_where(&Vec::from_iter(soft.iter().map(|&name| (name, true))));
    let is_called = |record: &Instruction| {
        let asks_soft = isa
            .soft_types
            .iter()
            .map(|soft| soft.abi.with(soft.processor))
            .filter(|own| record.requires.intersects(*own));
        !isa.rules_out(record).intersects(features) && asks_soft.clone().all(|own| own.intersects(features))
    };
    let (mut module, mut calls, mut all) =
        (format!("declare {0} @write(i32, ptr, {0})\n", isa.pointer()), String::new(), Vec::new());
    for (routine, name) in isa
        .instructions
        .iter()
        .filter(|record| !record.is_untested && is_called(record))
        .filter_map(|record| Some((record, record.library.as_ref()?)))
    {
        let ty = |role| if let Role::Def { ty, .. } | Role::Use { ty, .. } = role { ty } else { unreachable!() };
        let types = Vec::from_iter(routine.operands.iter().map(|operand| ty(operand.role)));
        let row = |case| {
            let draw = |(index, &ty): (usize, &Ty)| draw(read_as(routine, index).unwrap_or(ty), index, case, source);
            let values = Vec::from_iter(types.iter().enumerate().map(draw));
            let term = inline(
                isa,
                &routine.meaning,
                &Vec::from_iter(types.iter().zip(&values).map(|(&ty, &bits)| literal(ty, bits))),
                false,
            );
            (bits_of(&term.specified) == 1).then(|| (values[1..].to_vec(), bits_of(&term.lanes[0])))
        };
        let mut rows = Vec::from_iter((0..CASES).filter_map(row));
        rows.retain(|(operands, wanted)| !meets_a_fault_of_the_runtime(name, operands, *wanted));
        assert!(rows.len() > CASES / 10, "{name} is seldom specified");
        module += &caller(name, &types, &rows, isa.pointer());
        calls += &format!("call void @try.{name}()\n");
        all.push((routine, rows));
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.ll"), format!("{module}define i32 @main() {{\n{calls}ret i32 0\n}}\n"))
        .unwrap();
    let triple = format!("-mtriple={architecture}-unknown-linux-musl");
    run(Command::new("llc-22")
        .current_dir(&folder)
        .args([&triple, "-filetype=obj", "all.ll", "-o", "all.o"])
        .args(flags));
    let output = link_and_run(runtime, &folder.path().join("all.o"));
    let mut results = output.chunks(CELL).map(|bytes| u128::from_le_bytes(bytes.try_into().unwrap()));
    assert_all(all.iter().map(|(routine, rows)| {
        let wrong = rows
            .iter()
            .zip(results.by_ref())
            .filter(|((operands, wanted), actual)| !agrees(routine, operands, *wanted, *actual));
        let describe = |((operands, wanted), actual): (&(Vec<u128>, u128), u128)| {
            format!("{} of {operands:x?} gives {actual:#x}, not {wanted:#x}", routine.name)
        };
        wrong.last().map(describe).map_or(Ok(()), Err)
    }));
    assert_eq!(output.len(), CELL * all.iter().map(|own| own.1.len()).sum::<usize>());
}

#[test]
#[ignore = "needs llc, lld and QEMU; `tests/run` runs it"]
fn loongarch64() {
    check("loongarch64", "loongarch64", &[], &["-mattr=+d,-lsx"]);
}

#[test]
#[ignore = "needs llc, lld and QEMU; `tests/run` runs it"]
fn hexagon() {
    check("hexagon", "hexagon", &[], &["-mcpu=hexagonv68"]);
}

#[test]
#[ignore = "needs llc, lld and QEMU; `tests/run` runs it"]
fn soft_floats_and_la32() {
    let (soft, single) = (["soft-f32-abi", "soft-f64-abi"], ["soft-f64-abi"]);
    check("loongarch64", "lp64s", &soft, &["-mattr=-f,-lsx", "-target-abi=lp64s"]);
    check("loongarch64", "lp64f", &single, &["-mattr=+d,-lsx", "-target-abi=lp64f"]);
    check("loongarch32", "ilp32s", &soft, &["-target-abi=ilp32s"]);
    check("loongarch32", "ilp32f", &single, &["-mattr=+f", "-target-abi=ilp32f"]);
    check("loongarch32", "ilp32d", &[], &["-mattr=+d", "-target-abi=ilp32d"]);
}
