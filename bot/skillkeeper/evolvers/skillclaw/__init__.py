"""In the style of SkillClaw: one verdict on many runs, good and bad."""
