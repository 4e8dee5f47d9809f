import errno
import signal

import pytest

from sweeps.host.interrupts import Interrupts


def fail_to_write(after_a_hangup):
    with Interrupts().deferred():
        if after_a_hangup:
            signal.raise_signal(signal.SIGHUP)
        raise OSError(errno.EIO, "Input/output error")


def test_a_write_that_a_hangup_breaks_is_a_stop_and_any_other_an_error():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    try:
        with pytest.raises(KeyboardInterrupt):
            fail_to_write(after_a_hangup=True)
        with pytest.raises(OSError, match="Input/output"):
            fail_to_write(after_a_hangup=False)
    finally:
        signal.signal(signal.SIGHUP, before)
