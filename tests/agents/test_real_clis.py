"""The most telling trial. benchmarks/agent_clis.py runs them all."""

import os

import pytest

from support.agent_clis import PROGRAMS, in_namespace, installed


@pytest.mark.parametrize("name", PROGRAMS)
def test_only_the_candidate_is_loaded_and_commands_reach_nothing_outside(name, tmp_path_factory):
    if not installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No agent CLIs; `make test` installs them.")
    done = in_namespace(tmp_path_factory.mktemp("cli"), "-m", "support.agent_trials", "isolation", name)
    assert done.returncode == 0, done.stderr
