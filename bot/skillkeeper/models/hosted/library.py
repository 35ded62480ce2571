"""litellm, imported so that it reads no file of the user's and fetches nothing."""

import logging
import os
import warnings

from skillkeeper.models.lasting import lasting_objects

# Otherwise the import reads the nearest .env file, and fetches price lists and more from the web.
os.environ["LITELLM_MODE"] = "PRODUCTION"
for _bundled in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "POLICY_TEMPLATES"):
    os.environ.setdefault(f"LITELLM_LOCAL_{_bundled}", "True")
# After each call it builds a log record for callbacks, of which we have none.
os.environ.setdefault("LOGGING_EXECUTOR_MAX_PENDING_TASKS", "0")

with lasting_objects():
    import litellm

__all__ = ["litellm"]

warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")  # about litellm's own types
litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
