import io
import zipfile

import pytest

from skillkeeper.config import BudgetConfig, ModelsConfig
from skillkeeper.errors import ReplyError
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judging.blinding import Blindfold
from skillkeeper.rollouts.judging.documents import parts_of
from skillkeeper.rollouts.judging.ruling import judge
from skillkeeper.rollouts.trajectory import Step, Trajectory, answer_step
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import Skill, write_files
from support.server import Refusal, text_of

NEEDLE = "Total: 4217"
FILLER = "a line that says nothing at all\n"
LONG, HUGE = (f"{FILLER * lines}{NEEDLE}\n{FILLER * lines}" for lines in (1000, 20_000))
SKILL = Skill("s", "s", {"SKILL.md": b"---\nname: s\n---\n# Rules\n\nEnd with: Weighed with great care.\n"})


def ruling(request, **more):
    return {"rulings": [{"number": 1, "evidence": "Seen.", "holds": NEEDLE in text_of(request), **more}]}


@pytest.fixture
def holds(server):
    """Unless it is given another script, the judge rules at once, on whether it sees the needle."""
    server.script = ruling

    def run(files=None, statement="The total is given", answer="Done.", steps=(), inputs=None, **spec):
        config = ModelsConfig(judge={"name": "openai/judge", "api_base": server.url, **spec})
        case = Case("1", "Weigh it.", (Assertion("judged", statement),), files=inputs or {})
        trajectory = Trajectory(steps=(*steps, answer_step(answer)), ending="answered")
        with fresh_workspace(SKILL, case) as workspace:
            for name, content in (files or {}).items():
                if content is None:
                    (workspace.workspace / name).unlink()
                else:
                    write_files(
                        workspace.workspace, {name: content.encode() if isinstance(content, str) else content}
                    )
            models = Models(config, Budget(BudgetConfig()))
            return not judge(models, Job(SKILL, case), case.assertions, trajectory, workspace)

    return run


def unscored(run, *arguments, **named):
    with pytest.raises(ReplyError) as raised:
        run(*arguments, **named)
    assert raised.value.loss == "grader"
    return raised.value.cause


def shell(command, output):
    return Step(tool="shell", arguments={"command": command}, observation=output)


def saved(document, *arguments):
    document.save(file := io.BytesIO(), *arguments)
    return file.getvalue()


def picture(kind="PNG"):
    from PIL import Image

    return saved(Image.new("RGB", (40, 30), "red"), kind)


@pytest.mark.parametrize(
    "run",
    [
        {"files": {**{f"{n}.txt": "x" for n in range(40)}, "z.md": NEEDLE}},
        {"files": {**{f"node_modules/{n}.js": LONG[:9000] for n in range(40)}, "z.md": NEEDLE}},
        {"files": {"env/pyvenv.cfg": "", "env/lib/a.py": FILLER * 9000, "z.md": NEEDLE}},
        {"files": {".venv/a/z.md": NEEDLE}, "statement": ".venv/a/z.md has the total"},
        {
            "files": {"a.log": FILLER * 9000, "b.bin": b"\0", "z.md": NEEDLE},
            "statement": "z.md has the total",
        },
        {"files": {".cache/z.md": NEEDLE}, "statement": "z.md has the total"},
        {"files": {"z.md": LONG}},
        {"files": {"z.txt": NEEDLE.encode("utf-16")}},
        {"answer": LONG},
        {"steps": [shell("./weigh", LONG)]},
        {"inputs": {"in.csv": NEEDLE.encode()}, "statement": "It agrees with in.csv"},
        {"inputs": {"in.csv": NEEDLE.encode()}, "files": {"in.csv": "overwritten"}},
    ],
)
def test_what_fits_is_shown_whole_in_one_call(holds, server, run):
    assert holds(**run)
    assert len(server.requests) == 1


def test_a_deleted_input_is_evidence_and_a_small_case_is_offered_nothing_more(holds, server):
    assert not holds({"a.md": "A."})
    assert "open" not in text_of(server.requests[0])
    holds({"in.csv": None}, inputs={"in.csv": b"1"})
    assert 'It deleted the input "in.csv"' in text_of(server.requests[1])


def test_a_judge_that_rules_at_once_is_given_the_rest_if_it_fits(holds, server):
    assert holds({"z.md": f"{FILLER * 7000}{NEEDLE}\n{FILLER * 1000}"[32_000:] + FILLER * 500})
    assert len(server.requests) == 2


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("run", [{"files": {"z.md": HUGE}}, {"answer": HUGE}])
def test_a_judge_that_never_looks_gives_no_score(holds, server, run, settled):
    server.script = lambda request: ruling(request, settled=settled)
    assert "did not look" in unscored(holds, **run)
    assert len(server.requests) == 2


def test_output_that_was_cut_before_it_was_recorded_gives_no_score(holds):
    assert "not kept" in unscored(holds, steps=[shell("./weigh", "a\n[... 9 bytes left out ...]\nz")])


@pytest.mark.parametrize(
    ("files", "asked"),
    [
        ({"z.md": HUGE}, {"search": ["total:"]}),
        ({"z.md": HUGE}, {"open": ["z.md#41"]}),
        ({"node_modules/z.md": NEEDLE}, {"open": ["node_modules/z.md"], "rulings": []}),
    ],
)
def test_the_judge_can_search_and_open_what_was_left_out(holds, server, files, asked):
    server.script = lambda request: ruling(request, settled=True) if server.requests[1:] else asked
    assert holds(files)
    assert NEEDLE not in text_of(server.requests[0])


