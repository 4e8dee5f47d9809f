"""Benchmarks on a user's tables, arrays and images."""
