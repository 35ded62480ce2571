"""The life of one repository, as steps. Each sets up some work for `publish` and says what must result."""

from collections.abc import Callable
from dataclasses import dataclass, field

from skillkeeper.publish.markers import marked
from skillkeeper.state.assessment import Assessment, SkillAssessment
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import Stored
from skillkeeper.state.visits import Visit
from support.github_project import Project


@dataclass(frozen=True)
class Work:
    records: tuple[Stored, ...] = ()
    interloper: Callable[[], object] | None = None
    comes_late: bool = False
    """During our push, rather than between our look and our push."""


@dataclass
class Story:
    """The fields are what must be on the forge. They are worked out here, never by the code under test."""

    project: Project
    is_signed: bool = False
    pulls: dict[int, str] = field(default_factory=dict)
    comments: dict[int, list[str]] = field(default_factory=dict)
    """The bot's, by their markers."""
    commands: set[str] = field(default_factory=set)
    proposed: Round | None = None
    assessed: str | None = None
    persons_commit: str | None = None
    dashboard_says: str = ""

    def open(self) -> Work:
        self.pulls[1] = "open"
        return self._propose("Mind the unit.")

    def update(self) -> Work:
        return self._propose("Read the first line for the unit.")

    def reply(self) -> Work:
        for remark in ("Looks right.", "Is it still needed?"):
            self.project.say(remark)
        return self._propose("Check the unit first.", self._command("retest"))

    def assess(self) -> Work:
        self.assessed = self.project.commit_as_person("theirs", onto="main")
        number = self.project.api("POST", "/pulls", head="theirs", base="main", title="Mine")["number"]
        for remark in ("First.", "Second."):
            self.project.say(remark, number)
        self.pulls[number], self.comments[number] = "open", ["assessment"]
        return self._assessment()

    def reassess(self) -> Work:
        self.assessed = self.project.commit_as_person("theirs")
        return self._assessment()

    def withdraw(self) -> Work:
        self._command("ignore")
        self.pulls[1], self.dashboard_says = "closed", "A maintainer asked for that."
        return Work()

    def reopen(self) -> Work:
        self.pulls[max(2, *self.pulls) + 1] = "open"  # the dashboard is number 2
        return self._propose("Convert grams before adding.", self._command("retest"))

    def stale(self) -> Work:
        work = self._held_back()
        self._person_pushes()
        return work

    def overtaken(self) -> Work:
        return Work(self._held_back().records, self._person_pushes)

    def race(self) -> Work:
        return Work(self._held_back().records, self._person_pushes, comes_late=True)

    @property
    def our_pull(self) -> int:
        return max(number for number in self.pulls if self.comments.get(number) != ["assessment"])

    def _held_back(self) -> Work:
        standing, work = self.proposed, self._propose("Never assume kilograms.")
        self.proposed = standing
        self.comments.setdefault(self.our_pull, []).append("stale")
        return work

    def _person_pushes(self) -> None:
        self.persons_commit = self.persons_commit or self.project.commit_as_person(self.project.branch)

    def _propose(self, text: str, *requests: str) -> Work:
        self.proposed = self.project.accepted(text, requests=requests)
        self.dashboard_says = f"Proposal {self.proposed.id}."
        visit = Visit(
            skill_id=self.project.skill_id, ending="proposed", reason=self.dashboard_says, remedy=""
        )
        return Work((self.proposed, visit))

    def _command(self, name: str) -> str:
        key = f"comment:{self.project.api('POST', '/issues/1/comments', body=f'/skillkeeper {name}')['id']}"
        self.commands.add(key)
        self.comments.setdefault(1, []).append(key)
        return key

    def _assessment(self) -> Work:
        number = next(number for number, said in self.comments.items() if said == ["assessment"])
        skill = SkillAssessment(path=self.project.skill.path, errors=0, warnings=0)
        return Work((Assessment(pull=number, head=self.assessed, skills=(skill,)),))


def steps_of(story: int) -> list[str]:
    """A person's push ends a story, since the bot then leaves the branch alone."""
    last = ("stale", "overtaken", "stale", "race")[story % 4]
    return ["open", "update", "reply", "assess", "reassess", "withdraw", "reopen", last]


def breaches(story: Story, record_paths: set[str]) -> list[str]:
    files = story.project.state_files()
    found = [f"lost record: {path}" for path in sorted(record_paths - files)]
    for check in (_pulls, _comments, _dashboard, _branches):
        found += check(story)
    return [*found, *_feedback(story, files)]


def _pulls(story: Story):
    pulls = {each["number"]: each for each in story.project.pulls()}
    if (states := {number: each["state"] for number, each in pulls.items()}) != story.pulls:
        yield f"pull requests: {states}, not {story.pulls}"
    elif story.proposed.id not in pulls[story.our_pull]["body"]:
        yield "unfinished: the body is of another round"


def _comments(story: Story):
    posts = story.project.api("GET", "/issues/comments?limit=50")
    said = sorted(
        (int((post["pull_request_url"] or post["issue_url"]).rpartition("/")[2]), _purpose(post["body"]))
        for post in posts
        if post["user"]["login"] == "actions"
    )
    if said != (due := sorted((number, each) for number, keys in story.comments.items() for each in keys)):
        yield f"comments: {said}, not {due}"
    if story.assessed and not any(f"`{story.assessed[:7]}`" in post["body"] for post in posts):
        yield "unfinished: the assessment is of another commit"


def _purpose(body: str) -> str:
    return marked(body, "reply") or ("assessment" if marked(body, "assessment") is not None else body)


def _dashboard(story: Story):
    if len(issues := story.project.dashboards()) != 1:
        yield f"dashboards: {len(issues)}"
    elif story.dashboard_says not in issues[0]["body"] or "Not published" in issues[0]["body"]:
        yield "unfinished: the dashboard is out of date"


def _branches(story: Story):
    git, tip = story.project.repo.git, f"origin/{story.project.branch}"
    ours = {each.removeprefix("origin/") for each in git("branch", "-r", "--list", "*/skillkeeper/*").split()}
    if ours != {"skillkeeper/state", story.project.branch}:
        yield f"branches: {sorted(ours)}"
    elif story.persons_commit:
        if git("rev-parse", tip) != story.persons_commit:
            yield "overwritten: a person's commit"
    elif story.proposed.edits[0].text not in git("diff", story.project.base, tip):
        yield "unfinished: the branch has another edit"
    elif story.is_signed and "gpgsig" not in git("cat-file", "commit", tip):
        yield "unfinished: the commit is not signed"


def _feedback(story: Story, files: set[str]):
    paths = [f"origin/skillkeeper/state:{path}" for path in files if path.startswith("feedback/")]
    texts = story.project.repo.git("show", *paths).replace("}\n{", "}\0{").split("\0") if paths else []
    events = [Feedback.model_validate_json(text) for text in texts]
    due = story.commands | ({f"pushed:{story.persons_commit}"} if story.persons_commit else set())
    if (heard := {each.key for each in events if each.kind != "comment"}) != due:
        yield f"feedback: {sorted(heard)}, not {sorted(due)}"
