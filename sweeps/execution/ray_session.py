"""Starting Ray so that it talks to nobody, or joining one that runs."""

import logging
import secrets
import socket
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import ray
from ray._private import node, ray_constants, worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from sweeps.host.environment import environment
from sweeps.host.interrupts import children_outlive_hangups
from sweeps.host.machine import caller_has_ray
from tacl.core import InputError

QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled"}
_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_enable_metrics_collection": "0",  # nothing reads them without a dashboard
    "RAY_prestart_worker_first_driver": "0",  # Tune's trials can't use them, and start their own
    "no_grpc_proxy": "127.0.0.1,localhost",
}
# Ray's sockets lie about 70 characters below its folder, and their paths may have 103.
_LONGEST_TEMP_FOLDER = 16
_STARTS = 3


class RayOnDemand(ExitStack):
    """One session for all the sweeps of an invocation, from when the first of them needs it."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self._address, self._started = address, False
        self.is_embedded = not (address or caller_has_ray())

    def start(self) -> None:
        if not self._started:
            self.enter_context(ray_session(self._address))
            self._started = True


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """The caller's Ray, which is left running, or the cluster at `address`, or one of our own."""
    with ExitStack() as stack:
        stack.enter_context(_silenced())
        if not caller_has_ray():
            # It would print a list of guesses for each dead worker, whose real cause we give.
            stack.enter_context(mock.patch.object(worker, "print_to_stdstream"))
            stack.enter_context(_joined(address) if address else _embedded())
        yield


@contextmanager
def _silenced() -> Iterator[None]:
    loggers = {logger: logger.level for logger in map(logging.getLogger, ["ray", "ray.tune"])}
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="ray")
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)


@contextmanager
def _embedded() -> Iterator[None]:
    usual = tempfile.gettempdir()
    short = usual if len(usual) <= _LONGEST_TEMP_FOLDER and usual.isascii() and " " not in usual else "/tmp"
    with (
        environment(QUIET | _EMBEDDED),
        _own_token(),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        tempfile.TemporaryDirectory(prefix="ray-", dir=short, ignore_cleanup_errors=True) as folder,
    ):
        try:
            _start(folder)
            yield
        finally:
            ray.shutdown()


def _start(folder: str) -> None:
    """A raylet gives up if its agent needs 15 s to start, as on a busy machine, and no setting changes that."""
    for _ in range(_STARTS):
        # The API server asks three clouds' metadata addresses where it is, and has no switch. Tune doesn't need it.
        with mock.patch.object(node.Node, "start_api_server", autospec=True) as skipped, children_outlive_hangups():
            try:
                ray.init(
                    "local", include_dashboard=False, log_to_driver=False, configure_logging=False, _temp_dir=folder
                )
                return
            except Exception as error:
                if "timed out during startup" not in str(error):
                    raise
                half_started: node.Node = skipped.call_args.args[0]
                half_started.kill_all_processes(check_alive=False)
                ray.shutdown()
    raise TimeoutError(f"Ray did not start in {_STARTS} tries. If this machine is busy, try again when it is less so.")


@contextmanager
def _own_token() -> Iterator[None]:
    """Otherwise Ray writes a token to the user's home, and says so."""
    forget = AuthenticationTokenLoader.instance().reset_cache
    try:
        with environment({"RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            forget()
            yield
    finally:
        forget()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    mend = "Start it with `ray up` or `ray start --head`, or leave out --address and RAY_ADDRESS to run here."
    if "://" in address:
        raise InputError(f"{address}: give the head's HOST:PORT, and run on one of the cluster's machines.")
    with environment(QUIET):
        try:
            if address != "auto":  # Ray itself would keep trying for minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
            ray.init(address, log_to_driver=False, configure_logging=False)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"Can't join the Ray cluster at {address}: {error}. {mend}") from None
        try:
            yield
        finally:
            ray.shutdown()
