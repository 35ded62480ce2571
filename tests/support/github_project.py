"""A project with one skill on the emulated GitHub, and results for it that took no model to make."""

import uuid
from contextlib import contextmanager

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.records import digest
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.state.measurement import Measurement
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.rounds import Round, Setup
from support.gitea import HOOKLESS, OWNER, running_gitea
from support.github import API, Proxy
from support.github_dialect import APP_ACCOUNT, Dialect
from support.github_drafts import Drafts
from support.github_git_data import GitData
from support.hosted import Hosted
from support.repos import Repo
from support.world import ANCHOR, parcel_files

GAIN = Measurement(
    verdict="better",
    finding="gain",
    reason="It fixes 8 cases.",
    cases=12,
    rollouts=32,
    level=0.05,
    p_value=0.01,
    before=0.33,
    after=1.0,
    interval=(0.3, 0.9),
)


@contextmanager
def quick_gitea(program):
    with running_gitea(program) as gitea:
        gitea.add_user(APP_ACCOUNT)
        yield gitea


class Project(Hosted):
    def __init__(self, gitea, folder, config=""):
        self.gitea, self.folder, self.repo = gitea, folder, Repo(folder / "own")
        self.name = f"{uuid.uuid4().hex}{HOOKLESS}"
        self.drafts = Drafts()
        self.slug = f"{OWNER}/{self.name}"
        self.url = f"{gitea.url}/{self.slug}.git"
        self.url_with_login = self.url.replace("://", f"://{OWNER}:{gitea.token}@")
        # Without its hooks, Gitea would go on calling a new repository empty.
        gitea.api("POST", "/user/repos", name=self.name, default_branch="main", auto_init=True)
        self.api("PUT", f"/collaborators/{APP_ACCOUNT}", permission="write")
        self.repo.commit({**parcel_files(training=0, held_out=1), "skillkeeper.toml": config})
        self.base = self.repo.commit({"README.md": "Skills.\n"})
        self.repo.git("remote", "add", "origin", self.url)
        self.push("+main")
        repository = Repository(self.repo.path)
        [listed] = discover(CommitSnapshot(repository, self.base))
        self.skill, self.skill_id = listed.load(), read_history(repository).ids[listed.path]
        self.branch = f"skillkeeper/skill/{self.skill_id}"

    def new_folder(self):
        return self.folder / uuid.uuid4().hex

    def proxy(self, **options):
        dialect = Dialect(
            self.gitea.url,
            GitData(self.slug, self.url_with_login, self.new_folder()),
            drafts=self.drafts,
            **options,
        )
        proxy = Proxy(dialect)
        dialect.site = proxy.site
        return proxy

    def runner(self, proxy, *options):
        """A fresh clone and an environment, as a job has."""
        clone = self.clone(self.new_folder(), "--depth=1", "--template=", *options)
        clone.git("remote", "set-url", "origin", f"{proxy.site}/{self.slug}.git")
        cache = str(self.new_folder())
        api = {"GITHUB_API_URL": f"{proxy.site}{API}", "GITHUB_TOKEN": self.gitea.token}
        return clone, {**api, "SKILLKEEPER_CACHE": cache}

    def accepted(self, text, after=(), requests=(), **findings):
        """A round that adds `text`, on top of the rounds `after`."""
        edit = Edit(file="SKILL.md", operation="append", anchor=ANCHOR, text=text)
        before = apply_edits(self.skill, [each for earlier in after for each in earlier.edits])
        edits = (SourcedEdit(edit=edit, why="Units.", sources=("SELF-1",)),)
        words = {"title": "Convert grams", "problem": "Grams are misread.", "change": "Names the unit."}
        fields = {
            "id": digest(text)[:12],
            "setup": after[0].setup if after else self.setup(digest(text), requests=requests),
            "number": len(after) + 1,
            "skill_digest": before.digest,
            "candidate_digest": apply_edits(before, [edit]).digest,
            "proposal": Proposal(action="improve_skill", edits=edits, **words),
        }
        return Round(ending="accepted", **{"attributions": (-1,), "measurement": GAIN} | fields | findings)

    def setup(self, inputs, **more):
        where = {"skill_id": self.skill_id, "skill": self.skill.name, "path": self.skill.path}
        return Setup(commit=self.base, inputs=inputs, models={"student": "none"}, **where | more)

    def results(self, *records):
        """A folder such as `evolve --results` writes."""
        (folder := self.new_folder()).mkdir()
        for record in records:
            (folder / f"{type(record).__name__}.{digest(record)}.json").write_text(record.model_dump_json())
        return folder

    def fetch(self):
        self.repo.git("fetch", "-q", "--prune", "origin")

    def state_files(self):
        self.fetch()
        if not self.repo.git("branch", "-r", "--list", "origin/skillkeeper/state"):
            return set()
        return set(self.repo.git("ls-tree", "-r", "--name-only", "origin/skillkeeper/state").split())

    def dashboards(self):
        return self.api("GET", "/issues?type=issues&state=all")

    def commit_as_person(self, branch, onto=None):
        """Pushes one commit, and returns it."""
        self.fetch()
        self.repo.git("switch", "-q", "--detach", f"origin/{onto or branch}")
        commit = self.repo.commit({"skills/parcels/references/units.md": f"{uuid.uuid4()}\n"})
        self.push(f"HEAD:refs/heads/{branch}")
        return commit


def path_of(record):
    return f"{record.folder}/{digest(record)[:16]}.json"
