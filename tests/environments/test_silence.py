"""A forecast soon gives up on a registry that says nothing. An install waits for a slow one."""

import socket

import pytest

from skillkeeper.environments import installer, provider, survey
from skillkeeper.processes.child import Finished


@pytest.fixture
def silent(registry, monkeypatch):
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        for name in ("UV_DEFAULT_INDEX", "npm_config_registry"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.getsockname()[1]}/")
        yield


@pytest.mark.parametrize("line", ["pip install one two", "npm i one two"])
def test_a_forecast_gives_up_on_a_silent_registry(project, silent, monkeypatch, line):
    monkeypatch.setattr(provider, "ANSWER_WITHIN_S", 1)
    project.write(f"`{line}`", config="environment.timeout_s = 5\n")

    [said] = survey.forecasts(project.config, [project.folder])

    assert "could not be looked up, as the registry was silent for 1 second; a real run" in said


def test_an_install_is_not_held_to_the_patience_of_a_forecast(project, registry, monkeypatch):
    launches = []

    def launch(command, env, **_):
        launches.append((command, env))
        return Finished(1, "", "")

    monkeypatch.setattr(installer, "run_child", launch)
    project.write("`pip install one`, `npm i two`").environment()

    assert len(launches) == 2
    assert not any("ping" in command or "UV_HTTP_TIMEOUT" in env for command, env in launches)


def test_init_says_that_the_registries_were_late(project, silent, monkeypatch):
    monkeypatch.setattr(survey, "PATIENCE_S", 0.01)
    project.write("`pip install one`")

    assert "registries gave no full answer" in str(survey.survey(project.config, [project.folder]))
