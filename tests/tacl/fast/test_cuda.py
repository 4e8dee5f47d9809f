import copy

import pytest
import torch
from tests.tacl.fast.test_written import NETWORKS, WHAT_HOWS, batch_of, pair

from tacl import Batch, Learner, networks
from tacl.experiment.stream import batches
from tacl.what_how.multi_head import MultiHead
from tests.helpers import finished, new_run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", ["maml+adam", "metacog+adam", "metaella+sgd", "cavia+mas", "cnp+adam"])
def test_a_run_agrees_with_the_cpu(name):
    on_gpu, on_cpu = (finished(new_run(name, device=device)) for device in ("cuda", "cpu"))
    assert on_gpu.score == pytest.approx(on_cpu.score, rel=1e-2)


@pytest.mark.parametrize("what_how", [*WHAT_HOWS, MultiHead((None, None), 1)], ids=repr)
@pytest.mark.parametrize("name", ["sine", "wide relu", "cnn"])
def test_a_replayed_step_computes_the_definition_on_new_inputs(name, what_how):
    torch.manual_seed(0)
    architecture, shape, loss = NETWORKS[name]
    network = networks.build(architecture, "glorot", torch.default_generator)
    definition, meta = pair(network, loss, what_how)[1:]
    fast = pair(copy.deepcopy(network).cuda(), loss, what_how)[0]
    found, expected = [], []
    for size in (5, 5, 5, 4, 5):
        samples = meta + 0.1 * torch.randn(3, len(meta), dtype=torch.float64)
        data = [batch_of(size, shape, loss, architecture[-1][2]) for _ in range(2)]
        for results, model, device in [(found, fast, "cuda"), (expected, definition, "cpu")]:
            context, batch = (Batch(x.to(device), y.to(device)) for x, y in data)
            results.append(model.gradients(samples.to(device), context, batch))
            results.append(model.frozen_predictor(samples[0].to(device), context)(batch.x))
    assert fast._recordings._recordings
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-11, check_device=False)


def test_chunks_of_two_sizes_are_both_recorded(monkeypatch):
    monkeypatch.setattr("tacl.fast.hand_derived.plain.FastPlain.chunk", lambda *_: 2)
    run = new_run("bgd", device="cuda", samples=3)
    run.advance()
    assert sorted(len(each.output) for each in run.learner.meta_model._recordings._recordings.values()) == [1, 2]


@pytest.mark.parametrize("name", ["metabgd", "cavia+bgd"])
def test_a_step_never_waits_for_the_host(name):
    run = new_run(name, device="cuda")
    batch = next(batches(run.problem, 0, 0))
    for _ in range(3):  # recording does wait
        run.learner.learn(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        run.learner.learn(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert run.learner.is_finite()


def test_a_snapshot_goes_on_bit_for_bit():
    cut_off, resumed, whole = (new_run("metacog", device="cuda") for _ in range(3))
    for _ in range(8):
        cut_off.advance(0)
    resumed.restore(cut_off.checkpoint())
    assert finished(resumed) == finished(whole)


def test_a_learner_can_be_copied_and_saved_after_recording(tmp_path):
    network = networks.build(networks.mlp(3, [6], 2), "glorot", torch.Generator().manual_seed(0)).cuda()
    learner, x = Learner(network, loss="mse"), torch.linspace(-1, 1, 24).view(8, 3)
    for _ in range(4):
        learner.observe(x, x[:, :2])
        with torch.inference_mode():
            learner.predict(x)
    learner.save(tmp_path / "saved")
    for other in (copy.deepcopy(learner), Learner.load(tmp_path / "saved")):
        torch.testing.assert_close(other.predict(x), learner.predict(x), check_device=False, rtol=1e-4, atol=1e-5)
