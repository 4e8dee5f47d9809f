"""Finding the autoscaler's errors in its log."""

import pytest

from sweeps.execution.autoscaler import errors_in_log

CAUSE = "ERROR: No matching distribution found for torch\n"
TERMINATED = "ERROR autoscaler.py:616 -- StandardAutoscaler: Terminating the node with id {}. (launch failed)\n"
REPORT = (
    "Recent failures:\n"
    + "".join(TERMINATED.format(node) for node in range(8))
    + "INFO monitor.py:483 -- :event_summary:Removing 8 nodes of type cpu (launch failed).\n"
)


@pytest.mark.parametrize(("earlier", "log"), [("", REPORT + CAUSE), (CAUSE, REPORT)], ids=["one read", "two reads"])
def test_a_failed_setup_is_reported_with_its_cause(earlier, log):
    (error,) = errors_in_log(log, earlier)
    heading, *causes = error.message.splitlines()
    assert "the setup of a cpu node failed" in heading
    assert causes == ["  ERROR: No matching distribution found for torch"]


def test_a_failure_is_not_reported_again_from_text_that_was_read_before():
    assert list(errors_in_log("", CAUSE + REPORT)) == []
