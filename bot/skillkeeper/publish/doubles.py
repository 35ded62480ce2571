"""A post is doubled when its reply is lost and the forge is slow to list it. The next look tidies that."""

from collections.abc import Iterable

from skillkeeper.forge.github import Post
from skillkeeper.publish.markers import closing_marker


def doubles_among(posts: Iterable[Post], kind: str) -> list[Post]:
    """Each later post by the same author that ends in the same marker. One that quotes ours does not."""
    firsts: dict[tuple[object, ...], Post] = {}
    ours = ((post, value) for post in posts if (value := closing_marker(post.body, kind)) is not None)
    return [
        post for post, value in ours if firsts.setdefault((post.author, value), post).number != post.number
    ]
