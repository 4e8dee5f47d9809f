"""What `python -m tacl --json` printed at commit 84db352, for the learners and streams that v1/scores.json lacks."""

import json
from pathlib import Path

import pytest

from tacl.__main__ import main

V2 = Path(__file__).with_name("v2")
STREAMS = json.loads((V2 / "scores.json").read_text())


@pytest.mark.parametrize(("name", "learner"), [(name, each) for name in STREAMS for each in STREAMS[name]["learners"]])
def test_a_learner_scores_what_it_did(name, learner, monkeypatch, capsys):
    monkeypatch.chdir(V2)
    stream, pinned = STREAMS[name], STREAMS[name]["learners"][learner]
    sections = {"benchmark": stream["settings"], "learner": pinned["values"]}
    settings = [f"--set={part}.{key}={json.dumps(value)}" for part in sections for key, value in sections[part].items()]
    assert main([stream["benchmark"], learner, "--json", "--device=cpu", f"--score={stream['score']}", *settings]) == 0
    printed = json.loads(capsys.readouterr().out)
    for key, then in pinned["printed"].items():
        assert printed[key] == (then if isinstance(then, str | bool) else pytest.approx(then, rel=1e-4, abs=1e-5)), key
