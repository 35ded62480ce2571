"""Telling, with no model, the updates that mend something from those that add to a skill."""

import re

from skillkeeper.history.records import Update

_MENDS = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|(?:in)?correct(?:s|ed|ions?|ly)?|repair(?:s|ed)?|bugs?|broken|wrong"
    r"|crash(?:es)?|invalid|stale|outdated|deprecated|mismatch(?:es)?|regression)\b|修复|修正",
    re.IGNORECASE,
)
# A feature may be about fixing things, and a mended typo teaches nothing.
_DOES_NOT = re.compile(r"^(?:feat|add)\b|\b(?:typos?|spelling|lint(?:ing)?|formatting)\b", re.IGNORECASE)


def is_correction(update: Update) -> bool:
    """By the commit's subject, which for a merge names the branch. It sets an order, and drops nothing."""
    return bool(_MENDS.search(update.subject)) and not _DOES_NOT.search(update.subject)
