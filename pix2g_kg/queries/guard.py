"""Lets only reading through, on both engines, and turns a mistyped name into a message.

The embedded engine runs nothing but our own translation of a query that parsed as reading. Neo4j gets the user's
text in a read transaction, after the checks here on what such a transaction still allows: files, procedures and
administration.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pix2g_kg.queries.cypher import names
from pix2g_kg.queries.cypher.dialect import Translator
from pix2g_kg.queries.cypher.mistakes import SchemaMistake, nearest
from pix2g_kg.queries.cypher.parser import Parser
from pix2g_kg.queries.cypher.tokens import Token, expanded, located, tokenise
from pix2g_kg.queries.cypher.tree import Query
from pix2g_kg.schema.errors import QueryError
from pix2g_kg.store.results import Translation

PROCEDURES = (
    "db.labels",
    "db.relationshipTypes",
    "db.propertyKeys",
    "db.schema.visualization",
    "db.schema.nodeTypeProperties",
    "db.schema.relTypeProperties",
)
_NAMESPACES = frozenset(["date", "datetime", "localdatetime", "time", "localtime", "duration", "point", "vector"])
"""Of Neo4j's own functions. A plug-in's function can run any Cypher, or read files."""
_NOT_READING = re.compile(
    "CREATE|INSERT|MERGE|SET|REMOVE|DELETE|DETACH|NODETACH|FOREACH|DROP|ALTER|RENAME|GRANT|DENY|REVOKE|USE|SHOW|"
    "TERMINATE|TRANSACTIONS?|DATABASES?|SERVERS?"
)
_FIRST = frozenset(["MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL", "EXPLAIN", "PROFILE", "CYPHER", "SHOW"])
_SHOWN = frozenset(["INDEX", "INDEXES", "CONSTRAINT", "CONSTRAINTS"])


class NotReadOnlyError(QueryError):
    def __init__(self, what: str) -> None:
        super().__init__(f"queries are read-only, so {what} is refused. Use MATCH, WITH, UNWIND and RETURN.")


def for_embedded(cypher: str, params: dict[str, Any]) -> Translation:
    # Parameters and timestamp() are written into a translation, so only one that has neither can be kept.
    return _translate(cypher, params) if params or "timestamp" in expanded(cypher).lower() else _remembered(cypher)


@lru_cache(maxsize=64)
def _remembered(cypher: str) -> Translation:
    return _translate(cypher, {})


def _translate(cypher: str, params: dict[str, Any]) -> Translation:
    query = _parsed(*_screened(cypher))
    translator = Translator(params, frozenset())
    text, columns = _translated(translator, query)
    if translator.objection:
        raise translator.objection
    return Translation(text, translator.params, columns)


def for_neo4j(cypher: str, params: dict[str, Any], server_names: Callable[[], frozenset[str]]) -> str:
    """The text to send. Neo4j is the judge of syntax and types, and names that exist there are no mistake."""
    source, tokens = _screened(cypher)
    try:
        _check_names(source, tokens, params, frozenset())
    except SchemaMistake:
        _check_names(source, tokens, params, server_names() - names.OURS)
    return source


def _check_names(source: str, tokens: list[Token], params: dict[str, Any], foreign: frozenset[str]) -> None:
    try:
        _translated(Translator(params, foreign), _parsed(source, tokens))
    except (SchemaMistake, NotReadOnlyError):
        raise
    except QueryError:
        if tokens[0].key not in _FIRST:
            raise
        # Past what we can parse, the labels that open a node or relationship are still plain to see.
        for index in range(1, len(tokens) - 1):
            opener = tokens[index - 1 if tokens[index - 1].kind == "symbol" else index - 2].key
            if tokens[index].key == ":" and opener in ("(", "[") and tokens[index + 1].kind in ("word", "quoted"):
                names.check_label("node" if opener == "(" else "relationship", tokens[index + 1].text, foreign)


def _screened(cypher: str) -> tuple[str, list[Token]]:
    source = expanded(cypher)
    tokens = tokenise(source)
    while tokens and tokens[-1].key == ";":
        source = source[: tokens.pop().start]
    if not tokens:
        raise QueryError("the query is empty. Try MATCH (r:Room) RETURN r.name.")
    keys = [token.key for token in tokens] + [""]
    for index, token in enumerate(tokens):
        if token.key == ";":
            raise NotReadOnlyError("a second statement")
        if keys[index : index + 2] == ["LOAD", "CSV"]:
            raise NotReadOnlyError("LOAD CSV")
        if token.key == "CALL" and not _is_name(keys, index) and (name := _dotted(tokens, index + 1, 1)):
            if name.lower() not in map(str.lower, PROCEDURES):
                raise QueryError(f"the procedure {name[:80]} is refused: it is not listed. {nearest(name, PROCEDURES)}")
        elif token.key == "(" and "." in (name := _dotted(tokens, index - 1, -1)) and not _may_call(name):
            raise QueryError(f"the function {name[:80]} is refused: it is not one of Cypher's own.")
    return source, tokens


def _may_call(name: str) -> bool:
    namespace, _, rest = name.lower().partition(".")
    return name.lower() in map(str.lower, PROCEDURES) or (namespace in _NAMESPACES and bool(rest))


def _dotted(tokens: list[Token], start: int, step: int) -> str:
    """The name, such as db.labels, that begins or (with a step of -1) ends at a token."""
    words = []
    while 0 <= start < len(tokens) and tokens[start].kind in ("word", "quoted"):
        words.append(tokens[start].text)
        if not (0 <= start + step < len(tokens) and tokens[start + step].key == "."):
            break
        start += 2 * step
    return ".".join(words[::step])


def _is_name(keys: list[str], index: int) -> bool:
    """Whether a keyword stands where only a property, label, key or alias can."""
    return (index > 0 and keys[index - 1] in (".", ":")) or keys[index + 1] in (":", ".", ",", ")", "]", "}")


def _parsed(source: str, tokens: list[Token]) -> Query:
    try:
        try:
            return Parser(source, tokens).statement()
        except RecursionError:
            raise QueryError("the query is nested too deeply. Split it up with WITH.") from None
    except QueryError:
        # Only a query that parsed can tell a variable called `set` from the clause.
        keys = [token.key for token in tokens] + [""]
        for index, token in enumerate(tokens):
            harmless = (index == 0 and token.key == "SHOW" and keys[1] in _SHOWN) or _is_name(keys, index)
            if _NOT_READING.fullmatch(token.key) and not harmless:
                raise NotReadOnlyError(f"{token.key} ({located(source, token.start)})") from None
        raise


def _translated(translator: Translator, query: Query) -> tuple[str, list[str]]:
    try:
        text, columns = translator.query(query, {})
    except RecursionError:
        raise QueryError("the query chains too many operators. Use IN with a list, or split it up.") from None
    return text, list(columns)
