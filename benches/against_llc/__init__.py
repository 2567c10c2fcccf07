"""Measures egraph-isel against llc on real programs. `benches/run` starts it."""
