"""Tests of reading a search-space file: the accepted forms, the errors, profiles, `--set` and `vary`."""

import json
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from sweeps.__main__ import app
from sweeps.host import machine
from sweeps.spec import document
from sweeps.spec.dimensions import Choice, Range
from sweeps.spec.request import Request
from sweeps.spec.resolve import resolve
from sweeps.spec.resolved import FORMAT_VERSION, Spec
from tacl import InputError
from tests.helpers import ROOT, spec_of

HEAD = "benchmark: sine\nlearners:\n  metaella:\n"  # three lines, so the first hyperparameter is on line 4
VALID = HEAD + "    eta: {low: 0.00001, high: 100, log: true}\n    mu: 0.5\n"


def write_file(folder, content):
    path = folder / "space.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


# Accepted forms

EQUIVALENT_FILES = {
    "exponents": VALID.replace("0.00001", "1e-5").replace("100", "1.0e2"),
    "yaml-1.1": VALID.replace("0.00001", "'1e-5'").replace("true", "yes"),
    "crlf-and-bom": VALID.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": VALID.encode("utf-16"),
    "greek-letters": VALID.replace("metaella", "MetaELLA").replace("eta:", "η:").replace("mu:", "\u03bc:"),
    "micro-sign-and-subscripts": VALID.replace("mu:", "\u00b5:") + "    λ_in: 0.0938662\n    σ₀: 0.029839\n",
    "optuna": VALID.replace("{", "{type: float, "),
    "wandb": HEAD + "    eta: {min: 1e-5, max: 100, distribution: log_uniform_values}\n    mu: {value: 0.5}\n",
    "anchors": "x-base: &base {mu: 0.5, eta: 3}\nx-range: &range {low: 1e-5, high: 100, log: true}\n"
    f"{HEAD}    <<: *base\n    eta: *range",
    "json": json.dumps(document.parse(VALID, "").plain(), indent="\t"),
}


@pytest.mark.parametrize("form", EQUIVALENT_FILES)
def test_other_spellings_and_encodings_give_the_same_learners(tmp_path, form):
    path = write_file(tmp_path, EQUIVALENT_FILES[form])
    assert resolve(document.read(path), path).learners == spec_of(VALID).learners


def test_an_integer_range_includes_both_ends():
    space = spec_of(HEAD + "    samples: {min: 2, max: 4}").learners["metaella"].space
    assert space == {"samples": Range(2, 4, integer=True)}
    assert [n for n in range(1, 6) if n in space["samples"]] == [2, 3, 4]


def test_a_choice_may_include_null():
    assert spec_of(HEAD + "    clip: {values: [null, 5]}").learners["metaella"].space == {"clip": Choice((None, 5.0))}


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("samples: {type: int, low: 2, high: 10, step: 2}", (2, 4, 6, 8, 10)),
        ("samples: {distribution: q_uniform, min: 1, max: 10, q: 4}", (4, 8)),
        ("mu: {low: 0.1, high: 0.35, step: 0.1}", (0.1, 0.2, 0.3)),
        ("parameters: {mu: {values: [1, 2]}}", (1, 2)),
    ],
)
def test_the_forms_of_optuna_and_wandb_are_accepted(line, choices):
    assert list(spec_of(f"{HEAD}    {line}").learners["metaella"].space.values()) == [Choice(choices)]


def test_fixing_every_searched_value_runs_those_values_and_not_the_reference():
    spec = spec_of(VALID + "    reference: paper", "learners.metaella.eta=5")
    assert spec.reference_values(spec.learners["metaella"]).items() >= {"eta": 5, "mu": 0.5}.items()


# Errors

