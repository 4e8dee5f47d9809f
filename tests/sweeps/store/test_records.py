import re

import pytest

from sweeps.store import Config, Journal, RecordsFile
from tacl import InputError
from tests.sweeps.search.made_up import planner_for, run_all


def test_a_journal_cut_at_any_byte_opens_and_takes_more(tmp_path):
    run_all(planner_for(journal := Journal(path := tmp_path / "records"), configs=1, seeds=1, final_seeds=1))
    whole, extra = path.read_bytes(), Config("adam", 0, {}, "reference")
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        Journal(path).add(extra)
        assert RecordsFile(path).entries == [*journal.entries[: max(0, whole[:size].count(b"\n") - 1)], extra]


@pytest.mark.parametrize(
    ("content", "message"), [('{"format":1}\nrubbish\n', ":2: .*damaged"), ('{"format":99}\n', "Upgrade")]
)
def test_a_damaged_or_newer_journal_is_rejected_and_left_alone(tmp_path, content, message):
    (path := tmp_path / "records").write_text(content)
    with pytest.raises(InputError, match=message):
        Journal(path)
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines, configs: lines.pop(configs[0]), r":2: the line of config 0 of bgd is missing"),
        (lambda lines, configs: lines.pop(configs[-1]), r"the line of config 2 of bgd is missing"),
        (lambda lines, configs: lines.insert(configs[1], lines[configs[0]]), r"config 0 of bgd has a line before"),
    ],
)
def test_no_run_is_read_under_another_configs_values(tmp_path, edit, message):
    run_all(planner_for(Journal(path := tmp_path / "records"), configs=3, seeds=1, final_seeds=1))
    lines = path.read_text().splitlines(keepends=True)
    edit(lines, [index for index, line in enumerate(lines) if '"kind":"config"' in line])
    path.write_text("".join(lines))
    with pytest.raises(InputError, match=f"{message}.*delete this line") as refusal:
        RecordsFile(path)
    path.write_text("".join(lines[: int(re.search(r":(\d+):", str(refusal.value))[1]) - 1]))
    run_all(planner := planner_for(Journal(path), configs=3, seeds=1, final_seeds=1))
    assert planner.history.complete
