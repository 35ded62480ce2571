"""The JSON Schema of `skillkeeper.toml`, with which an editor completes and checks it."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from skillkeeper.config import CONFIG_FILE, Config, ModelSpec

SCHEMA_FILE = ".github/skillkeeper.schema.json"
"""Where `init` puts it. The config's `#:schema` line points there."""


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and its editors read draft 7."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        made = super().default_schema(schema)
        if isinstance(made.get("default"), dict | None):
            made.pop("default", None)
        return made

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        made = super().tuple_schema(schema)
        return {"items" if key == "prefixItems" else key: value for key, value in made.items()}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return {"additionalProperties": False} | super().dict_schema(schema)

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        table: JsonSchemaValue = super().model_schema(schema) | {"additionalProperties": False}
        del table["title"]
        return {"anyOf": [table["properties"]["name"], table]} if schema["cls"] is ModelSpec else table


def schema_text() -> str:
    schema = Config.model_json_schema(schema_generator=_ForToml, ref_template="#/definitions/{model}")
    definitions = schema.pop("$defs")
    heading = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": f"After upgrading Skillkeeper, run: skillkeeper schema > {SCHEMA_FILE}",
        "title": CONFIG_FILE,
    }
    return json.dumps(heading | schema | {"definitions": definitions}, indent=2) + "\n"
