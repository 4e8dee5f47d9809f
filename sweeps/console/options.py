"""What the commands share: their options, and how errors become exit statuses."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from tacl.core import InputError

INCOMPLETE, BAD_INPUT, INTERRUPTED = 1, 2, 130

File = Annotated[Path, typer.Argument(help="A search-space file.", show_default=False)]
Profile = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: quick where there is no GPU or cluster, else full.")
]
Learners = Annotated[
    list[str] | None, typer.Option("--learner", metavar="NAME", help="Only this learner. May be repeated.")
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key, as in benchmark.tasks=3.")
]
Output = Annotated[Path, typer.Option(metavar="DIR", help="The folder for sweeps and their MLflow store.")]
DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: TACL_DATA_DIR, then your cache.")]
TrackingUri = Annotated[
    str | None, typer.Option(metavar="URI", envvar="MLFLOW_TRACKING_URI", help="An MLflow server, in place of SQLite.")
]


def new_app(description: str | None = None) -> typer.Typer:
    return typer.Typer(help=description, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@contextmanager
def exit_statuses(if_interrupted: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _exit(f"error: {error}", BAD_INPUT) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            mend = "The records so far are safe. Free some space, then run the same command again."
            raise _exit(f"error: the disk is full ({error}). {mend}", INCOMPLETE) from None
        raise _exit(f"error: {error}", INCOMPLETE) from None
    except KeyboardInterrupt:
        raise _exit(if_interrupted, INTERRUPTED) from None


def _exit(message: str, status: int) -> typer.Exit:
    print(message, file=sys.stderr)
    return typer.Exit(status)
