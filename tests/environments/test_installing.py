import os
import shutil
import time
from datetime import timedelta

import pytest

from skillkeeper.cache.use import release
from skillkeeper.environments import resolution, store, survey
from skillkeeper.environments.needs import needs_of
from skillkeeper.parallel import in_parallel


def versions(environment):
    return {each.name: each.version for each in environment.packages}


def lacks(environment):
    return {each.name: (each.why, each.is_unknown) for each in environment.lacking}


@pytest.fixture
def tomorrow(monkeypatch):
    day = resolution.today() + timedelta(days=1)
    return lambda: monkeypatch.setattr(resolution, "today", lambda: day)


def test_each_python_package_that_cannot_be_had_costs_only_itself(project, registry, tmp_path):
    registry.wheel("good", "1.0", {"good.py": "", "run.pth": f"import os; os.mkdir('{tmp_path}/ran')"})
    registry.wheel("good", "2.0", {"good.py": ""}, released=3)
    registry.sdist("source", "1.0", {"setup.py": f"import os; os.mkdir('{tmp_path}/ran')"})
    registry.wheel("heavy", "1.0", {}, requires=["cuda"])
    registry.wheel("cuda", "1.0", {}, size=2_000_000_000)
    registry.wheel("orphan", "1.0", {}, requires=["parent"])
    registry.wheel("fresh", "1.0", {}, released=2)
    registry.wheel("future", "1.0", {}, python=">=3.99")
    environment = project.write("`pip install good absent source heavy orphan fresh future`").environment()
    assert versions(environment) == {"good": "1.0"}
    assert lacks(environment) == {
        "absent": ("is not in the registry", True),
        "source": ("has no wheel for this machine, or depends on a package that has none", False),
        "heavy": ("would take the environment over the limit of 1500 MB", False),
        "orphan": ("depends on `parent`, which is not in the registry", False),
        "fresh": ("has no suitable release that is old enough", False),
        "future": ("needs Python 3.99, which could not be found or fetched", False),
    }
    assert {(each.file, each.line) for each in environment.lacking} == {("SKILL.md", 6)}
    assert [path for path in registry.requests if path.endswith((".whl", ".gz")) and "good" not in path] == []
    assert not (tmp_path / "ran").exists()


def test_so_does_each_node_package(project, registry):
    registry.tarball("good", "1.0.0", {"cli.js": ""}, bin={"go": "cli.js"})
    registry.tarball("good", "2.0.0", {}, released=3)
    registry.tarball(
        "remote", "1.0.0", {}, dependencies={"good": f"{registry.url}/npm/good/-/good-2.0.0.tgz"}
    )
    environment = project.write("`npm i good @depot/absent remote`, then `npx go`").environment()
    assert versions(environment) == {"good": "1.0.0"}
    assert lacks(environment) == {
        "@depot/absent": ("is not in the registry", True),
        "remote": ("depends on a package from outside the registry", False),
    }


def test_an_old_release_does_not_pass_for_the_current_one(project, registry):
    for name in ("moved-on", "builds", "patched"):
        registry.wheel(name, "1.0", {})
    for name, version in (("source", "1.0"), ("builds", "2.0"), ("patched", "1.1")):
        registry.sdist(name, version, {})
    registry.wheel("moved-on", "2.0", {}, requires=["source"])
    registry.wheel("patched", "2.0b1", {})
    registry.tarball("modern", "1.0.0", {})
    registry.tarball("modern", "2.0.0", {}, engines={"node": ">=999"})
    environment = project.write("`pip install moved-on builds patched`, `npm i modern`").environment()
    assert [(each.version, each.newer) for each in environment.packages] == [
        ("1.0", "1.1"),
        ("1.0.0", "2.0.0"),
    ]
    why = ("can be had as wheels only in the old release 1.0", False)
    assert lacks(environment) == {"moved-on": why, "builds": why}


def test_pips_index_is_used_and_a_folder_of_wheels_does_not_hide_it(project, registry, monkeypatch, tmp_path):
    registry.wheel("scales", "1.0", {})
    (page := tmp_path / "wheels/scales").mkdir(parents=True)
    (page / "index.html").write_text('<a href="scales-2.0-py3-none-any.whl">scales-2.0-py3-none-any.whl</a>')
    settings = f"[global]\nindex-url = {registry.url}/simple\nextra-index-url = {page.parent.as_uri()}"
    (tmp_path / "pip.conf").write_text(settings)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    assert versions(project.write("`pip install scales`").environment()) == {"scales": "1.0"}


def test_of_two_that_conflict_the_later_is_left_out(project, registry):
    for version in ("1.0", "2.0"):
        registry.wheel("base", version, {})
    registry.wheel("late", "1.0", {}, requires=["base>=2"])
    environment = project.write("`pip install late base==2.0`", {"requirements.txt": "base<2"}).environment()
    assert (versions(environment), list(lacks(environment))) == ({"base": "1.0"}, ["late"])


def test_a_package_that_unpacks_to_more_than_it_claims_is_stopped(project, registry):
    registry.wheel("bomb", "1.0", {"zeros": bytes(3_000_000)})
    registry.wheel("good", "1.0", {})
    environment = project.write("`pip install bomb good`", config="[environment]\nmax_mb = 1").environment()
    assert (versions(environment), list(lacks(environment))) == ({"good": "1.0"}, ["bomb"])


