"""How work on a skill can end. The names are JSON's; the words are what people read, wherever it is shown."""

from typing import NamedTuple


class EndingText(NamedTuple):
    label: str
    """Shown in place of the name."""
    meaning: str
    remedy: str = ""
    """Empty if there is nothing to do. `{next}` stands for the number of the next search."""


_AGAIN = "To search again before the skill changes, run `evolve` on it with `--rounds {next}`"
_AS_TOLD = "The message says what to do. Changes that were already proven are still proposed."

ENDINGS = {
    "proposed": EndingText(
        "change proposed",
        "A branch, and with `--pr` a pull request, holds proven fixes or an edit that did better on cases.",
        "Review the change, and merge or decline it.",
    ),
    "audited": EndingText(
        "nothing to propose",
        "The audit has no fix to propose. No cases were run.",
        "`skillkeeper status` lists the faults that are left for you.",
    ),
    "created": EndingText(
        "new skill written",
        "The `skillclaw` evolver wrote a new skill that does some of this skill's tasks better.",
        "Review that branch, and merge it if you want both skills. It is local, and gets no pull request.",
    ),
    "all_pass": EndingText(
        "all training cases pass",
        "The agent passes every training case, so there is no failure to write an edit for.",
        "No edit is written. To look further, add cases from tasks that the agent gets wrong.",
    ),
    "not_needed": EndingText(
        "model manages without it",
        "On drafted cases, the model did about as well without the skill as with it.",
        "This model may not need the skill. If you know tasks where it does, add them as cases. "
        "Otherwise, `skillkeeper evolve --shorten` looks for text that can be cut.",
    ),
    "no_recovery": EndingText(
        "no solution found",
        "Cases fail, but the stronger (teacher) model gave no passing run to learn from.",
        "Check with `skillkeeper eval` that the failing cases can be passed, or give the teacher "
        "documents under [teacher.references].",
    ),
    "skipped": EndingText(
        "no edit written",
        "The model that writes edits judged that no change to the skill would help.",
        f"`skillkeeper eval` shows which cases fail, and why. {_AGAIN}.",
    ),
    "unusable_reply": EndingText(
        "model's reply unusable",
        "The model that writes edits did not reply in the form asked for, even when corrected.",
        "The next run tries again. If it keeps happening, name a stronger `writer` under [models].",
    ),
    "failed_checks": EndingText(
        "edit broke a rule",
        "An edit was written, but it broke a rule for edits: it was too long, say, or copied an answer.",
        f"The edit is not proposed. {_AGAIN}.",
    ),
    "failed_review": EndingText(
        "edit rejected in review",
        "A second model read the edit, and judged it too narrow or likely to do harm. It was not measured.",
        f"The edit is not proposed, but `skillkeeper report` shows it. {_AGAIN}.",
    ),
    "refused_before": EndingText(
        "edit declined before",
        "The edit repeats an idea that a maintainer has closed, declined or reverted.",
        f"{_AGAIN}.",
    ),
    "no_gain": EndingText(
        "edit showed no gain",
        "Edits were tried on cases, and none did better than chance explains.",
        f"{_AGAIN}. If an edit helped a few cases, more like them make its gain easier to show.",
    ),
    "breaks": EndingText(
        "edit broke cases",
        "The edit broke a `critical` case, or more than one case for every five that it improved, "
        "or did harm with one of the `other_students`.",
        f"It is not proposed. `skillkeeper report` shows the edit and the cases. {_AGAIN}.",
    ),
    "too_few_cases": EndingText(
        "too few cases",
        "An edit is written from training cases and measured on held-out ones, and there are not enough.",
        "Run `skillkeeper draft` to have a model write cases, or add your own to evals/evals.json.",
    ),
    "worn_cases": EndingText(
        "needs fresh cases",
        "Most held-out cases have judged ten edits, so a further edit could pass them by luck.",
        'Add cases with `"split": "held-out"` to evals/evals.json, or run `skillkeeper draft --harder`.',
    ),
    "would_run": EndingText("would run", "This is a dry run, and a real one would work on the skill."),
    "not_started": EndingText(
        "left for a later run",
        "Other skills used up the run's budget first, or a model stopped answering.",
        "A later run takes it, if one run's budget covers it. A larger `--budget` reaches more skills, and "
        "`priority` in skillkeeper.toml moves this one forward.",
    ),
    "over_budget": EndingText(
        "too costly for one run",
        "Drafting its cases and measuring an edit would cost more than a whole run may spend.",
        "Raise `--budget` or the cap under [budget], or lower `cases` under [draft].",
    ),
    "pr_limit": EndingText(
        "too many open pull requests",
        "No more pull requests may be opened, so nothing was spent on a new one.",
        "Merge or close one, or raise `max_open` under [forge].",
    ),
    "held": EndingText(
        "branch left alone",
        "Someone has pushed to the skill's branch, and Skillkeeper never overwrites a person's work.",
        "Merge or close its pull request or, if none is open, delete the branch.",
    ),
    "ignored": EndingText(
        "ignored",
        "A maintainer commented `/skillkeeper ignore` on the skill's pull request.",
        "To undo that, comment `/skillkeeper retest` on the same pull request, even if it is closed.",
    ),
    "excluded": EndingText(
        "excluded",
        "It was named with `--pr`, but `include` or `exclude` in skillkeeper.toml leaves it out.",
        "Change `include` or `exclude` in skillkeeper.toml, or leave out `--pr`.",
    ),
    "not_committed": EndingText(
        "not committed", "`evolve` works from the last commit, which does not have the skill.", "Commit it."
    ),
    "built": EndingText(
        "generated, so not edited",
        "The skill is built from other files, and the next build would undo an edit.",
        "To change it, edit its source and rebuild. `skillkeeper eval --against HEAD` measures the result.",
    ),
    "copy": EndingText(
        "copy of another skill",
        "An identical skill is worked on in its place.",
        "Changes proposed for that skill are made to this one too.",
    ),
    "budget": EndingText(
        "stopped by the budget", "A cap under [budget] was reached part of the way through.", _AS_TOLD
    ),
    "outage": EndingText(
        "stopped by an outside failure", "A model provider, the forge or the machine failed.", _AS_TOLD
    ),
    "error": EndingText(
        "stopped by an error", "The skill, its cases or the config has a fault that stops the work.", _AS_TOLD
    ),
    # Only `status`, the dashboard and the report show the rest.
    "accepted": EndingText("edit accepted", "An edit passed its checks, its review and its measurement."),
    "merged": EndingText("merged", "The proposed change is now in the skill."),
    "closed": EndingText("declined", "A maintainer closed or declined the proposal."),
    "reverted": EndingText("reverted", "The change was merged and then reverted, which counts as declining."),
    "restored": EndingText("restored", "The change was reverted and then brought back."),
    "not_run": EndingText("not run yet", "`evolve` has not worked on the skill."),
}


def label_of(ending: str) -> str:
    """A record from a later release may name an ending that this one does not know."""
    return ENDINGS[ending].label if ending in ENDINGS else ending.replace("_", " ")
