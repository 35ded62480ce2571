"""What a change did to the YAML at the top of SKILL.md, which its lines alone cannot tell."""

from typing import Literal

import yaml

from skillkeeper.skills.document import FRONT_MATTER_IN_BYTES, MAX_FRONT_MATTER


def split(skill_md: bytes) -> tuple[bytes, bytes]:
    """As (front matter, body)."""
    found = FRONT_MATTER_IN_BYTES.match(skill_md, 0, MAX_FRONT_MATTER)
    return (found[1], skill_md[found.end() :]) if found else (b"", skill_md)


def compare(old: bytes, new: bytes) -> Literal["same", "restyled", "repaired", "changed"]:
    """Of two front matters."""
    if old == new:
        return "same"
    before, after = _meaning(old), _meaning(new)
    if before is None:
        return "repaired" if after else "restyled" if old.split() == new.split() else "changed"
    return "restyled" if before == after else "changed"


def _meaning(front_matter: bytes) -> list[str] | None:
    """None if invalid. The parser's events, not loaded values: aliases then cost nothing."""
    try:
        events = list(yaml.parse(front_matter, Loader=yaml.CBaseLoader))
    except yaml.YAMLError:
        return None
    return [" ".join(getattr(event, "value", type(event).__name__).split()) for event in events]
