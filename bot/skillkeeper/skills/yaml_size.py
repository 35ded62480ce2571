"""How large YAML would be once loaded, told from the parser's events without building it."""

from collections.abc import Iterable, Iterator

import yaml

_ENDLESS = 1 << 62


def growth(events: Iterable[yaml.Event]) -> Iterator[tuple[yaml.Event, int, int]]:
    """Each event, with the depth and the characters so far. An alias counts as all that it stands for."""
    size, sizes, opened = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            sizes[event.anchor], size = _ENDLESS, size + 1  # for an alias inside its own anchor
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        yield event, len(opened), size
