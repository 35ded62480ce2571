import subprocess
import sys

import pytest

from support.world import RULE, asked, config_for, edit, parcel_files

pytestmark = pytest.mark.few_cases


def test_a_declined_idea_does_not_return_and_the_reason_reaches_the_writer(parcels, cli, server):
    shown = cli("evolve").out
    assert ("Provenance" in shown, "<details>" in shown, "**Close**" in shown) == (True, False, False)
    assert RULE not in cli("evolve").out

    assert cli("decline", "parcels", "--why", "We never weigh in grams.", "--json").skill["edits"] == 1

    assert cli("decline", "parcels", "--json").skill["edits"] == 0
    assert cli("status", "--json").skill["ending"] == "closed"
    assert cli("evolve", "--json").skill["branch"] is None
    assert "We never weigh in grams." in asked(server, "propose")[-1]


def test_a_local_merge_shows_at_once_and_leaves_nothing_to_decline(parcels, cli):
    parcels.git("merge", cli("evolve", "--json").skill["branch"])

    assert cli("status", "--json").skill["ending"] == "merged"
    assert cli("decline", "parcels", "--json").skill["edits"] == 0


def test_declined_drafts_are_not_used_but_their_cost_is_shown(repo, cli, server):
    files = {path: text for path, text in parcel_files().items() if "/evals/" not in path}
    repo.commit({**files, "skillkeeper.toml": config_for(server, drafting=True, audit=False)})
    drafted = cli("draft", "--json").skill

    declined = cli("decline", "parcels", "--drafts", "--json").skill

    assert declined["cases"] == drafted["cases"] + drafted["queries"] > 0
    assert cli("evolve", "--dry-run", "--json").skill["ending"] == "too_few_cases"
    status = cli("status", "--json")
    assert status.skill["usd"] == pytest.approx(sum(status.json["usd_by_month"].values())) != 0


def test_a_run_that_ends_while_the_embedder_loads_prints_no_traceback(repo, server):
    files = parcel_files(training=1, held_out=4, body=RULE)
    repo.commit({**files, "skillkeeper.toml": config_for(server, audit=False)})

    command = [sys.executable, "-m", "skillkeeper", "-C", repo.path, "evolve"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "all training cases pass" in done.stdout
    assert "Traceback" not in done.stderr


def test_an_edit_whose_words_the_skill_has_elsewhere_still_waits(parcels, cli, world):
    propose, repeated = world.propose, edit("Read parcel.txt.", example="", failures=[1])
    world.propose = lambda *asked: (draft := propose(*asked)) | {"edits": [*draft["edits"], repeated]}
    cli("evolve")

    assert cli("status", "--json").skill["ending"] == "proposed"
    assert cli("decline", "parcels", "--json").skill["edits"] == 1
