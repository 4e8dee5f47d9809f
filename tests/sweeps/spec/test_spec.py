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
from sweeps.spec.resolved import Spec
from sweeps.store.folder import file_name
from tacl import InputError
from tests.helpers import ROOT, spec_of

HEAD = "benchmark: sine\nlearners:\n  metaella:\n"
PLAIN = HEAD + "    eta: {low: 0.00001, high: 100, log: true}\n    mu: 0.5\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("0.00001", "1e-5").replace("100", "1.0e2"),
        PLAIN.replace("0.00001", "'1e-5'").replace("true", "yes"),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("metaella", "MetaELLA").replace("eta:", "η:").replace("mu:", "\u03bc:"),
        PLAIN.replace("mu:", "\u00b5:") + "    λ_in: 0.0938662\n    σ₀: 0.029839\n",
        PLAIN.replace("{", "{type: float, "),
        HEAD + "    eta: {min: 1e-5, max: 100, distribution: log_uniform_values}\n    mu: {value: 0.5}\n",
        "x-base: &base {mu: 0.5, eta: 3}\nx-range: &range {low: 1e-5, high: 100, log: true}\n"
        + HEAD
        + "    <<: *base\n    eta: *range",
        json.dumps(document.parse(PLAIN, "").plain(), indent="\t"),
    ],
    ids=range(10),
)
def test_files_as_people_type_them(tmp_path, content):
    (path := tmp_path / "space.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert resolve(document.read(path), path).learners == spec_of(PLAIN).learners


def test_integer_ranges_include_both_ends_and_lists_can_be_chosen():
    space = spec_of(HEAD + "    samples: {min: 2, max: 4}\n    clip: {values: [null, 5]}").learners["metaella"].space
    assert space == {"samples": Range(2, 4, integer=True), "clip": Choice((None, 5.0))}
    assert [n in space["samples"] for n in range(1, 6)] == [False, True, True, True, False]


REFUSED = [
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


@pytest.mark.parametrize(("line", "key", "mend"), REFUSED)
def test_mistakes_are_refused_with_file_line_key_and_mend(tmp_path, line, key, mend):
    (path := tmp_path / "space.yaml").write_text(f"{HEAD}    {line}\n")
    result = CliRunner().invoke(app, ["run", str(path), "--output", str(tmp_path / "out")])
    assert result.exit_code == 2
    assert result.output.startswith(f"error: {path}:4: learners.metaella.{key}: ")
    assert mend in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("line", "key", "mend"), REFUSED)
def test_the_same_holds_for_set(line, key, mend):
    with pytest.raises(InputError, match=f"^--set .*: learners.metaella.{key}: .*{mend}"):
        spec_of(HEAD, f"learners.metaella.{line.replace(': ', '=', 1)}")


BOMB = "x-0: &a0 [1, 1]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: the file is empty"),
        ("- a", "must be a mapping"),
        (PLAIN + "seed: 3", ":6: seed: .*Did you mean 'seeds'"),
        (PLAIN + "iterations: 3", ":6: iterations: .*benchmark.iterations"),
        (PLAIN + "only: [sgd]", ":6: only: 'sgd' is not in the file.*metaella"),
        (PLAIN + "time_limit: 120", ":6: time_limit: .*as in 2h"),
        (PLAIN + "seeds: 0", ":6: seeds: must be at least 1"),
        (PLAIN + "    mu: 1", ":6: .*duplicate key, first given at .*:5"),
        (PLAIN + "    η: 1", ":6: .*duplicate key"),
        (PLAIN + "  MetaELLA: {}", ":6: .*given twice"),
        (PLAIN + "  metabdg: {}", ":6: .*Did you mean 'metabgd'"),
        (PLAIN + "  adam: {reference: paper}", "Table 2 has no values"),
        (PLAIN.replace("sine", "{name: sine,\n  taks: 3}"), ":2: benchmark.taks: .*Did you mean 'tasks'"),
        (PLAIN + "\tseeds: 1", ":6: not valid YAML"),
        (PLAIN + "name: ../../outside", "folder's name"),
        (PLAIN + "profiles: {../up: {}}", "folder's name"),
        (PLAIN + "profiles: {big: {configs: 0}}", "profiles.big.configs"),
        (PLAIN + "configs: 200000", "the limit is 1,000,000"),
        (PLAIN + "format: 3", "Upgrade"),
        (PLAIN + "#" * 1_000_000, "over 1 MB"),
        (BOMB + PLAIN, "more than 100,000"),
        ("a: &a [*a]", "contains itself"),
    ],
    ids=range(22),
)
def test_bad_files(tmp_path, content, message):
    (path := tmp_path / "space.yaml").write_text(content)
    result = CliRunner().invoke(app, ["check", str(path)])
    assert result.exit_code == 2
    assert re.search(message, result.output), result.output


