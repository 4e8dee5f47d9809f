import errno
import fcntl
import subprocess
import sys

import pytest

from sweeps.store import SweepFolder
from tacl import InputError

HOLDER = """
import fcntl, pathlib, socket, sys
def flock(*_):
    raise OSError(int(sys.argv[2]), "no flock here")
fcntl.flock = flock
if sys.argv[3:]:
    socket.gethostname = lambda: sys.argv[3]
from sweeps.store import SweepFolder
with SweepFolder(pathlib.Path(sys.argv[1])).locked():
    print(flush=True)
    input()
"""


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def hold_without_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, "no flock here")

    def hold(folder, *host):
        command = [sys.executable, "-c", HOLDER, folder.path, str(request.param), *host]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        return holder

    monkeypatch.setattr(fcntl, "flock", flock)
    return hold


def test_without_flock_a_second_start_is_rejected_and_a_kill_frees_the_folder(tmp_path, hold_without_flock):
    holder = hold_without_flock(folder := SweepFolder(tmp_path))
    with pytest.raises(InputError, match=f"process {holder.pid}"), folder.locked():
        pass
    holder.kill()
    holder.communicate()
    assert folder.owner() is None
    with folder.locked():
        assert folder.owner()


def test_without_flock_a_kill_on_another_host_gets_the_cause_and_a_fix(tmp_path, hold_without_flock):
    holder = hold_without_flock(folder := SweepFolder(tmp_path), "node7")
    holder.kill()
    holder.communicate()
    with pytest.raises(InputError, match=r"on node7.*--output.*no flock.*delete .*\.lock\.held"), folder.locked():
        pass
    (tmp_path / ".lock.held").unlink()
    assert folder.owner() is None
