"""The text and pictures in a PDF, an Office file, an archive or an image.

An agent made the file, so this runs as a program of its own, under limits: see `files.py`.
"""

import base64
import io
import json
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zipfile import ZipFile

MAX_MEMORY_BYTES = 1 << 30
MAX_CPU_S = 20
MAX_UNPACKED_BYTES = 64 << 20
MAX_CHARACTERS = 2_000_000
MAX_PARTS = 500
MAX_PICTURES = 20
LONGEST_SIDE = 1568
PICTURE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL)
_WORDS = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# What the libraries' own objects leave out.
_FURTHER_PARTS = re.compile(r"/(?:charts/chart|diagrams/data|comments?/|xl/drawings/drawing)[^/]*\.xml$")

DocumentPart = dict[str, Any]
"""Fields of an `Exhibit`. `name` is empty for the file itself."""


def is_document(content: bytes) -> bool:
    return content.startswith((b"%PDF-", b"PK\3\4")) or bool(_PICTURE.match(content))


def plain(content: bytes) -> DocumentPart:
    try:
        text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode(errors="replace")
        if "\0" not in text:
            return {"text": text, "gap": "some of it is not UTF-8"}
    if "\0" in text:
        return {"gap": f"it is {len(content):,} bytes in a format that cannot be read"}
    return {"text": text.replace("\r\n", "\n")}


def parts_of(content: bytes) -> Iterator[DocumentPart]:
    if content.startswith(b"%PDF-"):
        yield from _pdf(content)
    elif content.startswith(b"PK"):
        yield from _zipped(content)
    else:
        yield _picture(content)


def _picture(content: bytes) -> DocumentPart:
    from PIL import Image, ImageOps

    with Image.open(io.BytesIO(content), formats=PICTURE_FORMATS) as opened:
        text = f"A {opened.format} image of {opened.width} by {opened.height} pixels."
        gap = "it has frames after the first" if getattr(opened, "is_animated", False) else ""
        picture = ImageOps.exif_transpose(opened).convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    flat.save(saved := io.BytesIO(), "JPEG", quality=85)
    return {"text": text, "gap": gap, "image": f"data:image/jpeg;base64,{_base64(saved)}"}


def _base64(file: io.BytesIO) -> str:
    return base64.b64encode(file.getvalue()).decode()


def _inner(name: str, content: bytes) -> DocumentPart:
    with suppress(OSError, ValueError):
        if _PICTURE.match(content):
            return {"name": name, **_picture(content)}
    return {"name": name, **plain(content)}


def _pdf(content: bytes) -> Iterator[DocumentPart]:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    texts = [page.extract_text() for page in reader.pages]
    lines = [f"[Page {number}]\n{text}" for number, text in enumerate(texts, start=1)]
    lines += [f"[Field {name}] {each.get('/V', '')}" for name, each in (reader.get_fields() or {}).items()]
    notes = (each.get_object() for page in reader.pages for each in page.annotations or ())
    lines += [f"[Note] {note['/Contents']}" for note in notes if "/Contents" in note]
    is_drawn = any(
        not text.strip() and not page.images for text, page in zip(texts, reader.pages, strict=True)
    )
    yield {"text": "\n".join(lines), "gap": "a page has no text that can be read" * is_drawn}
    yield {"name": "appearance", "is_appearance": True, "gap": "a PDF's layout and drawings cannot be shown"}
    for number, page in enumerate(reader.pages, start=1):
        yield from (_inner(f"page {number}/{each.name}", each.data or b"") for each in page.images)


