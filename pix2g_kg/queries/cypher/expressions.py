"""Translates expressions, and works out their types on the way."""

from __future__ import annotations

from abc import ABC, abstractmethod

from pix2g_kg.queries.cypher import functions, names, operators
from pix2g_kg.queries.cypher.context import Context, require
from pix2g_kg.queries.cypher.tree import TRUE, Expression
from pix2g_kg.queries.cypher.values import (
    ANY,
    BOOLEAN,
    INTEGER,
    MOMENTS,
    Type,
    Value,
    either,
    item_of,
    key_text,
    list_of,
)
from pix2g_kg.schema.errors import QueryError
from pix2g_kg.store.results import KEY_PREFIX

_PARTS_OF_DATE = {"year", "month", "day", "dayOfWeek"}
_PARTS_OF_TIME = {"hour", "minute", "second", "epochSeconds", "epochMillis"}
_PARTS_OF_DURATION = {"years", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds"}
_PARTS_OF_DURATION |= {"monthsOfYear", "minutesOfHour", "secondsOfMinute"}


def is_aggregate(expression: Expression) -> bool:
    return expression.kind == "call" and expression.value[0] in functions.AGGREGATES


def _is_random(expression: Expression) -> bool:
    return (expression.kind == "call" and expression.value[0] == "rand") or any(map(_is_random, expression.parts))


def _is_identity(expression: Expression) -> bool:
    return expression.kind == "call" and expression.value[0] in ("id", "elementid") and len(expression.parts) == 1


class Expressions(Context, ABC):
    @abstractmethod
    def nested(self, expression: Expression) -> Value:
        """A subquery or pattern."""

    def value(self, expression: Expression) -> Value:
        if self.computed and expression in self.computed:
            return self.computed[expression]
        name, parts = expression.value, expression.parts
        match expression.kind:
            case "variable":
                return self.variable(name)
            case "parameter":
                if name not in self.given:
                    raise QueryError(f"the parameter ${name} has no value. Give it with the query.")
                return self.constant(self.given[name])
            case "property":
                return self.property(self.value(parts[0]), name)
            case "index" | "slice":
                return self._subscript(expression.kind, *map(self.value, parts))
            case "list":
                items = [self.value(part) for part in parts]
                return Value(f"[{', '.join(item.text for item in items)}]", list_of(self._one_of(items)))
            case "map":
                return self._map(expression, "")
            case "projection":
                subject = require(self.value(parts[0]), "node relationship map", "a map projection")
                if name and subject.type.kind == "relationship":
                    return self.only_neo4j("a relationship with {.*}", "use properties()")
                entries = self._map(parts[1], ".*" if name else "")
                text = f"{subject.text} {entries.text}" if name else entries.text
                return Value(f"(CASE WHEN {subject.text} IS NOT NULL THEN {text} END)", entries.type)
            case "operator":
                # Ids are each engine's own, but comparing two is the usual way to count a pair once.
                if len(parts) == 2 and name in ("=", "<>", "<", ">") and all(map(_is_identity, parts)):
                    parts = tuple(part.parts[0] for part in parts)
                    left, right = (require(self.value(part), "node relationship", "id()").text for part in parts)
                    return Value(f"(id({left}) {name} id({right}))", BOOLEAN)
                return operators.apply(self, name, [self.value(part) for part in parts])
            case "call":
                if is_aggregate(expression):
                    raise QueryError(
                        f"{name[0]}() is an aggregate and cannot stand here. "
                        f"Name it first: WITH ..., {name[0]}(...) AS n, and then use n."
                    )
                if name[0] == "exists" and [part.kind for part in parts] == ["pattern"]:
                    return self.nested(parts[0])
                return self.call(expression)
            case "case":
                conditions, results = map(self.condition, parts[:-1:2]), [*map(self.value, (*parts[1::2], parts[-1]))]
                arms = "".join(f"WHEN {c} THEN {r.text} " for c, r in zip(conditions, results, strict=False))
                return Value(f"(CASE {arms}ELSE {results[-1].text} END)", self._one_of(results))
            case "labelled":
                return Value(self.has_labels(self.value(parts[0]), parts[1]), BOOLEAN)
            case "comprehension":
                return self._comprehension(*name, *parts)
            case "reduce":
                return self._reduce(*name, *parts)
            case "subquery" | "pattern":
                return self.nested(expression)
        return self.constant(name)

    def call(self, expression: Expression) -> Value:
        name, distinct = expression.value
        if name == "size" and any(part.kind == "pattern" and not part.parts for part in expression.parts):
            raise QueryError("size() no longer takes a pattern. Write COUNT { (a)-->(b) }.")
        if is_aggregate(expression) and _is_random(expression):
            raise QueryError(f"{name}() cannot take rand(). Name the random value in a WITH first.")
        arguments = [self.value(part) for part in expression.parts]
        return functions.call(
            self, name, [*map(self.told_apart, arguments)] if distinct else arguments, distinct=distinct
        )

    def told_apart(self, value: Value) -> Value:
        """For DISTINCT and grouping, where only a value known to be a number can have 1 merged with 1.0."""
        if value.type.kind == "any":
            self.only_neo4j("DISTINCT or grouping on values of mixed types", "wrap them in toString()")
        return value

    def condition(self, expression: Expression) -> str:
        return require(self.value(expression), "boolean", "a condition").text

    def property(self, subject: Value, name: str) -> Value:
        kind = subject.type.kind
        if kind in MOMENTS and name in _PARTS_OF_DATE | (_PARTS_OF_TIME if kind == "datetime" else set()):
            return Value(f"{subject.text}.{name}", INTEGER)
        if kind == "duration" and name in _PARTS_OF_DURATION:
            return Value(f"{subject.text}.{name}", INTEGER)
        if kind in MOMENTS or kind == "duration":
            return self.only_neo4j(f"the {name[:80]} of a {kind}")
        require(subject, "node relationship map point", f".{name[:80]}")
        owned = kind in ("node", "relationship")
        of = names.property_type(subject.type, name, self.foreign) if owned else subject.type.fields.get(name, ANY)
        return Value(f"{subject.text}.{key_text(name)}", of)

    def has_labels(self, subject: Value, labels: Expression) -> str:
        if labels.kind == "operator":
            tests = [Value(self.has_labels(subject, part), BOOLEAN) for part in labels.parts]
            return operators.apply(self, labels.value, tests).text
        kind = "relationship" if subject.type.kind == "relationship" else "node"
        names.check_label(kind, labels.value, self.foreign)
        own = f"type({subject.text})" if kind == "relationship" else f"labels({subject.text})[0]"
        require(subject, "node relationship", "a label test")
        return f"({own} = {self.constant(labels.value).text})"

    def _one_of(self, choices: list[Value]) -> Type:
        common = either(choice.type for choice in choices)
        if common == ANY and any(choice.type.kind in MOMENTS | {"duration", "point"} for choice in choices):
            self.only_neo4j("mixing times or points with other values")
        return common

    def _map(self, entries: Expression, first: str) -> Value:
        fields = {key: self.value(part) for key, part in zip(entries.value, entries.parts, strict=True)}
        texts = filter(None, (first, *(f"{key_text(key)}: {field.text}" for key, field in fields.items())))
        return Value(f"{{{', '.join(texts)}}}", Type("map", fields={key: f.type for key, f in fields.items()}))

    def _subscript(self, kind: str, subject: Value, *bounds: Value) -> Value:
        key = bounds[0]
        if kind == "index" and isinstance(key.constant, str):
            return self.property(subject, key.constant)
        if kind == "index" and (key.type.kind == "string" or subject.type.kind in ("node", "relationship", "map")):
            require(subject, "node relationship map", "a text in square brackets")
            return Value(f"{subject.text}[('{KEY_PREFIX}' + {require(key, 'string', 'a key').text})]", ANY)
        require(subject, "list", "an index")
        if any(require(bound, "integer", "an index").type.kind == "any" for bound in bounds):
            return self.only_neo4j("an index of unknown type", "wrap it in toInteger()")
        if kind == "index":
            return Value(f"{subject.text}[{key.text}]", item_of(subject.type))
        return Value(f"{subject.text}[{key.text}..{''.join(bound.text for bound in bounds[1:])}]", subject.type)

    def _comprehension(self, name: str, quantifier: str, *parts: Expression) -> Value:
        items = require(self.value(parts[0]), "list", "IN")
        each = self.fresh(item_of(items.type))
        with self.inner({name: each}):
            where = f" WHERE {self.condition(parts[1])}" if quantifier or parts[1] != TRUE else ""
            result = self.value(parts[2])
        if quantifier:
            return Value(f"{quantifier.lower()}({each.text} IN {items.text}{where})", BOOLEAN)
        return Value(f"[{each.text} IN {items.text}{where} | {result.text}]", list_of(result.type))

    def _reduce(self, total_name: str, name: str, *parts: Expression) -> Value:
        start, items = self.value(parts[0]), require(self.value(parts[1]), "list", "reduce()")
        # A total that starts at 0 often ends as a float.
        so_far = {"integer": Type("number"), "null": ANY, "list": list_of(ANY)}.get(start.type.kind, start.type)
        total, each = self.fresh(so_far), self.fresh(item_of(items.type))
        with self.inner({total_name: total, name: each}):
            step = self.value(parts[2])
        text = f"reduce({total.text} = {start.text}, {each.text} IN {items.text} | {step.text})"
        return Value(text, either((start.type, step.type)))