def test_profiles_and_set_lie_over_the_file():
    text = (
        PLAIN
        + "  adam:\nprofiles: {q: {benchmark: {tasks: 2}, only: [adam], learners: {MetaELLA: {η: {choices: [1, 2]}}}}}"
    )
    assert list(spec_of(text, profile="q").learners) == ["adam"]
    spec = spec_of(text, "benchmark.iterations=5", "learners.metaella.μ=0.1", profile="q", only=["MetaElla"])
    assert (spec.benchmark_values["tasks"], spec.benchmark_values["iterations"]) == (2, 5)
    assert spec.learners["metaella"].space == {"eta": Choice((1, 2))}
    assert spec.learners["metaella"].fixed["mu"] == 0.1
    assert spec_of(text, "learners.metaella.eta.high=5").learners["metaella"].space["eta"].high == 5


@pytest.mark.parametrize(
    ("gpu", "cluster", "profile"), [(False, False, "quick"), (True, False, "full"), (False, True, "full")]
)
def test_the_default_profile_follows_the_machine(monkeypatch, gpu, cluster, profile):
    monkeypatch.setattr(machine, "has_gpu", lambda: gpu)
    request = Request.read(ROOT / "search_spaces" / "sine.yaml", None, [], [], cluster)
    assert request.folder_name == f"sine-{profile}"
    assert ("--profile full" in request.heading) == (profile == "quick")


def test_check_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sweeps", "check", ROOT / "search_spaces" / "omniglot.yaml"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray", "optuna", "mlflow", "pyarrow", "matplotlib"}


positive = st.floats(1e-9, 1e6)
dimensions = st.one_of(
    positive,
    st.builds(
        lambda ends, log: {"min": min(ends), "max": max(ends), "log": log}, st.tuples(positive, positive), st.booleans()
    ),
    st.builds(lambda values: {"values": values}, st.lists(positive, min_size=1, max_size=3, unique=True)),
)
labels = st.text(min_size=1, max_size=12).filter(lambda text: text.strip() and text.isprintable())
learners = st.fixed_dictionaries(
    {"method": st.sampled_from(["MetaBGD", "bgd", "metacog+bgd", "bgd_multihead"])},
    optional={
        "η": dimensions,
        "sigma_0": dimensions,
        "clip": dimensions,
        "reference": st.sampled_from(["paper", {"eta": 2}, {}]),
    },
)


@given(
    st.dictionaries(labels, learners, min_size=1, max_size=3), st.sampled_from(["sine", "mnist"]), st.integers(1, 50)
)
def test_resolving_a_resolved_spec_changes_nothing(learners, benchmark, seeds):
    spec = spec_of({"benchmark": benchmark, "learners": learners, "seeds": seeds})
    text = document.dump(spec.to_plain())
    assert spec_of(text) == spec
    assert Spec.from_plain(document.parse(text, "").plain()).learners == spec.learners


@given(st.text(), st.text())
def test_labels_give_distinct_names_inside_their_folder(first, second):
    assert not set(file_name(first)) & set("./\\")
    assert (file_name(first).lower() == file_name(second).lower()) == (first == second)


def test_fixing_every_searched_value_runs_those_values_and_not_the_reference():
    spec = spec_of(PLAIN + "    reference: paper", "learners.metaella.eta=5")
    assert spec.reference_values(spec.learners["metaella"]).items() >= {"eta": 5, "mu": 0.5}.items()


