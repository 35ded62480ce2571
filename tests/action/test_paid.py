"""Replies and rollouts on their way from one runner to the next."""

import runpy
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from skillkeeper.cache import Cache, cache_folder

main = runpy.run_path(Path(__file__).parents[2] / "action/paid.py")["main"]
KEY, ANSWER = "a" * 32 + "-take", b"The held-out answer is 4242 kg."
MADE = datetime.now(UTC).replace(microsecond=0) - timedelta(days=7)


@pytest.fixture
def carry(tmp_path, monkeypatch):
    def set_env(env):
        for name, value in env.items():
            monkeypatch.setenv(name, value)

    def carry(first, second, change=bytes):
        """Returns the rollouts that the second runner gets."""
        usual = {"SCOPE": "base", "GITHUB_REPOSITORY": "acme/skills", "OPENAI_API_KEY": "k" * 40}
        set_env(usual | {"GITHUB_OUTPUT": str(tmp_path / "outputs")} | first)
        Cache("rollouts").put(KEY, ANSWER, MADE)
        main("pack", file := tmp_path / "paid")
        if file.exists():
            assert KEY.encode() not in file.read_bytes()
            file.write_bytes(change(file.read_bytes()))
        shutil.rmtree(cache_folder())
        set_env(second)
        main("unpack", file)
        return list(Cache("rollouts").entries())

    return carry


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({}, {"SCOPE": "pull-7"}),
        ({"SCOPE": "pull-7"}, {}),
        ({"CACHE_SECRET": "s" * 20}, {"OPENAI_API_KEY": "n" * 40}),
    ],
)
def test_an_entry_arrives_with_its_age(carry, first, second):
    assert carry(first, second) == [(KEY, ANSWER, MADE)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"OPENAI_API_KEY": ""}),
        ({}, {"OPENAI_API_KEY": "n" * 40}),
        ({}, {"GITHUB_REPOSITORY": "acme/other"}),
        ({"SCOPE": "pull-7"}, {"SCOPE": "base"}),
    ],
)
def test_it_takes_the_secret_and_nothing_passes_from_a_pull_request_to_the_base(carry, first, second):
    assert carry(first, second) == []


@pytest.mark.parametrize("length", [0, 20, -1])
def test_a_file_that_was_cut_short_is_left_out(carry, length):
    assert carry({}, {}, lambda content: content[:length]) == []


def test_nothing_is_saved_under_a_placeholder_for_a_key(carry, tmp_path, capsys):
    assert carry({"OPENAI_API_KEY": "none"}, {}) == []
    assert ("cache-secret" in capsys.readouterr().out, (tmp_path / "outputs").exists()) == (True, False)
