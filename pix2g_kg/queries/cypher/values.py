"""A translated expression, with what is known about its value before the query runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from pix2g_kg.store.results import KEY_PREFIX

NUMBERS = frozenset({"integer", "float", "number"})
MOMENTS = frozenset({"date", "datetime", "localdatetime"})


class Type(Struct, frozen=True):
    """`kind` is one of Cypher's types in lower case, 'number' for integer or float, or 'any' if unknown."""

    kind: str
    item: Type | None = None
    names: frozenset[str] = frozenset()
    """The labels or relationship types that it can have; empty for all."""
    fields: dict[str, Type] = {}


ANY, NULL, BOOLEAN, STRING = Type("any"), Type("null"), Type("boolean"), Type("string")
INTEGER, FLOAT, NUMBER = Type("integer"), Type("float"), Type("number")
NODE, RELATIONSHIP = Type("node"), Type("relationship")


class Value(Struct, frozen=True):
    text: str
    """In the embedded engine's dialect, and safe to put inside any other expression."""
    type: Type
    constant: Any = None


def list_of(item: Type) -> Type:
    return Type("list", item)


def item_of(items: Type) -> Type:
    return items.item or (NULL if items.kind == "null" else ANY)


def either(types: Iterable[Type]) -> Type:
    """The narrowest type that covers them all."""
    known = [each for each in types if each.kind != "null"]
    kinds = {each.kind for each in known}
    if len(kinds) != 1:
        return NULL if not kinds else NUMBER if kinds <= NUMBERS else ANY
    names = [each.names for each in known]
    keys = {key for each in known for key in each.fields}
    return Type(
        known[0].kind,
        either(map(item_of, known)) if kinds == {"list"} else None,
        frozenset().union(*names) if all(names) else frozenset(),
        {key: either(each.fields.get(key, ANY) for each in known) for key in keys},
    )


def type_of(constant: Any) -> Type:
    if isinstance(constant, list):
        return list_of(either(map(type_of, constant)))
    if isinstance(constant, dict):
        return Type("map", fields={key: type_of(item) for key, item in constant.items()})
    return {bool: BOOLEAN, int: INTEGER, float: FLOAT, str: STRING}.get(type(constant), NULL)


def key_text(name: str) -> str:
    return "`" + KEY_PREFIX + name.replace("`", "``") + "`"
