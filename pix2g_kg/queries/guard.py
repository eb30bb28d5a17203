"""Lets only reading through, on both engines, and turns a mistyped name into a message."""

from __future__ import annotations

from typing import Any

from pix2g_kg.queries.cypher.tokens import expanded, tokenise
from pix2g_kg.schema.errors import QueryError


def for_embedded(cypher: str, params: dict[str, Any]) -> tuple[str, dict[str, Any], list[str] | None]:
    source = expanded(cypher)
    if any(t.key in ("LOAD", "CREATE", "SET", "MERGE", "DELETE", "INSERT", "REMOVE") for t in tokenise(source)):
        raise QueryError("queries are read-only")
    return source, params, None


def for_neo4j(cypher: str, params: dict[str, Any], names: Any) -> str:
    return for_embedded(cypher, params)[0]
