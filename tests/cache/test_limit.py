import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from skillkeeper.cache import Cache, cache_folder, limit
from skillkeeper.cache.seals import SEAL, seal
from skillkeeper.cache.use import release
from skillkeeper.commands.eval.transcripts import save_text
from support.repos import skill_md

SIZE = 100_000
A, B, C = (letter * 32 for letter in "abc")


def age(path, days):
    os.utime(path, (then := time.time() - days * 86_400, then))


def entry(part, key, days=0):
    Cache(part).put(key, bytes(SIZE))
    age(path := cache_folder() / part / key, days)
    return path


def file(name):
    (path := cache_folder() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(SIZE))
    age(path, 100)
    return path


def sealed(name, days):
    seal(folder := file(f"{name}/content").parent)
    age(folder / SEAL, days)
    return folder


def test_what_was_used_longest_ago_goes_first_and_what_was_paid_for_last():
    read = entry("audits", A, 9)
    Cache("audits").get(A)
    order = [
        sealed(f"sources/{A}", 5),
        entry("clawhub", A, 4),
        sealed(f"environments/installed/{A}", 3),
        read,
        entry("replies", A, 8),
        entry("rollouts", f"{A}-take", 7),
    ]
    for gone in range(len(order) + 1):
        limit.trim((len(order) - gone + 0.5) * SIZE)
        assert [path for path in order if path.exists()] == order[gone:]


def test_what_has_expired_or_was_abandoned_goes_whatever_the_limit():
    paths = [entry("replies", A, 11), file("rollouts/.skillkeeper-partial-x"), entry("replies", B, 9)]
    paths += [Path(save_text(text)) for text in ("Old.", "New.")]
    age(paths[-2], 11)
    limit.trim(1e12)
    assert [path.exists() for path in paths] == [False, False, True, False, True]
    limit.trim(1)
    assert not paths[-1].exists()


def test_nothing_goes_that_is_not_ours_or_cannot_be_rebuilt():
    names = [f"imported/{A}/episodes/{B}.jsonl", "notes.txt", "replies/notes.txt", f"history/{B}"]
    names += [f"sources/{A}/main.c", "downloads/uv/mine", "downloads/films/archive", "reports/2024.html"]
    names += [f"transcripts/{A[:16]}.txt"]
    names += [f"replies/{C}/inner", "environments/installed/mine/a", f"embeddings/{A}.sqlite"]
    kept, ours = [file(name) for name in names], entry("history", A)
    limit.trim(1)
    assert ([path for path in kept if not path.exists()], ours.exists()) == ([], False)


def test_a_folder_stays_for_as_long_as_another_run_uses_it():
    used, unused = sealed(f"sources/{A}", 9), sealed(f"sources/{B}", 1)
    script = (
        "import pathlib, sys, skillkeeper.cache.use as u; u.hold(pathlib.Path(sys.argv[1])); print(); input()"
    )
    command = [sys.executable, "-uc", script, used]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        limit.trim(1)
        assert (used.exists(), unused.exists()) == (True, False)
        other.kill()
    limit.trim(1)
    assert not used.exists()


def test_only_a_command_that_adds_to_the_cache_trims_it(repo, cli, monkeypatch):
    repo.commit({"skills/a/SKILL.md": skill_md("a")})
    monkeypatch.setenv("SKILLKEEPER_CACHE_MB", "0.05")
    old = entry("clawhub", A, 1)
    assert (cli("log").status, old.exists()) == (0, False)
    entry("clawhub", A, 1)
    release()
    assert (cli("log").status, cli("check").status, old.exists()) == (0, 0, True)


@pytest.mark.parametrize("given", ["5GB", "0", "-1", "nan"])
def test_a_bad_limit_is_named(repo, cli, monkeypatch, given):
    monkeypatch.setenv("SKILLKEEPER_CACHE_MB", given)
    result = cli("log")
    assert (result.status, "SKILLKEEPER_CACHE_MB" in result.err) == (2, True)
