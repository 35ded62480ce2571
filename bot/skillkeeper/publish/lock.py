"""One publisher at a time. Looking before each write is not enough when two look at once."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skillkeeper.errors import SkillkeeperError
from skillkeeper.forge.transport import LastingError
from skillkeeper.git.commits import commit_files
from skillkeeper.git.remote import Remote
from skillkeeper.progress import explain
from skillkeeper.state.store import now

LOCK_REF = "refs/skillkeeper/lock"
LEASE_S = 120.0
"""A lock that has not moved for this long was left by a run that died. No two clocks are compared."""
LEASES_TO_WAIT = 10


class Lock:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._ours: set[str] = set()
        self._renewed = float("-inf")

    def hold(self) -> bool:
        """Call before each write. False if it was taken afresh, so that what was seen may be out of date."""
        if time.monotonic() - self._renewed < LEASE_S / 4:
            return True
        seen, since, started = self._remote.peek(LOCK_REF), time.monotonic(), time.monotonic()
        was_ours = seen in self._ours
        while seen and seen not in self._ours and time.monotonic() - since < LEASE_S:
            if time.monotonic() - started > LEASES_TO_WAIT * LEASE_S:
                raise LastingError("Another run is still publishing.", "Run again later: the result is kept.")
            explain("waiting for another run that is publishing; if it has died, that takes 2 minutes")
            time.sleep(LEASE_S / 40)
            if (latest := self._remote.peek(LOCK_REF)) != seen:
                seen, since = latest, time.monotonic()
        token, asked = (
            commit_files(self._remote.repository, [], {}, f"Lock {uuid.uuid4()}\n", now()),
            time.monotonic(),
        )
        self._ours.add(token)  # before the push, whose reply may be lost
        self._remote.push(token, LOCK_REF, seen)
        self._renewed = asked
        return was_ours

    def release(self) -> None:
        with suppress(SkillkeeperError):  # it lapses by itself
            if self._ours and (seen := self._remote.peek(LOCK_REF)) in self._ours:
                self._remote.push("", LOCK_REF, seen)


@contextmanager
def lock_on(remote: Remote) -> Iterator[Lock]:
    """Nothing is taken until `hold` is called."""
    lock = Lock(remote)
    try:
        yield lock
    finally:
        lock.release()
