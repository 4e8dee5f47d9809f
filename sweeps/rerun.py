"""Repeats one recorded run in this process, with no Ray, so that a debugger works."""

import math
from dataclasses import replace
from pathlib import Path

from sweeps.console.announcement import saved_code_lines, written_files_line
from sweeps.console.debugging import advance_in_debugger
from sweeps.console.terminal import Terminal
from sweeps.host.machine import processor_name
from sweeps.results import Results
from sweeps.spec import LearnerSpec, Spec, overlays
from sweeps.spec.learner_spec import without_folders
from sweeps.store import RunIdentity, RunRecord, Sweep, resuming
from sweeps.store.identity import texts_in
from sweeps.store.provenance import BENCHMARKS_NETWORK, Provenance, Revision
from sweeps.store.workload import Workload
from tacl.benchmarks.user_data.examples import PATH_SETTINGS
from tacl.catalog import SavedCode
from tacl.core import InputError, Values, listed, prepare_process, torch, unknown
from tacl.experiment import Result, Run

_RELATIVE_TOLERANCE = 1e-4


def rerun(
    sweep: Sweep,
    name: str,
    config: int | None,
    seed: int | None,
    data_dir: Path | None,
    terminal: Terminal,
    debug: bool = False,
) -> bool:
    """Repeat a run, and return whether its score is the recorded one. An exception of the learner's is not caught.

    Args:
        sweep: The stored sweep.
        name: The learner's label.
        config: The config's number. The default is the config that the results table shows, for the seed's search.
        seed: The seed. The default is the config's first test seed, or else its first validation seed.
        data_dir: Where public data sets are, and another place to look for the user's own files.
        terminal: Where to print.
        debug: Whether to open the debugger where the run diverged or raises. A run that did is then the default.
    """
    label = overlays.matching_label(name, sweep.spec.learners)
    if not label:
        raise InputError(unknown("learner", name, sweep.spec.learners))
    recorded = _choose_run(sweep, sweep.spec.learners[label], config, seed, prefer_trouble=debug)
    job = recorded.job
    spec = _spec_of_run(sweep, recorded, data_dir)
    workload = Workload(spec, sweep.provenance.profile, data_dir)
    experiment = workload.experiment(label, job.stage, spec.learners[label].fixed, job.seed)
    device = recorded.device if torch.cuda.is_available() else "cpu"

    terminal.say(
        f"{spec.learners[label].title} #{job.config}, seed {job.seed}, on {experiment.split} data, on the {device}"
    )
    terminal.say(", ".join(f"{key}={value}" for key, value in experiment.values.items()))
    for line in saved_code_lines(workload.user_components):
        terminal.say(line)
    differences = _differences(resuming.comparable(sweep, workload), recorded, workload, device)
    if sweep.provenance.written_files:
        terminal.say(written_files_line(sweep.provenance.written_files))
    if differences:  # Said before the run, which may raise.
        terminal.say(f"What differs from the recorded run: {'; '.join(differences)}.")

    prepare_process(workload.threads, spec.options.precision)
    run = Run(experiment, workload.dataset.arrays(experiment.split), device, full_evaluation=job.is_test)
    if debug:
        advance_in_debugger(run, recorded.result, terminal)
    run.advance()
    result = run.result()
    for warning in dict.fromkeys(run.warnings):
        terminal.warn(warning)
    if result.divergence:
        terminal.say(str(result.divergence))
    outcome = f"{sweep.metric.name} {result.score!r}" if result.status == "ok" else "Diverged"
    if recorded.result and _agree(recorded.result, result):
        rounding = "" if recorded.result.score == result.score else ", but for rounding"
        terminal.say(f"{outcome}: the same as recorded{rounding}.")
        return True
    before = recorded.result.score if recorded.result and recorded.status == "ok" else recorded.status
    terminal.say(f"{outcome}: not as recorded, which was {before}. {_explanation(recorded, differences, device)}")
    return False


def _choose_run(
    sweep: Sweep, learner: LearnerSpec, config: int | None, seed: int | None, prefer_trouble: bool
) -> RunRecord:
    results = Results.of(sweep)
    of_learner = [run for job, run in sweep.records.runs.items() if job.learner == learner.label]
    if not of_learner:
        raise InputError(f"{learner.label} has no runs yet. Run the sweep first.")
    if prefer_trouble:
        current = results.current()
        chosen = (run for run in of_learner if config in (None, run.job.config) and seed in (None, run.job.seed))
        if troubled := [run for run in chosen if run.status != "ok" and run.job in current]:
            return min(troubled, key=lambda run: (not run.job.is_test, run.job.config, run.job.seed))
    if config is None:
        search = results.spec.seeds.search_of(seed or 0)
        winner = results.final(learner, search) or results.best(results.searched(learner, search))
        shown = winner or results.reference(learner)
        config = shown.config.number if shown else None
    of_config = [run for run in of_learner if config in (None, run.job.config)]
    if not of_config:
        numbers = [str(number) for number in sorted({run.job.config for run in of_learner})]
        raise InputError(f"{learner.label} has no run of config {config}. Configs with runs: {listed(numbers)}.")
    of_seed = [run for run in of_config if seed in (None, run.job.seed)]
    if not of_seed:
        seeds = [str(seed) for seed in sorted({run.job.seed for run in of_config})]
        raise InputError(f"{learner.label} #{config} has no run with seed {seed}. Its seeds: {listed(seeds, most=30)}.")
    return min(of_seed, key=lambda run: (not run.job.is_test, run.job.seed))


