import os
import socket
import subprocess
import sys
import threading

import pytest
from huggingface_hub import constants, snapshot_download

from skillkeeper.config.models import DEFAULT_EMBEDDER
from skillkeeper.errors import OutsideError
from skillkeeper.models import onnx_encoder
from skillkeeper.models.embeddings import REVISIONS, Embedder


def test_sentence_transformers_runs_a_folder_and_agrees_with_the_default_embedder():
    weights = ["*.json", "model.safetensors"]
    folder = snapshot_download(DEFAULT_EMBEDDER, revision=REVISIONS[DEFAULT_EMBEDDER], allow_patterns=weights)
    cut_short = " ".join(f"step {number}" for number in range(300))
    texts = ["", "Ünï ÇODE 😀 [SEP]\r\n\tx\0", "日本語のテキスト", "half a pair: \ud83d", cut_short]

    assert Embedder(DEFAULT_EMBEDDER).embed(texts) == pytest.approx(Embedder(folder).embed(texts), abs=1e-5)


def test_the_default_embedder_imports_no_torch_and_keeps_no_usage_reports(tmp_path):
    script = (
        "import sys; from skillkeeper.models.embeddings import Embedder; "
        f"Embedder('{DEFAULT_EMBEDDER}').embed(['A new text.']); print(*sys.modules)"
    )
    (home := tmp_path / "home").mkdir()
    # This process may have switched the reports off, which the child must not inherit.
    env = {
        name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_", "SKILLKEEPER_"))
    }
    env |= {"HOME": str(home), "HF_HOME": constants.HF_HOME}

    imported = set(subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split())

    assert imported & {"onnxruntime", "torch", "transformers"} == {"onnxruntime"}
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("damaged", [(), onnx_encoder.FILES], ids=["no network", "damaged"])
def test_an_embedder_that_cannot_be_loaded_is_an_outside_failure(damaged, repo, tmp_path):
    repo.commit({"README.md": "Skills.\n"})
    cached = tmp_path / f"hub/models--{onnx_encoder.REPOSITORY.replace('/', '--')}/snapshots"
    for name in damaged:
        (file := cached / onnx_encoder.REVISION / name).parent.mkdir(parents=True)
        file.write_text("{")
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "skillkeeper", "-C", repo.path, "bank", "dates in the wrong format"]

    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 3
    assert "downloaded from Hugging Face on first use" in " ".join(done.stderr.split())


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Makes a server on loopback the hub, with an empty cache. Downloads only return their file's name."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_TOKEN", "none")
    monkeypatch.setattr(onnx_encoder, "hf_hub_download", lambda repository, file, **_: file)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setattr(onnx_encoder, "hf_hub_url", lambda *_, **__: address)
        yield server


def test_a_silent_hub_is_given_up_soon_and_once_for_the_run(hub, monkeypatch):
    monkeypatch.setattr(onnx_encoder, "HF_HUB_ETAG_TIMEOUT", 0.02)
    embedder = Embedder(DEFAULT_EMBEDDER)

    with pytest.raises(OutsideError, match="cannot be loaded: timed out"):
        embedder.probe()
    hub.close()
    with pytest.raises(OutsideError, match="cannot be loaded: timed out"):
        embedder.probe()


def test_a_hub_that_drops_a_request_and_then_answers_at_all_is_not_given_up(hub):
    def serve():
        for reply in (b"", b"HTTP/1.0 503 Busy\r\n\r\n"):
            with hub.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(reply)

    threading.Thread(target=serve, daemon=True).start()

    assert onnx_encoder.download() == list(onnx_encoder.FILES)
