"""Translates WITH and RETURN. Aggregates get a step of their own, as the engine misjudges them inside expressions."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterator

from pix2g_kg.queries.cypher.context import require
from pix2g_kg.queries.cypher.expressions import is_aggregate
from pix2g_kg.queries.cypher.patterns import Patterns
from pix2g_kg.queries.cypher.tree import Expression, Projection
from pix2g_kg.queries.cypher.values import ANY, NUMBER, Value
from pix2g_kg.schema.errors import QueryError

_FIRST_REPEATED_PART = {"pattern": 0, "comprehension": 1, "reduce": 2}
"""From this part on, an expression is worked out once for each item."""


def aggregates_in(expression: Expression) -> Iterator[Expression]:
    if is_aggregate(expression):
        yield expression
        return
    first_repeated = _FIRST_REPEATED_PART.get(expression.kind, len(expression.parts))
    for index, part in enumerate(expression.parts):
        for found in aggregates_in(part):
            if index >= first_repeated:
                raise QueryError(f"{found.value[0]}() cannot run for each item of a list. Name it in a WITH first.")
            yield found


class Projections(Patterns, ABC):
    def projection(self, clause: Projection, kept: dict[str, Value]) -> list[str]:
        """Always as WITH. Leaves the columns in scope, and `kept`, a subquery's imports, beside them."""
        starred = [name for name in sorted(self.scope) if name not in dict(clause.items)] if clause.star else []
        items = [(name, Expression("variable", name)) for name in starred] + list(clause.items)
        if len(dict(items)) < len(items):
            raise QueryError("two columns have the same name. Rename one with AS.")
        if any(item.kind == "pattern" and not item.parts for _, item in items):
            raise QueryError("a pattern is not a value. Write EXISTS { ... }, or [(a)-->(b) | b].")
        steps: list[str] = []
        self.hoisted = steps
        aggregates = dict.fromkeys(found for _, item in items for found in aggregates_in(item))
        if aggregates:
            self._group([item for _, item in items if not any(aggregates_in(item))], list(aggregates), steps)
        values = {name: self.value(item) for name, item in items}
        self.hoisted = None
        columns = {name: self.fresh(value.type) for name, value in values.items()}
        listed = [f"{values[name].text} AS {column.text}" for name, column in columns.items()]
        if clause.distinct:
            listed = self.grouping_keys([(values[name], column) for name, column in columns.items()])
        # ORDER BY and WHERE still see the earlier variables, unless rows were merged.
        merged = clause.distinct or bool(aggregates)
        still = {} if merged or not (clause.order or clause.where) else self.scope
        carried = dict.fromkeys(value.text for value in (*still.values(), *({} if merged else kept).values()))
        steps.append(f"WITH {'DISTINCT ' * clause.distinct}{', '.join([*listed, *carried]) or '1 AS nothing'}")
        self.scope = still | columns
        shadowed = {name for name, item in items if item != Expression("variable", name)}
        self.computed = {
            item: columns[name]
            for name, item in items
            if merged and not (item.kind == "variable" and item.value in shadowed)
        }
        passed = ", ".join([*(column.text for column in columns.values()), *carried]) or "1 AS nothing"
        if clause.order:
            # In ORDER BY itself the engine would take a failing expression for null.
            keys = {self.fresh(ANY).text: (self.value(key).text, descending) for key, descending in clause.order}
            steps.append(f"WITH {passed}, {', '.join(f'{text} AS {name}' for name, (text, _) in keys.items())}")
            steps[-1] += f" ORDER BY {', '.join(name + ' DESC' * down for name, (_, down) in keys.items())}"
        for word, count in (("SKIP", clause.skip), ("LIMIT", clause.limit)):
            steps[-1] += f" {word} {require(self.value(count), 'integer', word).text}" if count else ""
        if clause.where:
            steps.append(f"WITH {passed} WHERE {self.condition(clause.where)}")
        self.scope, self.computed = columns if clause.final or merged else kept | columns, {}
        return steps

    def grouping_keys(self, pairs: list[tuple[Value, Value]]) -> list[str]:
        """Each value AS its column. Neo4j merges 1 with 1.0 and keeps the first; the engine tells them apart."""
        listed = []
        for value, column in pairs:
            if self.told_apart(value).type == NUMBER:
                listed += [f"min({value.text}) AS {column.text}", f"toFloat({value.text}) AS {self.fresh(ANY).text}"]
            else:
                listed.append(f"{value.text} AS {column.text}")
        return listed

    def _group(self, keys: list[Expression], aggregates: list[Expression], steps: list[str]) -> None:
        values = {key: self.value(key) for key in keys} | {each: self.call(each) for each in aggregates}
        results = {expression: self.fresh(value.type) for expression, value in values.items()}
        listed = self.grouping_keys([(values[key], results[key]) for key in dict.fromkeys(keys)])
        listed += [f"{values[each].text} AS {results[each].text}" for each in aggregates]
        for expression in aggregates:
            if expression.value[0] == "stdev" and expression.parts:
                # One value has no spread, which the engine takes for unknown.
                counted, spread = self.fresh(results[expression].type), results[expression]
                listed.append(f"count({self.value(expression.parts[0]).text}) AS {counted.text}")
                results[expression] = Value(
                    f"(CASE WHEN {counted.text} = 1 THEN 0.0 ELSE {spread.text} END)", spread.type
                )
            elif expression.value == ("collect", True) and results[expression].type.item == NUMBER:
                once = "reduce(kept = [], item IN {0} | CASE WHEN item IN kept THEN kept ELSE kept + [item] END)"
                results[expression] = Value(once.format(results[expression].text), results[expression].type)
        steps.append(f"WITH {', '.join(listed)}")
        self.scope, self.computed = {key.value: results[key] for key in keys if key.kind == "variable"}, results