@pytest.mark.parametrize("status", [403, 503])
def test_a_registry_that_refuses_is_not_believed_or_remembered(project, registry, status):
    for name in ("good", "shy"):
        registry.wheel(name, "1.0", {})
    registry.failing = {"shy": status}
    environment = project.write("`pip install good shy`").environment()
    assert versions(environment) == {"good": "1.0"}
    assert [(each.name, each.is_unknown) for each in environment.lacking] == [("shy", False)]
    registry.failing = {}
    assert project.environment().lacking == ()


def test_a_registry_that_is_down_is_named(project, registry):
    registry.close()
    unreachable = ("could not be fetched, as the registry cannot be reached", False)
    environment = project.write("`pip install one two`, `npm i three`").environment()
    assert lacks(environment) == dict.fromkeys(("one", "two", "three"), unreachable)


def test_the_registry_is_asked_once_a_day_and_an_outage_keeps_what_was_there(project, registry, tomorrow):
    registry.wheel("scales", "1.0", {})
    registry.wheel("scales", "2.0", {}, released=7)
    environments, folder = project.write("`pip install scales`").environments(), project.folder
    first, *others = in_parallel(environments.of, [folder] * 3, 3)
    assert (others, project.said) == ([first] * 2, ["main: installing scales"])
    registry.requests.clear()
    assert (project.environment().key, registry.requests) == (first.key, [])
    tomorrow()
    for failing in ("", "2.0-py3-none-any.whl"):
        registry.failing = {failing: 503}
        assert project.environment() == first
    registry.failing = {}
    later = project.environment()
    assert (versions(first), versions(later)) == ({"scales": "1.0"}, {"scales": "2.0"})
    assert later.key != first.key


def test_the_environments_folder_alone_serves_a_fresh_runner(project, registry, tmp_path):
    registry.wheel("scales", "1.0", {"scales.py": "print(12)"})
    project.write("`pip install scales`").environment()
    (tmp_path / "cache").rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old/environments", tmp_path / "cache/environments", symlinks=True)
    shutil.rmtree(tmp_path / "old")
    registry.close()
    with project.environment().sandbox(project.folder.load()) as sandbox:
        assert sandbox.run("python", "-m", "scales").output == "12\n"


def test_an_as_of_date_includes_that_day_and_a_forecast_installs_nothing(project, registry, monkeypatch):
    day = resolution.today() - timedelta(days=100)
    for version, released in (("1.0", 101), ("2.0", 100), ("3.0", 99)):
        registry.wheel("scales", version, {}, released=released)
    registry.wheel("scales", "2.1", {}, released=100, python=">=3.14,<3.15")
    project.write("`pip install scales absent`", config=f"[environment]\nas_of = {day}")
    environments = project.environments()
    [package] = environments.plan_for(needs_of(project.folder, project.config)).packages
    assert (package.version, package.newer) in (("2.0", "2.1"), ("2.1", ""))
    assert survey.forecasts(project.config, [project.folder]) == [
        f"Would install scales {package.version}. It has to run without `absent` (it is not in the registry)."
    ]
    monkeypatch.setattr(survey, "PATIENCE_S", -1)
    assert survey.forecasts(project.config, [project.folder] * 2)[0].startswith(
        "Would try to install scales, absent."
    )
    assert not (store.root_folder() / "installed").exists()
    assert survey.forecasts(project.config, [project.write("Go.").folder]) == [""]


def test_what_no_run_uses_is_removed(project, registry):
    for name in ("old", "new"):
        registry.wheel(name, "1.0", {f"{name}.py": ""})
    project.write("`pip install old`").environment()
    long_ago = time.time() - (store.DAYS_KEPT + 1) * 86_400
    for file in [*store.root_folder().glob("installed/*/*.seal"), *store.root_folder().glob("resolved/*")]:
        os.utime(file, (long_ago, long_ago))
    release()
    project.write("`pip install new`").environment()
    assert len(list(store.root_folder().glob("resolved/*"))) == 1
    assert list(store.root_folder().parent.rglob("old.py")) == []
    assert versions(project.write("`pip install old`").environment()) == {"old": "1.0"}


@pytest.mark.parametrize("pattern", ["**/*", "**/scales.py"])
def test_a_damaged_environment_is_installed_again(project, registry, pattern):
    registry.wheel("scales", "1.0", {"scales.py": "print(12)"})
    project.write("`pip install scales`").environment()
    for file in store.root_folder().parent.glob(pattern):
        if file.is_file() and not file.is_symlink():
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    release()
    with project.environment().sandbox(project.folder.load()) as sandbox:
        assert sandbox.run("python", "-m", "scales").output == "12\n"


def test_packages_are_installed_where_the_cache_cannot_be_written(project, registry, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SKILLKEEPER_CACHE", str(tmp_path / "file/cache"))
    registry.wheel("scales", "1.0", {"scales.py": "print(12)"})
    with project.write("`pip install scales`").environment().sandbox(project.folder.load()) as sandbox:
        assert sandbox.run("python", "-m", "scales").output == "12\n"


def test_init_says_what_will_be_installed(project, registry, cli):
    registry.wheel("scales", "1.0", {})
    (project.write("`pip install scales absent`").repo.path / "skillkeeper.toml").unlink()
    said = " ".join(cli("init").out.split())
    assert "covers an audit of every skill, or a search for edits in every skill." in said
    assert (
        "1 skill needs packages, which will be installed on first use: scales. "
        "It has to run without `absent` (it is not in the registry)."
    ) in said
