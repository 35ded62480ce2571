"""Skillkeeper, SkillOpt and GEPA on the same work. docs/rivals.md gives the method."""
