"""In the style of EvoSkill: a whole SKILL.md, written anew from the best version so far."""
