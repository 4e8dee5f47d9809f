"""Describes a benchmark in the words of a paper, and has the small helpers that the report's sentences share.

The description uses only the stored spec, so it works for a benchmark that this installation does not have. A
benchmark may lack any setting, or use a familiar name for something else, so a setting is mentioned only if it is
there and has the expected type.
"""

from collections.abc import Collection, Sequence
from typing import Any

from sweeps.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import Spec
from tacl.core import Values, counted
from tacl.experiment import SCORE_DESCRIPTIONS

_DATA_SETS = {
    "sine": "sine regression",
    "mnist": "MNIST",
    "fashion_mnist": "Fashion-MNIST",
    "omniglot": "Omniglot",
    "cifar10": "CIFAR-10",
    "cifar100": "CIFAR-100",
}
_SCENARIOS = {"permute_labels": "label-permuted", "permute_inputs": "permuted", "rotate": "rotated"}
_SPLITS_BY_OUTPUTS = {"separate": "class-incremental split", "shared": "domain-incremental split"}


def join_with_and(items: Sequence[str]) -> str:
    """Return "a", "a and b", or "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def join_sentences(*sentences: str) -> str:
    """Join sentences into a paragraph, skipping the empty ones."""
    return " ".join(sentence for sentence in sentences if sentence)


def seed_counts(counts: Collection[int]) -> str:
    """Return "3 seeds" if all counts are 3, or a range such as "3 to 10 seeds"."""
    fewest, most = min(counts), max(counts)
    return counted(most, "seed") if fewest == most else f"{fewest} to {most} seeds"


def finished_and_diverged(group: RunGroup) -> str:
    """Return the counts to print beside a mean: "n = 10", or "n = 8, 2 diverged"."""
    finished = f"n = {len(group.scores)}"
    return f"{finished}, {group.diverged} diverged" if group.diverged else finished


def describe_score(results: Results) -> str:
    """Say when and how the sweep's runs were scored. The phrase completes "We measured test MSE ..."."""
    if results.is_in_row_order:
        return "online, predicting each batch before learning it"
    if results.spec.options.score == "online" and _runs_scored_on_training_batches(results):
        return "online, on the training batches, which repeat"
    return SCORE_DESCRIPTIONS[results.spec.options.score]


def describe_online_score(results: Results) -> str:
    """Return a clause that says what the online score of a test run measures."""
    if results.is_in_row_order:
        return "each batch is predicted, and then learned"
    clause = (
        "at each step, a batch of test examples of the current tasks is predicted before the training batch is learned"
    )
    if earlier := _runs_scored_on_training_batches(results):
        clause += f", but {counted(earlier, 'run')} of release 0.1.0 predicted the training batch itself"
    return clause


def _runs_scored_on_training_batches(results: Results) -> int:
    """Count the current test runs on a stream with tasks whose online scores are not of held-out examples."""
    measured = [run.result for run in results.current_runs() if run.job.is_test and run.result]
    return sum(bool(result.online) and not result.online_is_held_out for result in measured)


def benchmark_name(spec: Spec) -> str:
    """Return a name such as "rotated MNIST", "plants data", or the class name of a custom benchmark."""
    if spec.has_custom_benchmark:
        return spec.benchmark.rpartition(":")[2]
    scenario = _scenario(spec)
    return f"{scenario} {_data_name(spec)}" if scenario else _data_name(spec)


def describe_benchmark(results: Results) -> str:
    """Return the sentences of the methods paragraph on the stream, its schedule and the network."""
    spec = results.spec
    # The settings of a custom benchmark can mean anything, whatever their names.
    settings = {} if spec.has_custom_benchmark else spec.benchmark_values
    return join_sentences(
        _stream(benchmark_name(spec), results.provenance.steps, settings),
        _schedule(spec.benchmark_values.get("schedule")),
        _pretraining(spec),
        _network(spec, settings),
    )


def _data_name(spec: Spec) -> str:
    """Name the data after its data set, or else its file or folder, or else the benchmark itself."""
    if spec.benchmark in _DATA_SETS:
        return _DATA_SETS[spec.benchmark]
    path = spec.benchmark_values.get("path")
    if path and isinstance(path, str):
        file_name = path.rstrip("/").rpartition("/")[2]
        return f"{file_name.partition('.')[0]} data"
    return spec.benchmark


