"""The shape of a reading query. Trees compare by value, which is how ORDER BY finds a returned expression again."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, structs


class Expression(Struct, frozen=True):
    """`kind` says what `value` and `parts` hold.

    null, boolean, integer, float, string: the value.  variable, parameter, label: the name.
    property: the name; the subject.  index, slice: the subject, then the index or both bounds.
    list: the items.  map: the keys; their values.  projection: whether it has `.*`; the subject and a map.
    operator: its symbol; the operands.  call: the function, and whether DISTINCT; the arguments.
    case: the conditions and results in turn, then the default.  labelled: the subject and a label expression.
    comprehension: the variable and quantifier; list, filter and result.  reduce: both variables; start, list and step.
    subquery: EXISTS, COUNT or COLLECT, and the Query.  pattern: the Match; the result, if it is a comprehension.
    """

    kind: str
    value: Any = None
    parts: tuple[Expression, ...] = ()


NULL, TRUE = Expression("null"), Expression("boolean", True)
NO_PROPERTIES = Expression("map", ())


class Element(Struct, frozen=True):
    """A node or relationship in a pattern."""

    variable: str | None = None
    labels: Expression | None = None
    properties: Expression = NO_PROPERTIES
    where: Expression | None = None
    direction: str = ""
    """'>', '<' or, for either way, empty."""
    hops: tuple[int, int | None] | None = None


class Path(Struct, frozen=True):
    elements: tuple[Element, ...]
    """Nodes and relationships in turn."""
    variable: str | None = None
    shortest: str = ""
    """shortestPath or allShortestPaths."""
    selected: bool = False
    """Written with a selector such as SHORTEST 1, which picks its paths before the clause's WHERE tests them."""


class Match(Struct, frozen=True):
    paths: tuple[Path, ...]
    where: Expression | None = None
    optional: bool = False


class Unwind(Struct, frozen=True):
    items: Expression
    variable: str


class Projection(Struct, frozen=True):
    """WITH or, if `final`, RETURN."""

    final: bool
    distinct: bool
    star: bool
    items: tuple[tuple[str, Expression], ...]
    order: tuple[tuple[Expression, bool], ...] = ()
    """Each with whether it descends."""
    skip: Expression | None = None
    limit: Expression | None = None
    where: Expression | None = None


class Subquery(Struct, frozen=True):
    query: Query
    imports: tuple[str, ...] | None
    """None where an opening WITH does the importing; ('*',) for everything."""


class Procedure(Struct, frozen=True):
    name: str
    yields: tuple[tuple[str, str], ...]
    """Each column with its variable."""
    where: Expression | None


Clause = Match | Unwind | Projection | Subquery | Procedure


class Query(Struct, frozen=True):
    branches: tuple[tuple[Clause, ...], ...]
    union: str = "UNION"


def inside(part: object) -> list[object]:
    """The pieces of the tree directly below any piece."""
    fields = structs.astuple(part) if isinstance(part, Struct) else part if isinstance(part, tuple) else ()
    return [field for field in fields if isinstance(field, Struct | tuple)]
