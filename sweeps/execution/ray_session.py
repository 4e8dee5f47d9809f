"""Connects a sweep to Ray: the caller's own, a cluster at an address, or an embedded Ray started for the purpose.

The embedded Ray listens only on loopback, contacts no other machine, and leaves no files or processes behind.
"""

import logging
import os
import secrets
import socket
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import ray
from ray._private import node, ray_constants, utils, worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from sweeps.host import temp_folders
from sweeps.host.environment import environment
from sweeps.host.interrupts import children_outlive_hangups
from sweeps.host.machine import caller_has_ray
from tacl.core import InputError
from tacl.core.uri_secrets import redacted

# The environment variables that turn off Ray's usage reports.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled"}
_EMBEDDED_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps Ray on loopback, on Linux too.
    "RAY_enable_metrics_collection": "0",  # Nothing reads them without a dashboard.
    "RAY_prestart_worker_first_driver": "0",  # Tune's trials can't use prestarted workers.
    "no_grpc_proxy": "127.0.0.1,localhost",
}
_START_ATTEMPTS = 3
_CONNECT_TIMEOUT_SECONDS = 5


class RayOnDemand(ExitStack):
    """One Ray session for all the sweeps of an invocation. It opens at the first `start`, and closes with this context.

    Attributes:
        is_embedded: Whether the session is, or will be, an embedded Ray.
    """

    def __init__(self, address: str | None) -> None:
        super().__init__()
        if address and ("@" in address or "?" in address) and not caller_has_ray():
            raise InputError(
                "--address and RAY_ADDRESS take the head's HOST:PORT, without credentials. Give the cluster's token in "
                "the environment variable RAY_AUTH_TOKEN."
            )
        self._address = address
        self._started = False
        self.is_embedded = not (address or caller_has_ray())

    def start(self) -> None:
        """Connect to Ray, unless that has been done."""
        if not self._started:
            self.enter_context(ray_session(self._address))
            self._started = True


def usable_cpus() -> int:
    """Return how many cores this process may use. Ray heeds a container's quota, but not what `taskset` sets."""
    cpus = max(1, int(utils.get_num_cpus(override_docker_cpu_warning=True)))
    if hasattr(os, "sched_getaffinity"):  # macOS doesn't have it.
        return min(cpus, len(os.sched_getaffinity(0)))
    return cpus


@contextmanager
def ray_session(address: str | None) -> Iterator[None]:
    """Use the caller's Ray and leave it running. Without one, join the cluster at `address`, or else embed a Ray."""
    with ExitStack() as stack:
        stack.enter_context(_ray_logs_silenced())
        if not caller_has_ray():
            # Ray would print a list of possible causes for each dead worker. `worker_failures` finds the real one.
            stack.enter_context(mock.patch.object(worker, "print_to_stdstream"))
            # Ray stores the driver's command line with its job, and shows it to all users of a cluster.
            command_line = redacted(utils.get_entrypoint_name())
            stack.enter_context(mock.patch.object(utils, "get_entrypoint_name", return_value=command_line))
            stack.enter_context(_joined_cluster(address) if address else _embedded_ray())
        yield


@contextmanager
def _ray_logs_silenced() -> Iterator[None]:
    loggers = [logging.getLogger("ray"), logging.getLogger("ray.tune")]
    levels_before = {logger: logger.level for logger in loggers}
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="ray")
            yield
    finally:
        for logger, level in levels_before.items():
            logger.setLevel(level)


@contextmanager
def _embedded_ray() -> Iterator[None]:
    """Start a Ray on this machine in a private temporary folder, and shut it down afterwards."""
    with (
        environment(QUIET | _EMBEDDED_ENVIRONMENT),
        _temporary_auth_token(),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        temp_folders.private_folder(for_sockets=True) as folder,
    ):
        try:
            _start_embedded_ray(folder)
            yield
        finally:
            ray.shutdown()


def _start_embedded_ray(folder: Path) -> None:
    """Start Ray with its files inside the private `folder`, and retry if that times out.

    A raylet gives up if its agent takes 15 s to start, as it can on a busy machine, and no setting changes that.
    """
    # Ray opens the folder that it is given to all users. The name is short because it is part of the sockets' paths.
    ray_folder = str(folder / "r")
    for _ in range(_START_ATTEMPTS):
        # The API server asks three clouds' metadata addresses where it is, and has no switch. Tune doesn't need it.
        with (
            mock.patch.object(node.Node, "start_api_server", autospec=True) as start_api_server,
            children_outlive_hangups(),
            temp_folders.children_belong_to(folder),
        ):
            try:
                ray.init(
                    "local",
                    num_cpus=usable_cpus(),
                    include_dashboard=False,
                    log_to_driver=False,
                    configure_logging=False,
                    _temp_dir=ray_folder,
                )
                return
            except Exception as error:
                if "timed out during startup" not in str(error):  # Ray raises a plain Exception for it.
                    raise
                half_started: node.Node = start_api_server.call_args.args[0]  # The mocked method's `self`.
                half_started.kill_all_processes(check_alive=False)
                ray.shutdown()
    raise TimeoutError(f"Ray did not start in {_START_ATTEMPTS} attempts. If this machine is busy, try again later.")


@contextmanager
def _temporary_auth_token() -> Iterator[None]:
    """Give Ray a random authentication token. Otherwise it writes one to the user's home, and prints a notice."""
    forget_cached_token = AuthenticationTokenLoader.instance().reset_cache
    try:
        with environment({"RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            forget_cached_token()
            yield
    finally:
        forget_cached_token()


@contextmanager
def _joined_cluster(address: str) -> Iterator[None]:
    """Connect to the cluster at `address`, which is HOST:PORT or "auto", or raise an InputError."""
    hint = "Start it with `ray up` or `ray start --head`, or leave out --address and RAY_ADDRESS to run here."
    if "://" in address:
        raise InputError(f"{address}: give the head's HOST:PORT, and run on one of the cluster's machines.")
    with environment(QUIET):
        try:
            if address != "auto":  # Check the port first, since Ray itself would keep trying for minutes.
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=_CONNECT_TIMEOUT_SECONDS).close()
            ray.init(address, log_to_driver=False, configure_logging=False)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"Can't join the Ray cluster at {address}: {error}. {hint}") from None
        try:
            yield
        finally:
            ray.shutdown()