def _scenario(spec: Spec) -> str:
    """Return the words that say how the tasks are made from the data, or "" if the settings don't say."""
    settings = spec.benchmark_values
    # MNIST sweeps that were stored without a scenario had permuted labels.
    default = "permute_labels" if spec.benchmark == "mnist" else None
    scenario = str(settings.get("scenario", default))
    if scenario == "split_classes":
        return _SPLITS_BY_OUTPUTS.get(str(settings.get("outputs")), "split")
    return _SCENARIOS.get(scenario, "")


def _stream(name: str, steps: int, settings: Values) -> str:
    """Return a sentence such as "We streamed 5 tasks of rotated MNIST in 5,000 batches of 128."."""
    sentence = "We streamed "
    if _is_positive(settings.get("tasks")):
        sentence += f"{counted(settings['tasks'], 'task')} of "
    elif isinstance(sizes := settings.get("tasks"), list) and all(map(_is_positive, sizes)):
        sentence += f"{counted(len(sizes), 'task')} ({' + '.join(map(str, sizes))} classes) of "
    sentence += f"{name} in {steps:,} batches"
    if _is_positive(settings.get("batch_size")):
        sentence += f" of {settings['batch_size']}"
    if _is_positive(settings.get("epochs")):
        unit = "epoch" if settings["epochs"] == 1 else "epochs"
        sentence += f" ({settings['epochs']:g} {unit} per task)"
    return f"{sentence}."


def _schedule(schedule: Any) -> str:
    """Return a sentence on the order of the tasks, or "" if they simply follow each other."""
    match schedule:
        case {"recurring": int() | float() as stay}:
            return f"At each step the task stayed the same with probability {stay:g}, and otherwise switched."
        case {"gradual": int() | float() as share}:
            return f"Tasks crossed over linearly, for {share:.0%} of their length on either side of a boundary."
        case "joint":
            return "The tasks were shuffled together."
    return ""


def _pretraining(spec: Spec) -> str:
    """Return a sentence on the tasks that came before the stream, or "" if none did."""
    if not spec.pretraining:
        return ""
    return (
        f"Before that, every method was pretrained on {counted(spec.pretraining['tasks'], 'other task')} for "
        f"{counted(spec.pretraining_steps, 'step')}, which were not scored, in shuffled episodes of "
        f"{counted(min(spec.pretraining['episode'], spec.pretraining['iterations']), 'step')} on one task."
    )


def _network(spec: Spec, settings: Values) -> str:
    """Return a sentence on the network, or "" if the learners have different ones or nothing is known of it."""
    networks = {learner.network for learner in spec.learners.values()}
    if len(networks) != 1:
        return ""
    if network := networks.pop():
        return f"The network was {network.rpartition(':')[2].replace('resnet18', 'ResNet-18')}."

    layers = []
    if channels := _sizes(settings.get("channels")):
        layers.append(f"convolutions of {channels} channels")
    if widths := _sizes(settings.get("hidden")):
        layers.append(f"hidden layers of {widths} {_units(spec)}")
    if layers:
        return f"The network had {', and '.join(layers)}."
    is_linear = settings.get("hidden") == [] and not settings.get("channels")
    return "The model was linear." if is_linear else ""


def _units(spec: Spec) -> str:
    """Return "tanh units" or the like, or just "units" if the activation is not known."""
    # The image data sets have no such setting, and use ReLU.
    default = "relu" if spec.benchmark in _DATA_SETS else None
    activation = spec.benchmark_values.get("activation", default)
    return f"{activation.replace('relu', 'ReLU')} units" if isinstance(activation, str) else "units"


def _sizes(setting: Any) -> str:
    """Return a list of layer sizes as "300 and 100", and anything else as ""."""
    if isinstance(setting, list | tuple) and all(map(_is_positive, setting)):
        return join_with_and([str(size) for size in setting])
    return ""


def _is_positive(setting: Any) -> bool:
    """Return whether a setting is a positive number, and not a boolean."""
    return type(setting) in (int, float) and setting > 0
