"""Tests of downloading the public datasets, against a mirror on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tacl import InputError
from tacl.benchmarks.datasets import mnist_files, omniglot_files
from tacl.benchmarks.datasets.download import download

CONTENT = b"the real thing" * 100


class Mirror(BaseHTTPRequestHandler):
    """A mirror that fails as the first part of the path says: with a status code, "html", "other" or "half"."""

    def do_GET(self):
        kind = self.path.split("/")[1]
        body = {"html": b"<html>Log in</html>", "other": b"something else"}.get(kind, CONTENT)
        self.send_response(int(kind) if kind.isdigit() else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if kind == "half" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """The URL of a running `Mirror`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.mark.parametrize(
    ("kind", "cause"), [("403", "403"), ("404", "404"), ("html", "web page"), ("half", "incomplete"), ("other", "MD5")]
)
def test_a_failed_download_says_which_files_to_provide_and_leaves_no_file(tmp_path, server, monkeypatch, kind, cause):
    monkeypatch.setattr("torchvision.datasets.Omniglot.download_url_prefix", f"{server}/{kind}")
    monkeypatch.setattr("torchvision.datasets.MNIST.mirrors", [f"{server}/{kind}/"])
    for read in (omniglot_files.read_omniglot, mnist_files.read_mnist):
        with pytest.raises(InputError, match=f"(?s){cause}.*Put .* in {tmp_path}"):
            read(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_falls_back_to_the_next_mirror(tmp_path, server):
    download([f"{server}/404", f"{server}/good"], hashlib.md5(CONTENT).hexdigest(), tmp_path / "file", "")
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_the_error_for_a_damaged_copy_names_the_file(tmp_path):
    for half in omniglot_files._HALVES:
        (tmp_path / f"{half}.zip").write_bytes(b"no zip")
    with pytest.raises(InputError, match=r"images_background\.zip.*Replace it"):
        omniglot_files.read_omniglot(tmp_path)
