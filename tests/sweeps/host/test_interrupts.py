"""Telling a lost terminal from other errors of a write."""

import errno
import signal

import pytest

from sweeps.host.interrupts import Interrupts


@pytest.fixture(autouse=True)
def hangups_not_ignored():
    """Undo `nohup`, under which the tests may run."""
    handler_before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, handler_before)


def fail_to_write(after_hangup):
    with Interrupts().deferred():
        if after_hangup:
            signal.raise_signal(signal.SIGHUP)
        raise OSError(errno.EIO, "Input/output error")


def test_a_write_that_fails_after_a_hangup_is_an_interruption():
    with pytest.raises(KeyboardInterrupt):
        fail_to_write(after_hangup=True)


def test_any_other_failed_write_is_an_error():
    with pytest.raises(OSError, match="Input/output"):
        fail_to_write(after_hangup=False)