BAD_HYPERPARAMETERS = [
    ("etta: 1", "etta", "Did you mean 'eta'"),
    ("eta: {low: 5, high: 1}", "eta.low", "Swap them"),
    ("eta: {low: 0, high: 1, log: true}", "eta.low", "must start above 0"),
    ("eta: {low: 1, hihg: 2}", "eta.hihg", "Did you mean 'high'"),
    ("sigma_0: -0.1", "sigma_0", "above 0"),
    ("sigma_0: .nan", "sigma_0", "finite"),
    ("sigma_0: 0,05", "sigma_0", "0.05"),
    ("sigma_0: {low: 0,05, high: 1}", "sigma_0", "0.05"),
    ("sigma_0: {choices: [0,05, 0,1]}", "sigma_0.choices", "0.05"),
    ("gamma: 1", "gamma", "metaella has no such setting"),
    ("eta: {min: -3, max: 0, distribution: log_uniform}", "eta.distribution", "exponents"),
    ("eta: [1, 10]", "eta", "range or a choice"),
    ("samples: 2.5", "samples", "an integer"),
    ("eta: !!python/object/apply:os.getcwd []", "eta", "tag"),
    ("reference: {eta: -1}", "reference.eta", "above 0"),
]


@pytest.mark.parametrize(("line", "key", "hint"), BAD_HYPERPARAMETERS)
def test_an_error_names_the_file_the_line_the_key_and_the_fix(tmp_path, line, key, hint):
    path = write_file(tmp_path, f"{HEAD}    {line}\n")
    result = CliRunner().invoke(app, ["run", str(path), "--output", str(tmp_path / "out")])
    assert result.exit_code == 2
    assert result.output.startswith(f"error: {path}:4: learners.metaella.{key}: ")
    assert hint in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("line", "key", "hint"), BAD_HYPERPARAMETERS)
def test_an_error_in_set_names_the_argument_the_key_and_the_fix(line, key, hint):
    with pytest.raises(InputError, match=f"^--set .*: learners.metaella.{key}: .*{hint}"):
        spec_of(HEAD, f"learners.metaella.{line.replace(': ', '=', 1)}")


NESTED_ALIASES = "x-0: &a0 [1, 1]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
BAD_FILES = {
    "empty": ("", ":1: the file is empty"),
    "list": ("- a", "must be a mapping"),
    "misspelled-key": (VALID + "seed: 3", ":6: seed: .*Did you mean 'seeds'"),
    "misplaced-setting": (VALID + "iterations: 3", ":6: iterations: .*benchmark.iterations"),
    "only-unknown-learner": (VALID + "only: [sgd]", ":6: only: 'sgd' is not in the file.*metaella"),
    "duration-without-unit": (VALID + "time_limit: 120", ":6: time_limit: .*as in 2h"),
    "no-seeds": (VALID + "seeds: 0", ":6: seeds: must be at least 1"),
    "duplicate-key": (VALID + "    mu: 1", ":6: .*duplicate key, first given at .*:5"),
    "duplicate-symbol": (VALID + "    η: 1", ":6: .*duplicate key"),
    "duplicate-learner": (VALID + "  MetaELLA: {}", ":6: .*given twice"),
    "misspelled-learner": (VALID + "  metabdg: {}", ":6: .*Did you mean 'metabgd'"),
    "no-published-values": (VALID + "  adam: {reference: paper}", "published values .* don't include adam on sine"),
    "misspelled-setting": (
        VALID.replace("sine", "{name: sine,\n  taks: 3}"),
        ":2: benchmark.taks: .*Did you mean 'tasks'",
    ),
    "tab": (VALID + "\tseeds: 1", ":6: not valid YAML"),
    "path-as-name": (VALID + "name: ../../outside", "folder's name"),
    "path-as-profile": (VALID + "profiles: {../up: {}}", "folder's name"),
    "error-in-other-profile": (VALID + "profiles: {big: {configs: 0}}", "profiles.big.configs"),
    "too-many-runs": (VALID + "configs: 200000", "the limit is 1,000,000"),
    "newer-format": (VALID + f"format: {FORMAT_VERSION + 1}", "Upgrade"),
    "too-large": (VALID + "#" * 1_000_000, "over 1 MB"),
    "too-many-aliases": (NESTED_ALIASES + VALID, "more than 100,000"),
    "recursive-alias": ("a: &a [*a]", "contains itself"),
    "saved-code-string": (
        VALID + "saved_code: code/mine.py",
        ":6: saved_code: must be a mapping such as {mine.py:Mine",
    ),
    "saved-code-list": (VALID + "saved_code: [code/mine.py]", ":6: saved_code: must be a mapping"),
    "saved-code-list-as-path": (
        VALID + "saved_code:\n  mine.py:Mine: [a, b]",
        ":7: saved_code.mine.py:Mine: must be a string",
    ),
    "saved-code-no-path": (VALID + "saved_code:\n  mine.py:Mine:", ":7: saved_code.mine.py:Mine: .*but is empty"),
    "saved-code-invalid-path": (VALID + 'saved_code: {mine: "a\\0"}', ":6: saved_code.mine: .*not a valid path"),
    "base-dir-of-unknown-user": (VALID + "base_dir: ~no-such-user", ":6: base_dir: .*not a valid path"),
    "storage-of-unknown-user": (VALID + "storage_path: ~no-such-user", ":6: storage_path: .*not a valid path"),
}


