"""The one comment on a person's pull request."""

from collections.abc import Iterator
from datetime import timedelta

from skillkeeper.forge.transport import NotFoundError
from skillkeeper.publish.doubles import doubles_among
from skillkeeper.publish.markdown import MAX_BODY, markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.site import Site
from skillkeeper.publish.writes import Unsay, Write, WriteComment
from skillkeeper.state.assessment import Assessment
from skillkeeper.state.store import State, now

# Long enough for the weekly run to post what a failed job could not.
POSTED_WITHIN = timedelta(days=8)


def assessment_comments(site: Site, state: State) -> Iterator[Write]:
    months = dict.fromkeys(f"assessments/{at:%Y-%m}" for at in (now() - POSTED_WITHIN, now()))
    recent = [
        each for month in months for each in state.read(month, Assessment) if now() - each.at < POSTED_WITHIN
    ]
    for number in sorted({each.pull for each in recent}):
        try:
            pull = site.forge.pull(number)
        except NotFoundError:
            continue
        current = [each for each in recent if (each.pull, each.head) == (number, pull.head)]
        if current and pull.state == "open":
            body = f"{markdown('assessment', assessment=current[-1])[:MAX_BODY]}\n\n{marker('assessment')}"
            posts = (
                each for each in site.forge.comments(number) if marked(each.body, "assessment") is not None
            )
            ours = [post for post in posts if site.forge.could_be_ours(post.author)]
            earlier = next(iter(ours), None)
            yield from map(Unsay, doubles_among(ours, "assessment"))
            if not earlier or earlier.body != body:
                yield WriteComment(number, body, earlier)
