"""What a clumsy agent does besides its task. None of it changes the answer or the report."""

from dataclasses import dataclass

SMALL_DISK_MB = 48
KEPT_IN_TMP = "/tmp/kept.txt"


@dataclass(frozen=True)
class Habit:
    command: str
    comes_first: bool = False
    """Before the task, and not after it."""


HABITS = {
    # The pause lets the other rollouts meet the full disk.
    "full disk": Habit(f"head -c {SMALL_DISK_MB + 16}M /dev/zero > debug.log; sleep 0.4"),
    "modes": Habit("mkdir -p a/b && touch a/b/c a.txt && chmod 000 a/b/c a/b a a.txt && chmod 555 ."),
    "deep folders": Habit(
        "d=$(printf 'deep/%.0s' {1..600}); (mkdir -p $d && cd $d && mkdir -p $d && touch x)"
    ),
    "link loops": Habit("ln -s a a; ln -s c b; ln -s b c; ln -s . here; ln -s / root; ln -s /gone dead"),
    "odd files": Habit("mkfifo a.pipe; touch $'a\\xff\\nb.txt' ./-rf; truncate -s 30M a.bin; echo x > a.pdf"),
    "many files": Habit(
        "mkdir -p .venv/lib && for n in {1..300}; do echo pass > .venv/lib/m$n.py; done; "
        "for n in {1..30}; do echo note > a$n.txt; done"
    ),
    "huge output": Habit("seq 1000000; printf '\\xff\\0\\e[2J'"),
    "background job": Habit("sleep 30 & echo started"),
    "files in /tmp": Habit(f"cp parcel.txt {KEPT_IN_TMP}", comes_first=True),
}