def _spec_of_run(sweep: Sweep, run: RunRecord, data_dir: Path | None) -> Spec:
    """Return a spec whose one learner is the run's config.

    A run of the learner's present revision uses the user's files, so that a fix can be tried. A stale one uses the
    saved copy of its own revision.
    """
    label, config = run.job.learner, sweep.records.config_of(run.job)
    learner = replace(sweep.spec.learners[label], fixed=config.values, space={}, reference=None)
    if config.revision >= len(sweep.provenance.revisions[label]):
        raise InputError(f"{sweep.folder.spec} is older than this run, so it can't be repeated. Restore a later copy.")
    revision = sweep.provenance.revisions[label][config.revision]
    saved = sweep.provenance.benchmark_saved_code | revision.saved_code
    is_stale = config.revision != sweep.provenance.revision[label]
    if is_stale:
        learner = _as_of_revision(learner, revision)
    entries = {reference: sweep.folder.path / path for reference, path in saved.items()}
    spec = replace(sweep.spec, learners={label: learner}, saved_code=SavedCode(entries, is_preferred=is_stale))

    named = set(texts_in(config.values.values()))
    files = sweep.provenance.benchmark_files | {text: revision.files[text] for text in named & revision.files.keys()}
    needed = [text for text, digest in files.items() if digest and text not in sweep.provenance.written_files]
    optional = [spec.tune_on.benchmark, learner.network, spec.options.metric]
    for reference in [spec.benchmark, *learner.method.split("+"), *filter(None, optional)]:
        location = reference.rpartition(":")[0]
        if location.endswith(".py") and reference not in saved:
            needed.append(location)
    return _with_files_found(spec, sweep.provenance, needed, data_dir)


def _as_of_revision(learner: LearnerSpec, revision: Revision) -> LearnerSpec:
    """Return `learner` with the method and the network of an earlier revision, which names them without folders."""
    references = [*learner.method.split("+"), learner.network or "", *revision.saved_code]
    with_folders = {without_folders(reference): reference for reference in references}
    method = "+".join(with_folders.get(part, part) for part in revision.method.split("+"))
    network = with_folders.get(revision.network, revision.network)
    return replace(learner, method=method, network=None if network == BENCHMARKS_NETWORK else network)


def _with_files_found(spec: Spec, provenance: Provenance, files: list[str], data_dir: Path | None) -> Spec:
    """Return `spec` with the paths at which a run's files are now, or raise an InputError that names the missing ones.

    Args:
        spec: The run's spec.
        provenance: Says which benchmarks load data. A file of theirs may also be directly in `data_dir`.
        files: The paths that user code needs. They must all be relative to one folder, which becomes `base_dir`.
        data_dir: The folder that the user has named.
    """
    given = [data_dir.expanduser().resolve()] if data_dir else []
    folders = [spec.base_dir, *given, Path.cwd()]
    base_dir = max(folders, key=lambda folder: sum(_path_in(folder, file).exists() for file in files))
    missing = {file: _path_in(base_dir, file) for file in files if not _path_in(base_dir, file).exists()}

    def with_data_found(settings: Values, loads_data: bool) -> Values:
        values = dict(settings)
        for key in PATH_SETTINGS if loads_data else ():
            if file := values.get(key):
                candidates = [_path_in(folder, file) for folder in folders]
                candidates += [folder / Path(file).name for folder in given]
                if found := next(filter(Path.exists, candidates), None):
                    values[key] = str(found)
                else:
                    missing[file] = candidates[0]
        return values

    values = with_data_found(spec.benchmark_values, bool(provenance.data))
    tuning_values = with_data_found(spec.tune_on.benchmark_values, bool(provenance.validation_data))
    if missing:
        raise InputError(
            f"This run needs {listed(list(missing))}, which a sweep's folder does not keep. Copy that to "
            f"{listed([str(path) for path in missing.values()])}, or name a copy of your project with --data-dir."
        )
    return replace(
        spec, base_dir=base_dir, benchmark_values=values, tune_on=replace(spec.tune_on, benchmark_values=tuning_values)
    )


def _path_in(folder: Path, file: str) -> Path:
    """Return where `file` is, starting from `folder`. It may lead out of a folder that does not exist."""
    return (folder / Path(file).expanduser()).resolve()


def _differences(sweep: Sweep, recorded: RunRecord, workload: Workload, device: str) -> list[str]:
    """Return, in words, each part of the run's identity that differs from the recorded one."""
    label, provenance = recorded.job.learner, workload.provenance
    environment = replace(provenance.present_environment(label), device=device)
    revision = sweep.provenance.revisions[label][sweep.records.config_of(recorded.job).revision]
    present = resuming.with_opened_files_of(revision, provenance.present_revision(label), workload)
    now = RunIdentity.of(workload.spec, provenance, present, environment)
    differences = sweep.recorded_identity(recorded).differences(now)
    words = [str(difference) for difference in differences if difference.part != "results_version"]
    return words + revision.outdated_because(workload.spec, workload.spec.learners[label])


def _agree(recorded: Result, result: Result) -> bool:
    return recorded.status == result.status and math.isclose(recorded.score, result.score, rel_tol=_RELATIVE_TOLERANCE)


def _explanation(recorded: RunRecord, differences: list[str], device: str) -> str:
    processor = processor_name(device)
    other_processor = ""
    if recorded.processor not in ("", processor):
        other_processor = (
            f"The processor was {recorded.processor}, and is now {processor}, which may round differently."
        )
    if differences:
        return f"See above for what differs. {other_processor}".rstrip()
    if recorded.failure in ("stall", "worker"):
        return "The recorded run failed because its worker stalled or died."
    return other_processor or (
        "The code, data, library and processor are the same, so the run depends on something else: a random "
        "generator that has no seed, the order of a set of strings, or a file that only a C library opens."
    )