@pytest.mark.parametrize("mistake", BAD_FILES)
def test_check_rejects_a_bad_file(tmp_path, mistake):
    content, message = BAD_FILES[mistake]
    result = CliRunner().invoke(app, ["check", str(write_file(tmp_path, content))])
    assert result.exit_code == 2
    assert re.search(message, result.output), result.output


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("learners.metaella.batch_size={values: [1, 2]}", "the same stream.*benchmark.batch_size.*vary"),
        ("sampler=grid", "eta is a range"),
        ("benchmark.hidden=[1000000, 1000000]", "benchmark.hidden: must be at most 100,000"),
        ("benchmark.tasks=100000000", "benchmark.tasks: must be at most"),
        ("benchmark.batch_size=1000000000", "benchmark.batch_size: must be at most"),
        ("learners.metaella.samples=1000000000", "samples: must be at most"),
    ],
)
def test_a_sweep_that_cannot_work_is_rejected_with_its_key(assignment, message):
    with pytest.raises(InputError, match=message):
        spec_of(VALID, assignment)


def test_check_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sweeps", "check", ROOT / "search_spaces" / "omniglot.yaml"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "optuna", "mlflow", "pyarrow", "matplotlib"}


NESTED_KEYS = "low high log step q type values choices value distribution parameters recurring gradual name eta".split()  # noqa: SIM905
DOTTED_KEYS = """
    benchmark learners vary resources only seeds sampler score time_limit name format profiles saved_code
    benchmark.name benchmark.order benchmark.schedule benchmark.hidden benchmark.network
    learners.metaella learners.metaella.eta learners.metaella.samples learners.metaella.method
    learners.metaella.reference
""".split()  # noqa: SIM905
ANY_VALUE = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from(["mnist", "int", "er+er", "a:b", "grid"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NESTED_KEYS), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(DOTTED_KEYS), ANY_VALUE, min_size=1, max_size=2))
def test_any_value_at_any_key_resolves_or_raises_an_input_error(overrides):
    root = document.parse(VALID, "space.yaml")
    assignments = [document.Node.of(value, "--set", key) for key, value in overrides.items()]
    with suppress(InputError):
        for request in Request.read(root, "full", assignments, [], on_cluster=False).sweeps:
            assert Spec.from_plain(request.spec.to_plain(), ROOT).learners.keys() == request.spec.learners.keys()


# Profiles and --set

WITH_PROFILE = f"""{VALID}  adam:
profiles:
  small:
    benchmark: {{tasks: 2}}
    only: [adam]
    learners: {{MetaELLA: {{η: {{choices: [1, 2]}}}}}}
"""


def test_a_profile_can_select_learners():
    assert list(spec_of(WITH_PROFILE, profile="small").learners) == ["adam"]


