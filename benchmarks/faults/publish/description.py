"""Questions put to an OpenAPI 3.0 description. It is stricter than the description on unknown names."""

import re
from collections.abc import Iterator
from functools import reduce

from jsonschema import Draft4Validator

Operation = tuple[str, str]
Route = tuple[str, ...]


class Description:
    def __init__(self, document: dict) -> None:
        self._document, self._validator = document, Draft4Validator(document)

    def operation(self, method: str, path: str) -> Operation | None:
        """Of the paths that fit, the most literal."""
        fitting = [
            template
            for template, methods in self._document["paths"].items()
            if method.lower() in methods and re.fullmatch(_pattern(template), path)
        ]
        return (method, min(fitting, key=lambda each: each.count("{"))) if fitting else None

    def faults_of(self, request) -> Iterator[str]:
        if not (operation := self.operation(request.method, request.path)):
            yield f"{request.method} {request.path}: no such operation"
            return
        described = self._described(operation)
        given = re.fullmatch(_pattern(operation[1]), request.path).groupdict() | request.query
        faults = [*self._parameter_faults(described, given), *self._body_faults(described, request.json)]
        yield from (f"{' '.join(operation)}: {fault}" for fault in faults)

    def faults_of_read(
        self, operation: Operation, route: Route, is_needed: bool, reads: set
    ) -> Iterator[str]:
        holder, where = self._field(operation, route[:-1]), f"{' '.join(operation)}: {'.'.join(route)}"
        if route[-1] not in holder.get("properties", ()):
            if is_needed or route not in _SHARED_READS:
                yield f"{where} is not in the reply"
        elif is_needed and route[-1] not in holder.get("required", ()) and (route, False) not in reads:
            yield f"{where} may be absent"

    def is_nullable(self, operation: Operation, route: Route) -> bool:
        return self._field(operation, route).get("nullable", False)

    def _parameter_faults(self, described: dict, given: dict[str, str]) -> Iterator[str]:
        known = {each["name"]: each for each in map(self._resolved, described.get("parameters", ()))}
        yield from (f"{name} is missing" for name in known.keys() - given if known[name].get("required"))
        yield from (f"{name} is no parameter" for name in given.keys() - known)
        for name in given.keys() & known:
            schema, text = self._resolved(known[name]["schema"]), given[name]
            yield from self._invalid(
                int(text) if schema.get("type") == "integer" and text.isdigit() else text, schema
            )

    def _body_faults(self, described: dict, body: dict) -> Iterator[str]:
        schema = self._schema_in(described["requestBody"]) if "requestBody" in described else {}
        yield from (f"{name} is no field" for name in body.keys() - schema.get("properties", {}))
        yield from self._invalid(body, schema)

    def _invalid(self, value: object, schema: dict) -> Iterator[str]:
        return (error.message[:200] for error in self._validator.evolve(schema=schema).iter_errors(value))

    def _field(self, operation: Operation, route: Route) -> dict:
        replies = self._described(operation)["responses"]
        schema = self._schema_in(replies.get("200") or replies["201"])
        schema = self._resolved(schema.get("items", schema))
        return reduce(lambda at, name: self._resolved(at.get("properties", {}).get(name, {})), route, schema)

    def _described(self, operation: Operation) -> dict:
        return self._document["paths"][operation[1]][operation[0].lower()]

    def _schema_in(self, message: dict) -> dict:
        return self._resolved(self._resolved(message)["content"]["application/json"]["schema"])

    def _resolved(self, node: dict) -> dict:
        if "$ref" not in node:
            return node
        return self._resolved(reduce(dict.get, node["$ref"].split("/")[1:], self._document))


# One function reads issues and comments alike, and takes a post with no state to be open.
_SHARED_READS = {("state",)}


def _pattern(template: str) -> str:
    return re.sub(r"\{([^}]+)\}", lambda name: f"(?P<{name[1].replace('-', '_')}>[^/]+)", template)
