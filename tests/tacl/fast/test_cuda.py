"""Tests of learning on a GPU, and of the captured CUDA graphs. They are skipped without a GPU."""

import copy

import pytest
import torch

from tacl import Batch, Learner, networks
from tacl.core import prepare_process
from tacl.experiment.stream import batches
from tacl.what_how.multi_head import MultiHead
from tests.helpers import finished, new_run
from tests.tacl.fast.helpers import (
    FLOAT64_TOLERANCE,
    HAND_DERIVED_WHAT_HOWS,
    NETWORKS,
    fast_and_reference,
    output_size,
    random_batch,
    random_network,
    samples_around,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", ["maml+adam", "metacog+adam", "metaella+sgd", "cavia+mas", "cnp+adam"])
def test_a_run_agrees_with_the_cpu(name):
    on_gpu = finished(new_run(name, device="cuda"))
    on_cpu = finished(new_run(name, device="cpu"))
    assert on_gpu.score == pytest.approx(on_cpu.score, rel=1e-2)


@pytest.mark.parametrize("what_how", [*HAND_DERIVED_WHAT_HOWS, MultiHead((None, None), 1)], ids=repr)
@pytest.mark.parametrize("name", ["sine", "wide relu", "cnn"])
def test_a_replayed_graph_matches_the_reference_on_new_inputs(name, what_how):
    torch.manual_seed(0)
    architecture, shape, loss = NETWORKS[name]
    network = random_network(architecture)
    _, reference, meta = fast_and_reference(network, loss, what_how)
    fast, _, _ = fast_and_reference(copy.deepcopy(network).cuda(), loss, what_how)
    actual = []
    expected = []
    for size in (5, 5, 5, 4, 5):  # eager, captured, replayed, eager for a new shape, replayed
        samples = samples_around(meta, 3)
        data = [random_batch(size, shape, loss, output_size(architecture)) for _ in range(2)]
        for results, model, device in [(actual, fast, "cuda"), (expected, reference, "cpu")]:
            context, batch = (Batch(x.to(device), y.to(device)) for x, y in data)
            results.append(model.gradients(samples.to(device), context, batch))
            results.append(model.frozen_predictor(samples[0].to(device), context)(batch.x))
    assert fast._cuda_graphs._graphs
    torch.testing.assert_close(actual, expected, check_device=False, **FLOAT64_TOLERANCE)


def test_chunks_of_two_sizes_each_get_a_graph(monkeypatch):
    monkeypatch.setattr("tacl.fast.hand_derived.plain.FastPlain.chunk", lambda *_: 2)
    run = new_run("bgd", device="cuda", samples=3)
    run.advance()
    graphs = run.learner.meta_model._cuda_graphs._graphs.values()
    assert sorted(len(graph.output) for graph in graphs) == [1, 2]


@pytest.mark.parametrize("name", ["metabgd", "cavia+bgd"])
def test_a_step_never_synchronizes_with_the_host(name):
    run = new_run(name, device="cuda")
    batch = next(batches(run.problem, 0, 0))
    for _ in range(3):  # capturing a graph does synchronize
        run.learner.learn(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        run.learner.learn(batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert run.learner.is_finite()


def test_a_run_resumes_from_a_checkpoint_bit_for_bit():
    interrupted, resumed, uninterrupted = (new_run("metacog", device="cuda") for _ in range(3))
    for _ in range(8):
        interrupted.advance(0)
    resumed.restore(interrupted.checkpoint())
    assert finished(resumed) == finished(uninterrupted)


def test_a_learner_can_be_copied_and_saved_after_capturing_graphs(tmp_path):
    network = networks.build(networks.mlp(3, [6], 2), "glorot", torch.Generator().manual_seed(0)).cuda()
    learner = Learner(network, loss="mse")
    x = torch.linspace(-1, 1, 24).view(8, 3)
    for _ in range(4):
        learner.observe(x, x[:, :2])
        with torch.inference_mode():
            learner.predict(x)
    learner.save(tmp_path / "saved")
    for other in (copy.deepcopy(learner), Learner.load(tmp_path / "saved")):
        torch.testing.assert_close(other.predict(x), learner.predict(x), check_device=False, rtol=1e-4, atol=1e-5)


class Recurrent(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.rnn, self.head = kind(3, 8, batch_first=True), torch.nn.Linear(8, 2)

    def forward(self, x):
        return self.head(self.rnn(x)[0][:, -1])


@pytest.mark.filterwarnings("ignore:The step")
@pytest.mark.parametrize("method", ["adam", "mas", "maml+sgd", "metacog+sgd", "metaella+sgd"])
@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU, torch.nn.RNN])
def test_a_recurrent_network_learns_as_on_the_cpu(kind, method):
    torch.manual_seed(0)
    network, x, y = Recurrent(kind).double(), torch.randn(6, 4, 3), torch.randint(2, (6,))
    predictions = []
    for device in ("cpu", "cuda"):
        learner = Learner(network.to(device), method, loss="cross_entropy")
        for _ in range(3):
            learner.observe(x, y)
        predictions.append(learner.predict(x).cpu())
    torch.testing.assert_close(*predictions)


@pytest.mark.parametrize("name", ["metaella", "er", "cavia+bgd", "leo+bgd", "cnp+bgd"])
def test_the_gpu_may_be_the_default_device(name):
    with torch.device("cuda"):
        result = finished(new_run(name, device="cuda"))
    assert result == finished(new_run(name, device="cuda"))


@pytest.mark.parametrize("method", ["adam", "metabgd", "metacog", "cavia+adam"])
def test_a_convolutional_network_repeats_bit_for_bit(method):
    prepare_process(torch.get_num_threads(), "float32")
    network = networks.build(networks.cnn((1, 28, 28), [40, 40], 5, [30], 20), "glorot", torch.Generator()).cuda()
    x, y = torch.randn(128, 1, 28, 28), torch.randint(20, (128,))
    predictions = []
    for _ in range(2):
        learner = Learner(network, method, loss="cross_entropy")
        for _ in range(5):
            learner.observe(x, y)
        predictions.append(learner.predict(x))
    assert torch.equal(*predictions)
