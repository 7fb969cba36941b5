"""Comparisons and evaluations; docs/benchmarks.md has their figures."""
