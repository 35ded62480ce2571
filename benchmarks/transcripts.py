"""Peak memory of `import` on one very long log, above that of the same command on a tiny one.

python benchmarks/transcripts.py [--megabytes 500] [--layout lines|array]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

LIMIT_MB = 300
SKILLS = [f"skill-{number}" for number in range(40)]
WORDS = ["build", "failed", "parcel", "total", "/home/login7/work", "café", "🎉", "return", "value=3", "\n"]


def episodes(truth):
    """Claude Code's records. Half the tasks load a skill, a third are corrected, and a few are very long."""
    chance = random.Random(0)
    prose = " ".join(chance.choices(WORDS, k=400_000))

    def text(length):
        start = chance.randrange(len(prose) - length)
        return prose[start : start + length]

    def record(role, content):
        return {"type": role, "sessionId": "s", "timestamp": f"{number:09}", "message": {"content": content}}

    def call(tool, arguments, result):
        truth["calls"] += 1
        yield record("assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": arguments}])
        yield record("user", [{"type": "tool_result", "tool_use_id": "t", "content": result}])

    def work(steps):
        for _ in range(steps):
            size = 2_000_000 if chance.random() < 0.0002 else int(chance.expovariate(1 / 1200))
            yield from call("Bash", {"command": text(300)}, text(size))
        yield record("assistant", text(600))

    for number in count():
        truth["episodes"] += 1
        records = [record("user", f"Task {number}: {text(400)}")]
        if chance.random() < 0.5:
            records += call("Skill", {"skill": chance.choice(SKILLS)}, "Launching")
        records += work(2000 if number % 2000 == 1000 else chance.randrange(1, 25))
        if number % 3 == 0:
            truth["corrections"] += 1
            records += [record("user", f"No, {text(200)}"), *work(chance.randrange(1, 15))]
        yield records


def write_log(path, size, layout):
    truth, (start, between, end) = Counter(), {"lines": ("", "\n", "\n"), "array": ("[", ",", "]")}[layout]
    with path.open("wb") as log:
        for number, records in enumerate(episodes(truth)):
            written = between.join(json.dumps(each, ensure_ascii=False) for each in records)
            log.write(f"{between if number else start}{written}".encode())
            if log.tell() >= size:
                break
        log.write(end.encode())
    return truth


def measured(folder, size, layout):
    """Peak megabytes and CPU seconds, once the counts are seen to be right."""
    log = folder / ("log.jsonl" if layout == "lines" else "log.json")
    truth, home = write_log(log, size, layout), str(folder / f"home-{layout}-{size}")
    env = dict.fromkeys(("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "SKILLKEEPER_CACHE"), home)
    command = [sys.executable, "-m", "skillkeeper", "-C", folder, "import", "--json", log]
    child = subprocess.Popen(command, env=env | {"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE)
    printed, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    log.unlink()
    assert status == 0
    found = json.loads(printed)
    assert {key: found["total"][key] for key in truth} == truth, (found["total"], truth)
    assert not any(found["skipped"].values())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return peak, usage.ru_utime + usage.ru_stime, found["total"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--layout", choices=["lines", "array"])
    options, rises = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "init", "-q", scratch], check=True)
        for name in SKILLS:
            (folder := Path(scratch, "skills", name)).mkdir(parents=True)
            (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: A skill.\n---\n")
        for layout in [options.layout] if options.layout else ["lines", "array"]:
            floor, _, _ = measured(Path(scratch), 1, layout)
            peak, seconds, total = measured(Path(scratch), options.megabytes * 10**6, layout)
            rises.append(peak - floor)
            print(
                f"{layout}: {total['episodes']:,} episodes, {total['new']:,} kept; peak {peak:.0f} MB, "
                f"{peak - floor:.0f} MB above a tiny log's {floor:.0f} MB; {seconds:.0f} s of CPU"
            )
    sys.exit(max(rises) >= LIMIT_MB)


if __name__ == "__main__":
    main()
