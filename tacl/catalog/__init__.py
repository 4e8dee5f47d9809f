"""Turns names and settings into components: built-in ones from a table, and the user's from their source code."""

from tacl.catalog.benchmark_choice import BenchmarkChoice
from tacl.catalog.breaking_changes import RESULTS_VERSION, BreakingChange, breaking_changes_of
from tacl.catalog.component import Component, is_user_code
from tacl.catalog.method import LEARNERS, SHORT_NAMES, Method, parts_by_name, proper_name, published_defaults
from tacl.catalog.metric_choice import MetricChoice
from tacl.catalog.saved_code import SavedCode
