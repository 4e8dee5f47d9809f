import gzip
import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

from tacl import InputError, contracts
from tacl.benchmarks import LabelPermutedMNIST, Omniglot, Sine
from tacl.data import mnist, omniglot
from tacl.data.download import download
from tacl.data.folders import default_data_dir
from tests.helpers import finished, new_run

CONTENT = b"the real thing" * 100


def rows(tensors):
    return {row.tobytes() for x in tensors for row in x.numpy()}


@pytest.fixture(params=["sine", "mnist", "omniglot"])
def benchmark(request):
    if request.param != "sine":
        request.getfixturevalue(f"{request.param}_dir")
    return {"sine": Sine(tasks=2), "mnist": LabelPermutedMNIST(tasks=1), "omniglot": Omniglot(tasks=46)}[request.param]


def test_no_test_example_is_reachable_from_any_search_seed(benchmark):
    data = benchmark.load(default_data_dir()) if hasattr(benchmark, "load") else None
    search = benchmark.build(0, "validation", data and data.validation)
    test = benchmark.build(1000, "test", data and data.test)
    seen, tested = (
        rows(p.x for t in search.tasks for p in (t.train, t.held_out)),
        rows(t.held_out.x for t in test.tasks),
    )
    if data:  # even through the arrays that a search run is handed
        arrays = [
            torch.from_numpy(a.astype("float32")).div(255).view(-1, 784) for a in data.validation.values() if a.ndim > 1
        ]
        assert seen <= rows(arrays)
        seen = rows(arrays)
    assert len(seen & tested) <= 1  # Omniglot itself holds one drawing twice, and two sine inputs can meet by chance
    contracts.check_benchmark(benchmark)


def test_sine_is_as_in_the_appendix():
    problem = Sine().build(0, "test", {})
    assert (len(problem.tasks), problem.iterations, problem.batch_size) == (10, 1000, 128)
    assert {(len(task.train.y), len(task.held_out.y)) for task in problem.tasks} == {(5000, 100)}
    assert all(1 <= task.train.y.max() <= 5 for task in problem.tasks)
    assert sum(p.numel() for p in problem.network.parameters()) == 2701


def test_omniglot_is_as_in_the_appendix(omniglot_dir):
    problem = Omniglot().build(0, "test", Omniglot().load(omniglot_dir).test)
    assert {(task.train.x.shape, len(task.held_out.y)) for task in problem.tasks} == {((300, 1, 28, 28), 100)}
    assert torch.cat([task.held_out.y for task in problem.tasks]).unique().tolist() == list(range(200))
    assert 0.03 < problem.tasks[0].train.x.mean() < 0.15  # ink is 1


def test_mnist_tasks_conflict_and_are_learned(mnist_dir):
    run = new_run("adam", {"name": "mnist", "tasks": 2, "iterations": 150, "hidden": [32]}, data_dir=mnist_dir, lr=0.01)
    first, second = run.problem.tasks
    assert first.train.x is second.train.x
    assert (first.train.y != second.train.y).float().mean() > 0.5
    result = finished(run)
    assert min(result.task_scores("learned")) > 0.85
    assert result.task_scores("end", adapted=False)[0] < 0.5


def test_unpacked_copies_read_like_packed_ones(tmp_path, mnist_dir, omniglot_dir, monkeypatch):
    monkeypatch.setattr(omniglot, "cache_dir", lambda: tmp_path / "cache")
    name = "t10k-labels-idx1-ubyte"
    packed = mnist._find(name, mnist_dir).read_bytes()
    (tmp_path / name).write_bytes(gzip.decompress(packed) if packed[:2] == b"\x1f\x8b" else packed)
    assert mnist._read(name, mnist._find(name, tmp_path))[:3].tolist() == [7, 2, 1]
    source = omniglot._find("images_evaluation", omniglot_dir)
    if source.is_file():
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "images_evaluation")
    assert omniglot._read("images_evaluation", source)[0].shape == (659, 20, 28, 28)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.split("/")[1]
        body = {"html": b"<html>Log in</html>", "other": b"something else"}.get(kind, CONTENT)
        self.send_response(int(kind) if kind.isdigit() else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if kind == "half" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("403", "403"), ("404", "404"), ("html", "web page"), ("half", "closed after"), ("other", "MD5")],
)
def test_a_bad_download_says_what_to_put_where_and_leaves_nothing(tmp_path, server, monkeypatch, kind, cause):
    monkeypatch.setattr("torchvision.datasets.Omniglot.download_url_prefix", f"{server}/{kind}")
    monkeypatch.setattr("torchvision.datasets.MNIST.mirrors", [f"{server}/{kind}/"])
    for read in (omniglot.read_omniglot, mnist.read_mnist):
        with pytest.raises(InputError, match=f"(?s){cause}.*Put .* in {tmp_path}"):
            read(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_falls_back_to_the_next_mirror(tmp_path, server):
    download([f"{server}/404", f"{server}/good"], hashlib.md5(CONTENT).hexdigest(), tmp_path / "file", "")
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_a_damaged_copy_is_named(tmp_path):
    for half in omniglot._HALVES:
        (tmp_path / f"{half}.zip").write_bytes(b"no zip")
    with pytest.raises(InputError, match=r"images_background\.zip.*Replace it"):
        omniglot.read_omniglot(tmp_path)
