"""Skillkeeper, SkillOpt and GEPA on the same work. README.md gives the method."""
