"""What agents call their tools, so that an eval written for one agent can grade another."""

# For each agent, its tools and the built-in ones that do their work.
_VOCABULARIES = (
    {"shell": "shell", "read_file": "read_file", "write_file": "write_file"},
    # Claude Code
    {"Bash": "shell", "Read": "read_file"}
    | dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write_file"),
    # Codex
    dict.fromkeys(("exec_command", "shell_command", "command_execution"), "shell")
    | dict.fromkeys(("apply_patch", "file_change"), "write_file"),
    # Copilot
    {
        "bash": "shell",
        "powershell": "shell",
        "view": "read_file",
        "create": "write_file",
        "edit": "write_file",
    },
)


def purpose_of(tool: str) -> str | None:
    return next((each[tool] for each in _VOCABULARIES if tool in each), None)


def is_same_tool(wanted: str, called: str) -> bool:
    """An agent that has both `Write` and `Edit` is held to the one that was named."""
    if any(wanted in each and called in each for each in _VOCABULARIES):
        return wanted == called
    return (purpose_of(wanted) or wanted) == (purpose_of(called) or called)
