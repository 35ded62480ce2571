"""Whatever has happened to an entry, it is the value that was put there or a miss."""

import os
import random
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from skillkeeper.cache import Cache, cache_folder
from skillkeeper.cache.use import release
from skillkeeper.git.mirrors import fetched_mirror
from skillkeeper.models.vectors import VectorStore

KEY = "a" * 32
DAY = 86_400


def garble(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2 :] = bytes(byte ^ 1 for byte in content[len(content) // 2 :])
    file.write_bytes(content)


DAMAGES = {
    "cut": lambda file: os.truncate(file, file.stat().st_size // 2),
    "emptied": lambda file: os.truncate(file, 0),
    "garbled": garble,
    "folder": lambda file: (file.unlink(), (file / "inner").mkdir(parents=True)),
    "loop": lambda file: (file.unlink(), file.symlink_to(file.name)),
}
any_damage = pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)


@pytest.mark.parametrize("damage", [*DAMAGES.values(), lambda file: (file.unlink(), os.mkfifo(file))])
def test_a_damaged_entry_is_a_miss_and_can_be_written_again(damage):
    Cache("replies").put(KEY, b'{"score": 1}')
    damage(cache_folder() / "replies" / KEY)
    assert Cache("replies").get(KEY) is None
    Cache("replies").put(KEY, b"new")
    assert (cache_folder() / "replies" / KEY).read_bytes().endswith(b"\nnew")


def test_no_changed_byte_goes_unnoticed():
    Cache("rollouts").put(KEY, b'{"score": 1}')
    whole = (file := cache_folder() / "rollouts" / KEY).read_bytes()
    for at in range(len(whole)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert Cache("rollouts").get(KEY) is None
    file.with_name("b" * 32).write_bytes(whole)
    assert Cache("rollouts").get("b" * 32) is None


def test_what_cannot_be_written_lasts_for_the_run(tmp_path, capsys):
    (tmp_path / "cache").touch()
    for key in (KEY, "b"):
        Cache("replies").put(key, b"paid")
    assert Cache("replies").get(KEY) == b"paid"
    assert capsys.readouterr().err.count("SKILLKEEPER_CACHE") == 1


@pytest.mark.parametrize(("days", "is_live"), [(8, True), (11, False)])
def test_a_paid_entry_is_as_old_as_its_stamp_or_its_file(days, is_live):
    cache, folder = Cache("rollouts"), cache_folder() / "rollouts"
    cache.put("stamp", b"1", made=datetime.now(UTC) - timedelta(days=days))
    (folder / "stamp").touch()
    cache.put("file", b"1")
    os.utime(folder / "file", (then := time.time() - days * DAY, then))
    assert [bool(cache.get(key)) for key in ("stamp", "file")] == [is_live, is_live]
    assert (folder / "file").stat().st_mtime == pytest.approx(then, abs=1)


def test_only_paid_entries_expire_and_a_wrong_clock_does_not_keep_them():
    for part, years in (("history", -2), ("replies", 2)):
        Cache(part).put(KEY, b"1", made=datetime.now(UTC) + timedelta(days=365 * years))
    assert (Cache("history").get(KEY), Cache("replies").get(KEY)) == (b"1", None)


@any_damage
def test_damaged_vectors_are_a_miss_and_can_be_written_again(damage):
    vectors = {f"text {n}": random.Random(n).randbytes(1536) for n in range(20)}
    VectorStore(KEY).put(vectors)
    damage(cache_folder() / f"embeddings/{KEY}.sqlite")
    assert VectorStore(KEY).get(list(vectors)).items() < vectors.items()
    VectorStore(KEY).put(vectors)
    assert VectorStore(KEY).get(list(vectors)) == vectors


def test_a_changed_vector_in_a_sound_database_is_a_miss():
    VectorStore(KEY).put({"a": b"first", "b": b"second"})
    file = cache_folder() / f"embeddings/{KEY}.sqlite"
    file.write_bytes(file.read_bytes().replace(b"first", b"worst"))
    assert VectorStore(KEY).get(["a", "b"]) == {"b": b"second"}


@any_damage
@pytest.mark.parametrize("pattern", ["HEAD", "objects/??/*"])
def test_a_damaged_mirror_is_fetched_again(repo, damage, pattern):
    repo.commit({"a.md": "Text.\n"})
    for file in list(fetched_mirror(str(repo.path)).root.glob(pattern)):
        file.chmod(0o600)
        damage(file)
    release()
    assert fetched_mirror(str(repo.path)).git("show", "HEAD:a.md") == b"Text.\n"


def test_a_mirror_that_was_copied_is_kept(repo, tmp_path):
    repo.commit({"a.md": "Text.\n"})
    (fetched_mirror(str(repo.path)).root / "witness").touch()
    (tmp_path / "cache").rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "cache", copy_function=shutil.copy)
    release()
    assert (fetched_mirror(str(repo.path)).root / "witness").exists()


def test_a_source_is_fetched_once_the_cache_can_no_longer_be_written(repo, tmp_path):
    repo.commit({"a.md": "Text.\n"})
    fetched_mirror(str(repo.path))
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert fetched_mirror(str(repo.path)).git("show", "HEAD:a.md") == b"Text.\n"