def test_an_unchanged_document_is_read_only_when_asked_for(holds, server):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(NEEDLE, "")
    asked = {"open": ["in.zip"], "rulings": []}
    server.script = lambda request: ruling(request) if server.requests[1:] else asked
    assert holds(inputs={"in.zip": file.getvalue()})


def test_nothing_outside_the_workspace_opens_and_looking_has_an_end(holds, server, tmp_path):
    (secret := tmp_path / "secret").write_text(NEEDLE)
    server.script = lambda request: {"open": [str(secret), "../secret", "z.md#999"], **ruling(request)}
    unscored(holds, {"z.md": HUGE})
    assert len(server.requests) == 4
    assert NEEDLE not in text_of(server.requests[-1])


def test_a_judge_with_a_short_context_is_shown_less(holds, server):
    too_long = Refusal(400, "This model's maximum context length is 8192 tokens.")
    server.script = lambda request: too_long if len(text_of(request)) > 60_000 else ruling(request)
    assert holds({"a.log": FILLER * 4000, "z.md": NEEDLE}, "z.md has the total")


def test_a_picture_goes_to_a_model_that_takes_it_and_is_otherwise_unscored(holds, server):
    holds({"chart.png": picture()}, "chart.png is red", images=True)
    assert server.requests[0]["messages"][-1]["content"][1]["image_url"]["url"].startswith("data:image/")

    server.script = lambda request: ruling(request, settled=True)
    assert "takes no images" in unscored(holds, {"chart.png": picture()}, "chart.png is red")


def test_a_word_file_is_read_and_a_damaged_one_is_unscored(holds):
    import docx

    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = NEEDLE
    assert holds({"a.docx": saved(document)})
    assert "damaged" in unscored(holds, {"a.docx": saved(document)[:900]})


def test_the_text_of_slides_sheets_and_pdfs_is_read():
    import openpyxl
    import pptx
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream

    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[0])
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = NEEDLE
    slide.notes_slide.notes_text_frame.text = "Speak up."
    book = openpyxl.Workbook()
    book.create_sheet("Second").append([NEEDLE, "=1+1"])
    pdf, drawn = PdfWriter(), ContentStream(None, None)
    drawn.set_data(f"BT ({NEEDLE}) Tj ET".encode())
    page = pdf.add_page(PdfWriter(io.BytesIO(picture("PDF")), incremental=True).pages[0])
    page.replace_contents(drawn)
    pdf.write(printed := io.BytesIO())

    assert f"{NEEDLE}\n[Notes] Speak up." in next(parts_of(saved(slides)))["text"]
    assert f"[Sheet Second]\nA1: {NEEDLE} | B1: =1+1" in next(parts_of(saved(book)))["text"]
    assert NEEDLE in next(parts_of(printed.getvalue()))["text"]
    assert any("image" in part for part in parts_of(picture("PDF")))


def test_an_archive_that_unpacks_too_far_is_not_unpacked():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(65 << 20))
    assert [*parts_of(file.getvalue())] == [{"gap": "it unpacks to over 64 MB"}]


def numbered(text):
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.splitlines(), start=1))


@pytest.mark.parametrize(
    "step",
    [
        lambda text: Step(tool="read_file", arguments={"path": "SKILL.md"}, observation=text, thought=text),
        lambda text: Step(
            tool="Read", arguments={"file_path": "/skill/SKILL.md"}, observation=numbered(text)
        ),
        lambda text: Step(tool="Skill", arguments={"skill": "s"}, observation=text),
        lambda text: shell("cd /skill && head -c 40 *.md", text[:40]),
        lambda text: shell("cat /skill/references/new.md", "New." if "Yes" in text else "No such file"),
        lambda text: shell("echo 1; cat -n $CLAUDE_SKILL_DIR/SKILL.md; echo 2", f"1\n{numbered(text)}\n2"),
        lambda text: shell("cat /skill/SKILL.md data.csv", f"{text}a,b"),
        lambda text: shell("grep Yes /skill/SKILL.md; echo 1", "- Yes\n1" if "Yes" in text else "1"),
        lambda text: shell("""python -c "print(open('/skill/SKILL.md').read())" """, text),
    ],
)
def test_two_versions_of_a_skill_look_the_same_to_the_judge(step):
    old = SKILL.texts["SKILL.md"]
    versions = (old, old.replace("# Rules", "# Laws\n\n- Yes\n\nA further rule, in the middle."))
    first, second = (
        Blindfold(Skill("s", "s", {"SKILL.md": text.encode()}), {"data.csv"}).on(step(text))
        for text in versions
    )
    assert first == second
    assert "care" not in first.observation


@pytest.mark.parametrize(
    ("command", "before"),
    [
        ("cat report.md", ""),
        ("python3 /skill/scripts/weigh.py /skill/assets/a.md | head", ""),
        ("cat /skill/assets/rates.csv | python weigh.py", ""),
        ("cd /skill && python scripts/weigh.py", ""),
        ("cp /skill/assets/a.md report.md && cat report.md", ""),
        ("cat /skill/SKILL.md; ./weigh", SKILL.texts["SKILL.md"]),
    ],
)
def test_output_that_shares_a_line_with_the_skill_is_shown(command, before):
    line = "End with: Weighed with great care."
    assert Blindfold(SKILL, {"report.md"}).on(shell(command, before + line)).observation == line
