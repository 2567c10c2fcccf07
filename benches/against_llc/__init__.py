"""Measures egraph-isel against llc, clang and GCC on real programs. `benches/run` starts it."""
