import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from skillkeeper.cache import cache_folder
from skillkeeper.cli.app import main
from skillkeeper.history import blobs
from skillkeeper.history.reader import HistoryReader
from support.repos import GIT_ENV, Repo, skill_md


def log(folder, *arguments):
    return CliRunner().invoke(main, ["-C", str(folder), "log", *arguments], catch_exceptions=False)


def refusal(folder, *arguments):
    result = log(folder, *arguments)
    assert result.exit_code == 2
    return result.stderr


def rows(folder, *arguments):
    return [json.loads(line) for line in log(folder, "--json", *arguments).stdout.splitlines()]


def object_file(repo, revision):
    name = repo.git("rev-parse", revision)
    return repo.path / ".git/objects" / name[:2] / name[2:]


@pytest.fixture
def filled(repo):
    repo.commit(
        {"old/SKILL.md": skill_md("old"), "写作/SKILL.md": skill_md("writing", "Write.\n", "Writes.")}
    )
    repo.commit({"old/SKILL.md": None, "skills/report/SKILL.md": skill_md("report")})
    repo.commit({"skills/report/scripts/run.py": "run()\n"}, "Add a \x1b[31mscript")
    return repo


def test_json_lines(filled):
    *_, last = found = rows(filled.path)
    assert [(row["skill"], row["path"], row["kind"]) for row in found] == [
        ("report", "old", "created"),
        ("写作", "写作", "created"),
        ("report", "skills/report", "moved"),
        ("report", "skills/report", "substantive"),
    ]
    assert (last["commit"], last["components"]) == (filled.git("rev-parse", "HEAD"), ["scripts"])


def test_the_table_keeps_messages_from_driving_the_terminal(filled):
    result = log(filled.path)
    assert result.stdout.splitlines()[1].split()[2:5] == ["report", "substantive", "scripts"]
    assert result.stdout.splitlines()[1].endswith("Add a \\x1b[31mscript")
    assert "2 created" in result.stderr


@pytest.mark.parametrize(
    ("wanted", "count"), [("report", 3), ("./skills/report/", 3), ("old", 3), ("writing", 1)]
)
def test_any_name_of_a_skill_gives_its_whole_history(filled, wanted, count):
    assert len(rows(filled.path, wanted)) == count


def test_since_and_a_count_keep_the_newest_and_json_keeps_its_order(filled, monkeypatch):
    every = rows(filled.path)
    monkeypatch.setitem(GIT_ENV, "GIT_COMMITTER_DATE", "2090-03-01T00:30:00Z")
    monkeypatch.setitem(GIT_ENV, "GIT_AUTHOR_DATE", "2090-03-01T00:30:00Z")
    latest = filled.commit({"skills/report/scripts/run.py": "stop()\n"})

    assert rows(filled.path, "-n", "3")[:2] == every[-2:]
    assert len(rows(filled.path, "--since", "2 weeks ago", "-n", "99")) == len(every) + 1
    assert [row["commit"] for row in rows(filled.path, "--since", "2090-03-01")] == [latest]
    assert "The newest is from 2090-03-01" in log(filled.path, "--since", "2090-03-01T01:00Z").stderr
    for typo in ("2 weks ago", "2026-13-45", ""):
        assert "is not a date" in refusal(filled.path, "--since", typo)


def test_an_unknown_skill_gets_a_suggestion(filled):
    assert re.search("Did you mean `report`", refusal(filled.path, "reprot"))


def test_a_shallow_clone_never_passes_for_a_short_history(filled, tmp_path):
    filled.git("clone", "-q", "--depth=1", filled.path.as_uri(), str(tmp_path / "clone"))
    assert re.search(r"shallow clone.*git fetch --unshallow", refusal(tmp_path / "clone"))
    Repo(tmp_path / "clone").git("fetch", "-q", "--unshallow")
    assert rows(tmp_path / "clone") == rows(filled.path)


def test_a_bare_clone(filled, tmp_path):
    filled.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    assert rows(tmp_path / "bare") == rows(filled.path)


def test_an_object_format_that_libgit2_cannot_open_is_named(repo, tmp_path):
    repo.git("init", "-q", "--object-format=sha256", str(tmp_path / "new"))
    assert re.search("sha256", refusal(tmp_path / "new"))


def test_a_ref_format_that_libgit2_cannot_open_is_named(filled):
    filled.git("config", "core.repositoryFormatVersion", "1")
    filled.git("config", "extensions.refStorage", "reftable")
    assert re.search(r"(?i)refstorage|reftable", refusal(filled.path))


def test_a_clone_without_blobs_says_so(filled, tmp_path):
    filled.git("config", "uploadpack.allowFilter", "true")
    filled.git("clone", "-q", "--bare", "--filter=blob:none", filled.path.as_uri(), str(tmp_path / "clone"))
    assert "make a full clone, with no --filter" in log(tmp_path / "clone").stderr


def test_attributes_do_not_hide_a_diff(filled):
    filled.commit({".gitattributes": "* binary\n"})
    assert rows(filled.path)[-1]["kind"] == "substantive"


def test_the_table_tells_namesakes_apart_by_path(filled):
    filled.commit({"other/report/SKILL.md": skill_md("report")})
    assert [line.split()[2] for line in log(filled.path).stdout.splitlines()[2:0:-1]] == [
        "skills/report",
        "other/report",
    ]


def test_unreadable_files_are_counted_and_cost_one_update(filled, monkeypatch):
    monkeypatch.setattr(blobs, "MAX_FILE_BYTES", 500)
    filled.commit({"skills/report/big.md": "x" * 501, "skills/report/logo.png": b"\0"})
    filled.commit({"skills/report/lost.md": "Lost.\n"})
    filled.commit({"skills/report/kept.md": "Kept.\n"})
    lost = object_file(filled, "HEAD:skills/report/lost.md")
    aside = lost.rename(lost.with_suffix(".aside"))
    assert [row["kind"] for row in rows(filled.path)[-3:]] == ["other", "other", "substantive"]
    assert "1 too large, 1 binary, 1 missing" in log(filled.path).stderr
    aside.rename(lost)
    assert rows(filled.path)[-2]["kind"] == "substantive"


@pytest.mark.parametrize("revision", ["HEAD~1", "HEAD~1^{tree}"])
def test_a_missing_commit_or_tree_is_named_as_the_cause(filled, revision):
    object_file(filled, revision).unlink()
    assert re.search("incomplete", refusal(filled.path))


def test_a_repeated_reading_comes_from_the_cache_until_head_moves(filled, history, monkeypatch):
    first = history()
    with monkeypatch.context() as patch:
        patch.delattr(HistoryReader, "read")
        assert history() == first
    (entry,) = (cache_folder() / "history").iterdir()
    entry.write_text("[1, 2")
    assert history() == first
    filled.commit({"skills/report/notes.md": "New.\n"})
    assert len(history().updates) == len(first.updates) + 1


def test_log_imports_nothing_heavy(filled):
    script = (
        "import sys; from skillkeeper.cli.app import main; main(standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, "-C", filled.path, "log"], text=True)
    assert "substantive" in printed
    assert not {"skillkeeper.records", "litellm", "torch", "unidiff", "numpy"} & set(printed.split())
