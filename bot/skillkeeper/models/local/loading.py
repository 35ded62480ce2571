"""Fetches a model, and refuses one that cannot run before its weights are downloaded."""

from pathlib import Path
from typing import Any

import transformers
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.models.local.engine import Engine
from skillkeeper.models.local.int8 import quantise

_CHOOSE_ANOTHER = (
    "Name a chat model on the Hugging Face Hub, or its folder, of a family such as Llama or Qwen."
)


def load_engine(source: str) -> Engine:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = _fetch(transformers.AutoConfig, source)
    if not _can_step_back(config):
        raise UsageError(
            f"`{source}` is a {config.model_type} model, which cannot run here.", _CHOOSE_ANOTHER
        )
    tokenizer = _fetch(transformers.AutoTokenizer, source)
    if not tokenizer.chat_template:
        raise UsageError(f"`{source}` has no chat template.", _CHOOSE_ANOTHER)
    model = _fetch(transformers.AutoModelForCausalLM, source)
    quantise(model)
    return Engine(model.float(), tokenizer)


def _can_step_back(config: Any) -> bool:
    """Keys and values can be cut back to an earlier token. The state of a recurrent layer cannot."""
    layers = {
        kind for name in ("layer_types", "layers_block_type") for kind in getattr(config, name, None) or ()
    }
    return layers <= {"full_attention", "sliding_attention"} and hasattr(config, "max_position_embeddings")


def _fetch(loader: Any, source: str) -> Any:
    try:
        return loader.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = f"The local model `{source}` cannot be loaded: {str(error).splitlines()[0]}"
        misnamed = isinstance(
            error.__cause__ or error.__context__, RepositoryNotFoundError | HFValidationError
        )
        if misnamed or isinstance(error, ValueError) or Path(source).exists():
            raise UsageError(cause, _CHOOSE_ANOTHER) from error
        raise OutsideError(
            cause, "Check the name and the network, or name a folder that holds it."
        ) from error
