import re
import tomllib

import pytest

from rivals.arms import Bench
from rivals.records import Arm
from rivals.scripted import Script, Scripted, parcels
from rivals.tools.keeper import VARIANTS
from skillkeeper.config import Config
from support.world import RULE, asked, config_for, parcel_files


@pytest.mark.parametrize("file", sorted(VARIANTS.glob("*.toml")), ids=lambda file: file.stem)
def test_each_variant_changes_a_setting(file):
    assert Config.model_validate(tomllib.loads(file.read_text())) != Config()


def test_from_scratch_keeps_no_step_of_the_students(repo, cli, server, monkeypatch):
    monkeypatch.syspath_prepend(VARIANTS)
    config = (VARIANTS / "from-scratch.toml").read_text() + config_for(server)
    repo.commit({**parcel_files(training=2, held_out=8), "skillkeeper.toml": config})

    [played] = cli("evolve", "--json").skill["rounds"]

    assert [lesson["deviation"]["step"] for lesson in played["lessons"]] == [0]
    assert not asked(server, "locate")


def test_an_arm_hands_over_the_confirmed_skill_and_its_writer_sees_no_validation_case(tmp_path):
    script, sent = Script(RULE), []
    models = Scripted(script, 0).for_both_roles
    models["optimiser"] = Scripted(lambda request: sent.append(str(request)) or script(request), 0)
    arm = Arm(task="parcels", tool="skillkeeper", budget=10**6, overrides={"stages": {"experience": False}})

    result = Bench(tmp_path, None, models, "scripted").result_of(arm, parcels(16))

    assert [RULE in each.text for each in result.checkpoints] == [False, True]
    assert {side for text in sent for side in re.findall(r"parcel (train|held-out)-", text)} == {"train"}
