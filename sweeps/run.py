"""python -m sweeps.run FILE"""

from pathlib import Path
from typing import Annotated

import typer

from sweeps.api import invoke
from sweeps.console import options
from sweeps.spec.overlays import parse_assignment

app = options.new_app()


@app.command()
def run(
    file: options.File,
    profile: options.Profile = None,
    learners: options.Learners = None,
    assignments: options.Assignments = None,
    output: options.Output = Path("results"),
    address: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="A running Ray cluster.")] = None,
    tracking_uri: options.TrackingUri = None,
    data_dir: options.DataDir = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and the estimate, and stop.")] = False,
) -> None:
    """Search each learner's hyperparameters, test the winners on fresh seeds, and write a report.

    Run the same command again to go on after any interruption.
    """
    with options.exit_statuses("\nStopped. Finished seeds are kept: run the same command again to go on."):
        changes = [parse_assignment(assignment) for assignment in assignments or []]
        invocation = invoke(file, profile, learners or [], changes, output, address, tracking_uri, data_dir, False)
        if dry_run:
            invocation.dry_run()
        elif not invocation.run():
            raise typer.Exit(options.INCOMPLETE)


if __name__ == "__main__":
    app(prog_name="python -m sweeps.run")
