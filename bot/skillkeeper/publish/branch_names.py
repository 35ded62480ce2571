"""The branch that a skill's proposal goes on."""


def branch_of(skill_id: str, shortening: bool) -> str:
    return f"skillkeeper/skill/{skill_id}" + ("-shorter" if shortening else "")
