"""In the style of EvoSkill: a whole SKILL.md, written anew from one of the best versions so far."""
