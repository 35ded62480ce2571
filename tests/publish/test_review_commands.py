"""Commands written in a review, on a real Gitea."""

from support.repos import skill_md


def test_a_command_counts_in_a_summary_and_on_any_line(hosted, cli):
    body = "Read [the notes](references/Notes.md).\n"
    hosted.repo.commit({"notes/SKILL.md": skill_md("notes", body), "notes/references/notes.md": "Notes.\n"})
    hosted.push("main")
    cli("evolve", "notes", "--keyless", "--pr")
    lines = {
        "notes/SKILL.md": "Too long.\r\n/skillkeeper revise be terse",
        "notes/evals/evals.json": "/skillkeeper ignore as it is 4242 kg",
    }
    comments = [{"path": path, "body": body, "new_position": 2} for path, body in lines.items()]
    hosted.api("POST", "/pulls/1/reviews", event="COMMENT", body="/skillkeeper retest", comments=comments)
    cli("publish")
    heard = hosted.repo.git("log", "-p", "skillkeeper/state", "--", "feedback")
    assert [kind for kind in ("retest", "revise", "ignore") if f'"kind": "{kind}"' not in heard] == []
    assert "4242 kg" not in heard
