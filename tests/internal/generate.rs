//! Writes random programs that are valid and, but for a rare NaN, fully defined.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::ir;

const INPUT_BYTES: usize = 256;
const OUTPUT_BYTES: usize = 1024;
const WIDTHS: [u32; 24] = [1, 1, 8, 8, 8, 16, 16, 32, 32, 32, 32, 32, 32, 64, 64, 64, 64, 64, 64, 5, 24, 48, 128, 136];

#[derive(Clone, Copy, PartialEq)]
enum Ty {
    Int(u32),
    Float,
    Double,
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
        }
    }
}

struct Generator {
    random: SmallRng,
    body: String,
    /// Declarations and helper functions.
    others: std::collections::BTreeSet<String>,
    /// The values that dominate the current point.
    values: Vec<(Ty, String)>,
    block: String,
    names: usize,
    steps_left: usize,
    attributes: &'static str,
    /// The target has floats, integers of any width and any number of arguments.
    is_rich: bool,
    /// The target has a library, for what its instructions do not do.
    has_library: bool,
}

/// A module whose `@test` computes from `@in` and leaves its results in `@out`.
pub fn program(triple: &str, seed: u64, size: usize) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let attributes = if random.random() { "minsize" } else { "" };
    let byte = |_| {
        *[0, 0, 0xff, 0xff, 1, 0x7f, 0x80, random.random(), random.random(), random.random::<u8>()]
            .choose(&mut random)
            .unwrap()
    };
    let input: String = (0..INPUT_BYTES).map(byte).map(|byte| format!("\\{byte:02X}")).collect();
    let mut generator = Generator {
        random,
        body: String::new(),
        others: Default::default(),
        values: Vec::new(),
        block: "start".into(),
        names: 0,
        steps_left: size,
        is_rich: triple != "bpfel",
        has_library: !["bpfel", "nvptx64", "nvptx"].contains(&triple),
        attributes,
    };
    generator.statements(size, 0);
    let Generator { body, others, .. } = generator;
    format!(
        "target triple = \"{triple}\"\n@in = global [{INPUT_BYTES} x i8] c\"{input}\", align 16\n\
         @out = dso_local global [{OUTPUT_BYTES} x i8] zeroinitializer, align 16\n{}\n\
         define void @test() {attributes} {{\nstart:\n  %frame = alloca [{INPUT_BYTES} x i8]\n  \
         call void @llvm.memcpy.p0.p0.i64(ptr %frame, ptr @in, i64 {INPUT_BYTES}, i1 false)\n{body}  ret void\n}}\n\
         declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n",
        others.into_iter().collect::<Vec<_>>().join("\n")
    )
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.body += &format!("  {text}\n");
    }

    fn temporary(&mut self, text: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {text}"));
        name
    }

    fn define(&mut self, ty: Ty, text: String) -> String {
        let name = self.temporary(text);
        self.values.push((ty, name.clone()));
        name
    }

    fn begin(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.block = label.into();
    }

    /// Mostly that of a recent value, so that operations build on one another.
    fn width(&mut self) -> u32 {
        match self.values.last() {
            Some(&(Ty::Int(bits), _)) if self.random.random_ratio(3, 4) => bits,
            _ => self.pick(&WIDTHS[..if self.is_rich { 24 } else { 22 }]),
        }
    }

    fn any_type(&mut self) -> Ty {
        let int = Ty::Int(self.width());
        if self.is_rich { self.pick(&[int, int, int, int, int, int, Ty::Float, Ty::Double]) } else { int }
    }

    fn constant(&mut self, ty: Ty) -> String {
        let Ty::Int(bits) = ty else { return format!("{:.2}", f64::from(self.random.random_range(-40..40)) / 4.0) };
        let [low, high] = [(); 2].map(|()| 1i128 << self.random.random_range(0..bits.min(100)));
        let (small, any) =
            (self.random.random_range(-9..40), self.random.random::<i64>() >> self.random.random_range(0..64));
        let value = self.pick(&[
            0,
            1,
            -1,
            small,
            small,
            low,
            low - 1,
            -low,
            high - low,
            !(high - low),
            low + high,
            any.into(),
            any.into(),
        ]);
        (value << (128 - bits.min(128)) >> (128 - bits.min(128))).to_string()
    }

    fn variable(&mut self, ty: Ty) -> String {
        let known: Vec<String> =
            self.values.iter().rev().filter(|value| value.0 == ty).map(|value| value.1.clone()).collect();
        let reach = self.pick(&[1, 1, 2, 4, 100]).min(known.len());
        match ty {
            _ if reach > 0 && self.random.random_ratio(9, 10) => known[self.random.random_range(0..reach)].clone(),
            Ty::Int(bits) if bits % 8 == 0 => {
                let (address, volatile) = (self.address(), self.pick(&["", "", "", "volatile"]));
                self.define(ty, format!("load {volatile} {ty}, ptr {address}, align 1"))
            }
            Ty::Int(1) => self.comparison(),
            Ty::Int(_) => {
                let source = self.variable(Ty::Int(64));
                self.define(ty, format!("trunc i64 {source} to {ty}"))
            }
            _ => {
                let (source, cast) = (Ty::Int(self.pick(&[8, 32, 64])), self.pick(&["sitofp", "uitofp"]));
                let value = self.variable(source);
                self.define(ty, format!("{cast} {source} {value} to {ty}"))
            }
        }
    }

    fn operand(&mut self, ty: Ty) -> String {
        if self.random.random_ratio(2, 5) { self.constant(ty) } else { self.variable(ty) }
    }

    /// An address with at least 64 bytes after it.
    fn address(&mut self) -> String {
        let (mut base, offset) = (self.pick(&["@in", "%frame"]).to_owned(), self.random.random_range(0..64));
        if let Some((ty, index)) = self.values.last().filter(|value| matches!(value.0, Ty::Int(8..=64))).cloned() {
            let (index, element) =
                (self.temporary(format!("and {ty} {index}, 7")), self.pick(&["i8", "i32", "[3 x i32]", "i64"]));
            base = self.temporary(format!("getelementptr {element}, ptr {base}, {ty} {index}"));
        }
        self.temporary(format!("getelementptr i8, ptr {base}, i64 {offset}"))
    }

    fn intrinsic(&mut self, name: &str, result: String, args: &[(Ty, String)]) -> String {
        let name = format!(
            "@llvm.{name}.{}.t{}",
            result.replace(['{', '}', ',', ' '], "").replace("float", "f32").replace("double", "f64"),
            args[0].0.to_string().len() * 1000 + if let Ty::Int(bits) = args[0].0 { bits as usize } else { 0 }
        );
        self.others.insert(format!(
            "declare {result} {name}({})",
            args.iter().map(|arg| arg.0.to_string()).collect::<Vec<_>>().join(", ")
        ));
        format!(
            "call {result} {name}({})",
            args.iter().map(|(ty, value)| format!("{ty} {value}")).collect::<Vec<_>>().join(", ")
        )
    }

    fn comparison(&mut self) -> String {
        let ty = Some(self.any_type())
            .filter(|&ty| ty != Ty::Int(1) || self.values.iter().any(|value| value.0 == ty) && self.random.random())
            .unwrap_or(Ty::Int(32));
        let (left, right) = (self.variable(ty), self.operand(ty));
        let test = match ty {
            Ty::Int(_) => format!(
                "icmp {}",
                self.pick(&["eq", "ne", "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"])
            ),
            _ => format!("fcmp {}", self.pick(&ir::FloatPredicate::NAMES)),
        };
        self.define(Ty::Int(1), format!("{test} {ty} {left}, {right}"))
    }

    fn arithmetic(&mut self) {
        let bits = self.width();
        let ty = Ty::Int(bits);
        let (mut left, mut right) = (self.variable(ty), self.operand(ty));
        let mut op = self.pick(&[
            "add",
            "add",
            "sub",
            "mul",
            "and",
            "and",
            "or",
            "xor",
            "shl",
            "lshr",
            "ashr",
            "udiv",
            "sdiv",
            "urem",
            "srem",
            "or disjoint",
            "sdiv exact",
        ]);
        match op {
            _ if bits == 1 => op = self.pick(&["add", "sub", "mul", "and", "or", "xor"]),
            "udiv" | "sdiv" | "urem" | "srem" | "sdiv exact" if bits > 64 && !self.has_library => op = "mul",
            "shl" | "lshr" | "ashr" if self.random.random() => right = self.random.random_range(0..bits).to_string(),
            "shl" | "lshr" | "ashr" => right = self.temporary(format!("and {ty} {right}, {}", (1 << bits.ilog2()) - 1)),
            "udiv" | "sdiv" | "urem" | "srem" if right.starts_with('%') || right == "0" || right == "-1" => {
                let even = self.temporary(format!("and {ty} {right}, -2"));
                right = self.temporary(format!("or {ty} {even}, 2"));
            }
            "or disjoint" => {
                let others = self.temporary(format!("xor {ty} {right}, -1"));
                left = self.temporary(format!("and {ty} {left}, {others}"));
            }
            "sdiv exact" => {
                right = self.random.random_range(2..15).to_string();
                let excess = self.temporary(format!("srem {ty} {left}, {right}"));
                left = self.temporary(format!("sub {ty} {left}, {excess}"));
            }
            "sub" if self.random.random() => std::mem::swap(&mut left, &mut right),
            _ => {}
        }
        self.define(ty, format!("{op} {ty} {left}, {right}"));
    }

    fn resize(&mut self) {
        let (from, to) = (self.width(), self.pick(&WIDTHS[..if self.is_rich { 24 } else { 22 }]));
        let (mut value, extension) = (self.variable(Ty::Int(from)), self.pick(&["sext", "zext", "zext nneg"]));
        if from < to && extension == "zext nneg" {
            let (negative, ty) = (self.temporary(format!("icmp slt i{from} {value}, 0")), Ty::Int(from));
            value = self.temporary(format!("select i1 {negative}, {ty} 0, {ty} {value}"));
        }
        let text = if from == to {
            format!("freeze i{from} {value}")
        } else {
            format!("{} i{from} {value} to i{to}", if from > to { "trunc" } else { extension })
        };
        self.define(Ty::Int(to), text);
    }

    fn integer_intrinsic(&mut self) {
        let bits = self.width();
        let ty = Ty::Int(bits);
        let (first, second, third) = ((ty, self.variable(ty)), (ty, self.operand(ty)), (ty, self.operand(ty)));
        let (name, args) = match self.random.random_range(0..6) {
            0 => (
                self.pick(&["ctpop", "bitreverse", if bits.is_multiple_of(16) { "bswap" } else { "ctpop" }]),
                vec![first],
            ),
            1 => (self.pick(&["abs", "ctlz", "cttz"]), vec![first, (Ty::Int(1), "false".into())]),
            2 => (
                self.pick(&["fshl", "fshr"]),
                vec![first.clone(), if self.random.random() { first } else { second }, third],
            ),
            3 => {
                // eBPF has no upper half of a 64-bit product.
                let operations =
                    &["sadd", "uadd", "ssub", "usub", "smul", "umul"][..if self.is_rich || bits <= 32 { 6 } else { 4 }];
                let name = format!("{}.with.overflow", self.pick(operations));
                let call = self.intrinsic(&name, format!("{{ {ty}, i1 }}"), &[first, second]);
                let pair = self.temporary(call);
                self.define(ty, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
                self.define(Ty::Int(1), format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
                return;
            }
            _ => (
                self.pick(&[
                    "smin",
                    "smax",
                    "umin",
                    "umax",
                    "sadd.sat",
                    "uadd.sat",
                    "ssub.sat",
                    "usub.sat",
                    if bits > 1 { "scmp" } else { "smin" },
                ]),
                vec![first, second],
            ),
        };
        let call = self.intrinsic(name, ty.to_string(), &args);
        self.define(ty, call);
    }

    fn float_operation(&mut self) {
        let ty = self.pick(&[Ty::Float, Ty::Double]);
        let args = [(ty, self.variable(ty)), (ty, self.operand(ty)), (ty, self.operand(ty))];
        let (left, right, int) = (args[0].1.clone(), args[1].1.clone(), Ty::Int(self.pick(&[8, 32, 64])));
        let (result, text) = match (self.random.random_range(0..8), ty) {
            (0, Ty::Float) => (Ty::Double, format!("fpext float {left} to double")),
            (0, _) => (Ty::Float, format!("fptrunc double {left} to float")),
            (1, _) => (ty, format!("fneg {ty} {left}")),
            (2, _) => {
                let (name, count) = self.pick(&[
                    ("fabs", 1),
                    ("floor", 1),
                    ("rint", 1),
                    ("copysign", 2),
                    ("minimum", 2),
                    ("maxnum", 2),
                    ("fma", 3),
                ]);
                (ty, self.intrinsic(name, ty.to_string(), &args[..count]))
            }
            (3, _) => {
                let name = self.pick(&["fptosi.sat", "fptoui.sat"]);
                (int, self.intrinsic(name, int.to_string(), &args[..1]))
            }
            (4, _) => {
                let classes = (Ty::Int(32), self.random.random_range(0..1024).to_string());
                (Ty::Int(1), self.intrinsic("is.fpclass", "i1".into(), &[args[0].clone(), classes]))
            }
            _ => (ty, format!("{} {ty} {left}, {right}", self.pick(&["fadd", "fsub", "fmul", "fadd", "fmul", "fdiv"]))),
        };
        self.define(result, text);
    }

    fn vector_operation(&mut self) {
        let shapes = [(64, 4), (64, 8), (32, 2), (16, 16), (24, 8), (128, 4)];
        let (bits, lanes) = self.pick(&shapes[..if self.is_rich { 6 } else { 5 }]);
        let (ty, vector) = (Ty::Int(bits), format!("<{lanes} x i{}>", bits / lanes));
        let [left, right] = [(); 2].map(|()| {
            let value = self.variable(ty);
            self.temporary(format!("bitcast {ty} {value} to {vector}"))
        });
        let mask: Vec<String> = (0..lanes).map(|_| format!("i32 {}", self.random.random_range(0..2 * lanes))).collect();
        let mixed = self.temporary(format!(
            "shufflevector {vector} {left}, {vector} {right}, <{lanes} x i32> <{}>",
            mask.join(", ")
        ));
        let (sum, below) = (
            self.temporary(format!("add {vector} {mixed}, {left}")),
            self.temporary(format!("icmp slt {vector} {mixed}, {right}")),
        );
        let chosen = self.temporary(format!("select <{lanes} x i1> {below}, {vector} {sum}, {vector} {right}"));
        self.define(ty, format!("bitcast {vector} {chosen} to {ty}"));
    }

    /// Calls a new function that stores its parameters and returns one of them.
    fn call(&mut self) {
        let (name, count) = (self.name(), self.pick(&[1, 2, 3, 5, if self.is_rich { 12 } else { 4 }]));
        let (mut params, mut args, mut stores) = (Vec::new(), Vec::new(), String::new());
        for index in 0..count {
            let ty = self.any_type();
            let extension = if matches!(ty, Ty::Int(..64)) { self.pick(&["", "signext", "zeroext"]) } else { "" };
            params.push((ty, extension, format!("{ty} {extension} %p{index}")));
            args.push(format!("{ty} {extension} {}", self.operand(ty)));
            stores += &format!("  store {ty} %p{index}, ptr {}, align 1\n", self.output());
        }
        let returned = self.random.random_range(0..count);
        let (ty, extension, _) = params[returned];
        let params: Vec<String> = params.into_iter().map(|param| param.2).collect();
        self.others.insert(format!(
            "define {extension} {ty} @{name}({}) {} {{\n{stores}  ret {ty} %p{returned}\n}}",
            params.join(", "),
            self.attributes
        ));
        self.define(ty, format!("call {extension} {ty} @{name}({})", args.join(", ")));
    }

    fn output(&mut self) -> String {
        format!("getelementptr (i8, ptr @out, i32 {})", self.random.random_range(0..OUTPUT_BYTES - 32))
    }

    /// Arms that meet again, with phis of what each computed.
    fn fork(&mut self, depth: u32) {
        let (join, arms) = (self.name(), (0..self.pick(&[2, 2, 2, 3, 6])).map(|_| self.name()).collect::<Vec<_>>());
        let types: Vec<Ty> = (0..self.random.random_range(0..4)).map(|_| self.any_type()).collect();
        let mut incoming = vec![Vec::new(); types.len()];
        let skips = self.random.random();
        if skips {
            for (list, &ty) in incoming.iter_mut().zip(&types) {
                list.push(format!("[ {}, %{} ]", self.operand(ty), self.block));
            }
        }
        let first = if skips { &join } else { &arms[0] };
        if arms.len() == 2 {
            let condition = self.variable(Ty::Int(1));
            self.line(format!("br i1 {condition}, label %{first}, label %{}", arms[1]));
        } else {
            let (ty, step, start) =
                (Ty::Int(self.pick(&[8, 32, 64])), self.pick(&[1, 1, 3, 7]), self.pick(&[0, 1, -4]));
            let value = self.variable(ty);
            let value = self.temporary(format!("srem {ty} {value}, {}", 12 * step));
            let mut cases = String::new();
            for case in 0..self.random.random_range(arms.len()..16) {
                let arm = if case + 1 < arms.len() { case + 1 } else { self.random.random_range(1..arms.len()) };
                cases += &format!(" {ty} {}, label %{}", start + step * case as i32, arms[arm]);
            }
            self.line(format!("switch {ty} {value}, label %{first} [{cases} ]"));
        }
        let known = self.values.len();
        for arm in &arms[usize::from(skips)..] {
            self.begin(arm);
            let length = self.random.random_range(0..6);
            self.statements(length, depth + 1);
            for (list, &ty) in incoming.iter_mut().zip(&types) {
                list.push(format!("[ {}, %{} ]", self.operand(ty), self.block));
            }
            self.line(format!("br label %{join}"));
            self.values.truncate(known);
        }
        self.begin(&join);
        for (list, ty) in incoming.into_iter().zip(types) {
            self.define(ty, format!("phi {ty} {}", list.join(", ")));
        }
    }

    fn repeat(&mut self, depth: u32) {
        let [header, latch, exit, counter] = [(); 4].map(|()| self.name());
        let types: Vec<Ty> = (0..self.random.random_range(1..5)).map(|_| self.any_type()).collect();
        let starts: Vec<String> = types.iter().map(|&ty| self.operand(ty)).collect();
        let before = self.block.clone();
        self.line(format!("br label %{header}"));
        self.begin(&header);
        let count = self.define(Ty::Int(32), format!("phi i32 [ 0, %{before} ], [ %{counter}, %{latch} ]"));
        for (index, (&ty, start)) in types.iter().zip(starts).enumerate() {
            self.define(ty, format!("phi {ty} [ {start}, %{before} ], [ <{header}.{index}>, %{latch} ]"));
        }
        let length = self.random.random_range(1..12);
        self.statements(length, depth + 1);
        for (index, &ty) in types.iter().enumerate() {
            let next = self.operand(ty);
            self.body = self.body.replace(&format!("<{header}.{index}>"), &next);
        }
        self.line(format!("br label %{latch}"));
        self.begin(&latch);
        self.line(format!("%{counter} = add nuw nsw i32 {count}, 1"));
        let trips = self.random.random_range(1..6);
        let again = self.temporary(format!("icmp ult i32 %{counter}, {trips}"));
        self.line(format!("br i1 {again}, label %{header}, label %{exit}"));
        self.begin(&exit);
    }

    /// Ends by storing some of the new values, which also keeps them alive against one another.
    fn statements(&mut self, count: usize, depth: u32) {
        let known = self.values.len();
        for _ in 0..count {
            let Some(left) = self.steps_left.checked_sub(1) else { break };
            self.steps_left = left;
            match self.random.random_range(0..32) {
                0..=4 => self.resize(),
                5..=7 => self.integer_intrinsic(),
                8..=9 => drop(self.comparison()),
                10..=12 => {
                    let ty = self.any_type();
                    let (condition, then, otherwise) = (self.comparison(), self.operand(ty), self.operand(ty));
                    self.define(ty, format!("select i1 {condition}, {ty} {then}, {ty} {otherwise}"));
                }
                13..=14 if self.is_rich => self.float_operation(),
                15 => self.call(),
                16 => {
                    let ty = self.any_type();
                    let (value, address) = (self.operand(ty), self.address());
                    self.line(format!("store {ty} {value}, ptr {address}, align 1"));
                }
                17..=18 if depth < 3 => self.fork(depth),
                19 if depth < 2 => self.repeat(depth),
                20 if self.random.random_ratio(1, 4) => self.vector_operation(),
                _ => self.arithmetic(),
            }
        }
        let share = self.pick(&[0.15, 0.5]);
        for (index, (ty, value)) in self.values.clone().into_iter().enumerate().skip(known) {
            if index + 1 == self.values.len() || self.random.random_bool(share) {
                let address = self.output();
                self.line(format!("store {ty} {value}, ptr {address}, align 1"));
            }
        }
    }
}
