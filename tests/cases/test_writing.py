import json

from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.cases.writing import appended

ENTRIES = st.lists(
    st.dictionaries(st.text(max_size=4), st.text('a]}{[",: \n\u2028', max_size=6), max_size=2), max_size=3
)


@given(ENTRIES, ENTRIES.filter(bool), st.sampled_from([None, 1, 4, "\t"]), st.booleans(), st.booleans())
def test_appending_keeps_every_byte_and_gives_both_lists(present, new, indent, is_wrapped, from_windows):
    def whole(entries):
        return {"tags": [], "evals": entries, "notes": ["]"]} if is_wrapped else entries

    text = json.dumps(whole(present), indent=indent, ensure_ascii=False) + "\n"
    text = "\ufeff" + text.replace("\n", "\r\n") if from_windows else text

    grown = appended(text, new)

    assert json.loads(grown.lstrip("\ufeff")) == whole(present + new)
    kept = next((n for n, (old, now) in enumerate(zip(text, grown, strict=False)) if old != now), len(text))
    assert grown.endswith(text[kept:])
    assert "\n" not in grown.replace("\r\n", "") or not from_windows
