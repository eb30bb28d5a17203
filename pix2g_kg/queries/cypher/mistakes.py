"""Errors that say how to repair a query."""

from __future__ import annotations

from collections.abc import Iterable

from pix2g_kg.schema.errors import NeedsNeo4jError, QueryError


class SchemaMistake(QueryError):
    """The query names a label, relationship or property that the schema lacks, and would find nothing."""


def nearest(name: str, choices: Iterable[str]) -> str:
    import difflib

    spelt = {choice.lower(): choice for choice in choices}
    name = name[:80].lower()
    close = difflib.get_close_matches(name, spelt, n=1) or [key for key in spelt if len(name) > 2 and name in key]
    guess = f"Did you mean {spelt[close[0]]!r}? " if close else ""
    return f"{guess}Known: {', '.join(spelt.values()) or 'none'}."


def needs_neo4j(what: str, instead: str = "") -> NeedsNeo4jError:
    return NeedsNeo4jError(f"{what} needs Neo4j: add --neo4j URI{f', or {instead}' if instead else ''}.")
