"""Cypher's operators, rewritten where the embedded engine would give another value than Neo4j."""

from __future__ import annotations

import re

from pix2g_kg.queries.cypher import values
from pix2g_kg.queries.cypher.context import Context, require, trap
from pix2g_kg.queries.cypher.values import BOOLEAN, FLOAT, INTEGER, MOMENTS, NUMBER, NUMBERS, STRING, Type, Value

INFINITY = "(0.0 ^ (-1))"
"""The engine makes null of a division by zero, but not of this."""
_ASCII_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r" \t\n\x0B\f\r"}
_JAVA_ONLY = re.compile(r"[*+?}]\+|\\[ac-eg-mo-qu-zA-Z<>]|\[:|--|~~|\(\?[^:i]|\(\?i[^):]")
_FRACTION = "replace(rtrim(replace(substring(toString(1000000000 + {0}.nanosecond), 1), '0', ' ')), ' ', '0')"
_CLOCK = (
    "toString(date({0})) + 'T' + left(split(toString({0}), 'T')[1], 5) + ':' + substring(toString(100 + {0}.second), 1)"
    f" + CASE WHEN {{0}}.nanosecond = 0 THEN '' ELSE '.' + {_FRACTION} END"
)
"""Neo4j always writes the seconds, and no zeros at the end of their fraction."""
_ZONE = " + {0}.offset + CASE WHEN toString({0}) ENDS WITH ']' THEN '[' + split(toString({0}), '[')[1] ELSE '' END"


def apply(context: Context, symbol: str, operands: list[Value]) -> Value:
    kinds = {operand.type.kind for operand in operands}
    joined = "(" + f" {symbol} ".join(operand.text for operand in operands) + ")"
    if symbol in ("AND", "OR", "XOR", "NOT"):
        for operand in operands:
            require(operand, "boolean", symbol)
        return Value(f"(NOT {operands[0].text})" if symbol == "NOT" else joined, BOOLEAN)
    if symbol.startswith("IS "):
        return Value(f"({operands[0].text} {symbol})", BOOLEAN)
    if len(operands) == 1:
        (only,) = operands
        if require(only, "number", f"a leading {symbol}").constant is not None:
            return context.constant(-only.constant if symbol == "-" else only.constant)
        return Value(f"(-{only.text})", only.type) if symbol == "-" else only
    left, right = operands
    if symbol in ("=", "<>", "<", ">", "<=", ">=", "IN"):
        if symbol == "IN":
            kinds = {left.type.kind, values.item_of(require(right, "list", "IN").type).kind}
        if (kinds & MOMENTS and len(kinds - {"null"}) > 1) or kinds & {"duration", "point"}:
            context.only_neo4j(f"comparing {' with '.join(sorted(kinds))}")
        return Value(joined, BOOLEAN)
    if symbol in ("STARTS WITH", "ENDS WITH", "CONTAINS", "=~"):
        for operand in operands:
            if require(operand, "string", symbol).type.kind == "any":
                return context.only_neo4j(f"{symbol} on a value of unknown type", "wrap it in toString()")
        return Value(f"({left.text} =~ {_regex(context, right).text})" if symbol == "=~" else joined, BOOLEAN)
    if symbol == "||":
        return _plus(context, *(require(operand, "string list", symbol) for operand in operands))
    if symbol in ("+", "-") and left.type.kind in MOMENTS:
        require(right, "duration", f"{symbol} after a {left.type.kind}")
        return Value(joined, left.type)
    if "duration" in kinds:
        return context.only_neo4j("arithmetic on durations")
    if symbol == "+" and not kinds <= NUMBERS | {"null"}:
        return _plus(context, left, right)
    for operand in operands:
        require(operand, "number", symbol)
    result = FLOAT if "float" in kinds or symbol == "^" else INTEGER if kinds == {"integer"} else NUMBER
    if symbol in ("/", "%") and result != INTEGER and not right.constant:
        by_zero = f"{{0}} * {INFINITY}" + " * 0" * (symbol == "%") if result == FLOAT else trap("division by zero")
        joined = context.fill(f"CASE WHEN {{1}} = 0 THEN {by_zero} ELSE {{0}} {symbol} {{1}} END", left, right)
    return Value(joined, result)


def as_text(context: Context, value: Value) -> Value:
    """Java writes very large and very small floats with an exponent."""
    if value.type.kind in ("string", "null"):
        return value
    if value.type.kind in ("integer", "boolean", "date", "duration"):
        return Value(f"toString({value.text})", STRING)
    if value.type.kind in MOMENTS:
        zone = _ZONE * (value.type.kind == "datetime")
        return Value(context.fill(f"CASE WHEN {{0}} IS NOT NULL THEN {_CLOCK}{zone} END", value), STRING)
    if value.type.kind not in ("float", "number", "any"):
        return context.only_neo4j(f"a {value.type.kind} as text")
    plain = (
        "{0} IS NULL OR valueType({0}) =~ '(STRING|INTEGER|BOOLEAN).*' "
        "OR {0} = 0 OR ({0} >= 0.001 AND {0} < 10000000) OR ({0} <= -0.001 AND {0} > -10000000)"
    )
    template = f"CASE WHEN {plain} THEN toString({{0}}) ELSE {trap('such a value as text')} END"
    return Value(context.fill(template, value), STRING)


def _plus(context: Context, left: Value, right: Value) -> Value:
    kinds = {left.type.kind, right.type.kind}
    if "list" in kinds:
        items = values.either(values.item_of(t) if t.kind == "list" else t for t in (left.type, right.type))
        template = "CASE WHEN {0} IS NULL OR {1} IS NULL THEN null ELSE {0} + {1} END"
        return Value(context.fill(template, left, right), values.list_of(items))
    for operand in (left, right):
        require(operand, "string number", "+")
    if isinstance(left.constant, str) and isinstance(right.constant, str):
        return context.constant(left.constant + right.constant)
    if "string" in kinds:
        return Value(f"({as_text(context, left).text} + {as_text(context, right).text})", STRING)
    return Value(f"({left.text} + {right.text})", Type("any"))


def _regex(context: Context, pattern: Value) -> Value:
    """In Java the classes and case folding are ASCII only."""
    if not isinstance(pattern.constant, str):
        return context.only_neo4j("a regular expression that is not a constant or parameter")

    def spelt_out(escape: re.Match[str]) -> str:
        members = _ASCII_CLASSES.get(escape[1].lower())
        return f"[{'^' * escape[1].isupper()}{members}]" if members else escape[0]

    rewritten = re.sub(r"\\(.)", spelt_out, pattern.constant)
    if _JAVA_ONLY.search(re.sub(r"\\[dswDSW\\]", "x", pattern.constant)):
        return context.only_neo4j("this regular expression")
    if "(?i" in rewritten and not rewritten.isascii():
        return context.only_neo4j("(?i) with accented letters", "compare with toLower()")
    return context.constant(rewritten)
