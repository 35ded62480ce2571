"""Names that live in `skills.evals`."""

from skillkeeper.skills.evals.documents import EvalFileError
from skillkeeper.skills.evals.guide import read_entries
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.evals.split import sides_of

__all__ = ["EVAL_FILE", "EvalFileError", "load_cases", "read_entries", "sides_of"]
