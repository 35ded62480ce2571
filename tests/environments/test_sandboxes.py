from dataclasses import replace

from support.repos import skill_md

SCALES = {"scales.py": "GRAMS = 12\ndef main(): print(GRAMS, 'grams')\n"}
SCRIPT = '# /// script\n# dependencies = ["scales"]\n# ///\nimport scales\nscales.main()\n'


def printed(sandbox, command):
    done = sandbox.run("bash", "-c", command)
    return (done.output + done.errors).strip()


def test_python_packages_work_offline_however_the_skill_calls_them(project, registry):
    registry.wheel("scales", "1.0", SCALES, scripts={"weigh": "scales:main"}, requires=["units"])
    registry.wheel("units", "2.0", {"units.py": ""}, scripts={"convert": "units:main"})
    environment = project.write("Weigh it.", {"scripts/weigh.py": SCRIPT}).environment()
    assert [(each.name, each.version, each.is_declared) for each in environment.packages] == [
        ("scales", "1.0", True),
        ("units", "2.0", False),
    ]
    assert (environment.programs, environment.lacking) == (("weigh",), ())
    with environment.sandbox(project.folder.load()) as sandbox:
        for command in (
            "python /skill/scripts/weigh.py",
            "python3 $CLAUDE_SKILL_DIR/scripts/weigh.py",
            "uv run --with scales --python 3.11 /skill/scripts/weigh.py",
            "uv run --script /skill/scripts/weigh.py",
            "uv run python -c 'import scales; scales.main()'",
            "pip install scales > /dev/null && weigh",
            "uvx --from scales weigh",
            "uvx weigh@latest",
            "uv venv && . .venv/bin/activate && uv pip install scales > log && python /skill/*/weigh.py",
        ):
            assert printed(sandbox, command) == "12 grams", command
        assert "Read-only" in printed(sandbox, "touch $PYTHONPATH/scales.py")
        assert environment.explains(printed(sandbox, "uvx other")).name == "other"


def test_node_packages_resolve_from_the_skill_and_the_workspace_and_run_no_scripts(
    project, registry, tmp_path
):
    files = {"index.js": "exports.grams = 12", "cli.js": "#!/usr/bin/env node\nconsole.log(12)"}
    mark = tmp_path / "ran"
    registry.tarball(
        "@depot/scales", "1.0.0", files, bin={"weigh": "cli.js"}, scripts={"postinstall": f"touch {mark}"}
    )
    module = "import { grams } from '@depot/scales'; console.log(grams)"
    environment = project.write("Run `npm install @depot/scales`.", {"scripts/a.mjs": module}).environment()
    assert (environment.programs, environment.lacking, mark.exists()) == (("weigh",), (), False)
    with environment.sandbox(project.folder.load()) as sandbox:
        for command in (
            "node /skill/scripts/a.mjs",
            "cp /skill/scripts/a.mjs . && node a.mjs",
            "npm install -g @depot/scales > /dev/null && node -p 'require(\"@depot/scales\").grams'",
            "npx -y @depot/scales@latest",
            "pnpm exec weigh",
        ):
            assert printed(sandbox, command) == "12", command


def test_the_version_in_memory_takes_the_place_of_the_committed_one(project):
    project.write("Run `../other/run.sh`.", {"gone.txt": "old", "kept.txt": "old"})
    project.repo.write(
        {"skills/other/SKILL.md": skill_md("other"), "skills/other/run.sh": "cat ${0%/*}/../main/*.txt"}
    )
    skill = project.folder.load()
    edited = replace(skill, files={"SKILL.md": skill.files["SKILL.md"], "kept.txt": b"new"})
    with project.environment().sandbox(edited) as sandbox:
        assert printed(sandbox, "ls -A; bash /skill/../other/run.sh") == "new"
        shortened = "import os; print(os.listdir(os.path.abspath('/skill/../other')) != [])"
        assert printed(sandbox, f'python -c "{shortened}"') == "True"


def test_the_repository_is_there_without_what_an_agent_must_not_see(project):
    cases = '{"skill_name": "main", "evals": [{"id": 1, "prompt": "Go", "assertions": ["It went"]}]}'
    hidden = [
        "skills/main/evals/evals.json",
        "skills/other/evals/key.txt",
        "evals/main/evals.json",
        "evals-hard/key.txt",
        "tests/main/evals.json",
        "ignored.txt",
        ".env",
        "docs/answers.txt",
    ]
    seen = [
        "skills/other/SKILL.md",
        "skills/evals/SKILL.md",
        "scripts/run.sh",
        ".claude-plugin/plugin.json",
        "README.md",
        ".env.example",
    ]
    project.write("Go.", config='[teacher.references]\nmain = ["docs/answers.txt"]')
    project.repo.write({**dict.fromkeys([*hidden, *seen], cases), ".gitignore": "ignored.txt"})
    for link, target in {
        "key": "skills/other/evals/key.txt",
        "outside": "/etc/hostname",
        "page": "README.md",
    }.items():
        (project.repo.path / link).symlink_to(target)
    environment, listing = (
        project.environment(),
        "cd $CLAUDE_PLUGIN_ROOT && find -L . -type f -printf '%P\\n'",
    )
    with environment.sandbox(project.folder.load()) as sandbox:
        assert set(printed(sandbox, listing).split()) == {*seen, "skills/main/SKILL.md", ".gitignore", "page"}
    with environment.sandbox(project.folder.load(), markdown=False) as sandbox:
        assert set(printed(sandbox, f"ls /skill; {listing}").split()) == {
            ".gitignore",
            *(each for each in seen if not each.endswith(".md")),
        }


def test_a_skill_at_the_root_has_the_repository_in_its_folder(project):
    project.repo.write({"SKILL.md": skill_md("main"), "src/tool.py": "print(12)", "evals/evals.json": "{}"})
    with project.environment().sandbox(project.folder.load()) as sandbox:
        assert printed(sandbox, "ls /skill; python /skill/src/tool.py").split() == ["SKILL.md", "src", "12"]


def test_a_program_is_lent_only_if_the_config_names_it(project, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    for name in ("weigh", "other"):
        (tools / name).write_text("#!/bin/sh\necho 12")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    environment = project.write(
        "Go.", config='[environment.skills.main]\nprograms = ["weigh", "absent"]'
    ).environment()
    assert (environment.programs, [each.name for each in environment.lacking]) == (("weigh",), ["absent"])
    with environment.sandbox(project.folder.load()) as sandbox:
        assert printed(sandbox, f"weigh; ls {tools}").split() == ["12", "weigh"]
        assert environment.explains(printed(sandbox, "absent")).name == "absent"
        assert environment.explains(printed(sandbox, "other")) is None
