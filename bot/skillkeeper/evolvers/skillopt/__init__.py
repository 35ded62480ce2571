"""In the style of SkillOpt: a few bounded patches, merged from groups of runs."""
