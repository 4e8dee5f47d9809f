"""Checks that every built-in component passes, to run on custom ones.

Each check takes instances, returns None if they pass, and otherwise raises an `AssertionError` that says what is wrong.
So a call is a complete pytest test.
"""

from tacl.contracts.benchmarks import check_benchmark
from tacl.contracts.learners import check_learner, check_memory, check_pair, check_rule, check_what_how

__all__ = ["check_benchmark", "check_learner", "check_memory", "check_pair", "check_rule", "check_what_how"]
