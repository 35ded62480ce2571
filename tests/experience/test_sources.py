import stat
import zipfile

import pytest

from skillkeeper.errors import OutsideError
from skillkeeper.experience.sources.archives import ArchiveError, unpacked
from skillkeeper.experience.sources.opening import open_source
from skillkeeper.git.repository import Repository
from support.clawhub import ClawHub, zipped
from support.repos import Repo, skill_md
from support.world import add_history, asked


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """What `team/skills` on GitHub resolves to."""
    monkeypatch.setenv("GITHUB_SERVER_URL", (tmp_path / "github").as_uri())
    other = Repo(tmp_path / "github/team/skills")
    add_history(other)
    add_history(other, "areas", ["Give areas in hectares."])
    return other


@pytest.fixture
def clawhub(monkeypatch):
    hub = ClawHub()
    monkeypatch.setenv("CLAWHUB_URL", hub.site)
    yield hub
    hub.close()


def skills_in(bank):
    return {update.origin.skill for update in bank.updates().values()}


def version(*lines):
    return {"SKILL.md": skill_md("units", "\n".join(["Measure.", *lines, ""]))}


@pytest.mark.parametrize(
    ("source", "skills"),
    [
        ("team/skills", {"lengths", "areas"}),
        ("team/skills/skills/areas", {"areas"}),
        ("{url}", {"lengths", "areas"}),
        ("{url}/tree/main/skills/areas/", {"areas"}),
        ("{url}/blob/main/skills/areas/SKILL.md", {"areas"}),
    ],
)
def test_the_ways_to_name_a_repository(cli, bank, elsewhere, source, skills):
    assert cli("mine", source.format(url=elsewhere.path.as_uri())).status == 0
    assert skills_in(bank) == skills


def test_an_address_is_read_at_the_branch_that_it_names(elsewhere, repo):
    elsewhere.git("checkout", "-qb", "next/units")
    tip = elsewhere.commit({"skills/areas/notes.md": "An acre is not a hectare.\n"})
    elsewhere.git("checkout", "-q", "main")

    def commits(page):
        source = open_source(f"{elsewhere.path.as_uri()}{page}", repo.path, Repository(repo.path))
        return {update.commit for update in source.updates}

    assert tip in commits("/tree/next/units/skills/areas") & commits("/tree/next/units") - commits("")
    with pytest.raises(OutsideError, match="gone"):
        commits("/tree/gone/skills/areas")


def test_a_source_is_kept_and_updated(cli, bank, elsewhere, tmp_path):
    cli("mine", "team/skills")
    elsewhere.commit({"skills/areas/notes.md": "An acre is not a hectare.\n"})

    assert cli("mine", "team/skills", "--json").json["updates"] == 1
    assert len(list((tmp_path / "cache/sources").iterdir())) == 1


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("team/missing", 3, "git fetch failed"),
        ("team/skills/docs", 2, "No skill"),
        ("./nowhere", 2, "not a source"),
        ("ext::sh", 2, "not a source"),
    ],
)
def test_a_bad_source_is_named_before_any_spend(cli, bank, elsewhere, server, source, status, message):
    result = cli("mine", "team/skills", source)
    assert (result.status, server.requests) == (status, [])
    assert message in result.err


def test_a_shallow_source_does_not_pass_for_a_short_history(cli, bank, elsewhere, tmp_path):
    elsewhere.git("clone", "-q", "--depth=2", elsewhere.path.as_uri(), str(tmp_path / "shallow"))
    assert "shallow clone" in cli("mine", (tmp_path / "shallow").as_uri()).err


def test_of_a_large_source_only_the_nearest_skills_are_distilled(repo, cli, bank, elsewhere):
    for name in ("sonnets", "recipes"):
        add_history(elsewhere, name, [f"Keep {name} short."])
    repo.write({"skills/poems/SKILL.md": skill_md("poems", description="Writes verse that rhymes.")})
    cli("mine", "team/skills", "--skills", "1")

    assert skills_in(bank) == {"sonnets"}


def test_clawhub_versions_become_a_history_and_are_downloaded_once(cli, bank, clawhub, server):
    clawhub.versions = {
        "1.0.0": version(),
        "1.1.0": version("Use metres."),
        "1.2.0": version("Use metres.", "Round."),
    }
    clawhub.rate_limited = 2
    cli("mine", "clawhub:units")
    clawhub.versions["2.0.0"] = version("Use metres.", "Round.", "Show the unit.")

    assert cli("mine", "clawhub:units", "--json").json["updates"] == 1
    assert clawhub.downloads == list(clawhub.versions)
    origins = {(update.origin.label, update.origin.link()) for update in bank.updates().values()}
    assert origins == {(f"units {each}", f"{clawhub.site}/units") for each in ("1.1.0", "1.2.0", "2.0.0")}
    assert "Notes on 1.1.0." in asked(server, "events")[0]
    assert "_meta.json" not in asked(server, "events")[0]


@pytest.mark.parametrize("bad", [410, 423, b"not a zip", {"../../outside": "x"}], ids=str)
def test_a_bad_version_costs_only_itself(cli, bank, clawhub, bad):
    clawhub.versions = {"1": version(), "2": bad, "3": version("Use metres.")}
    result = cli("mine", "clawhub:units", "--json")

    assert result.json["updates"] == 1
    assert "Skipped units 2" in result.err


def test_an_unknown_or_ambiguous_slug_says_what_to_do(cli, bank, clawhub):
    assert "it was not found" in cli("mine", "clawhub:other").err
    clawhub.versions, clawhub.owner = {"1": version(), "2": version("Use metres.")}, "team"
    assert "Write clawhub:OWNER/units" in cli("mine", "clawhub:units").err
    assert cli("mine", "clawhub:team/units", "--json").json["updates"] == 1


def test_a_skill_that_lives_on_github_is_mined_there(cli, bank, clawhub, elsewhere):
    clawhub.handoff = {
        "repo": "team/skills",
        "path": "skills/areas",
        "commit": elsewhere.git("rev-parse", "HEAD"),
    }
    cli("mine", "clawhub:units")
    assert skills_in(bank) == {"areas"}


@pytest.mark.parametrize(
    "files",
    [
        lambda: {"/etc/x": ""},
        lambda: {"a/../../x": ""},
        lambda: {".git/config": ""},
        lambda: {"a": "", "a/b": ""},
        lambda: {str(number): "" for number in range(5001)},
        lambda: {"zeros": bytes(101 << 20)},
    ],
)
def test_archives_past_the_limits_are_refused(files):
    with pytest.raises(ArchiveError):
        unpacked(zipped(files()))


def test_links_in_an_archive_are_left_out():
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    assert unpacked(zipped({link: "/etc/hosts", "file": "text"})) == {"file": b"text"}
