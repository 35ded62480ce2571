import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeeper.skills.shell import commands_in, documented_commands
from skillkeeper.skills.snippets import code_blocks, code_spans

PAGE = """Run `a b` or `` c`d ``.

1. Then:
   ```Python title="x"
   if x:
       `y`
   ```
> ~~~
> quoted
> ~~~

```markdown
```sh
inner
```
```
`last`
"""
PIECES = [
    "```",
    "```sh",
    "~~~",
    "`",
    "\n",
    " ",
    "a",
    "'",
    '"',
    "$(",
    ")",
    "<",
    ">",
    "<<E",
    "[-",
    "]",
    "\\",
    "|",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_blocks_and_spans_have_their_language_text_and_line(newline):
    page = PAGE.replace("\n", newline)
    assert [(each.language, each.text, each.line) for each in code_blocks(page)] == [
        ("python", "if x:\n    `y`\n", 5),
        ("", "quoted\n", 9),
        ("markdown", "```sh\ninner\n```\n", 13),
    ]
    assert [(each.text, each.line) for each in code_spans(page)] == [("a b", 1), (" c`d ", 1), ("last", 17)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A=1 B='x y' run --a \\\n  'b c' # note", [(1, "run", "--a", "b c")]),
        ("a | b && c; d 2>&1 > out < in", [(1, "a"), (1, "b"), (1, "c"), (1, "d")]),
        ("$ a \\\n> -b\noutput\n$ c", [(1, "a", "-b"), (4, "c")]),
        ("cat <<'EOF' | b\nnot this\nEOF\nc", [(1, "cat"), (1, "b"), (4, "c")]),
        (
            "a <in file> [-o|--out <x|y>] --f <a|b>",
            [(1, "a", "<in file>", "-o", "--out", "<x|y>", "--f", "<a|b>")],
        ),
        ('\nX="$(a --b "c d")"', [(2, "a", "--b", "c d")]),
        ('if a; then\n  "${D}/b" --c="d e"\nfi', [(1, "a"), (2, "${D}/b", "--c=d e")]),
    ],
)
def test_commands_are_split_into_words(source, expected):
    assert [(each.line, *each.words) for each in commands_in(source)] == expected


def test_a_page_gives_the_commands_of_its_shell_blocks_and_spans():
    page = "Run `a -b`.\n```python\nno\n```\n```bash\nc\n```\n"
    assert [(each.line, each.text) for each in documented_commands(page)] == [(1, "a -b"), (6, "c")]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_page_is_read_and_its_lines_are_true(page):
    for snippet in (*code_blocks(page), *code_spans(page)):
        assert snippet.text.count("\n") == page[snippet.start : snippet.end].count("\n")
        assert not snippet.text or snippet.line == page.count("\n", 0, snippet.start) + 1
    assert all(1 <= each.line <= page.count("\n") + 1 for each in documented_commands(page))
