"""From a name and values to a component: ours from a table, or a user's from its source."""

from tacl.catalog.benchmark_choice import BenchmarkChoice
from tacl.catalog.breaking_changes import RESULTS_VERSION, BreakingChange, breaking_changes_of
from tacl.catalog.method import LEARNERS, SHORT_NAMES, Method, parts_by_name, proper_name, traits_by_name
