//! Random vector programs give the same bytes in packed and vector registers as they do lane by lane.

use std::fmt::Write;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::execute::{emulated, variants};
use super::setting;
use crate::driver::Options;

const STEPS: usize = 12;
const INPUT_BYTES: usize = 4096;
/// The room for each result.
const SLOT: usize = 1024;

struct Kind {
    triple: &'static str,
    extensions: &'static [&'static str],
    functions: usize,
    lanes: &'static [usize],
    widths: &'static [u32],
    has_floats: bool,
}

/// One function, all of whose vectors have the same number of lanes.
struct Writer<'r> {
    kind: &'r Kind,
    random: &'r mut SmallRng,
    declarations: &'r mut std::collections::BTreeSet<String>,
    body: String,
    lanes: usize,
    /// The integer vectors so far, with the width of their lanes.
    values: Vec<(String, u32)>,
    names: usize,
}

impl Writer<'_> {
    fn ty(&self, bits: u32) -> String {
        format!("<{} x i{bits}>", self.lanes)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.random).unwrap()
    }

    fn emit(&mut self, text: impl AsRef<str>) -> String {
        self.names += 1;
        writeln!(self.body, "%v{} = {}", self.names, text.as_ref()).unwrap();
        format!("%v{}", self.names)
    }

    fn call(&mut self, result: &str, name: &str, ty: &str, args: &[&str], flag: bool) -> String {
        let name = format!(
            "llvm.{name}.v{}",
            ty.replace(['<', '>', ' '], "").replacen('x', "", 1).replace("float", "f32").replace("double", "f64")
        );
        let (declared, given) = if flag { (", i1", ", i1 false") } else { ("", "") };
        self.declarations.insert(format!("declare {result} @{name}({}{declared})\n", vec![ty; args.len()].join(", ")));
        let args = Vec::from_iter(args.iter().map(|arg| format!("{ty} {arg}")));
        self.emit(format!("call {result} @{name}({}{given})", args.join(", ")))
    }

    fn number(&mut self, bits: u32) -> i64 {
        let (any, bit) = (self.random.random::<i64>(), 1 << self.random.random_range(0..bits));
        self.pick(&[0, 1, -1, any % 16, any % 32, any % 600, any, bit, !bit]) << (64 - bits) >> (64 - bits)
    }

    fn load(&mut self, ty: &str) -> String {
        let (address, align) = self.address();
        self.emit(format!("load {ty}, ptr {address}, align {align}"))
    }

    fn address(&mut self) -> (String, usize) {
        let align = self.pick(&[1, 1, 4, 8, 32, 128, 128]);
        let offset = self.random.random_range(0..INPUT_BYTES - SLOT) / align * align;
        (self.emit(format!("getelementptr i8, ptr %in, i64 {offset}")), align)
    }

    /// A masked load, and then a masked store over a copy of `old`.
    fn masked(&mut self, bits: u32, old: &str, other: &str) -> String {
        let (ty, masks, suffix) = (self.ty(bits), self.ty(1), format!("v{}i{bits}.p0", self.lanes));
        let ((from, align), read, written) = (self.address(), self.mask(), self.mask());
        self.declarations.insert(format!("declare {ty} @llvm.masked.load.{suffix}(ptr, {masks}, {ty})\n"));
        self.declarations.insert(format!("declare void @llvm.masked.store.{suffix}({ty}, ptr, {masks})\n"));
        let loaded = self.emit(format!(
            "call {ty} @llvm.masked.load.{suffix}(ptr align {align} {from}, {masks} {read}, {ty} {other})"
        ));
        let to = format!("ptr align {align} getelementptr (i8, ptr @spare, i64 {align})");
        let place = to.replace(&format!(" align {align}"), "");
        writeln!(self.body, "store {ty} {old}, {place}, align 1").unwrap();
        writeln!(self.body, "call void @llvm.masked.store.{suffix}({ty} {loaded}, {to}, {masks} {written})").unwrap();
        self.emit(format!("load {ty}, {place}, align 1"))
    }

    /// Through a call with more vectors than registers, of which one comes back.
    fn passed(&mut self, bits: u32, wanted: &str, other: &str) -> String {
        let (ty, count) = (self.ty(bits), self.pick(&[2, 2, 3, 18]));
        let place = self.random.random_range(0..count);
        let name = format!("@pick.{place}.{count}.{}.{bits}", self.lanes);
        let parameters = Vec::from_iter((0..count).map(|index| format!("{ty} %p{index}"))).join(", ");
        self.declarations.insert(format!("define {ty} {name}(i32 %first, {parameters}) {{\nret {ty} %p{place}\n}}\n"));
        let args =
            Vec::from_iter((0..count).map(|index| format!("{ty} {}", if index == place { wanted } else { other })));
        self.emit(format!("call {ty} {name}(i32 0, {})", args.join(", ")))
    }

    fn operand(&mut self, bits: u32) -> String {
        let (ty, lanes) = (self.ty(bits), self.lanes);
        let known = Vec::from_iter(self.values.iter().filter(|value| value.1 == bits).map(|value| value.0.clone()));
        match (self.random.random_range(0..10), known.choose(self.random)) {
            (0..=4, Some(known)) => known.clone(),
            (5 | 6, _) => format!("splat (i{bits} {})", self.number(bits)),
            (7, _) => {
                format!("<{}>", Vec::from_iter((0..lanes).map(|_| format!("i{bits} {}", self.number(bits)))).join(", "))
            }
            (8, _) => {
                let scalar = self.load(&format!("i{bits}"));
                let first = self.emit(format!("insertelement {ty} poison, i{bits} {scalar}, i32 0"));
                self.emit(format!("shufflevector {ty} {first}, {ty} poison, <{lanes} x i32> zeroinitializer"))
            }
            _ => self.load(&ty),
        }
    }

    /// Floats that are no NaNs, from integers.
    fn floats(&mut self, ty: &str) -> String {
        let (bits, cast) = (self.pick(self.kind.widths), self.pick(&["sitofp", "uitofp"]));
        let ints = self.operand(bits);
        self.emit(format!("{cast} {} {ints} to {ty}", self.ty(bits)))
    }

    fn mask(&mut self) -> String {
        let (bits, own) = (self.pick(self.kind.widths), self.ty(1));
        let (ty, left, right) = (self.ty(bits), self.operand(bits), self.operand(bits));
        match self.random.random_range(0..8) {
            0 => {
                let (op, one, other) =
                    (self.pick(&["and", "or", "xor", "icmp ult", "icmp sle"]), self.mask(), self.mask());
                self.emit(format!("{op} {own} {one}, {other}"))
            }
            1 => self.emit(format!("trunc {ty} {left} to {own}")),
            2 | 3 if self.kind.has_floats => {
                // Any bits will do here, NaNs too.
                let lane = self.pick(&["float", "double"]);
                let float = format!("<{} x {lane}>", self.lanes);
                let test = self.pick(&[
                    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno",
                ]);
                let (left, right) = (self.load(&float), self.load(&float));
                self.emit(format!("fcmp {test} {float} {left}, {right}"))
            }
            _ => {
                let test = self.pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
                self.emit(format!("icmp {test} {ty} {left}, {right}"))
            }
        }
    }

    fn shuffle(&mut self, ty: &str, left: &str, right: &str) -> String {
        let (lanes, any) =
            (self.lanes, Vec::from_iter((0..self.lanes + 4).map(|_| self.random.random_range(0..2 * self.lanes))));
        let (kind, odd) = (self.random.random_range(0..9), any[0] % 2);
        let number = |index: usize| match kind {
            0 => any[0],
            1 => 2 * index + odd,
            2 => index / 2 + index % 2 * lanes + odd * lanes / 2,
            3 => index / 2 * 2 + index % 2 * lanes + odd,
            4 => index / 4 * 4 + any[index % 4] % 4,
            5 => index + any[0] % lanes,
            6 if index == any[0] % lanes => any[1],
            6 => index,
            7 => any[index % 4] % lanes + index % 4 / 2 * lanes,
            _ => any[index],
        };
        let mask = Vec::from_iter((0..lanes).map(|index| format!("i32 {}", number(index) % (2 * lanes))));
        self.emit(format!("shufflevector {ty} {left}, {ty} {right}, <{lanes} x i32> <{}>", mask.join(", ")))
    }

    fn float_step(&mut self, bits: u32) -> String {
        let [ty, other] = if bits == 32 { ["float", "double"] } else { ["double", "float"] }
            .map(|lane| format!("<{} x {lane}>", self.lanes));
        let (left, right, third) = (self.floats(&ty), self.floats(&ty), self.floats(&ty));
        let left = self.emit(format!("fdiv {ty} {left}, splat ({} 8.0)", if bits == 32 { "float" } else { "double" }));
        let (op, unary) =
            (self.pick(&["fadd", "fsub", "fmul"]), self.pick(&["fabs", "floor", "ceil", "trunc", "rint"]));
        let result = match self.random.random_range(0..9) {
            0 => self.emit(format!("fneg {ty} {left}")),
            1 => self.call(&ty, unary, &ty, &[&left], false),
            2 => self.call(&ty, "fma", &ty, &[&left, &right, &third], false),
            3 => self.call(&ty, if unary < "floor" { "minnum" } else { "maxnum" }, &ty, &[&left, &right], false),
            4 => {
                let from = self.floats(&other);
                self.emit(format!("{} {other} {from} to {ty}", if bits == 32 { "fptrunc" } else { "fpext" }))
            }
            5 => {
                let (lane, index) =
                    (if bits == 32 { "float" } else { "double" }, self.random.random_range(0..self.lanes));
                let scalar = self.emit(format!("extractelement {ty} {left}, i32 {index}"));
                self.emit(format!("insertelement {ty} {right}, {lane} {scalar}, i32 {}", (index * 3 + 1) % self.lanes))
            }
            6 => {
                let (small, cast, to) =
                    (self.operand(8), self.pick(&["fptosi", "fptoui"]), self.pick(self.kind.widths));
                let whole = self.emit(format!("uitofp {} {small} to {ty}", self.ty(8)));
                let root = self.call(&ty, "sqrt", &ty, &[&whole], false);
                let ints = self.emit(format!("{cast} {ty} {root} to {}", self.ty(to)));
                self.emit(format!("sitofp {} {ints} to {ty}", self.ty(to)))
            }
            _ => self.emit(format!("{op} {ty} {left}, {right}")),
        };
        self.emit(format!("bitcast {ty} {result} to {}", self.ty(bits)))
    }

    fn step(&mut self, bits: u32) -> String {
        let (ty, lanes, left, right) = (self.ty(bits), self.lanes, self.operand(bits), self.operand(bits));
        let (index, lane) = (self.random.random_range(0..lanes), format!("i{bits}"));
        match self.random.random_range(0..20) {
            0 => {
                let (op, count) = (
                    self.pick(&["shl", "lshr", "ashr"]),
                    self.emit(format!("and {ty} {right}, splat ({lane} {})", bits - 1)),
                );
                self.emit(format!("{op} {ty} {left}, {count}"))
            }
            1 => {
                let (op, small) = (
                    self.pick(&["sdiv", "udiv", "srem", "urem"]),
                    self.emit(format!("and {ty} {right}, splat ({lane} -3)")),
                );
                let divisor = self.emit(format!("or {ty} {small}, splat ({lane} 1)"));
                self.emit(format!("{op} {ty} {left}, {divisor}"))
            }
            2 => {
                let name = self.pick(&["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]);
                self.call(&ty, name, &ty, &[&left, &right], false)
            }
            3 => {
                let name = self.pick(&["abs", "ctlz", "cttz", "ctpop", if bits > 8 { "bswap" } else { "bitreverse" }]);
                self.call(&ty, name, &ty, &[&left], ["abs", "ctlz", "cttz"].contains(&name))
            }
            4 => {
                let (name, count, low) =
                    (self.pick(&["fshl", "fshr"]), self.operand(bits), self.pick(&[&left, &right]));
                self.call(&ty, name, &ty, &[&left, low, &count], false)
            }
            5 => {
                let mask = self.mask();
                self.emit(format!("select {} {mask}, {ty} {left}, {ty} {right}", self.ty(1)))
            }
            6 | 7 => {
                let (from, extend) = (self.pick(&[&[1], self.kind.widths].concat()), self.pick(&["zext", "sext"]));
                let value = if from == 1 { self.mask() } else { self.operand(from) };
                let cast = [extend, "bitcast", "trunc"][(from.cmp(&bits) as isize + 1) as usize];
                self.emit(format!("{cast} {} {value} to {ty}", self.ty(from)))
            }
            8..=10 => self.shuffle(&ty, &left, &right),
            11 => {
                let unknown = self.load("i8");
                let unknown = self.emit(format!("urem i8 {unknown}, {}", lanes as i8));
                let places = [index.to_string(), (index * 5 % lanes).to_string(), unknown];
                let [from, to] = [(); 2].map(|()| places.choose(self.random).unwrap());
                let scalar = self.emit(format!("extractelement {ty} {left}, i8 {from}"));
                self.emit(format!("insertelement {ty} {right}, {lane} {scalar}, i8 {to}"))
            }
            12 => {
                let name = self.pick(&["add", "add", "mul", "and", "or", "xor", "smax", "umin"]);
                let total = self.call(&lane, &format!("vector.reduce.{name}"), &ty, &[&left], false);
                self.emit(format!("insertelement {ty} {right}, {lane} {total}, i32 {index}"))
            }
            13 => {
                let (mask, name) = (self.mask(), self.pick(&["and", "or", "xor"]));
                let holds = self.call("i1", &format!("vector.reduce.{name}"), &self.ty(1), &[&mask], false);
                let signs = self.emit(format!("bitcast {} {mask} to i{lanes}", self.ty(1)));
                let whole = self.emit(format!("zext i{lanes} {signs} to i{}", lanes as u32 * bits));
                let other = self.emit(format!("bitcast i{} {whole} to {ty}", lanes as u32 * bits));
                self.emit(format!("select i1 {holds}, {ty} {left}, {ty} {other}"))
            }
            14 | 15 if bits >= 32 && self.kind.has_floats => self.float_step(bits),
            16 => self.masked(bits, &left, &right),
            17 => self.passed(bits, &left, &right),
            _ => {
                let op = self.pick(&["add", "sub", "mul", "and", "or", "xor"]);
                self.emit(format!("{op} {ty} {left}, {right}"))
            }
        }
    }

    /// Two rounds of a loop. Its results stay live to the end, across a call, and so compete for registers.
    fn function(&mut self, number: usize) -> String {
        let bits = self.pick(self.kind.widths);
        let (ty, start) = (self.ty(bits), self.operand(bits));
        let entry = std::mem::take(&mut self.body);
        self.values.push(("%carried".into(), bits));
        for step in 0..STEPS {
            let bits = if step + 1 == STEPS { bits } else { self.pick(self.kind.widths) };
            let made = self.step(bits);
            self.values.push((made, bits));
            self.body += if self.random.random_ratio(1, 16) { "call void @disturb()\n" } else { "" };
        }
        for (step, (value, bits)) in self.values.clone().into_iter().skip(1).enumerate() {
            let place = SLOT * (number * STEPS + step);
            writeln!(
                self.body,
                "store {} {value}, ptr getelementptr (i8, ptr @out, i64 {place}), align {}",
                self.ty(bits),
                [1, 8, 128][step % 3]
            )
            .unwrap();
        }
        format!(
            "define void @f{number}(ptr %in) {} {{\nentry:\n{entry}br label %again\nagain:\n\
             %is_last = phi i1 [false, %entry], [true, %again]\n%carried = phi {ty} [{start}, %entry], [{}, %again]\n\
             {}br i1 %is_last, label %done, label %again\ndone:\nret void\n}}\n",
            if number.is_multiple_of(2) { "minsize optsize" } else { "" },
            self.values[STEPS].0,
            self.body
        )
    }
}

fn program(kind: &Kind, seed: u64) -> String {
    let (mut random, mut declarations) = (SmallRng::seed_from_u64(seed), Default::default());
    let byte = |_| {
        let any = random.random::<u8>();
        format!("\\{:02x}", [0, 0, 0xff, 0x80, 0x7f, any, any, any].choose(&mut random).unwrap())
    };
    let mut text = format!(
        "target triple = \"{}\"\n@in = global [{INPUT_BYTES} x i8] c\"{}\", align 128\n\
         @out = global [{} x i8] zeroinitializer, align 128\n@spare = global [{INPUT_BYTES} x i8] zeroinitializer, align 128\n\
         define void @disturb() {{\nret void\n}}\n",
        kind.triple,
        String::from_iter((0..INPUT_BYTES).map(byte)),
        SLOT * kind.functions * STEPS
    );
    for number in 0..kind.functions {
        let lanes = *kind.lanes.choose(&mut random).unwrap();
        let (body, values, names) = Default::default();
        text += &Writer { kind, random: &mut random, declarations: &mut declarations, body, lanes, values, names }
            .function(number);
    }
    let calls = String::from_iter((0..kind.functions).map(|number| format!("call void @f{number}(ptr @in)\n")));
    text + &String::from_iter(declarations) + &format!("define void @test() {{\n{calls}ret void\n}}\n")
}

/// `RANDOM_PROGRAMS` and `RANDOM_SEED` make a longer or a different run.
fn agree_with_lanes(kind: &Kind, programs: u64) {
    for seed in (setting("RANDOM_SEED", 0)..).take(setting("RANDOM_PROGRAMS", programs) as usize) {
        let source = program(kind, seed);
        let expected = emulated("loongarch64", &source.replacen(kind.triple, "loongarch64", 1), &Options::default());
        for (index, options) in variants(kind.triple, seed).into_iter().enumerate() {
            let extension = kind.extensions[(index + seed as usize) % kind.extensions.len()];
            let options = Options { features: format!("{},{extension}", options.features), ..options };
            let got = emulated(kind.triple, &source, &options);
            if let Some(byte) = got.iter().zip(&expected).position(|(got, wanted)| got != wanted) {
                let (number, step) = (byte / SLOT / STEPS, byte / SLOT % STEPS);
                let function = source.split("define ").find(|text| text.contains(&format!("@f{number}("))).unwrap();
                panic!("byte {} of result {step} differs with seed {seed} and {options:?}:\n{function}", byte % SLOT);
            }
        }
    }
}

const SHORT: Kind = Kind {
    triple: "loongarch64",
    extensions: &["+lsx", "+lasx"],
    functions: 40,
    lanes: &[2, 2, 3, 4, 4, 4, 6, 8, 8, 16, 16, 32],
    widths: &[8, 16, 32, 64],
    has_floats: true,
};

#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn lsx_and_lasx() {
    agree_with_lanes(&SHORT, 3);
}

#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn words_and_pairs() {
    let (lanes, widths) = (&[2, 2, 3, 4, 4, 4, 8, 8, 16], &[8, 8, 16, 16, 32, 32, 64]);
    agree_with_lanes(
        &Kind { triple: "hexagon", extensions: &[""], functions: 24, lanes, widths, has_floats: false },
        2,
    );
}

#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn hvx() {
    let extensions = &["+hvxv68,+hvx-length128b", "+hvxv60,+hvx-length128b"];
    let (lanes, widths) = (&[8, 16, 32, 32, 48, 64, 64, 128], &[8, 16, 32]);
    agree_with_lanes(&Kind { triple: "hexagon", extensions, functions: 10, lanes, widths, has_floats: false }, 1);
}
