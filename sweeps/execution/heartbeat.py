"""How a seed shows that it is alive while Tune waits for its report, and how the driver reads that."""

import faulthandler
import os
import pickle
import socket
import time
from dataclasses import dataclass

import ray
from ray._private.worker import global_worker
from ray.experimental import internal_kv

_NAMESPACE = b"tacl-sweeps"
_SECONDS_BETWEEN_SIGNS, _LONGEST_BETWEEN_LOOKS = 1.0, 3.0
_SECONDS_TO_BE_NAMED, _SECONDS_OF_COLD_START, _TIMES_THE_SLOWEST_STEP = 60.0, 60.0, 10


@dataclass(frozen=True)
class Sign:
    """If no other follows it, the seed is named after `silent_after` seconds, and ended after `patience`."""

    number: int
    silent_after: float
    patience: float
    host: str
    node_id: str
    log: str


class Pulse:
    """On the worker, for one seed. If it falls silent, the stack goes to the worker's log, even with the GIL held."""

    def __init__(self, key: str, stall_seconds: float) -> None:
        self._key, self._stall_seconds = key, stall_seconds
        self._number, self._slowest, self._patience = 0, 0.0, 0.0
        self._last_beat = self._last_sign = time.monotonic()
        self._give_sign(max(stall_seconds, _SECONDS_OF_COLD_START))

    def beat(self, steps_done: int) -> None:
        now = time.monotonic()
        self._slowest, self._last_beat = max(self._slowest, now - self._last_beat) if steps_done else 0.0, now
        is_cold = steps_done < 2  # the first step has no context, so the second is the one that compiles
        patience = max(self._stall_seconds, _TIMES_THE_SLOWEST_STEP * self._slowest, _SECONDS_OF_COLD_START * is_cold)
        if abs(patience - self._patience) > patience / 10 or now - self._last_sign >= min(
            _SECONDS_BETWEEN_SIGNS, patience / 10
        ):
            self._give_sign(patience)

    def stop(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    def _give_sign(self, patience: float) -> None:
        self._number, self._patience, self._last_sign = self._number + 1, patience, time.monotonic()
        node_id, log = ray.get_runtime_context().get_node_id(), os.path.realpath(global_worker.get_err_file_path())
        silent_after = max(min(patience / 2, _SECONDS_TO_BE_NAMED), _TIMES_THE_SLOWEST_STEP / 2 * self._slowest)
        sign = Sign(self._number, silent_after, patience, socket.gethostname(), node_id, log)
        internal_kv._internal_kv_put(self._key, pickle.dumps(sign), namespace=_NAMESPACE)
        faulthandler.dump_traceback_later(0.9 * sign.silent_after, file=2)


class Watch:
    """On the driver, for one seed. It goes by its own clock alone, as the nodes' may differ."""

    def __init__(self, key: str) -> None:
        self._key, self._silence, self._looked_at = key, 0.0, time.monotonic()
        self.sign: Sign | None = None

    def silence(self) -> float:
        """Seconds since the last sign, and none before the first. A seed waits for a driver that is held up."""
        raw, now = internal_kv._internal_kv_get(self._key, namespace=_NAMESPACE), time.monotonic()
        sign, watched = pickle.loads(raw) if raw else None, min(now - self._looked_at, _LONGEST_BETWEEN_LOOKS)
        self._silence = self._silence + watched if sign and sign == self.sign else 0.0
        self.sign, self._looked_at = sign, now
        return self._silence

    def close(self) -> None:
        internal_kv._internal_kv_del(self._key, namespace=_NAMESPACE)
