import tomllib

import pytest

from rivals.tools.keeper import VARIANTS
from skillkeeper.config import Config
from support.world import asked, config_for, parcel_files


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
