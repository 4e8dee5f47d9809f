"""A benchmark's settings, in the words of a paper."""

from collections.abc import Collection, Sequence

from sweeps.spec import Spec
from sweeps.store import Sweep
from tacl.core import counted

_DATA = {"sine": "sine regression", "mnist": "MNIST", "fashion_mnist": "Fashion-MNIST", "omniglot": "Omniglot"}
_DATA |= {"cifar10": "CIFAR-10", "cifar100": "CIFAR-100"}
_SCENARIOS = {"permute_labels": "label-permuted", "permute_inputs": "permuted", "rotate": "rotated"}
_SPLITS = {"separate": "class-incremental split", "shared": "domain-incremental split"}


def and_listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def benchmark_name(spec: Spec) -> str:
    values = spec.benchmark_values
    if ":" in spec.benchmark:
        return spec.benchmark.rpartition(":")[2]
    data = _DATA.get(spec.benchmark) or f"{str(values['path']).rstrip('/').rpartition('/')[2].partition('.')[0]} data"
    scenario = values.get("scenario", "permute_labels" if spec.benchmark == "mnist" else None)
    kind = _SPLITS[values["outputs"]] if scenario == "split_classes" else _SCENARIOS.get(str(scenario))
    return f"{kind} {data}" if kind else data


def the_stream(sweep: Sweep) -> str:
    spec, steps = sweep.spec, f"{sweep.provenance.steps:,}"
    values = {} if ":" in spec.benchmark else spec.benchmark_values
    tasks = f"{counted(values['tasks'], 'task')} of " if values.get("tasks") else ""
    batches = f"{steps} batches" + (f" of {values['batch_size']}" if values else "")
    epochs = (
        f" ({values['epochs']:g} {'epoch' if values['epochs'] == 1 else 'epochs'} a task)"
        if values.get("epochs")
        else ""
    )
    match spec.benchmark_values.get("schedule"):
        case {"recurring": stay}:
            schedule = f" At each step the task stayed with probability {stay:g}, and otherwise gave way to another."
        case {"gradual": share}:
            schedule = f" Tasks crossed over linearly, for {share:.0%} of their length on either side of a boundary."
        case other:
            schedule = " The tasks were shuffled together." * (other == "joint")
    return f"We streamed {tasks}{benchmark_name(spec)} in {batches}{epochs}.{schedule}{_network(spec)}"


def _network(spec: Spec) -> str:
    values, named = spec.benchmark_values, {learner.network for learner in spec.learners.values()}
    if named != {None} or ":" in spec.benchmark:
        names = sorted(name.rpartition(":")[2].replace("resnet18", "ResNet-18") for name in named if name)
        return f" The network was {and_listed(names)}." * (len(named) == len(names) == 1)
    convolutions = f"convolutions of {and_listed(list(map(str, values.get('channels', []))))} channels"
    hidden = f"hidden layers of {and_listed(list(map(str, values['hidden'])))} {values.get('activation', 'relu')} units"
    parts = [convolutions] * bool(values.get("channels")) + [hidden.replace("relu", "ReLU")] * bool(values["hidden"])
    return f" The network had {', and '.join(parts)}." if parts else " The model was linear."


def seeds_in_words(counts: Collection[int]) -> str:
    return counted(min(counts), "seed") if min(counts) == max(counts) else f"{min(counts)} to {max(counts)} seeds"
