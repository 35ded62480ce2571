import codecs
import shutil
from datetime import UTC, datetime

import pytest

from skillkeeper.errors import SkillError
from skillkeeper.git.commits import commit_files
from skillkeeper.git.filters import cleaned, lfs_objects
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.evals.loading import require_checked_out
from support.repos import skill_md

NOTES = "a/references/notes.md"
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
# They write the pointers that git-lfs does.
LFS = {
    "filter.lfs.clean": "d=$(git rev-parse --git-dir); cat >$d/new; o=$(sha256sum <$d/new | cut -c-64); "
    "mv $d/new $d/$o; printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%%s\\nsize %%s\\n' "
    "$o $(wc -c <$d/$o)",
    "filter.lfs.smudge": "cat $(git rev-parse --git-dir)/$(sed -n s/oid.sha256://p)",
}
CONVERSIONS = {
    "lfs": ("filter=lfs -text", LFS, b"one\ntwo\n"),
    "another filter": ("filter=r", {"filter.r.clean": ROT13, "filter.r.smudge": ROT13}, b"one\ntwo\n"),
    "eol": ("text eol=crlf", {}, b"one\r\ntwo\r\n"),
    "encoding": ("working-tree-encoding=ISO-8859-1", {}, b"one\ncaf\xe9\n"),
    "ident": ("ident", {}, b"one\n$Id$\n"),
    "autocrlf": ("diff", {"core.autocrlf": "true"}, b"one\ntwo\n"),
    "a filter that drops lines": ("filter=d", {"filter.d.clean": "sed /two/d"}, b"one\ntwo\n"),
}


def arrange(repo, attributes, settings, content):
    for name, value in settings.items():
        repo.git("config", name, value)
    rules = f"notes.md {attributes}\n"
    return repo.commit({"a/SKILL.md": skill_md("a"), NOTES: content, "a/.gitattributes": rules})


def skill_in(repo, commit=None, **options):
    repository = Repository(repo.path)
    [folder] = discover(
        CommitSnapshot(repository, commit, **options) if commit else WorkingSnapshot(repository)
    )
    return folder.load()


def check_out_again(repo):
    (repo.path / NOTES).unlink()
    repo.git("checkout", "-q", NOTES)


def edited(repo, head):
    repository, content = Repository(repo.path), skill_in(repo, head).files["references/notes.md"]
    blobs = cleaned(repository, head, {NOTES: content.replace(b"one", b"uno")})
    return commit_files(repository, [head], blobs, "Edit", datetime.now(UTC))


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_a_file_is_run_as_git_checks_it_out_and_committed_as_git_would(repo, kind):
    head = arrange(repo, *CONVERSIONS[kind])
    assert skill_in(repo).digest == skill_in(repo, head).digest
    check_out_again(repo)
    on_disk = (repo.path / NOTES).read_bytes()
    wanted = on_disk.replace(b"\r\n", b"\n") if kind == "autocrlf" else on_disk
    assert (
        skill_in(repo).files["references/notes.md"]
        == skill_in(repo, head).files["references/notes.md"]
        == wanted
    )

    ours, theirs = edited(repo, head), repo.commit({NOTES: on_disk.replace(b"one", b"uno")})

    assert repo.git("diff", "--name-only", ours, theirs) == ""
    assert len(lfs_objects(Repository(repo.path), [ours])) == (kind == "lfs")


@pytest.mark.parametrize("attributes", ["text", "text=auto", "text=auto eol=crlf", "text=auto ident"])
def test_line_ends_that_were_committed_stay(repo, attributes):
    arrange(repo, "-text", {}, b"one\r\ntwo\r\n")
    repo.write({"a/.gitattributes": f"notes.md {attributes}\n"})
    repo.git("commit", "-qm", "Rules", "a/.gitattributes")
    commit = edited(repo, repo.git("rev-parse", "HEAD"))
    assert Repository(repo.path).git("show", f"{commit}:{NOTES}") == b"uno\r\ntwo\r\n"


def test_an_old_commit_is_read_by_its_own_rules(repo):
    old = arrange(repo, *CONVERSIONS["lfs"])
    repo.commit({"a/.gitattributes": None, NOTES: "three\n"})
    assert skill_in(repo, old).files["references/notes.md"] == b"one\ntwo\n"


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("lfs", ("--remove-section", "filter.lfs"), "git lfs pull"),
        ("another filter", ("--remove-section", "filter.r"), "not set up"),
        ("another filter", ("filter.r.smudge", "false"), "Repair the filter `r`"),
    ],
)
def test_a_file_that_is_here_only_as_it_is_stored_is_refused(repo, kind, change, message):
    head = arrange(repo, *CONVERSIONS[kind])
    repo.git("config", *change)
    check_out_again(repo)
    for commit in (head,) if "false" in change else (None, head):  # git takes what it left for an edit
        with pytest.raises(SkillError, match=message):
            skill_in(repo, commit)


def test_modes_and_links_that_the_file_system_lacks_and_a_sparse_skill_change_nothing(repo):
    repo.write({"a/SKILL.md": skill_md("a"), NOTES: "one\n", "a/assets/far.txt": "far"})
    (repo.path / "a/link.md").symlink_to("references/notes.md")
    head = repo.commit()
    for name in ("core.fileMode", "core.symlinks"):
        repo.git("config", name, "false")
    (repo.path / "a/link.md").unlink()
    repo.git("checkout", "-q", "a")
    repo.git("sparse-checkout", "set", "a/references")
    (repo.path / NOTES).chmod(0o755)
    assert skill_in(repo) == skill_in(repo, head)


def test_check_and_log_run_no_filter_and_need_no_lfs(repo, cli):
    cases = '[{"prompt": "Go.", "files": ["notes.md"], "assertions": ["Goes"]}]'
    repo.write({"a/evals/evals.json": cases, "a/evals/notes.md": "input"})
    arrange(repo, *CONVERSIONS["lfs"])
    for way in ("clean", "smudge"):
        repo.git("config", f"filter.lfs.{way}", "touch .git/ran; cat")
    shutil.rmtree(repo.path / "a")
    repo.git("checkout", "-q", "a")
    (repo.path / ".git/ran").unlink()

    checked, logged = cli("check", "--json"), cli("log")

    assert not (repo.path / ".git/ran").exists()
    with pytest.raises(SkillError, match="is a Git LFS pointer"):
        require_checked_out(*discover(WorkingSnapshot(Repository(repo.path))))
    assert (checked.status, logged.status, checked.skill["cases"]) == (0, 0, 1)
    assert "git lfs pull" in checked.out


@pytest.mark.parametrize("driver", ["r", "git-crypt"])
def test_evolve_commits_cleaned_and_refuses_what_is_encrypted(repo, cli, driver):
    for way in ("clean", "smudge"):
        repo.git("config", f"filter.{driver}.{way}", ROT13)
    broken = skill_md("a", description="Use when: asked")
    repo.commit({".gitattributes": f"SKILL.md filter={driver}\n", "a/SKILL.md": broken})

    skill = cli("evolve", "--keyless", "--json").skill

    if driver == "git-crypt":
        assert "in the clear" in skill["reason"]
    else:
        mended = skill_md("a", description='"Use when: asked"').strip()
        assert codecs.decode(repo.git("show", f"{skill['branch']}:a/SKILL.md"), "rot13") == mended
