//! The time of each stage and of the whole pipeline, on a generated function at two sizes, and that of starting up.

use std::fmt::Write;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use egraph_isel::internal::{Stage, time_stage};

const ROUNDS: [usize; 2] = [50, 800];

/// A chain of blocks that load, mix, compare and store, with a value that stays live across them all.
fn module(rounds: usize) -> String {
    let mut text = "target triple = \"loongarch64\"\ndefine i32 @mix(ptr %p, i32 %x0) {\nbr label %b0\n".to_owned();
    for round in 0..rounds {
        let (next, shift) = (round + 1, 1 + round % 31);
        let _ = write!(
            text,
            "b{round}:
               %a{round} = getelementptr i32, ptr %p, i64 {round}
               %l{round} = load i32, ptr %a{round}
               %s{round} = shl i32 %l{round}, {shift}
               %m{round} = xor i32 %s{round}, %x{round}
               %c{round} = icmp ult i32 %m{round}, %x0
               br i1 %c{round}, label %t{round}, label %j{round}
             t{round}:
               %q{round} = udiv i32 %m{round}, 10
               store i32 %q{round}, ptr %a{round}
               br label %j{round}
             j{round}:
               %x{next} = phi i32 [%m{round}, %b{round}], [%q{round}, %t{round}]
               br label %b{next}\n"
        );
    }
    text + &format!("b{rounds}:\nret i32 %x{rounds}\n}}\n")
}

fn stages(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stages");
    for rounds in ROUNDS {
        let source = module(rounds).into_bytes();
        group.throughput(Throughput::Elements(rounds as u64)).sample_size(10);
        for stage in [Stage::Reading, Stage::Saturation, Stage::Extraction, Stage::Allocation] {
            group.bench_function(BenchmarkId::new(format!("{stage:?}"), rounds), |bencher| {
                bencher.iter_custom(|times| time_stage(stage, &source, times).unwrap());
            });
        }
        group.bench_function(BenchmarkId::new("Pipeline", rounds), |bencher| {
            bencher.iter(|| egraph_isel::compile("mix.ll", &source, &Default::default()).unwrap());
        });
    }
}

/// One small function costs little but the loading of the rules that it needs.
fn start_up(criterion: &mut Criterion) {
    let cases = [
        ("loongarch64", "", "i32"),
        ("loongarch64", "+lasx", "i32"),
        ("loongarch64", "+lasx", "<8 x i32>"),
        ("hexagon", "", "i32"),
        ("hexagon", "", "<2 x i32>"),
        ("hexagon", "+hvxv68,+hvx-length128b", "i32"),
        ("hexagon", "+hvxv68,+hvx-length128b", "<32 x i32>"),
    ];
    let mut group = criterion.benchmark_group("start-up");
    for (triple, features, ty) in cases {
        let source = format!(
            "target triple = \"{triple}\"\n\
             define {ty} @twice({ty} %x) \"target-features\"=\"{features}\" {{\n%y = add {ty} %x, %x\nret {ty} %y\n}}\n"
        );
        group.sample_size(10).bench_function(format!("{triple}{features} {ty}"), |bencher| {
            bencher.iter(|| egraph_isel::compile("twice.ll", source.as_bytes(), &Default::default()).unwrap());
        });
    }
}

criterion_group!(benches, stages, start_up);
criterion_main!(benches);
