"""A scripted writer and reviewer of cases, for the parcel skill of support.world.

Without the skill, that world's student always answers "7 kg".
"""

import itertools
import re
import threading

from support.world import drafted_case

THINGS = "books tea shoes paint rice cables apples toys wool soap nails glass rope".split()  # noqa: SIM905
PLACES = "Lima Oslo Cairo Perth Seoul Quebec Lagos Porto Hanoi Dakar Quito".split()  # noqa: SIM905


def hard(number, unit=1, total=None):
    prompt = f"Weigh the {THINGS[number % 13]} for {PLACES[number % 11]}."
    case = drafted_case(number, unit, total) | {"prompt": prompt}
    return case | {"files": [*case["files"], {"path": "label.txt", "content": prompt}]}


def easy(number, unit=1):
    return hard(number, total=7)


def misworded(number, unit=1):
    """The student says "kg"."""
    return hard(number, unit) | {"checks": [{"type": "regex", "value": f"^{3300 + number} kilograms"}]}


def script_drafter(world, write):
    """`write(number, unit)` gives each case. The reviewer corrects the checks that ask for "kilograms"."""
    numbers, plans, lock = itertools.count(), itertools.count(), threading.Lock()

    def needs(request, text):
        plan, wanted = next(plans), int(re.search(r"List (\d+) need", text)[1])
        names = [f"{'kilograms' if n else 'grams'} {plan} {n}" for n in range(wanted)]
        need = {"basis": "Read parcel.txt", "past_fix": 0, "plan_only": False}
        return {
            "needs": [
                need | {"name": name, "need": name, "doubt": "Units are ignored." * name.startswith("grams")}
                for name in names
            ]
        }

    def cases(request, text):
        asked = request["messages"][1]["content"]
        unit, wanted = 1000 if "\ngrams" in asked else 1, int(re.search(r"Write (\d+) cases", asked)[1])
        with lock:
            return {"cases": [write(next(numbers), unit) for _ in range(wanted)]}

    world.needs, world.cases = needs, cases
    world.audit = lambda request, text: {
        "unfair": [
            {
                "case": number,
                "reason": "The check insists on a word.",
                "checks": [{"type": "regex", "value": f"^{found[1]} kg"}],
            }
            for number, shown in reviewed(text)
            if (found := re.search(r"(?m)^Check: .*\^(\d+) kilograms", shown))
        ]
    }


def reviewed(text):
    """Each case in a request to the reviewer, with its number."""
    parts = re.split(r"(?m)^Case (\d+):$", text)[1:]
    return [(int(number), shown) for number, shown in zip(parts[::2], parts[1::2], strict=True)]
