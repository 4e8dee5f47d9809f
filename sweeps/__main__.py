"""python -m sweeps COMMAND"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from sweeps.console import options
from sweeps.console.announcement import command
from sweeps.console.terminal import Terminal
from sweeps.host import machine
from sweeps.host.interrupts import Interrupts
from sweeps.report import audit
from sweeps.results import Results
from sweeps.run import run
from sweeps.search.progress import LearnerProgress
from sweeps.spec import Request, document, overlays, resolve
from sweeps.spec.starter_files import TEMPLATES, write_template
from sweeps.store import SweepFolder, latest_faults
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.ui import serve
from tacl.core import InputError

app = options.new_app("Hyperparameter sweeps for task-agnostic continual learners.")
app.command()(run)

Folder = Annotated[Path, typer.Argument(metavar="SWEEP_DIR", help="A sweep's folder, such as results/sine-quick.")]


@app.command()
def check(
    file: options.File,
    profile: options.Profile = None,
    learners: options.Learners = None,
    assignments: options.Assignments = None,
) -> None:
    """Validate a file and all its profiles, and print the resolved spec. Needs no Ray and no data."""
    with options.exit_statuses():
        changes = [overlays.parse_assignment(assignment) for assignment in assignments or []]
        request = Request.read(file, profile, changes, learners or [], on_cluster=bool(machine.cluster_address()))
        root = document.read(file)
        for other in [resolve.FULL, *resolve.profiles_of(root)] if not (profile or changes) else []:
            Request.read(file, other, [], [], on_cluster=False)
        specs = "---\n".join(document.dump(each.spec.to_plain()) for each in request.sweeps)
        Terminal().say(f"# {request.heading}\n{specs.rstrip()}")


@app.command()
def status(folder: Folder) -> None:
    """Show how far a sweep has come, during a run or after it."""
    with options.exit_statuses():
        sweep, terminal = SweepFolder(folder.resolve()).open(), Terminal()
        standings, learners = Results.of(sweep), sweep.spec.learners.values()
        owner = sweep.folder.owner()
        state = f"running, as {owner}" if owner else "complete" if standings.complete else "incomplete, and not running"
        terminal.say(f"{sweep.folder.path.name} (profile {sweep.provenance.profile}) is {state}.\n")
        for warning in audit.warnings(sweep) if not owner else []:
            terminal.warn(warning)
        terminal.standings([LearnerProgress.of(standings, learner) for learner in learners], standings.metric.name)
        if faults := latest_faults(sweep.folder.faults):
            terminal.say("\n".join([f"\nThe latest faults, from {sweep.folder.faults}:", *faults]))


@app.command()
def report(folder: Folder, tracking_uri: options.TrackingUri = None) -> None:
    """Rebuild the tables and the report from the records, and fill in what MLflow lacks. Needs no Ray."""
    from sweeps.console.publishing import publish  # Matplotlib and SciPy take seconds to import

    with options.exit_statuses(), ExitStack() as stack:
        sweep, terminal = SweepFolder(folder.resolve()).open(), Terminal()
        store, mirror = MlflowStore(sweep.folder.path.parent, tracking_uri or None), None
        if not sweep.folder.owner():  # a running sweep fills MLflow itself
            mirror = stack.enter_context(closing(MirrorProcess(sweep.folder, store, terminal.warn)))
        publish(sweep, mirror, store, terminal)


@app.command()
def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="SWEEP_DIR...", help="The folders of any sweeps.")],
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: comparison, beside the first.")] = None,
) -> None:
    """Make one table and one figure over several sweeps, with a column for each. Needs no Ray."""
    from sweeps.console.publishing import publish_comparison
    from sweeps.report.write import is_comparison

    with options.exit_statuses():
        paths = dict.fromkeys(folder.resolve() for folder in folders)
        # A shell pattern also matches an earlier comparison.
        sweeps = [SweepFolder(path).open() for path in paths if len(paths) == 1 or not is_comparison(path)]
        publish_comparison(sweeps, (output or next(iter(paths)).with_name("comparison")).resolve(), Terminal())


@app.command()
def rerun(
    folder: Folder,
    learner: str,
    config: Annotated[int | None, typer.Option(metavar="N", help="Default: the winner.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Default: its first fresh seed.")] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Repeat one recorded run in this process, where a debugger works, and say whether its score is the same."""
    from sweeps.rerun import rerun as rerun_recorded

    with options.exit_statuses():
        if not rerun_recorded(SweepFolder(folder.resolve()).open(), learner, config, seed, data_dir, Terminal()):
            raise typer.Exit(options.INCOMPLETE)


@app.command()
def ui(output: options.Output = Path("results"), port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Open the MLflow UI on an output folder's store, on loopback."""
    with options.exit_statuses(), Interrupts().handled():
        output = output.expanduser().resolve()
        if not output.is_dir():
            raise InputError(f"There is no folder {output}. Run a sweep first, or name its folder with --output.")
        serve(MlflowStore(output.parent if (output / "spec.yaml").exists() else output), port, Terminal().say)


@app.command()
def init(template: Annotated[str, typer.Argument(help=", ".join(TEMPLATES))]) -> None:
    """Write an editable copy of a shipped file into the current folder."""
    with options.exit_statuses():
        files = write_template(template)
        next_step = f"ray up {files[0]}" if template == "cluster" else command("sweeps.run", files[0])
        Terminal().say(f"Wrote {' and '.join(map(str, files))}. Next: {next_step}")


if __name__ == "__main__":
    app(prog_name="python -m sweeps")
