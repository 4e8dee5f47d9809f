import pytest

from tacl.catalog.method import Method
from tacl.core.traits import Traits
from tests.helpers import ROOT, new_run


@pytest.mark.parametrize(("benchmark", "clip"), [("sine", 10), ("mnist", 1), ("omniglot", 5), ("table", 5)])
def test_the_clip_is_for_meta_learners_and_the_baselines_run_as_published(benchmark, clip):
    clips = [Method.named(name).values({}, benchmark)["clip"] for name in ("metacog", "bgd", "bgd_multihead", "adam")]
    assert clips == [clip, None, None, None]
    assert Method.named("bgd").values({"clip": 3}, benchmark)["clip"] == 3


@pytest.mark.parametrize(
    ("name", "uses_task_id", "steps"),
    [
        ("metabgd", False, 0),
        ("cnp+adam", False, 0),
        ("adam", False, 5),
        ("bgd_multihead", True, 5),
        ("replay.py:Replay", False, 5),
    ],
)
def test_a_running_learner_and_its_method_have_the_same_traits(name, uses_task_id, steps, monkeypatch):
    monkeypatch.chdir(ROOT / "examples" / "replay")
    assert new_run(name).learner.traits == Method.named(name).traits == Traits(uses_task_id, steps)


@pytest.mark.parametrize(("learner", "clip"), [("metabgd", 10), ("bgd", None), ("joint+bgd", None)])
def test_only_a_learner_that_infers_tasks_is_clipped_by_default(learner, clip):
    assert Method.named(learner).values({}, "sine")["clip"] == clip
