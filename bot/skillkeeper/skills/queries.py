"""Names that live in `skills.evals`."""

from skillkeeper.skills.evals.loading import Query, load_queries, query_file
from skillkeeper.skills.evals.sources import QUERY_FILES

__all__ = ["QUERY_FILES", "Query", "load_queries", "query_file"]
