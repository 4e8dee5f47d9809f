"""The command `python -m sweeps.run FILE`, which runs a sweep or resumes it."""

from pathlib import Path
from typing import Annotated

import typer

from sweeps.api import prepare_invocation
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
    """Search each learner's hyperparameters, evaluate the winners on test seeds, and write a report.

    Run the same command again to resume after any interruption.
    """
    with options.exit_statuses("\nStopped. Finished runs are saved. Run the same command again to resume."):
        invocation = prepare_invocation(
            file,
            profile=profile,
            learners=learners or [],
            assignments=[parse_assignment(assignment) for assignment in assignments or []],
            output=output,
            address=address,
            tracking_uri=tracking_uri,
            data_dir=data_dir,
            quiet=False,
        )
        if dry_run:
            invocation.dry_run()
        elif not invocation.run():
            raise typer.Exit(options.INCOMPLETE)


if __name__ == "__main__":
    app(prog_name="python -m sweeps.run")
