"""The base evolvers by name: ours, and any that another package adds."""

from collections.abc import Callable
from difflib import get_close_matches
from importlib.metadata import entry_points

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import UsageError
from skillkeeper.evolvers.evolver import Evolver, Workshop
from skillkeeper.evolvers.evoskill.evolver import EvoSkill
from skillkeeper.evolvers.pivot.evolver import SkillPivot
from skillkeeper.evolvers.skillclaw.evolver import SkillClaw
from skillkeeper.evolvers.skillopt.evolver import SkillOpt
from skillkeeper.evolvers.small.evolver import SmallPivot

ENTRY_POINTS = "skillkeeper.evolvers"

Maker = Callable[[Workshop], Evolver]
_OURS: dict[str, Maker] = {
    "pivot": lambda shop: SkillPivot(shop.config, shop.models, shop.runner),
    "pivot-small": lambda shop: SmallPivot(shop.config, shop.models, shop.runner),
    "skillopt": SkillOpt,
    "evoskill": EvoSkill,
    "skillclaw": SkillClaw,
}


def evolver_named(name: str) -> Maker:
    if name in _OURS:
        return _OURS[name]
    added = entry_points(group=ENTRY_POINTS)
    if name not in added.names:
        names = [*_OURS, *sorted(added.names)]
        near = get_close_matches(name, names, n=1)
        hint = f"Did you mean `{near[0]}`?" if near else f"Use one of {', '.join(names)}."
        raise UsageError(f"{CONFIG_FILE}: no evolver is called `{name}`.", hint)
    try:
        maker: Maker = added[name].load()
    except (ImportError, AttributeError) as error:
        raise UsageError(
            f"The evolver `{name}` cannot be loaded: {error}.", "Reinstall its package."
        ) from error
    return maker