def _zipped(content: bytes) -> Iterator[DocumentPart]:
    archive = ZipFile(io.BytesIO(content))
    # Reading a member stops at the size that it declares.
    if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
        yield {"gap": f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB"}
        return
    names = [name for name in archive.namelist() if not name.endswith("/")]
    readers = {"word/document.xml": _word, "ppt/presentation.xml": _slides, "xl/workbook.xml": _sheets}
    if read := next((reader for name, reader in readers.items() if name in names), None):
        further = (
            f"[{name}] {' | '.join(_xml(archive.read(name)).itertext())}"
            for name in names
            if _FURTHER_PARTS.search(f"/{name}")
        )
        yield {"text": "\n".join((*read(content), *further))}
        markup = (name for name in names if re.search(r"/.*\.xml$", name) and "docProps" not in name)
        ordered = sorted(markup, key=lambda name: bool(re.search("(?i)styles|theme|layout|master", name)))
        text = "\n".join(f"[{name}]\n{archive.read(name).decode(errors='replace')}" for name in ordered)
        yield {"name": "appearance", "is_appearance": True, "text": text}
        names = [name for name in names if "/media/" in name or re.search(r"/embeddings/(?!.*xlsx$)", name)]
    else:
        yield {"text": "\n".join(["An archive of:", *names])}
    yield from (_inner(name, archive.read(name)) for name in names)


def _xml(content: bytes) -> Any:
    from docx.oxml.parser import parse_xml  # it resolves no entities

    return parse_xml(content)


def _word(content: bytes) -> Iterator[str]:
    import docx

    document = docx.Document(io.BytesIO(content))
    yield from _blocks(document.element)
    for part in document.part.package.iter_parts():
        if found := re.fullmatch(r"/word/(header|footer|footnotes|endnotes|comments)\d*\.xml", part.partname):
            yield from (f"[{found[1]}] {line}" for line in _blocks(_xml(part.blob)) if line)


def _blocks(element: Any) -> Iterator[str]:
    """By the markup, since `Document.paragraphs` skips text boxes, content controls and tracked changes."""
    if element.tag == f"{_WORDS}tr":
        yield " | ".join(
            " ".join(_blocks(cell)) for cell in element.iterchildren(f"{_WORDS}tc", f"{_WORDS}sdt")
        )
    elif element.tag == f"{_WORDS}p":
        marks = {"tab": "\t", "br": "\n", "delText": "[deleted: {}]", "t": "{}", "instrText": "[field: {}]"}
        runs = (
            marks[tag].format(each.text or "")
            for each in element.iter("{*}*")
            if (tag := each.tag.rpartition("}")[2]) in marks
        )
        yield (f"[{element.style}] " if element.style else "") + "".join(runs)
    else:
        for child in element:
            yield from _blocks(child)


def _slides(content: bytes) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(io.BytesIO(content)).slides, start=1):
        yield f"[Slide {number}]"
        # Shapes nest in groups and tables; their paragraphs are all of one kind.
        yield from (paragraph.text for paragraph in slide.element.xpath(".//a:p"))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            yield f"[Notes] {notes.text}"


def _sheets(content: bytes) -> Iterator[str]:
    import openpyxl  # type: ignore[import-untyped]

    written, computed = (
        openpyxl.load_workbook(io.BytesIO(content), data_only=each) for each in (False, True)
    )
    for sheet in written.worksheets:
        yield f"[Sheet {sheet.title}]"
        for row in sheet.iter_rows():
            cells = (_cell(each, computed[sheet.title]) for each in row if each.value is not None)
            if line := " | ".join(cells):
                yield line


def _cell(cell: Any, computed: Any) -> str:
    result = computed[cell.coordinate].value if cell.data_type == "f" else None
    said = f"{cell.coordinate}: {getattr(cell.value, 'text', cell.value)}"
    said += "" if result is None else f" -> {result}"
    return said + (f" [comment: {cell.comment.text}]" if cell.comment else "")


def _bounded(parts: Iterator[DocumentPart]) -> Iterator[DocumentPart]:
    room, pictures = MAX_CHARACTERS, 0
    for number, part in enumerate(parts):
        pictures += "image" in part
        if number >= MAX_PARTS or pictures > MAX_PICTURES:
            yield {"name": "the rest", "gap": "it has too many parts"}
            return
        if len(text := part.get("text", "")) > room:
            part = {**part, "text": text[:room], "gap": "its end is past what can be read"}
        room = max(0, room - len(text))
        yield part


if __name__ == "__main__":
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CPU, MAX_CPU_S)):
        with suppress(ValueError, OSError):  # macOS has no limit on address space
            resource.setrlimit(limit, (most, most))
    sys.modules["numpy"] = None  # type: ignore[assignment]  # openpyxl would load it, and its threads
    json.dump([*_bounded(parts_of(base64.b64decode(sys.stdin.read())))], sys.stdout)
