"""Opens Python's debugger in a run that `rerun` repeats: before the step at which it diverged, or where it raises."""

import pdb
import traceback
from bdb import BdbQuit

from sweeps.console.terminal import Terminal
from tacl.experiment import Result, Run
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.online import OnlineLearner


def advance_in_debugger(run: Run, recorded: Result | None, terminal: Terminal) -> None:
    """Take a run to its end, and stop where its `recorded` result diverged. After an exception, exit."""
    try:
        if recorded and recorded.status == "diverged":
            # Release 0.1.0 recorded only the step by which it had noticed.
            _stop_before(run, recorded.divergence.step if recorded.divergence else recorded.steps, terminal)
        elif recorded:
            terminal.say("This run did not diverge or fail, so the debugger opens only if it now raises an exception.")
        run.advance()
    except BdbQuit:
        raise SystemExit(1) from None
    except Exception:
        traceback.print_exc()
        pdb.post_mortem()
        raise SystemExit(1) from None


def _stop_before(run: Run, step: int, terminal: Terminal) -> None:
    while run.step < step - 1 and not run.finished:
        run.advance(0)
    if run.finished:
        return
    terminal.say(f"The next step is {step}, at which the recorded run began to diverge. Its batch is `x` and `y`.")
    if isinstance(run.learner, CustomLearner):
        terminal.say("`learner` is your object. To follow the step, enter `tbreak learner.observe` and `continue`.")
        _debug_step(run, run.learner.learner)
        return
    assert isinstance(run.learner, OnlineLearner)
    terminal.say(
        "`learner` has the `state`, the `context` batch, the `what_how` and the `rule`. To follow the step, enter "
        "`tbreak learner.rule.step` and `continue`."
    )
    # The debugger can't step into a compiled program.
    compiled_batch_sizes, run.learner.compiled_batch_sizes = run.learner.compiled_batch_sizes, ()
    _debug_step(run, run.learner)
    run.learner.compiled_batch_sizes = compiled_batch_sizes


def _debug_step(run: Run, learner: object) -> None:
    """Take one step, in a frame that has `learner`, `x` and `y` for the user to look at."""
    _, (x, y) = next(run.batches_from(run.step))  # noqa: RUF059
    # Not `breakpoint()`: a process that has started Ray, such as a notebook, hands Ray's debugger to its children.
    pdb.set_trace()
    run.advance(0)
