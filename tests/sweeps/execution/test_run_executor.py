"""How a worker turns the end of a run into a record or a worker failure, without Ray."""

import pytest

from sweeps.execution.checkpoints import CheckpointStore
from sweeps.execution.messages import RunRequest, WorkerConfig
from sweeps.execution.run_executor import RunExecutor
from sweeps.execution.worker_failures import WorkerUnusable
from sweeps.store import Job
from tests.helpers import TROUBLED, finished, new_run
from tests.sweeps.execution.fakes import FakeWorker


@pytest.fixture
def worker():
    return FakeWorker()


@pytest.fixture
def execute(tmp_path, worker):
    """Return a function that computes a test run of a learner to its end, and returns the record."""

    def execute(learner, **values):
        experiment = new_run(learner, **values).experiment
        data = {"test": experiment.benchmark.load(None).arrays("test")}
        config = WorkerConfig(data, None, CheckpointStore(str(tmp_path)), 600, 600, 1, "float32", False)
        request = RunRequest(Job("mine", "final", 0, 0), "mine #0, seed 0", experiment, ["checkpoint"], "environment")
        executor = RunExecutor(request, "key", config, worker)
        report = executor.step()
        while not report.get("done"):
            report = executor.step()
        return report["output"].run

    return execute


def test_a_run_that_succeeds_has_its_result_and_no_failure(execute):
    record = execute("adam")
    assert record.result == finished(new_run("adam"))
    assert (record.failure, record.error) == (None, "")


def test_an_exception_is_recorded_with_its_traceback_and_the_line_that_raised_it(execute):
    record = execute(TROUBLED, trouble="raises", knob=0.5)
    assert (record.status, record.failure) == ("failed", "exception")
    assert record.error.startswith("Traceback")
    assert record.error.endswith("RuntimeError: the knob is at 0.5\n")
    assert record.failure_origin.startswith("RuntimeError at troubled.py:")


def test_the_origin_of_an_exception_does_not_depend_on_its_message(execute):
    first = execute(TROUBLED, trouble="raises", knob=0.25)
    second = execute(TROUBLED, trouble="raises", knob=0.5)
    assert first.error != second.error
    assert first.failure_signature == second.failure_signature


@pytest.mark.parametrize("message", ["It stalled", "The run stalled", "The worker died 3 times.", "ran out of memory"])
def test_an_exception_that_reads_like_another_kind_of_failure_is_still_an_exception(execute, message):
    assert execute(TROUBLED, trouble="raises", message=message).failure == "exception"


def test_sys_exit_in_a_learner_is_an_exception_with_an_origin_of_its_own(execute):
    record = execute(TROUBLED, trouble="exits")
    assert record.failure == "exception"
    assert record.failure_origin.startswith("SystemExit at troubled.py:")


@pytest.mark.parametrize("trouble", ["none", "raises"])
def test_a_run_that_has_ended_leaves_no_stack_dump_scheduled(execute, worker, trouble):
    execute(TROUBLED, trouble=trouble)
    assert worker.stack_dump.seconds is None


@pytest.mark.parametrize(
    ("message", "needs_more_gpu"),
    [
        ("CUDA error: an illegal memory access", False),
        ("CUDA out of memory.", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", True),
        ("GET was unable to find an engine to execute this computation", True),
    ],
)
def test_an_error_of_the_gpu_ends_the_worker_instead_of_failing_the_run(execute, message, needs_more_gpu):
    with pytest.raises(WorkerUnusable) as raised:
        execute(TROUBLED, trouble="raises", message=message)
    assert message in raised.value.failure.cause
    assert raised.value.failure.needs_more_gpu == needs_more_gpu
