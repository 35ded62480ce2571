"""`eval`: running a skill on its cases, alone, against an earlier version, or against having no skill."""
