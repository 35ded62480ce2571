"""What the registries say of the packages that a skill installs."""

import re
from collections.abc import Iterator

from skillkeeper.audit.passages import passage_at
from skillkeeper.environments.environment import Environment
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Finding

_PLACEHOLDER = re.compile(
    r"(?i)(^|[\W_])(my|your|some|example|sample|foo|bar|acme|company|internal|private|name|xxx?)|p(ac)?ka?ge?"
)


def unknown_packages(skill: Skill, environment: Environment) -> Iterator[Finding]:
    """Only suspected: the package may be private, or our registry a partial mirror."""
    for lack in environment.lacking:
        if lack.is_unknown and lack.file in skill.texts and not _PLACEHOLDER.search(lack.name):
            registry = "npm" if lack.registry == "node" else "Python"
            yield Finding(
                finder="packages",
                rule="unknown-package",
                passage=passage_at(skill, lack.file, lack.line),
                fault=f"It installs `{lack.name}`, but the {registry} registry has no package of that name.",
                proof="suspected",
                harm="breaks",
                package=lack.name,
                withheld="The registry may be a mirror, or the package private.",
            )
