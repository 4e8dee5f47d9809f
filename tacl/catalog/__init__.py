"""From a name and values to a component: ours from a table, or a user's from its source."""

from tacl.catalog.benchmark_choice import BenchmarkChoice
from tacl.catalog.method import LEARNERS, ORACLE, RESULTS_VERSION, SHORT_NAMES, Method, traits_by_name
