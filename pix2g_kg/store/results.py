"""What a query may cost, and the form of its answer, which is plain JSON and the same from both engines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from pix2g_kg.schema.errors import QueryLimitError

KEY_PREFIX = "k_"
"""Before each property and map key inside the embedded engine, which invents values for plain `id`, `type` and more."""
TRAP = "~trap~"
"""Brackets the reason in an error that a translated query raises on purpose."""


class Limits(Struct, frozen=True, kw_only=True):
    rows: int = 10_000
    seconds: float = 10.0
    memory_bytes: int = 1 << 30
    """On top of the graph itself, in the embedded engine. Neo4j has its own setting."""
    answer_bytes: int = 64 << 20

    def out_of_time(self) -> QueryLimitError:
        return stopped(f"its time limit of {self.seconds:g} s")

    def too_large(self) -> QueryLimitError:
        return stopped(f"the limit of {self.answer_bytes >> 20} MB for one answer")


class Translation(Struct, frozen=True):
    """A user's query in the embedded engine's dialect."""

    cypher: str
    params: dict[str, Any]
    columns: list[str]
    """The names that Neo4j would give them."""


class Result(Struct, frozen=True):
    rows: list[dict[str, Any]]
    truncated: bool = False
    columns: list[str] = []


def stopped(limit: str) -> QueryLimitError:
    return QueryLimitError(f"the query was stopped at {limit}. Narrow the MATCH, bound each `*`, or return less.")


def prefixed(value: Any) -> Any:
    if isinstance(value, dict):
        return {KEY_PREFIX + key: prefixed(item) for key, item in value.items()}
    return [prefixed(item) for item in value] if isinstance(value, list) else value


def node_value(labels: Iterable[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"_labels": sorted(labels), **dict(sorted(properties.items()))}


def relationship_value(kind: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"_type": kind, **dict(sorted(properties.items()))}
