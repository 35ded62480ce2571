"""Reply shapes whose lists are no longer than their evidence allows. A small model pads an open list."""

from typing import Any, TypeVar

from pydantic import Field, create_model

from skillkeeper.records import Record

Shape = TypeVar("Shape", bound=Record)


def bounded(shape: type[Shape], **most: int) -> type[Shape]:
    """The bounds guide a model, and hold a constrained one. A longer list is not worth a repair."""
    fields: dict[str, Any] = {
        name: (shape.model_fields[name].annotation, Field(json_schema_extra={"maxItems": count}))
        for name, count in most.items()
    }
    return create_model(shape.__name__, __base__=shape, **fields)


def numbering(shape: type[Shape], field: str, count: int, most: int) -> type[Shape]:
    """The field lists at most `most` of the numbers from 1 to `count`. The caller still checks them."""
    schema: dict[str, Any] = {
        "items": {"type": "integer", "enum": list(range(1, count + 1))},
        "maxItems": min(count, most),
    }
    fields: dict[str, Any] = {field: (list[int], Field(max_length=most, json_schema_extra=schema))}
    return create_model(shape.__name__, __base__=shape, **fields)
