"""The command line, `python -m sweeps COMMAND`. Each command's docstring is its help text.

Modules that need Matplotlib, SciPy or torch take seconds to import, so only the commands that use them import them.
"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from sweeps.console import options
from sweeps.console.announcement import command
from sweeps.console.terminal import Terminal
from sweeps.host import machine
from sweeps.host.interrupts import Interrupts
from sweeps.results import Results, audit
from sweeps.run import run
from sweeps.spec import Request, document, overlays, resolve
from sweeps.spec.starter_files import TEMPLATES, write_template
from sweeps.store import SweepFolder, latest_faults
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import DEFAULT_PORT, MlflowStore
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
        if not profile and not changes:
            for name in [resolve.FULL, *resolve.profiles_of(document.read(file))]:
                Request.read(file, name, [], [], on_cluster=False)  # Raises if that profile is invalid.
        specs = "---\n".join(document.dump(sweep.spec.to_plain()) for sweep in request.sweeps)
        Terminal().say(f"# {request.heading}\n{specs.rstrip()}")


@app.command()
def status(folder: Folder) -> None:
    """Show a sweep's progress, while it runs or afterwards."""
    with options.exit_statuses():
        results = Results.of(SweepFolder(folder.resolve()).open())
        terminal = Terminal()
        owner = results.folder.owner()
        if owner:
            state = f"running, as {owner}"
        elif results.complete:
            state = "complete"
        else:
            state = "incomplete, and not running"
        terminal.say(f"{results.folder.path.name} (profile {results.provenance.profile}) is {state}.\n")
        if not owner:  # The warnings assume that the sweep has stopped.
            for warning in audit.warnings(results):
                terminal.warn(warning)
        progress = [results.progress(learner) for learner in results.spec.learners.values()]
        terminal.progress_table(progress, results.metric.name)
        if faults := latest_faults(results.folder.faults):
            terminal.say("\n".join([f"\nThe latest faults, from {results.folder.faults}:", *faults]))


@app.command()
def report(folder: Folder, tracking_uri: options.TrackingUri = None) -> None:
    """Rebuild the tables and the report from the records, and add any missing runs to MLflow. Needs no Ray."""
    from sweeps.console.publishing import publish

    with options.exit_statuses(), ExitStack() as stack:
        sweep = SweepFolder(folder.resolve()).open()
        terminal = Terminal()
        store = MlflowStore(sweep.folder.path.parent, tracking_uri or None)
        mirror = None
        if not sweep.folder.owner():  # A running sweep writes to MLflow itself.
            mirror = stack.enter_context(closing(MirrorProcess(sweep.folder, store, terminal.warn)))
        publish(sweep, mirror, store, terminal)


@app.command()
def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="SWEEP_DIR...", help="The sweeps' folders.")],
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: comparison/ next to the first.")] = None,
) -> None:
    """Make one table and one figure over several sweeps, with a column for each. Needs no Ray."""
    from sweeps.console.publishing import print_local_comparison_link, publish_comparison
    from sweeps.report.write import is_comparison

    with options.exit_statuses():
        paths = list(dict.fromkeys(folder.resolve() for folder in folders))
        destination = output or paths[0].with_name("comparison")
        # A shell pattern also matches the folder of an earlier comparison.
        paths = [path for path in paths if not is_comparison(path)]
        if not paths:
            raise InputError("These are comparisons. Name the folders of the sweeps themselves.")
        sweeps, terminal = [SweepFolder(path).open() for path in paths], Terminal()
        publish_comparison(sweeps, destination.resolve(), terminal)
        print_local_comparison_link(sweeps, terminal)


@app.command()
def rerun(
    folder: Folder,
    learner: str,
    config: Annotated[int | None, typer.Option(metavar="N", help="Default: the winner.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Default: its first test seed.")] = None,
    data_dir: options.DataDir = None,
    debug: Annotated[bool, typer.Option("--pdb", help="Stop in the debugger where it diverged or raises.")] = False,
) -> None:
    """Repeat one recorded run in this process, where a debugger works, and say whether its score is the same."""
    from sweeps.rerun import rerun as rerun_recorded

    with options.exit_statuses():
        sweep = SweepFolder(folder.resolve()).open()
        if not rerun_recorded(sweep, learner, config, seed, data_dir, Terminal(), debug):
            raise typer.Exit(options.INCOMPLETE)


@app.command()
def ui(
    output: options.Output = Path("results"), port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_PORT
) -> None:
    """Open the MLflow UI on an output folder's store, reachable only from this machine."""
    with options.exit_statuses(), Interrupts().handled():
        output = output.expanduser().resolve()
        if not output.is_dir():
            raise InputError(f"There is no folder {output}. Run a sweep first, or name its folder with --output.")
        if (output / "spec.yaml").exists():  # This is one sweep's folder. The store is in the folder above.
            output = output.parent
        serve(MlflowStore(output), port, Terminal().say)


@app.command()
def init(template: Annotated[str, typer.Argument(help=", ".join(TEMPLATES))]) -> None:
    """Write an editable copy of a shipped file into the current folder."""
    with options.exit_statuses():
        files = write_template(template)
        next_step = f"ray up {files[0]}" if template == "cluster" else command("sweeps.run", files[0])
        Terminal().say(f"Wrote {' and '.join(map(str, files))}. Next: {next_step}")


if __name__ == "__main__":
    app(prog_name="python -m sweeps")
