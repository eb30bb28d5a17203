"""A query's parameters, reduced to the JSON values that both engines read alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pix2g_kg.schema.errors import QueryError

MAX_DEPTH = 32
"""Far beyond a list of maps of lists, and within what both engines take."""


def checked_parameters(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _checked(value, name, 0) for name, value in params.items()}


def _checked(value: Any, name: str, depth: int) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if depth > MAX_DEPTH:
        raise QueryError(f"the parameter {name!r} is nested more than {MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, list | tuple):
        return [_checked(item, name, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {_checked(str(key), name, depth): _checked(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if value is None or isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    raise QueryError(f"the parameter {name!r} must hold only text, 64-bit numbers, booleans, null, lists and maps.")
