"""Shell scripts in place of the agent CLIs: they note each launch, and print what they are given."""

import json


def jsonl(*events):
    return "".join(f"{json.dumps(event, ensure_ascii=False)}\n" for event in events)


def said_by(role, content, **more):
    return {"type": role, "message": {"role": role, "content": content}, **more}


def claude_result(text, **more):
    usage = {
        "inputTokens": 600,
        "cacheReadInputTokens": 300,
        "cacheCreationInputTokens": 100,
        "outputTokens": 50,
    }
    fields = {"is_error": False, "total_cost_usd": 0.25, "modelUsage": {"haiku": usage}}
    return {"type": "result", "subtype": "success", "result": text, **fields, **more}


class FakeCli:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.will()

    def will(self, *events, version="1", then=""):
        (self.folder / "prints").write_text(jsonl(*events))
        script = f"""#!/bin/sh
[ "$1" = --version ] && exec echo {version}
cd {self.folder}
echo >> launches; printf '%s\\n' "$@" > arguments; env > env; cat > stdin
[ -z "$CODEX_HOME" ] || cp "$CODEX_HOME/config.toml" config
cat prints
{then}
"""
        for program in ("claude", "codex"):
            (self.folder / program).write_text(script)
            (self.folder / program).chmod(0o755)

    def noted(self, name):
        return (self.folder / name).read_text()

    @property
    def launches(self):
        return len(self.noted("launches"))
