"""Replies that must be JSON of a given shape."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pydantic.json_schema import GenerateJsonSchema

from skillkeeper.models.chat import JsonSchema
from skillkeeper.models.drafts import without_drafts
from skillkeeper.records import Record, without_surrogates
from skillkeeper.redaction import redacted

# The lengths guide a model, and end a constrained one's sentence. A longer text is not worth a repair.
# What a model writes is bound for git and pull requests, so it is redacted as it arrives.
Phrase = Annotated[str, AfterValidator(redacted), Field(json_schema_extra={"maxLength": 120})]
Sentences = Annotated[str, AfterValidator(redacted), Field(json_schema_extra={"maxLength": 500})]


class _Lean(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchema:
        full = super().model_schema(schema)
        lean = {key: value for key, value in full.items() if key not in ("title", "description")}
        return {**lean, "additionalProperties": False}


def schema_of(shape: type[Record]) -> JsonSchema:
    return shape.model_json_schema(schema_generator=_Lean)


def strict_form(schema: JsonSchema) -> JsonSchema | None:
    """The schema as providers enforce it: closed objects, every key required. None if it has no such form."""
    try:
        return _strict(schema) if schema.get("type") == "object" else None
    except _OpenEndedError:
        return None


class _OpenEndedError(Exception):
    pass


def _strict(schema: JsonSchema) -> JsonSchema:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    is_open = schema.get("type") == "object" and schema.get("additionalProperties") is not False
    if is_open or "prefixItems" in schema or not schema.keys() & {"type", "anyOf", "enum", "const"}:
        raise _OpenEndedError
    # An enforced length would end a sentence in the middle of a word.
    strict = {key: value for key, value in schema.items() if key not in ("default", "maxLength")}
    for key in schema.keys() & {"properties", "$defs"}:
        strict[key] = {name: _strict(part) for name, part in schema[key].items()}
    if "properties" in schema:
        strict["required"] = list(schema["properties"])
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "anyOf" in schema:
        strict["anyOf"] = [_strict(part) for part in schema["anyOf"]]
    return strict


def json_in(text: str) -> Any:
    """The object in a reply, which models like to wrap in a fence or a sentence, or to draft first."""
    text = without_drafts(text)
    fence = re.search(r"^```(?:json)?\s*\{", text, re.MULTILINE)
    start = fence.end() - 1 if fence and not text.lstrip().startswith("{") else text.find("{")
    if start < 0:
        raise ValueError("the reply holds no JSON object")
    try:
        return without_surrogates(json.JSONDecoder(strict=False).raw_decode(text, start)[0])
    except RecursionError:
        raise ValueError("the reply's JSON is nested too deeply") from None
