import os
import subprocess
import sys

import pytest
from huggingface_hub import snapshot_download

from skillkeeper.config.models import DEFAULT_EMBEDDER
from skillkeeper.models.embeddings import REVISIONS, Embedder


def test_sentence_transformers_runs_a_folder_and_agrees_with_the_default_embedder():
    weights = ["*.json", "model.safetensors"]
    folder = snapshot_download(DEFAULT_EMBEDDER, revision=REVISIONS[DEFAULT_EMBEDDER], allow_patterns=weights)
    cut_short = " ".join(f"step {number}" for number in range(300))
    texts = ["", "Ünï ÇODE 😀 [SEP]\r\n\tx\0", "日本語のテキスト", "half a pair: \ud83d", cut_short]

    assert Embedder(DEFAULT_EMBEDDER).embed(texts) == pytest.approx(Embedder(folder).embed(texts), abs=1e-5)


def test_a_first_use_without_a_network_is_an_outside_failure(repo, tmp_path):
    repo.commit({"README.md": "Skills.\n"})
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "skillkeeper", "-C", repo.path, "bank", "dates in the wrong format"]

    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 3
    assert "downloaded from Hugging Face on first use" in " ".join(done.stderr.split())
