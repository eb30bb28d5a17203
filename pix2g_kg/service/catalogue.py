"""Derives HTTP routes, MCP tools and function-calling schemas from the methods of `Operations`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from pix2g_kg.queries.cypher.mistakes import nearest
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.marks import marks_of
from pix2g_kg.service.operations import Operations, operation_names

_VIEW = Annotated[str | None, "From `freeze`: answer as of that moment."]


class _Plain(GenerateJsonSchema):
    """Titles only repeat the names, and a model pays for them in tokens.

    An optional argument shows its own type alone. Given a union with null or a default of null, common MCP hosts
    send lists as text or demand the argument. Null is still accepted.
    """

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    arguments: type[BaseModel]
    answer: Any
    writes: bool

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema(schema_generator=_Plain)
        return {key: value for key, value in schema.items() if key != "title"}

    def call(self, operations: Operations, json: bytes | str) -> Any:
        try:
            given = self.arguments.model_validate_json(json or "{}")
        except ValidationError as error:
            raise InputError(self._complaint(error)) from None
        arguments = {name: getattr(given, name) for name in given.model_fields_set}
        if (view := arguments.pop("view", None)) is not None:
            operations = operations._as_of(view)
        return getattr(operations, self.name)(**arguments)

    def _complaint(self, error: ValidationError) -> str:
        first = error.errors(include_input=False, include_url=False)[0]
        fields = self.arguments.model_fields
        if not first["loc"]:
            return f"{first['msg']}. Send one JSON object; {self.name} takes: {', '.join(fields) or 'nothing'}."
        name = str(first["loc"][0])
        if name not in fields:
            return f"{self.name} has no argument {name[:80]!r}. {nearest(name, fields)}"
        return f"{name}: {first['msg']}. {fields[name].description or ''}".strip()


@cache
def catalogue() -> dict[str, Operation]:
    return {name: _described(getattr(Operations, name)) for name in operation_names()}


def function_schemas(*, writes: bool = False) -> list[dict[str, Any]]:
    """The operations in the form that OpenAI's Chat Completions, and the APIs that copy it, take as `tools`."""
    return [
        {"type": "function", "function": {"name": op.name, "description": op.description, "parameters": op.schema}}
        for op in catalogue().values()
        if writes or not op.writes
    ]


def _described(method: Callable[..., Any]) -> Operation:
    hints, marks = get_type_hints(method, include_extras=True), marks_of(method)
    fields: dict[str, Any] = {
        name: (_documented(hints[name]), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(method).parameters.items())[1:]
    }
    if not marks:
        fields["view"] = _documented(_VIEW), None
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    arguments = create_model(method.__name__, __config__=config, **fields)
    description = " ".join((inspect.getdoc(method) or "").split())
    return Operation(method.__name__, description, arguments, hints["return"], "writes" in marks)


def _documented(hint: Any) -> Any:
    """Plain text in an `Annotated` is the argument's description."""
    if get_origin(hint) is not Annotated:
        return hint
    kind, *notes = get_args(hint)
    return Annotated[kind, *(Field(description=note) if isinstance(note, str) else note for note in notes)]
