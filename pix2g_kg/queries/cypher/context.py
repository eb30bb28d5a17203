"""What a translation knows as it goes: variables in scope, parameters, and what only Neo4j could answer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from pix2g_kg.queries.cypher.mistakes import nearest, needs_neo4j
from pix2g_kg.queries.cypher.tree import Expression, inside
from pix2g_kg.queries.cypher.values import ANY, NUMBERS, Type, Value, type_of
from pix2g_kg.schema.errors import NeedsNeo4jError, QueryError
from pix2g_kg.store.results import TRAP, prefixed

MAX_VARIABLES = 5000
"""Counted afresh at each WITH. A page of Cypher has about a hundred."""
_SIMPLE = re.compile(r"[\w$.`]+")


class Context:
    def __init__(self, params: dict[str, Any], foreign: frozenset[str]) -> None:
        self.given = params
        self.foreign = foreign
        """Labels, types and properties that are not ours but exist on the server."""
        self.params: dict[str, Any] = {}
        self.scope: dict[str, Value] = {}
        self.computed: dict[Expression, Value] = {}
        """Expressions that an earlier step of the same clause has already worked out."""
        self.hoisted: list[str] | None = None
        """Subqueries to run just before the current clause; None where that would change their meaning."""
        self.objection: NeedsNeo4jError | None = None
        self.has_searched = False
        """From here on a path may be one of our own search, which is a map."""
        self._numbers = count()

    def fresh(self, of: Type) -> Value:
        """Every variable gets a name of its own, so no keyword or shadowing can trip the engine."""
        if (number := next(self._numbers)) > MAX_VARIABLES:
            raise QueryError("the query has too many variables and columns. Split it up.")
        return Value(f"v{number}", of)

    def variable(self, name: str) -> Value:
        if name not in self.scope:
            raise QueryError(
                f"the variable {name!r} is not defined here. WITH, DISTINCT and aggregates keep only what they list, "
                f"and text needs quotes. {nearest(name, self.scope)}"
            )
        return self.scope[name]

    def declare(self, name: str | None, value: Value) -> Value:
        if name in self.scope:
            raise QueryError(f"the variable {name!r} is already in use. Choose another name.")
        if name is not None:
            self.scope[name] = value
        return value

    @contextmanager
    def inner(self, variables: dict[str, Value] | None = None) -> Iterator[None]:
        outer = self.scope, self.computed, self.hoisted
        self.scope, self.hoisted = self.scope | (variables or {}), None
        self.computed = {key: value for key, value in self.computed.items() if not uses(key, set(variables or ()))}
        try:
            yield
        finally:
            self.scope, self.computed, self.hoisted = outer

    def constant(self, value: Any) -> Value:
        """Users' text reaches the engine only as parameters."""
        if value is None or isinstance(value, bool):
            return Value(str(value).lower().replace("none", "null"), type_of(value), value)
        if isinstance(value, int | float) and 0 <= value < 1e15 and "e" not in repr(value):
            return Value(repr(value), type_of(value), value)
        if any(isinstance(text, str) and text[:2] == '["' for text in (value if isinstance(value, list) else [value])):
            self.only_neo4j("text that looks like a JSON list")
        name = f"p{len(self.params)}"
        self.params[name] = prefixed(value)
        return Value(f"${name}", type_of(value), value)

    def fill(self, template: str, *values: Value) -> str:
        """Like `str.format`, but works out only once what the template uses several times."""
        texts, wrappers = [], []
        for index, value in enumerate(values):
            repeated = template.count(f"{{{index}}}") > 1 and not _SIMPLE.fullmatch(value.text)
            texts.append(self.fresh(ANY).text if repeated else value.text)
            wrappers += [(texts[-1], value.text)] * repeated
        text = template.format(*texts)
        for name, bound in wrappers:
            text = f"[{name} IN [{bound}] | {text}][0]"
        return f"({text})"

    def only_neo4j(self, what: str, instead: str = "") -> Value:
        """Translation goes on, because a mistyped name further along matters on both engines."""
        self.objection = self.objection or needs_neo4j(what, instead)
        return Value("null", ANY)


def trap(what: str) -> str:
    """An expression that ends the query with NeedsNeo4jError if it is ever evaluated."""
    return f"date('{TRAP}{what}{TRAP}')"


def require(value: Value, kinds: str, user: str) -> Value:
    allowed = set(kinds.split()) | {"any", "null"}
    allowed |= NUMBERS if "number" in kinds else {"number"} if "integer" in kinds else set()
    if "any" not in kinds and value.type.kind not in allowed:
        raise QueryError(f"{user} takes {kinds.replace(' ', ' or ')}, not {value.type.kind}.")
    return value


def uses(part: object, names: set[str]) -> bool:
    """Whether any of the variables appears anywhere in a piece of the tree."""
    if isinstance(part, Expression) and part.kind == "variable":
        return part.value in names
    if getattr(part, "variable", None) in names:
        return True
    return any(uses(each, names) for each in inside(part))
