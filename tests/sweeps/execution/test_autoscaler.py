import pytest

from sweeps.execution.autoscaler import complaints_in

CAUSE = "ERROR: No matching distribution found for torch\n"
TERMINATED = "ERROR autoscaler.py:616 -- StandardAutoscaler: Terminating the node with id {}. (launch failed)\n"
REPORT = (
    "Recent failures:\n"
    + "".join(TERMINATED.format(node) for node in range(8))
    + "INFO monitor.py:483 -- :event_summary:Removing 8 nodes of type cpu (launch failed).\n"
)


@pytest.mark.parametrize(("earlier", "log"), [("", REPORT + CAUSE), (CAUSE, REPORT)], ids=["one read", "two reads"])
def test_a_failed_set_up_is_told_with_its_cause(earlier, log):
    [(message, _)] = complaints_in(log, earlier)
    heading, *causes = message.splitlines()
    assert "the set-up of a cpu node failed" in heading
    assert causes == ["  ERROR: No matching distribution found for torch"]


def test_a_failure_is_not_told_again_from_text_that_was_read_before():
    assert list(complaints_in("", CAUSE + REPORT)) == []