@pytest.mark.parametrize(
    ("field", "problem"),
    [("sizes: tuple = (1, 2)", None), ("f: object = len", "must be a number"), ("method: int = 1", "Rename")],
)
def test_fields_of_own_code_survive_the_stored_spec_or_are_refused(tmp_path, field, problem):
    (tmp_path / "fields.py").write_text(
        f"import dataclasses, tacl.rules\n@dataclasses.dataclass(frozen=True)\nclass Mine(tacl.rules.SGD):\n {field}"
    )
    text = {"benchmark": "sine", "base_dir": str(tmp_path), "learners": {"plain+fields.py:Mine": {}}}
    if problem:
        with pytest.raises(InputError, match=problem):
            spec_of(text)
    else:
        assert Spec.from_plain(document.parse(document.dump(spec_of(text).to_plain()), "").plain()) == spec_of(text)


@pytest.mark.parametrize(
    ("written", "choices"),
    [
        ("samples: {type: int, low: 2, high: 10, step: 2}", (2, 4, 6, 8, 10)),
        ("samples: {distribution: q_uniform, min: 1, max: 10, q: 4}", (4, 8)),
        ("mu: {low: 0.1, high: 0.35, step: 0.1}", (0.1, 0.2, 0.3)),
        ("parameters: {mu: {values: [1, 2]}}", (1, 2)),
    ],
)
def test_forms_from_optuna_and_wandb(written, choices):
    assert list(spec_of(f"{HEAD}    {written}").learners["metaella"].space.values()) == [Choice(choices)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("learners.metaella.batch_size={values: [1, 2]}", "one stream.*benchmark.batch_size.*vary"),
        ("sampler=grid", "eta is a range"),
        ("benchmark.hidden=[1000000, 1000000]", "benchmark.hidden: must be at most 100,000"),
        ("benchmark.tasks=100000000", "benchmark.tasks: must be at most"),
        ("benchmark.batch_size=1000000000", "benchmark.batch_size: must be at most"),
        ("learners.metaella.samples=1000000000", "samples: must be at most"),
    ],
)
def test_what_cannot_work_is_refused_by_its_key(change, message):
    with pytest.raises(InputError, match=message):
        spec_of(PLAIN, change)


KEYS = "low high log step q type values choices value distribution parameters recurring gradual name eta".split()  # noqa: SIM905
PLACES = "benchmark learners vary resources only seeds sampler score time_limit name format profiles benchmark.name benchmark.order benchmark.schedule benchmark.hidden benchmark.network learners.metaella learners.metaella.eta learners.metaella.samples learners.metaella.method learners.metaella.reference".split()  # noqa: SIM905
ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from(["mnist", "int", "er+er", "a:b", "grid"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(PLACES), ANYTHING, min_size=1, max_size=2))
def test_any_spec_resolves_or_is_refused(changes):
    root, assignments = (
        document.parse(PLAIN, "space.yaml"),
        [document.Node.of(v, "--set", k) for k, v in changes.items()],
    )
    with suppress(InputError):
        for request in Request.read(root, "full", assignments, [], on_cluster=False).sweeps:
            assert Spec.from_plain(request.spec.to_plain()).learners.keys() == request.spec.learners.keys()


def test_vary_makes_a_sweep_for_each_combination_with_a_name_that_lasts():
    def sweeps(vary):
        return Request.read(document.parse(f"{PLAIN}vary: {vary}", "space.yaml"), None, [], [], False).sweeps

    found = sweeps("{benchmark: {batch_size: [10, 128]}, learners.metaella.mu: [0, 1]}")
    values = [(each.spec.benchmark_values["batch_size"], each.spec.learners["metaella"].fixed["mu"]) for each in found]
    assert values == [(10, 0), (10, 1), (128, 0), (128, 1)]
    assert found[2].folder_name == "sweep-batch_size=128,mu=0-full"
    schedules = sweeps("{benchmark.schedule: [{recurring: 0.9}, {gradual: 0.1}]}")
    assert schedules[1].folder_name == sweeps("{benchmark.schedule: [{gradual: 0.1}]}")[0].folder_name
    with pytest.raises(InputError, match=r"benchmark\.batch_size: must be at least 1"):
        sweeps("{benchmark.batch_size: [10, 0]}")