def test_a_profile_and_set_both_apply_under_any_spelling_of_a_key():
    assignments = ["benchmark.iterations=5", "learners.metaella.μ=0.1"]
    spec = spec_of(WITH_PROFILE, *assignments, profile="small", only=["MetaElla"])
    assert spec.benchmark_values["tasks"] == 2
    assert spec.benchmark_values["iterations"] == 5
    assert spec.learners["metaella"].space == {"eta": Choice((1, 2))}
    assert spec.learners["metaella"].fixed["mu"] == 0.1


def test_set_can_change_one_end_of_a_range():
    assert spec_of(WITH_PROFILE, "learners.metaella.eta.high=5").learners["metaella"].space["eta"].high == 5


@pytest.mark.parametrize(
    ("has_gpu", "on_cluster", "profile"), [(False, False, "quick"), (True, False, "full"), (False, True, "full")]
)
def test_the_default_profile_depends_on_the_machine(monkeypatch, has_gpu, on_cluster, profile):
    monkeypatch.setattr(machine, "has_gpu", lambda: has_gpu)
    request = Request.read(ROOT / "search_spaces" / "sine.yaml", None, [], [], on_cluster)
    assert request.folder_name == f"sine-{profile}"
    assert ("--profile full" in request.heading) == (profile == "quick")


# vary


def varied_sweeps(vary):
    root = document.parse(f"{VALID}vary: {vary}", "space.yaml")
    return Request.read(root, None, [], [], on_cluster=False).sweeps


def test_vary_makes_a_sweep_for_each_combination():
    sweeps = varied_sweeps("{benchmark: {batch_size: [10, 128]}, learners.metaella.mu: [0, 1]}")
    assert [sweep.spec.benchmark_values["batch_size"] for sweep in sweeps] == [10, 10, 128, 128]
    assert [sweep.spec.learners["metaella"].fixed["mu"] for sweep in sweeps] == [0, 1, 0, 1]
    assert sweeps[2].folder_name == "sweep-batch_size=128,mu=0-full"


def test_a_varied_sweep_keeps_its_folder_when_the_list_grows():
    (alone,) = varied_sweeps("{benchmark.schedule: [{gradual: 0.1}]}")
    _, second = varied_sweeps("{benchmark.schedule: [{recurring: 0.9}, {gradual: 0.1}]}")
    assert second.folder_name == alone.folder_name


def test_every_varied_value_is_validated():
    with pytest.raises(InputError, match=r"benchmark\.batch_size: must be at least 1"):
        varied_sweeps("{benchmark.batch_size: [10, 0]}")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("benchmark.tasks=[4, 4]", "adds up to 8 classes"),
        ("benchmark.tasks=[9, 1]", "outputs: separate"),
        ("benchmark.tasks=[10, 0]", "must be at least 1, but is 0"),
        ("benchmark.scenario=rotate", "only with `scenario: split_classes`"),
        ("tune_on={first_tasks: 3}", "number of tasks, which is 3"),
        ("learners.er.method={choices: [er, derpp]}", "List one learner for each method"),
        ("learners.er.method=[er, derpp]", "List one learner for each method"),
        ("learners.er.network={choices: [resnet18, null]}", "List one learner for each network"),
    ],
)
def test_lists_of_task_sizes_and_choices_of_a_method_are_checked(assignment, message):
    text = "benchmark: {name: mnist, scenario: split_classes, tasks: [4, 3, 3]}\nlearners: {er: {}}"
    assert spec_of(text).benchmark_values["tasks"] == [4, 3, 3]
    with pytest.raises(InputError, match=message):
        spec_of(text, assignment)


@pytest.mark.parametrize("quote", ['"', "'", ""])
@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
def test_odd_spaces_are_cleaned_between_values_and_kept_within_them(quote, space):
    invisible = "\N{ZERO WIDTH SPACE}"
    name = f"run 10.05{space}PM{invisible if quote else ''}.csv"
    text = f"{invisible}a:\n{space}{space}pa{invisible}th:{space}{quote}{name}{quote}{space}\n  b: [1,{space}2]"
    expected = {"a": {"path": name, "b": [1, 2]}}
    assert document.parse(text, "file").plain() == expected
    assert document.parse(document.dump(expected), "file").plain() == expected
