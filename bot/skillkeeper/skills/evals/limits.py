"""How large evals may be. Each limit is far above anything seen in public repositories."""

MAX_JSON_BYTES = 16 << 20
MAX_TEXT_BYTES = 1 << 20
"""YAML and Markdown, which are slower to read. It holds for YAML with its aliases written out, too."""
MAX_DEPTH = 100
MAX_CASES = 5_000
MAX_ASSERTIONS = 500
MAX_INPUT_FILES = 10_000
MAX_INPUT_BYTES = 256 << 20
MAX_PATTERN_LENGTH = 10_000
MAX_PATTERN_EXPANDED = 50_000
MAX_NUMBER = 1_000_000
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1_000
MAX_DEEP_WILDCARDS = 4
